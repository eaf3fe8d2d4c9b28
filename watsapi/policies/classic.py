"""The textbook heuristics for independent tasks."""

from __future__ import annotations

from functools import partial
from typing import Iterable

from watsapi.core.contracts.decider import Trait
from watsapi.core.contracts.policy import Policy, PriorityPolicy
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Worker


class Random(Policy):
    """Any worker, with equal chances."""

    _traits = (Trait.IGNORES_SPEEDS,)

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return self.rng.choice(workers)


class RoundRobin(Policy):
    """Each worker in turn."""

    _traits = (Trait.IGNORES_SPEEDS,)
    last = -1

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        last, count = self.last, len(workers)
        position = last + 1 if last < count else count  # Or earlier, if some are not on offer.
        while position and workers[position - 1].index > last:
            position -= 1
        worker = workers[position % count]
        self.last = worker.index
        return worker


class LeastLoaded(Policy):
    """The worker with the fewest unfinished tasks per core."""

    _traits = (Trait.IGNORES_SPEEDS,)

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return min(workers, key=lambda w: w.queued / w.cores)


class EarliestFinish(Policy):
    """The worker with the least wait, transfer and runtime together."""

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return soonest_back(task, workers)


class MinMin(PriorityPolicy):
    """First the task that can finish soonest, on the worker where it does."""

    def priority(self, task: Task) -> float:
        # Runtime grows with flops on every worker, so the smallest task has the least minimum.
        return task.flops

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return min(workers, key=lambda w: w.expected_wait + w.runtime(task))


class MaxMin(MinMin):
    """First the task whose soonest finish is latest, on the worker where it is soonest."""

    def priority(self, task: Task) -> float:
        return -task.flops


class EarliestDeadlineFirst(PriorityPolicy):
    """Holds tasks until a core is free, then sends the one with the nearest deadline."""

    def priority(self, task: Task) -> float:
        return task.deadline

    def usable(self, workers: Iterable[Worker]) -> list[Worker]:
        return [w for w in workers if w.queued < w.cores]

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return soonest_back(task, workers)


def soonest_back(task: Task, workers: list[Worker]) -> Worker:
    return min(workers, key=partial(time_to_result, task))


def time_to_result(task: Task, worker: Worker) -> float:
    return worker.expected_wait + worker.transfer_time(task) + worker.runtime(task)


POLICIES: dict[str, type[Policy]] = {
    "random": Random,
    "round-robin": RoundRobin,
    "least-loaded": LeastLoaded,
    "earliest-finish": EarliestFinish,
    "min-min": MinMin,
    "max-min": MaxMin,
    "edf": EarliestDeadlineFirst,
}
