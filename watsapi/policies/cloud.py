"""Baselines for jobs with deadlines on virtual machines of several kinds."""

from __future__ import annotations

from collections import Counter

from watsapi.core.contracts.decider import Trait
from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Worker
from watsapi.policies.classic import soonest_back, time_to_result


class Earliest(Policy):
    """The worker that became, or will become, free first."""

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return min(workers, key=lambda w: w.free_at)


class DeadlineAware(Policy):
    """The tightest fit that meets the deadline. A hopeless task goes where it hurts least."""

    _traits = (Trait.READS_KINDS,)

    def __init__(self) -> None:
        self.wanted: Counter[str] = Counter()

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        self.wanted[task.kind] += 1
        if task.deadline == float("inf"):
            return soonest_back(task, workers)
        in_time = [w for w in workers if self.now + time_to_result(task, w) <= task.deadline]
        if in_time:
            return max(in_time, key=lambda w: (w.kind == task.kind, w.expected_wait))
        return max(workers, key=lambda w: (-self.wanted[w.kind], w.expected_wait))


POLICIES: dict[str, type[Policy]] = {"earliest": Earliest, "deadline-aware": DeadlineAware}
