"""A Gymnasium environment for any task scenario, which steps the real SimGrid actors."""

import os
import weakref
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from watsapi.core.contracts.decider import overrides
from watsapi.core.contracts.planning import Planner
from watsapi.core.contracts.policy import PriorityPolicy
from watsapi.errors import InputError, RunError, suggestion
from watsapi.experiment.planning.options import RunOptions, planned_tasks
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.learning.asking import HOLD, Setting
from watsapi.learning.episode import Episode, Turn
from watsapi.learning.exporting import export_model
from watsapi.learning.rewards import REWARDS
from watsapi.results.layout import TASKS
from watsapi.scenario.loading import ScenarioLike
from watsapi.trained.features import FEATURES
from watsapi.trained.learner import Learner

if TYPE_CHECKING:
    import pandas as pd

Observation = NDArray[np.float32]
Info = dict[str, Any]

MOST_EMPTY_SEEDS = 200


class SchedulingEnv(gymnasium.Env[Observation, np.int64]):
    """An episode is one run of a scenario, without its sweep. An action is a worker's index.

    Where tasks have origins, it counts the servers alone, and the last action is the task's origin.
    An observation has a row of `feature_names` for each worker, one after the other, and zeros
    for a worker that cannot take the task. Choosing such a worker gives the next that can.
    `info["origin"]` names the origin of the task on offer, and is empty if it has none.
    `reset(seed=N)` makes the tasks and movements of `simulate` with that seed.

    With `hold`, one more action holds the task and those behind it, until a core comes free or a
    worker joins or leaves. One more number ends the observation, and is 1 if that is allowed.

    With a `learner`, a row is a 1 and what its `observe` gives, and its `reward` pays.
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
        learner: type[Learner] | str | None = None,
    ) -> None:
        if reward not in REWARDS:
            raise InputError(f"reward: there is no {reward!r}. {suggestion(reward, REWARDS)}")
        if learner and (teacher or hold or reward != "success"):
            raise InputError("learner: it takes the place of reward, teacher and hold. Drop them.")
        resources = ExitStack()
        self._close = weakref.finalize(self, resources.close)
        self._episode: Episode | None = None
        changes = {"sweep": {}, **(set or {}), "scheduler.policy": teacher or "round-robin"}
        options: RunOptions = {"workers": workers, "set": changes, "policy": learner}
        case = resources.enter_context(planned_tasks(scenario, options)).cases[0]
        self._running = resources.enter_context(ExitStack())
        _check(case, bool(learner))
        paid = None if learner else REWARDS[reward]
        self.setting = Setting(case, paid, *_units(case), teacher is not None, hold)
        self.feature_names = self._own_features() if learner else FEATURES[case.features].NAMES
        self._make_spaces(case.deployment.slots)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        if not self._close.alive:
            raise RunError("The environment is closed. Make a new one.")
        drawn = (int(self.np_random.integers(2**62)) for _ in range(MOST_EMPTY_SEEDS))
        return self._observe(self._begin(drawn if seed is None else [seed]))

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
        nothing = np.zeros(self._size, np.float32)
        info = self._info(turn) | {"metrics": episode.finished.metrics}
        return nothing, turn.reward, True, False, info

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

    def save(self, model: Any, path: str | os.PathLike[str], *, draws: bool = False) -> None:
        """Write a model of stable-baselines3 as the `weights` of this environment's `learner`.

        The policy takes the best score, or with `draws` draws by the chances that it learned.
        A model is refused if the policy would decide otherwise than the model does.
        """
        if self.setting.reward:
            raise InputError("save: only a Learner can run the model. Give make_env a learner.")
        export_model(model, self, Path(path), draws=draws)

    def close(self) -> None:
        self._close()
        self._episode = None

    @property
    def _may_mask(self) -> bool:
        """Whether a worker may ever be unable to take a task."""
        case = self.setting.case
        return case.features != "tasks" or bool(case.scenario.failures)

    def _begin(self, seeds: Iterable[int]) -> Turn:
        """Begin an episode with the first of some seeds with which a task arrives."""
        for seed in seeds:
            self._running.close()
            self._episode = Episode(self.setting, seed)
            self._running.callback(self._episode.close)
            turn = self._episode.turn()
            if not self._episode.finished:
                return turn
            if self._episode.finished.metrics["tasks"]:
                raise RunError(f"With seed {seed}, no worker can take any task. Mend the scenario.")
        raise RunError(f"With seed {seed}, no task arrives. Take another, or raise the rate.")

    def _own_features(self) -> tuple[str, ...]:
        """Only a run shows how many numbers a learner observes."""
        case = self.setting.case
        width = len(self._begin(_first_seeds(case)).features) // case.deployment.slots
        self._running.close()
        self._episode = None
        return ("offered", *(f"observed_{index}" for index in range(width - 1)))

    def _align(self, workers: int, seconds: float, price: float) -> None:
        """Take on the units of other environments, and mask as many workers as they have more."""
        self.setting = replace(self.setting, seconds=seconds, price=price)
        self._make_spaces(workers)

    def _make_spaces(self, workers: int) -> None:
        holds = self.setting.holds
        self._workers, self._size = workers, workers * len(self.feature_names) + holds
        bound = 1.0 if self.setting.reward else np.inf
        self.observation_space = gymnasium.spaces.Box(-bound, bound, (self._size,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(workers + holds)
        self._mask = np.ones(workers + holds, bool)

    def _observe(self, turn: Turn) -> tuple[Observation, Info]:
        seen = turn.features
        if not self.setting.reward and len(seen) != self._size:
            raise RunError("observe() gave another count of numbers than at first. Keep to one.")
        if lacking := self._size - len(seen):
            end = len(seen) - self.setting.holds
            seen = np.concatenate([seen[:end], np.zeros(lacking, np.float32), seen[end:]])
        self._mask = seen[:: len(self.feature_names)] > 0
        info = self._info(turn)
        if self.setting.taught:
            info["suggestion"] = turn.suggestion
        return seen, info

    def _info(self, turn: Turn) -> Info:
        return {"action_mask": self._mask, "outcomes": turn.outcomes, "origin": turn.origin}


def _check(case: TaskCase, has_learner: bool) -> None:
    case.check_it_can_be_simulated()
    policy = case.policies[0]
    if has_learner and not issubclass(policy.cls, Learner):
        raise InputError(f"learner: derive {policy.label} from watsapi.Learner.")
    if overrides(policy.cls, "schedule") or issubclass(policy.cls, PriorityPolicy | Planner):
        raise InputError(f"teacher: {policy.label} reorders tasks. Take one that has `choose`.")


def _first_seeds(case: TaskCase) -> range:
    return range(case.scenario.seed, case.scenario.seed + MOST_EMPTY_SEEDS)


def _units(case: TaskCase) -> tuple[float, float]:
    """Return a typical task's runtime, and a typical price."""
    workers = case.deployment.servers or case.deployment.workers
    drawn = (case.source.draw(seed).flops for seed in _first_seeds(case))
    flops = next((each.mean() for each in drawn if len(each)), 0.0)
    speed, price = np.mean([(node.speed, node.price) for node in workers], axis=0)
    return float(flops / speed) or 1.0, float(price) or 1.0


gymnasium.register("watsapi/Scheduling-v0", f"{__name__}:SchedulingEnv")
