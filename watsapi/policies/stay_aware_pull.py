"""A policy that holds jobs back, and gives them only to devices that are likely to stay."""

from __future__ import annotations

from collections import deque
from math import ceil, exp, floor, inf, log
from typing import Sequence

from watsapi.core.contracts.decider import PolicyError
from watsapi.core.contracts.policy import Answer, Policy, PriorityPolicy
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Report, Worker
from watsapi.policies.classic import time_to_result
from watsapi.policies.parameters import check_amounts

# Signals are averaged over these two spans, whose difference is their trend.
SHORT_S, LONG_S = 2.0, 4.0
# A job that takes e times as long is as risky as a signal that is this much weaker.
DB_PER_E_FOLD_TIME = 3.0
RISKS_KEPT = 1500
TICKS_PER_S = 10


class StayAwarePull(PriorityPolicy):
    """As edf, but it leaves the riskiest `spare` share of the moving devices idle.

    It wins part of that time back by sending a job just before its device comes free. Until some
    device has left, none counts as risky.
    """

    def __init__(self, spare: float = 0.4) -> None:
        check_amounts(spare=spare)
        if spare > 1:
            raise PolicyError(f"spare is {spare!r}. Give a share from 0 to 1, as in 0.4.")
        self.spare, self.has_seen_one_leave = spare, False
        self.risks: deque[float] = deque(maxlen=RISKS_KEPT)
        self.limit, self.ranked_at = inf, -inf
        self.signals: dict[int, tuple[Report | None, float]] = {}

    def priority(self, task: Task) -> float:
        return task.deadline

    def on_leave(self, worker: Worker) -> None:
        self.has_seen_one_leave = True

    def choose(self, task: Task, workers: list[Worker]) -> Worker | Answer:
        if self.now >= self.ranked_at + 1:
            self._rank(task, workers)
        able, soonest = [], floor(self.now) + 1.0
        for worker in (worker for worker in workers if worker.queued <= worker.cores):
            slack = worker.expected_wait - worker.transfer_time(task)
            if worker.queued == worker.cores and slack > 0:
                soonest = min(soonest, ceil((self.now + slack + 1e-6) * TICKS_PER_S) / TICKS_PER_S)
            elif self._risk(task, worker) <= self.limit:
                able.append(worker)
        if able:
            return min(able, key=lambda w: (self._risk(task, w), time_to_result(task, w)))
        self.wake_at(soonest)
        return self.HOLD_ALL

    def _rank(self, task: Task, workers: list[Worker]) -> None:
        self.ranked_at = self.now
        risks = [self._risk(task, worker) for worker in workers]
        self.risks.extend(risk for risk in risks if risk > -inf)
        if self.risks and self.has_seen_one_leave:
            self.limit = sorted(self.risks)[floor((1 - self.spare) * (len(self.risks) - 1))]

    def _risk(self, task: Task, worker: Worker) -> float:
        return DB_PER_E_FOLD_TIME * log(time_to_result(task, worker) + 1e-9) - self._signal(worker)

    def _signal(self, worker: Worker) -> float:
        known = self.signals.get(worker.index)
        if known is None or known[0] is not worker.last_report:
            known = self.signals[worker.index] = worker.last_report, _signal_ahead(worker.reports)
        return known[1]


def _signal_ahead(reports: Sequence[Report]) -> float:
    """Extend the signal's trend. One that is absent or never changes is infinitely good."""
    readings = [(r.time - reports[-1].time, r.signal) for r in reports if r.signal is not None]
    if not readings or (readings[1:] and readings[0][1] == readings[-1][1]):
        return inf
    short, long = (
        sum(exp(age / span) * signal for age, signal in readings)
        / sum(exp(age / span) for age, _ in readings)
        for span in (SHORT_S, LONG_S)
    )
    return short + (short - long)


POLICIES: dict[str, type[Policy]] = {"stay-aware-pull": StayAwarePull}
