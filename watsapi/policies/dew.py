"""The heuristics of Sanabria et al. (2024) for devices on batteries that come and go."""

from __future__ import annotations

from bisect import bisect
from math import inf

from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Worker

# Reliability is 0 at time 0, where it should tell no device from another.
LEAST_RELIABILITY_S = 1e-9


class ESeas(Policy):
    """The most speed × charge per unfinished task."""

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return max(workers, key=_power_per_task)


class ReleSeas(Policy):
    """As eseas, times the device's reliability."""

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return max(workers, key=lambda w: _power_per_task(w) * _reliability(w))


class Bpa(Policy):
    """The least unfinished work per speed × charge."""

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return min(workers, key=_load)


class RelBpa(Policy):
    """As bpa, divided by the device's reliability."""

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return min(workers, key=lambda w: _load(w) / _reliability(w))


class WeightedRandom(Policy):
    """Any worker, with chances in proportion to its speed."""

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return self.rng.choices(workers, [w.speed * w.cores for w in workers])[0]


class WeightedRoundRobin(Policy):
    """Each worker in turn, with turns in proportion to its speed."""

    def __init__(self) -> None:
        self.credit: dict[int, float] = {}

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        credit = self.credit
        for w in workers:
            credit[w.index] = credit.get(w.index, 0.0) + w.speed * w.cores
        worker = max(workers, key=lambda w: credit[w.index])
        credit[worker.index] -= sum(w.speed * w.cores for w in workers)
        return worker


class DewSimBpa(Policy):
    """EdgeDewSim's bpa, which multiplies by charge and gives ties to the last device."""

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return min(reversed(workers), key=lambda w: w.backlog_flops / w.speed * w.battery)


class DewSimWeightedRoundRobin(Policy):
    """EdgeDewSim's weighted round-robin: runs of 1, 7, 10 or 20 tasks, by class of speed."""

    position = 0
    left: int | None = None

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        worker = workers[self.position % len(workers)]
        if self.left is None:
            self.left = _run_length(worker)  # The very first run is one longer, as in EdgeDewSim.
        if self.left == 0:
            self.position = (self.position + 1) % len(workers)
            self.left = _run_length(workers[self.position])
        self.left -= 1
        return worker


def _power_per_task(worker: Worker) -> float:
    return worker.speed * worker.battery / (worker.queued + 1)


def _load(worker: Worker) -> float:
    power = worker.speed * worker.battery
    return worker.backlog_flops / power if power else inf


def _reliability(worker: Worker) -> float:
    return worker.reliability or LEAST_RELIABILITY_S


def _run_length(worker: Worker) -> int:
    return (1, 7, 10, 20)[bisect((1e7, 7.5e7, 1e8), worker.speed)]


POLICIES: dict[str, type[Policy]] = {
    "eseas": ESeas,
    "bpa": Bpa,
    "releseas": ReleSeas,
    "relbpa": RelBpa,
    "weighted-random": WeightedRandom,
    "weighted-round-robin": WeightedRoundRobin,
    "dewsim-bpa": DewSimBpa,
    "dewsim-weighted-round-robin": DewSimWeightedRoundRobin,
}
