"""PPO that judges each decision by what became of its task, and by nothing else.

An outcome comes long after its decision and out of order, which the fixed rollouts of
stable-baselines3 cannot wait for. Here a decision joins a batch once its outcome is in.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from watsapi.learning.context import Preset, TrainingContext
from watsapi.learning.environment import Observation
from watsapi.learning.network import Scorer
from watsapi.learning.resuming import export_state, restore_state


class _Decision(NamedTuple):
    seen: Observation
    action: int
    log_chance: float


@dataclass(frozen=True, kw_only=True)
class TaskPpo(Preset):
    """PPO that learns from `rollout` outcomes at a time.

    A decision is worth 1 if its task succeeds. A decision to hold is worth `hold_cost` less.
    """

    rate: float = 2e-3
    rollout: int = 4000
    batch: int = 500
    epochs: int = 4
    clip: float = 0.2
    entropy: float = 0.01
    hold_cost: float = 0.01

    def learn(self, context: TrainingContext) -> None:
        actor, envs = context.network, context.envs
        critic = nn.Sequential(nn.Linear(2 * actor.features, 32), nn.ReLU(), nn.Linear(32, 1))
        optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], self.rate)
        restore_state(context.state, critic, optimiser)
        rollout = min(self.rollout, sum(env.setting.case.source.count for env in envs))
        seen = [env.reset(seed=seed)[0] for env, seed in context.seeded_envs()]
        waiting: list[dict[int, _Decision]] = [{} for _ in envs]
        made = [0] * len(envs)
        judged: list[tuple[_Decision, bool]] = []
        left, has_learned = context.steps, False
        while left > 0 or not has_learned:
            for index, decision in enumerate(_decide(actor, seen)):
                env, own = envs[index], waiting[index]
                own[made[index]] = decision
                made[index] += 1
                seen[index], reward, ended, _, info = env.step(decision.action)
                judged += [(own.pop(number), won) for number, won in info["outcomes"]]
                if ended:  # What is left was held, and never sent.
                    judged += [(held, False) for held in own.values()]
                    seen[index], waiting[index], made[index] = env.reset()[0], {}, 0
                context.note(reward, info, index)
            left -= len(envs)
            if len(judged) >= rollout or (left <= 0 and len(judged) >= self.batch):
                self._update(actor, critic, optimiser, judged)
                context.state.clear()
                context.state.update(export_state(critic, optimiser))
                judged, has_learned = [], True

    def _update(
        self,
        actor: Scorer,
        critic: nn.Module,
        optimiser: torch.optim.Adam,
        judged: list[tuple[_Decision, bool]],
    ) -> None:
        seen = torch.from_numpy(np.stack([decision.seen for decision, _ in judged]))
        actions = torch.tensor([decision.action for decision, _ in judged])
        before = torch.tensor([decision.log_chance for decision, _ in judged])
        won = torch.tensor([float(won) for _, won in judged])
        returns = won - self.hold_cost * (actions == actor.workers)
        with torch.no_grad():
            states = _summary(actor, seen)
            advantages = returns - critic(states).squeeze(1)
            advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        for _ in range(self.epochs):
            for part in torch.randperm(len(seen)).tensor_split(-(-len(seen) // self.batch)):
                logs = actor.masked(seen[part]).log_softmax(dim=1)
                ratio = (logs.gather(1, actions[part, None]).squeeze(1) - before[part]).exp()
                clipped = ratio.clamp(1 - self.clip, 1 + self.clip)
                gain = torch.minimum(ratio * advantages[part], clipped * advantages[part])
                entropy = -(logs.exp() * logs).sum(dim=1)
                error = (critic(states[part]).squeeze(1) - returns[part]).square()
                optimiser.zero_grad()
                (error / 2 - gain - self.entropy * entropy).mean().backward()
                nn.utils.clip_grad_norm_(actor.parameters(), 0.5)
                optimiser.step()


def _decide(actor: Scorer, seen: list[Observation]) -> list[_Decision]:
    with torch.no_grad():
        logs = actor.masked(torch.from_numpy(np.stack(seen))).log_softmax(dim=1)
        actions = torch.multinomial(logs.exp(), 1)
    columns = actions.squeeze(1).tolist(), logs.gather(1, actions).squeeze(1).tolist()
    return list(map(_Decision, seen, *columns))


def _summary(actor: Scorer, seen: Tensor) -> Tensor:
    """Return what the critic sees: the mean row on offer, and the mean row that the actor picks."""
    rows, workers = actor.rows(seen), actor.workers
    picked = actor.masked(seen).softmax(dim=1)[:, :workers, None]
    return torch.cat([rows.sum(dim=1) / rows[:, :, :1].sum(dim=1), (picked * rows).sum(dim=1)], 1)
