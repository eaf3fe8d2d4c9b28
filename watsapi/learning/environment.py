"""A Gymnasium environment for any task scenario, which steps the real SimGrid actors."""

import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from watsapi.core.decider import overrides
from watsapi.core.planning import Planner
from watsapi.core.policy import PriorityPolicy
from watsapi.errors import InputError, RunError, suggestion
from watsapi.experiment.planning.options import planned_tasks
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.learning.episode import HOLD, Episode, Setting, Turn
from watsapi.learning.rewards import REWARDS
from watsapi.results.layout import TASKS
from watsapi.scenario.loading import ScenarioLike
from watsapi.trained.features import FEATURES

if TYPE_CHECKING:
    import pandas as pd

Observation = NDArray[np.float32]
Info = dict[str, Any]


class SchedulingEnv(gymnasium.Env[Observation, np.int64]):
    """An episode is one run of a scenario, without its sweep. An action is a worker's index.

    Where tasks have origins, it counts the servers alone, and the last action is the task's origin.
    An observation has a row of `feature_names` for each worker, one after the other, and zeros
    for a worker that cannot take the task. Choosing such a worker gives the next that can.
    `reset(seed=N)` makes the tasks and movements of `simulate` with that seed.

    With `hold`, one more action holds the task and those behind it, until a core comes free or a
    worker joins or leaves. One more number ends the observation, and is 1 if that is allowed.
    """

    _mask: NDArray[np.bool_]

    def __init__(
        self,
        scenario: ScenarioLike,
        *,
        reward: str = "success",
        teacher: str | None = None,
        workers: int | None = None,
        set: Mapping[str, Any] | None = None,
        hold: bool = False,
    ) -> None:
        if reward not in REWARDS:
            raise InputError(f"reward: there is no {reward!r}. {suggestion(reward, REWARDS)}")
        resources = ExitStack()
        self._close = weakref.finalize(self, resources.close)
        changes = {"sweep": {}, **(set or {}), "scheduler.policy": teacher or "round-robin"}
        plan = resources.enter_context(
            planned_tasks(scenario, {"workers": workers, "set": changes})
        )
        case = plan.cases[0]
        _check(case)
        self.setting = Setting(case, REWARDS[reward], *_units(case), teacher is not None, hold)
        self.feature_names = FEATURES[case.features].NAMES
        self._make_spaces(case.deployment.slots)
        self._episode: Episode | None = None
        self._running = resources.enter_context(ExitStack())

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        if not self._close.alive:
            raise RunError("The environment is closed. Make a new one.")
        self._running.close()
        run_seed = int(self.np_random.integers(2**62)) if seed is None else seed
        self._episode = Episode(self.setting, run_seed)
        self._running.callback(self._episode.close)
        turn = self._episode.turn()
        if self._episode.finished:
            raise RunError(f"With seed {run_seed}, no worker can take any task. Mend the scenario.")
        return self._observe(turn)

    def step(self, action: np.int64 | int) -> tuple[Observation, float, bool, bool, Info]:
        episode = self._episode
        if episode is None or episode.finished or not self._close.alive:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset().")
        if not 0 <= action < len(self._mask):
            raise InputError(f"action: {action} is no worker. Give 0 to {len(self._mask) - 1}.")
        if action < self._workers:
            turn = episode.turn(int(action))
        else:
            turn = episode.turn(HOLD if self._mask[-1] else 0)
        if not episode.finished:
            observation, info = self._observe(turn)
            return observation, turn.reward, False, False, info
        self._mask = np.ones_like(self._mask)
        info = {"action_mask": self._mask, "outcomes": turn.outcomes}
        nothing = np.zeros(self._size, np.float32)
        return nothing, turn.reward, True, False, info | {"metrics": episode.finished.metrics}

    def action_masks(self) -> NDArray[np.bool_]:
        """Which workers can take the task, under the name that sb3-contrib looks for."""
        return self._mask

    @property
    def tasks(self) -> "pd.DataFrame":
        """The records of the episode that has just ended, as in `Results.tasks`."""
        if self._episode is None or self._episode.finished is None:
            raise RunError("There are records only once an episode has ended.")
        table: pd.DataFrame = self._episode.finished.tables[TASKS].batch(TASKS, 0).to_pandas()
        return table

    def close(self) -> None:
        self._close()
        self._episode = None

    def _align(self, workers: int, seconds: float, price: float) -> None:
        """Take on the units of other environments, and mask as many workers as they have more."""
        self.setting = replace(self.setting, seconds=seconds, price=price)
        self._make_spaces(workers)

    def _make_spaces(self, workers: int) -> None:
        holds = self.setting.holds
        self._workers, self._size = workers, workers * len(self.feature_names) + holds
        self.observation_space = gymnasium.spaces.Box(-1.0, 1.0, (self._size,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(workers + holds)
        self._mask = np.ones(workers + holds, bool)

    def _observe(self, turn: Turn) -> tuple[Observation, Info]:
        seen = turn.features
        if lacking := self._size - len(seen):
            end = len(seen) - self.setting.holds
            seen = np.concatenate([seen[:end], np.zeros(lacking, np.float32), seen[end:]])
        self._mask = seen[:: len(self.feature_names)] > 0
        info: Info = {"action_mask": self._mask, "outcomes": turn.outcomes}
        if self.setting.taught:
            info["suggestion"] = turn.suggestion
        return seen, info


def _check(case: TaskCase) -> None:
    case.check_it_can_be_simulated()
    if overrides(case.policies[0].cls, "schedule") or issubclass(
        case.policies[0].cls, PriorityPolicy | Planner
    ):
        raise InputError(
            f"teacher: {case.policies[0].label} reorders tasks. Take one that has `choose`."
        )


def _units(case: TaskCase) -> tuple[float, float]:
    """Return a typical task's runtime, and a typical price."""
    workers = case.deployment.servers or case.deployment.workers
    flops = case.source.draw(case.scenario.seed).flops.mean()
    speed, price = np.mean([(node.speed, node.price) for node in workers], axis=0)
    return float(flops / speed) or 1.0, float(price) or 1.0


gymnasium.register("watsapi/Scheduling-v0", f"{__name__}:SchedulingEnv")
