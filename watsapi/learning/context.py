"""What an algorithm is given to learn with, and what every algorithm's settings have."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from watsapi.learning.environment import Info, SchedulingEnv
from watsapi.learning.network import Scorer


@dataclass(frozen=True)
class TrainingContext:
    """`note` must hear of every step: its reward, its info, and which environment took it."""

    network: Scorer
    envs: list[SchedulingEnv]
    steps: int
    seed: int
    is_transfer: bool
    note: Callable[[float, Info, int], None]

    def seeded_envs(self) -> list[tuple[SchedulingEnv, int]]:
        """Give each a first seed that nobody would pick for an evaluation."""
        seeds = np.random.SeedSequence(self.seed).generate_state(len(self.envs), np.uint64) >> 2
        return list(zip(self.envs, seeds.tolist(), strict=True))


@dataclass(frozen=True, kw_only=True)
class Preset(ABC):
    reward: str
    hidden: tuple[int, ...]
    shared: bool
    steps: int
    environments: int

    @abstractmethod
    def learn(self, context: TrainingContext) -> None:
        """Train the context's network in place."""
