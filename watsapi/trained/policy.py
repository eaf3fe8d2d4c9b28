"""The policy that a file of weights stands for."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from watsapi.core.contracts.policy import Answer
from watsapi.core.contracts.task import Outcome, Task
from watsapi.core.contracts.worker import Worker
from watsapi.trained.features import FEATURES
from watsapi.trained.holding import Holding
from watsapi.trained.weights import pick, read_weights

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Trained(Holding):
    """The offered worker that the network scores highest, or one drawn by the scores.

    Holding the task is one more choice, for a network that scores it.
    """

    def __init__(self, weights: str) -> None:
        self.weights = read_weights(weights)
        about = self.weights.about
        self.features = FEATURES[about["features"]](about["seconds"], about["price"])

    def choose(self, task: Task, workers: list[Worker]) -> Worker | Answer:
        if self.is_holding:
            return self.HOLD_ALL
        rows = np.array(self.features.rows(task, workers, self.now), np.float32)
        rows, count = rows.reshape(len(workers), -1), self.weights.about["workers"]
        if count is None:
            scores = self.weights.scores(rows)
            if self.weights.holds and self.may_hold(workers):
                scores = np.append(scores, self.weights.hold_score(rows))
            place = self._pick(scores)
            self.is_holding = place == len(workers)
            return self.HOLD_ALL if self.is_holding else workers[place]
        places = [worker._spec.slot for worker in workers]
        everyone = np.zeros((count, rows.shape[1]), np.float32)
        everyone[places] = rows
        return workers[self._pick(self.weights.scores(everyone)[places])]

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        super().on_result(task, worker, outcome)
        self.features.completed += outcome.completed

    def _pick(self, scores: NDArray[np.float32]) -> int:
        return pick(scores, self.rng if self.weights.draws else None)
