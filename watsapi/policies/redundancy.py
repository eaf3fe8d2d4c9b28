"""Policies that cut the tail of response times by copying tasks that are slow."""

from __future__ import annotations

from bisect import insort
from collections import deque

from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import Outcome, Task
from watsapi.core.contracts.worker import Worker
from watsapi.policies.classic import EarliestDeadlineFirst, soonest_back
from watsapi.policies.parameters import check_amounts, seconds


class Hedged(Policy):
    """As earliest-finish. A task that is not back `after` some seconds gets a copy elsewhere.

    That is gRPC's hedging with two attempts.
    """

    def __init__(self, after: float | str = 1.0) -> None:
        self.after = seconds("after", after)
        self.sent: deque[tuple[float, Task, Worker]] = deque()

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        worker = soonest_back(task, workers)
        self.sent.append((self.now + self.after, task, worker))
        self.wake_at(self.now + self.after)
        return worker

    def on_timer(self) -> None:
        while self.sent and self.sent[0][0] <= self.now:
            _, task, first = self.sent.popleft()
            others = [worker for worker in self.all_workers(task) if worker is not first]
            if others:
                self.copy(task, soonest_back(task, others))  # It does nothing if the task is back.


class Speculative(EarliestDeadlineFirst):
    """As edf, which holds tasks until a core is free. Stragglers get a copy, as in Spark.

    Once a `quantile` of the tasks so far are done, a straggler is one that has been out for
    `multiplier` times their median. Its one copy takes a core that no waiting task wants.
    """

    def __init__(self, quantile: float = 0.75, multiplier: float = 1.5) -> None:
        check_amounts(quantile=quantile, multiplier=multiplier)
        self.quantile, self.multiplier = quantile, multiplier
        self.seen: set[int] = set()
        self.durations: list[float] = []
        self.out: dict[int, tuple[float, Task, Worker]] = {}

    def priority(self, task: Task) -> float:
        self.seen.add(task.id)
        return task.deadline

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        worker = soonest_back(task, workers)
        self.out[task.id] = self.now, task, worker
        self.wake_at(self.now)
        return worker

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        self.out.pop(task.id, None)
        if outcome.completed:
            insort(self.durations, outcome.runtime + worker.transfer_time(task))
        self.wake_at(self.now + 1e-6)  # By then, waiting tasks have taken the free cores.

    def on_timer(self) -> None:
        if len(self.durations) < max(1, int(self.quantile * len(self.seen))):
            return
        limit = self.multiplier * self.durations[len(self.durations) // 2]
        for since, task, first in list(self.out.values()):
            if self.now < since + limit:
                self.wake_at(since + limit)
                return
            free = [w for w in self.usable(self.all_workers(task)) if w is not first]
            if free and self.copy(task, soonest_back(task, free)):
                del self.out[task.id]


POLICIES: dict[str, type[Policy]] = {"hedged": Hedged, "speculative": Speculative}
