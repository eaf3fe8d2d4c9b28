"""The policy that a file of weights stands for."""

from __future__ import annotations

import numpy as np

from watsapi.core.policy import Policy
from watsapi.core.task import Outcome, Task
from watsapi.core.worker import Worker
from watsapi.trained.features import FEATURES
from watsapi.trained.weights import read_weights


class Trained(Policy):
    """The offered worker that the network scores highest."""

    def __init__(self, weights: str) -> None:
        self.weights = read_weights(weights)
        about = self.weights.about
        self.features = FEATURES[about["features"]](about["seconds"], about["price"])

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        rows = np.array(self.features.rows(task, workers, self.now), np.float32)
        rows, count = rows.reshape(len(workers), -1), self.weights.about["workers"]
        if count is None:
            return workers[int(self.weights.scores(rows).argmax())]
        places = [worker._spec.slot for worker in workers]
        everyone = np.zeros((count, rows.shape[1]), np.float32)
        everyone[places] = rows
        return workers[int(self.weights.scores(everyone)[places].argmax())]

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        self.features.completed += outcome.completed
