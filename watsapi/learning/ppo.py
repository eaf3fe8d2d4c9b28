"""The dew agent of Sanabria et al.: its presets, and the paper's on sb3-contrib's MaskablePPO."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import DummyVecEnv
from torch import Tensor, nn

from watsapi.learning.context import Preset, TrainingContext
from watsapi.learning.network import Scorer
from watsapi.learning.task_ppo import TaskPpo

LONGEST_ROLLOUT = 4096


@dataclass(frozen=True, kw_only=True)
class Ppo(Preset):
    rate: float
    batch: int
    epochs: int

    def learn(self, context: TrainingContext) -> None:
        envs = DummyVecEnv([partial(lambda env: env, env) for env in context.envs])
        rollout = min(context.envs[0].setting.case.source.count, LONGEST_ROLLOUT)
        model = MaskablePPO(
            _Policy,
            envs,
            learning_rate=self.rate,
            n_steps=max(rollout, 2),  # Whole episodes, so that every outcome is in.
            batch_size=self.batch,
            n_epochs=self.epochs,
            gamma=1.0,
            gae_lambda=1.0,
            policy_kwargs={"actor": context.network, "hidden": self.hidden, "ortho_init": False},
            seed=context.seed,
            device="cpu",
        )
        envs.seed(context.seeded_envs()[0][1])
        model.learn(context.steps, _Reporting(context))


class _Heads(nn.Module):
    """Our network as the actor, and one like it as the critic."""

    def __init__(self, actor: Scorer, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.actor = actor
        self.critic = Scorer(actor.workers, actor.features, hidden, shared=actor.shared)
        self.latent_dim_pi, self.latent_dim_vf = actor.workers, 1

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: Tensor) -> Tensor:
        scores: Tensor = self.actor(observations)
        return scores

    def forward_critic(self, observations: Tensor) -> Tensor:
        offered = self.critic.offered(observations)
        total: Tensor = (self.critic(observations) * offered).sum(dim=1, keepdim=True)
        return total / offered.sum(dim=1, keepdim=True).clamp(min=1)


class _Policy(MaskableActorCriticPolicy):
    def __init__(self, *spaces: Any, actor: Scorer, hidden: tuple[int, ...], **rest: Any) -> None:
        self._make_heads = partial(_Heads, actor, hidden)
        super().__init__(*spaces, **rest)

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = self._make_heads()  # type: ignore[assignment]

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]


class _Reporting(BaseCallback):
    def __init__(self, context: TrainingContext) -> None:
        super().__init__()
        self._note = context.note

    def _on_step(self) -> bool:
        for index, info in enumerate(self.locals["infos"]):
            self._note(float(self.locals["rewards"][index]), info, index)
        return True


_QUICK = TaskPpo(
    reward="success",
    hidden=(32, 32),
    shared=True,
    steps=120_000,
    environments=8,
    holds=True,
    draws=True,
)

AGENTS: dict[str, dict[str, Preset]] = {
    "dew-ppo": {
        # The paper calls its layers a CNN but states no kernels, so they are dense here.
        "paper": Ppo(
            reward="completion",
            hidden=(512,) * 5,
            shared=False,
            steps=50_000_000,
            environments=32,
            rate=1e-5,
            batch=64,
            epochs=10,
        ),
        "quick": _QUICK,
        "push": replace(_QUICK, holds=False),
    }
}
