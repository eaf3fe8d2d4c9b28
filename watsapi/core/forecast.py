"""What a scheduler expects of a worker's queue, where tasks do not simply take a core in turn."""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from math import inf
from typing import Iterable

from watsapi.core.contracts.task import GRACE_S, Task
from watsapi.core.node_queue import Discipline, NodeQueue, Ranking

# So many waiting tasks for each core are placed one by one. The work of the rest is spread evenly.
PLACED_PER_CORE = 4


def first_start(free: list[float], ahead: Iterable[tuple[float, float, int]], cores: int) -> float:
    """Return when some `cores` come free behind the jobs `ahead`. This uses `free` up.

    That has the time at which each core is free. A job is its earliest start, seconds and cores.
    """
    heapify(free)
    start = -inf
    for earliest, seconds, width in ahead:
        taken = [heappop(free) for _ in range(width)]
        start = max(start, earliest, taken[-1])
        for _ in taken:
            heappush(free, start + seconds)
    return max(start, sorted(free)[min(cores, len(free)) - 1])


class Forecast:
    """A copy of a worker's queue, in which each booked task takes its expected time.

    Its jobs are ticket numbers, as a task may be booked twice. It knows nothing of tasks that are
    still to come, and which may pass those that wait. Inside, time is counted in seconds at the
    worker's top speed, and stands still while the worker boots. A result that is late puts back
    what was expected to follow it.
    """

    def __init__(self, cores: int, discipline: Discipline) -> None:
        self._cores, self._now, self._issued, self._asked = cores, 0.0, 0, 0
        self._queue: NodeQueue[int] = NodeQueue(cores, discipline=discipline)
        # A job that is put back keeps its place among equals.
        self._ranking = self._queue.ranking = Ranking[int](discipline.order, lambda ticket: ticket)
        self._tickets: dict[int, list[int]] = {}
        self._booked: dict[int, tuple[Task, float]] = {}
        # When each job that should be done by now last began to run, and when it ended.
        self._done: dict[int, tuple[float, float]] = {}
        self._pace, self._since, self._before = 1.0, 0.0, 0.0

    def set_pace(self, now: float, pace: float, since: float) -> None:
        """Have the worker compute at some share of its top speed, but not before some time."""
        self._advance(now)
        self._pace, self._since, self._before = pace, since, self._now

    def book(self, task: Task, inbound: float, runtime: float, now: float) -> None:
        """Add a task. If it finds a free core, it keeps that while its input is `inbound`."""
        seconds = runtime + max(inbound - self.wait(task, runtime, now), 0.0)
        self._issued, self._asked = self._issued + 1, self._asked + task.cores
        self._tickets.setdefault(task.id, []).append(self._issued)
        self._booked[self._issued] = task._replace(needs=()), runtime * self._pace
        self._queue.admit(self._issued, self._booked[self._issued][0], seconds * self._pace)
        self._queue.start_all(self._now)

    def release(self, task: Task, finished: float, now: float) -> None:
        """Take off a task that has `finished` by now, earlier or later than was expected."""
        self._advance(now)
        job, ended = self._tickets[task.id].pop(0), self._inside(finished)
        if not self._tickets[task.id]:
            del self._tickets[task.id]
        _, expected = self._done.pop(job, (inf, inf))
        has_delayed = expected + GRACE_S < ended and self._asked > self._cores
        self._asked -= self._booked.pop(job)[0].cores
        if has_delayed:
            self._put_back(expected)
        if self._queue.remove(job) or has_delayed:
            self._now = ended
            self._queue.start_all(ended)
            self._advance(now)

    def _put_back(self, since: float) -> None:
        """Have the jobs wait again that were expected to run from some time on."""
        running = {job: self._ranking.stint(job) for job in self._queue.running}
        for job, (start, end) in {**self._done, **running}.items():
            if start >= since:
                task, seconds = self._booked[job]
                self._done.pop(job, None)
                self._queue.remove(job)
                self._queue.admit(job, task, min(end - start, seconds))

    def rank(self, task: Task, runtime: float) -> float:
        """Return a task's key in the queue, of which the least goes first."""
        return self._ranking.key(task, runtime * self._pace)

    def wait(self, task: Task | None, runtime: float, now: float) -> float:
        """Return the seconds until a task would start. Without one, it is one that ranks last."""
        self._advance(now)
        booting = max(self._since - now, 0.0)
        queue, ranking, now = self._queue, self._ranking, self._now
        key = self.rank(task, runtime) if task else inf
        free = [
            ranking.left(job, now)
            for job, asked in queue.running.items()
            if not (queue.discipline.preempt and ranking.rank(job, now)[0] > key)
            for _ in range(asked.cores)
        ]
        free += [0.0] * (self._cores - len(free))
        jobs, rest = ranking.ahead_of(key, PLACED_PER_CORE * self._cores)
        ahead = ((0.0, ranking.left(job, now), queue.waiting[job].cores) for job in jobs)
        start = first_start(free, ahead, task.cores if task else 1)
        return booting + (start + rest / self._cores) / self._pace

    def _inside(self, time: float) -> float:
        return self._before + max(time - self._since, 0.0) * self._pace

    def _advance(self, now: float) -> None:
        queue, ranking = self._queue, self._ranking
        now = self._inside(now)
        while queue.running and self._now < now:
            seconds, job = min((ranking.left(job, self._now), job) for job in queue.running)
            if self._now + seconds > now:
                break
            self._now += seconds
            self._done[job] = ranking.stint(job)[0], self._now
            queue.remove(job)
            queue.start_all(self._now)
        self._now = max(self._now, now)
