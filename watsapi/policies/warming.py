"""Policies that avoid cold starts: by going where a container is warm, and by warming it ahead."""

from __future__ import annotations

from collections import Counter, deque
from heapq import heappop, heappush
from itertools import count
from statistics import median

from watsapi.core.contracts.decider import Trait
from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import GRACE_S, Outcome, Task
from watsapi.core.contracts.worker import Worker
from watsapi.policies.classic import soonest_back
from watsapi.policies.parameters import check_amounts

GAPS_KEPT, GAPS_NEEDED = 20, 3


class WarmFirst(Policy):
    """The worker that is back soonest, of those with a warm container if there are any."""

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        return soonest_back(task, [w for w in workers if w.warm(task)] or workers)


class Rhythm:
    """The gaps between the calls of a function that arise near one site, and its `worker` there."""

    def __init__(self, name: str, now: float, worker: Worker) -> None:
        self.name, self.last, self.worker = name, now, worker
        self.gaps: deque[float] = deque(maxlen=GAPS_KEPT)


class WarmAhead(WarmFirst):
    """It learns when a function's next call is due near each site, and is warm there only then.

    A container is ready from the shortest of the recent gaps to the longest, less and more a
    `margin` as a share of them, and for no longer than its keep-alive. If the shortest gap is below
    half of their median, the calls have no rhythm, and the keep-alive alone decides.
    """

    _traits = (Trait.SCALES,)

    def __init__(self, margin: float = 0.1) -> None:
        check_amounts(margin=margin)
        self.margin = margin
        self.rhythms: dict[tuple[str, str], Rhythm] = {}
        self.calls: Counter[tuple[str, Worker]] = Counter()
        self.plans: list[tuple[float, int, Rhythm, float, int]] = []
        self.turns = count()

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        worker, name = super().choose(task, workers), task.application
        if name in self.functions():
            near = min(
                workers, key=lambda w: (w.transfer_time(task) + w.runtime(task), w != worker)
            )
            rhythm = self.rhythms.setdefault((name, near.site), Rhythm(name, self.now, near))
            if self.now > rhythm.last:
                rhythm.gaps.append(self.now - rhythm.last)
            rhythm.last, rhythm.worker = self.now, worker if worker.site == near.site else near
            self.calls[name, worker] += 1
            if rhythm.worker != worker:
                self.plan(rhythm)
        return worker

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        self.calls[task.application, worker] -= 1
        rhythm = self.rhythms.get((task.application, worker.site))
        if rhythm and not self.calls[task.application, worker]:
            self.plan(rhythm)

    def plan(self, rhythm: Rhythm) -> None:
        if len(rhythm.gaps) < GAPS_NEEDED or min(rhythm.gaps) < median(rhythm.gaps) / 2:
            return
        start = self.functions()[rhythm.name].start
        begin = rhythm.last + min(rhythm.gaps) * (1 - self.margin) - start
        end = rhythm.last + max(rhythm.gaps) * (1 + self.margin) + start
        steps = [(self.now, 0), (begin, 1)] if begin > self.now + start else []
        for time, number in [*steps, (max(end, self.now), 0)]:
            heappush(self.plans, (time, next(self.turns), rhythm, rhythm.last, number))
            self.wake_at(time)

    def on_timer(self) -> None:
        """Start or end the containers that are due, and hand each back to its keep-alive.

        It does so at once, so that the container can be evicted.
        """
        while self.plans and self.plans[0][0] <= self.now + GRACE_S:
            _, _, rhythm, last, number = heappop(self.plans)
            if last == rhythm.last and not self.calls[rhythm.name, rhythm.worker]:
                self.set_containers(rhythm.name, rhythm.worker, number)
                self.set_containers(rhythm.name, rhythm.worker, None)


POLICIES: dict[str, type[Policy]] = {"warm-first": WarmFirst, "warm-ahead": WarmAhead}
