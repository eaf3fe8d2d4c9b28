"""Workers' reports of their load, worked out when a scheduler looks rather than at every beat."""

from collections import deque
from collections.abc import Callable
from math import floor, inf

from watsapi.core.contracts.task import Task
from watsapi.core.surroundings import LoadReport
from watsapi.platforms.loads import LoadMeter
from watsapi.simulation.backends.agenda import PRECISION_S, Agenda


class LoadBoard:
    """The reports of all workers' load, which all schedulers read.

    Workers report at each multiple of `interval`, or with 0, at each change and at once. `waiting`
    has what to call when a task next leaves a worker. No news takes more than `longest` seconds.
    """

    def __init__(self, agenda: Agenda, workers: int, interval: float, longest: float) -> None:
        self.waiting: dict[Callable[[], None], None] = {}
        self._agenda, self._interval = agenda, interval
        self._meters = [LoadMeter() for _ in range(workers)]
        kept = floor(longest / interval) + 2 if interval else 0
        # Each worker's reports, under the last beat at which they held.
        self._past = [deque[tuple[int, LoadReport]](maxlen=kept) for _ in range(workers)]
        self._longest = longest

    def note(self, worker: int, scheduler: int, task: Task, *, has_come: bool) -> None:
        meter = self._meters[worker]
        if self._interval:
            self._catch_up(worker)
        (meter.add if has_come else meter.remove)(scheduler, task.flops, task.cores, task.needs)
        while self.waiting and not has_come:
            self.waiting.popitem()[0]()

    def report(self, worker: int, latency: Callable[[], float]) -> LoadReport | None:
        now = self._agenda.now
        if not self._interval:
            meter = self._meters[worker]
            return now, meter.total, meter.parts
        if (beat := floor((now - latency() + PRECISION_S) / self._interval)) < 0:
            return None
        self._catch_up(worker)
        for last, report in self._past[worker]:
            if last >= beat:
                return beat * self._interval, report[1], report[2]
        return None

    def next_news(self, wake: Callable[[], None]) -> float:
        """Return when the next reports will have come. Instant ones call `wake` instead."""
        if not self._interval:
            self.waiting[wake] = None
            return inf
        beat = floor((self._agenda.now - self._longest + PRECISION_S) / self._interval) + 1
        return beat * self._interval + self._longest

    def _catch_up(self, worker: int) -> None:
        past, beat = self._past[worker], floor((self._agenda.now + PRECISION_S) / self._interval)
        if not past or past[-1][0] < beat:
            meter = self._meters[worker]
            past.append((beat, (0.0, meter.total, dict(meter.parts))))
