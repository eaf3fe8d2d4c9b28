"""Deep Q-learning with masked actions, for LbETS (Rani et al.) and RL-OTS (Patwari et al.)."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from watsapi.learning.context import Preset, TrainingContext
from watsapi.learning.network import Scorer


@dataclass(frozen=True, kw_only=True)
class Dqn(Preset):
    """Deep Q-learning. In training, `rate` and `exploration` go from one value to the other."""

    optimiser: type[torch.optim.Adam] | type[torch.optim.SGD]
    rate: tuple[float, float]
    discount: float
    exploration: tuple[float, float]
    batch: int = 64
    memory: int = 100_000
    updates_per_target: int = 250
    centred: bool = False

    def learn(self, context: TrainingContext) -> None:
        online, rng = context.network, np.random.default_rng(context.seed)
        target = deepcopy(online).requires_grad_(False)
        optimiser = self.optimiser(online.parameters(), lr=self.rate[0])
        seen = np.stack([env.reset(seed=seed)[0] for env, seed in context.seeded_envs()])
        memory = _Memory(min(self.memory, context.steps + len(seen)), seen.shape[1])
        for update, done in enumerate(range(0, context.steps, len(seen))):
            progress = done / context.steps
            # A network that has learned already would only be set back by acting at random.
            explored = 1.0 if context.is_transfer else 3 * progress
            actions = _act(online, seen, np.interp(explored, (0, 1), self.exploration), rng)
            for index, (env, action) in enumerate(zip(context.envs, actions, strict=True)):
                following, reward, ended, _, info = env.step(action)
                memory.add(seen[index], action, reward, following, ended)
                seen[index] = env.reset()[0] if ended else following
                context.note(reward, info, index)
            if memory.count >= self.batch:
                optimiser.param_groups[0]["lr"] = float(np.interp(progress, (0, 1), self.rate))
                optimiser.zero_grad()
                self._loss(online, target, memory, rng).backward()  # type: ignore[no-untyped-call]
                optimiser.step()
            if update % self.updates_per_target == 0:
                target.load_state_dict(online.state_dict())

    def _loss(
        self, online: Scorer, target: Scorer, memory: "_Memory", rng: np.random.Generator
    ) -> Tensor:
        before, actions, rewards, after, ended = memory.sample(self.batch, rng)
        if self.centred:  # The same best actions, without a large constant to learn first.
            rewards = rewards - memory.mean_reward
        best_after = target.masked(after).max(dim=1).values
        wanted = rewards + self.discount * torch.where(ended, 0.0, best_after)
        found = online(before).gather(1, actions.unsqueeze(1)).squeeze(1)
        return torch.nn.functional.smooth_l1_loss(found, wanted)


def _act(online: Scorer, seen: np.ndarray, chance: float, rng: np.random.Generator) -> list[int]:
    observations = torch.from_numpy(seen)
    with torch.no_grad():
        best = online.masked(observations).argmax(dim=1).numpy()
    offered = online.offered(observations).numpy()
    at_random = (rng.random(offered.shape) * offered).argmax(axis=1)
    return list(np.where(rng.random(len(seen)) < chance, at_random, best))


class _Memory:
    """The latest transitions."""

    def __init__(self, size: int, width: int) -> None:
        self.count, self.mean_reward, self._size = 0, 0.0, size
        self._columns: list[np.ndarray] = [
            np.zeros((size, width), np.float32),
            np.zeros(size, np.int64),
            np.zeros(size, np.float32),
            np.zeros((size, width), np.float32),
            np.zeros(size, bool),
        ]

    def add(self, *transition: np.ndarray | float) -> None:
        for column, value in zip(self._columns, transition, strict=True):
            column[self.count % self._size] = value
        self.count += 1
        self.mean_reward += (float(transition[2]) - self.mean_reward) / min(self.count, 10_000)

    def sample(self, count: int, rng: np.random.Generator) -> list[Tensor]:
        rows = rng.integers(min(self.count, self._size), size=count)
        return [torch.from_numpy(column[rows]) for column in self._columns]


# LbETS states its rate, discount and target network. The rest is assumed.
_LBETS = Dqn(
    reward="lbets",
    hidden=(64, 32),
    shared=False,
    steps=500_000,
    environments=1,
    optimiser=torch.optim.SGD,
    rate=(0.1, 0.1),
    discount=0.9,
    exploration=(1.0, 0.1),
)
# RL-OTS's 500 episodes are taken to have 1,000 jobs each.
_RL_OTS = replace(
    _LBETS,
    reward="rl-ots",
    hidden=(128, 64, 32),
    optimiser=torch.optim.Adam,
    rate=(0.001, 0.001),
    discount=0.95,
)


def _quick(paper: Dqn, steps: int) -> Dqn:
    return replace(
        paper,
        shared=True,
        steps=steps,
        environments=8,
        optimiser=torch.optim.Adam,
        rate=(0.001, 0.0),
        exploration=(1.0, 0.02),
        batch=128,
        updates_per_target=100,
        centred=True,
    )


AGENTS: dict[str, dict[str, Preset]] = {
    "lbets": {"paper": _LBETS, "quick": _quick(_LBETS, 40_000)},
    "rl-ots": {"paper": _RL_OTS, "quick": _quick(_RL_OTS, 120_000)},
}
