"""What an algorithm is given to learn with, and what every algorithm's settings have."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from watsapi.learning.environment import Info, SchedulingEnv
from watsapi.learning.network import Arrays, Scorer


@dataclass(frozen=True)
class TrainingContext:
    """What an algorithm is given to learn with.

    It must call `note` after every step, with the reward, the info and the environment's index.
    `state` has what an earlier training kept besides the network, and is saved with the network.
    """

    network: Scorer
    envs: list[SchedulingEnv]
    steps: int
    seed: int
    is_transfer: bool
    note: Callable[[float, Info, int], None]
    state: Arrays

    def seeded_envs(self) -> list[tuple[SchedulingEnv, int]]:
        """Pair each environment with a first seed that nobody would pick for an evaluation."""
        seeds = np.random.SeedSequence(self.seed).generate_state(len(self.envs), np.uint64) >> 2
        return list(zip(self.envs, seeds.tolist(), strict=True))


@dataclass(frozen=True, kw_only=True)
class Preset(ABC):
    """An algorithm with its settings.

    A `shared` network scores every worker with the same weights. An agent that `holds` may keep a
    task at the scheduler. One that `draws` still chooses by chance once it is trained.
    """

    reward: str
    hidden: tuple[int, ...]
    shared: bool
    steps: int
    environments: int
    holds: bool = False
    draws: bool = False

    @abstractmethod
    def learn(self, context: TrainingContext) -> None:
        """Train the context's network in place."""
