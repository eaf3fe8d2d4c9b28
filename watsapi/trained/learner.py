"""A policy made of its author's own observation, reward and model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Sequence

import numpy as np

from watsapi.core.contracts.decider import PolicyError
from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import Outcome, Task, succeeded
from watsapi.core.contracts.worker import Worker
from watsapi.trained.model import Model, read_model
from watsapi.trained.weights import pick

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Learner(Policy):
    """Write `observe` and `reward`. The same class then serves `make_env`, and runs as a policy.

    `weights` is a file from the environment's `save`. For any other model, write `act` and set
    `slots`, the number of actions.
    """

    slots = 0
    _saved_model: Model

    def __init__(self, weights: str | None = None) -> None:
        if weights:
            self._saved_model = read_model(weights)
            self.slots = self._saved_model.shape[1]

    def observe(self, task: Task, worker: Worker) -> Sequence[float]:
        """Return the same count of numbers for any task and worker."""
        raise PolicyError(
            f"{type(self).__name__} sees nothing. Give it observe(self, task, worker)."
        )

    def reward(self, task: Task, worker: Worker, outcome: Outcome) -> float:
        """Return what a result, or a loss, is worth. By default that is 1 for one in time."""
        return float(succeeded(task, outcome, self.now))

    def act(self, observation: NDArray[np.float32]) -> int:
        """Return a worker's slot. Each has a row of the observation, which is 0 if it is away."""
        model = self._saved_model
        if model.shape[0] != len(observation):
            raise PolicyError("observe() is not the one that these weights were trained with.")
        scores = model.scores(observation)
        if model.masks:
            scores = np.where(observation[:: len(observation) // self.slots], scores, -np.inf)
        return pick(scores, self.rng if model.draws else None)

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        slots = [worker._spec.slot for worker in workers]
        if max(slots) >= self.slots:
            model = f"a model for only {self.slots} workers" if self.slots else "no model"
            raise PolicyError(
                f"{type(self).__name__} has {model}. "
                "Set its parameter `weights` to a file that was trained on this run's workers."
            )
        rows = [[1.0, *self.observe(task, worker)] for worker in workers]
        if len(set(map(len, rows))) > 1 or not np.isfinite(np.array(rows, float)).all():
            raise PolicyError(f"observe() gave {rows[-1][1:]}. Give equally many finite numbers.")
        observation = np.zeros((self.slots, len(rows[0])), np.float32)
        observation[slots] = rows
        action = self._action(task, observation.ravel())
        return worker_for(action, workers, self.slots)

    def _action(self, task: Task, observation: NDArray[np.float32]) -> int:
        return self.act(observation)


def worker_for(action: int, workers: list[Worker], slots: int) -> Worker:
    """Return the worker in an action's slot or, if that one is not on offer, the next that is."""
    return min(workers, key=lambda worker: (worker._spec.slot - action) % slots)
