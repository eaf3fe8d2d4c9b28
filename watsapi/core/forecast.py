"""What a scheduler expects of a worker's queue, where tasks do not simply take a core in turn."""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from math import inf

from watsapi.core.contracts.task import Task
from watsapi.core.node_queue import Discipline, NodeQueue, Ranking

# So many waiting tasks for each core are placed one by one. The work of the rest is spread evenly.
PLACED_PER_CORE = 4


class Forecast:
    """A copy of a worker's queue, in which each booked task takes its expected time.

    Its jobs are ticket numbers, as a task may be booked twice. It knows nothing of tasks that are
    still to come, and which may pass those that wait. Inside, time is counted in seconds at the
    worker's top speed, and stands still while the worker boots.
    """

    def __init__(self, cores: int, discipline: Discipline) -> None:
        self._cores, self._now, self._issued = cores, 0.0, 0
        self._queue: NodeQueue[int] = NodeQueue(cores, discipline=discipline)
        self._ranking = self._queue.ranking = self._queue.ranking or Ranking("fifo")
        self._tickets: dict[int, list[int]] = {}
        self._pace, self._since, self._before = 1.0, 0.0, 0.0

    def set_pace(self, now: float, pace: float, since: float) -> None:
        """Have the worker compute at some share of its top speed, but not before some time."""
        self._advance(now)
        self._pace, self._since, self._before = pace, since, self._now

    def book(self, task: Task, inbound: float, runtime: float, now: float) -> None:
        """Add a task. If it finds a free core, it keeps that while its input is `inbound`."""
        seconds = runtime + max(inbound - self.wait(task, runtime, now), 0.0)
        self._issued += 1
        self._tickets.setdefault(task.id, []).append(self._issued)
        self._queue.admit(self._issued, task._replace(needs=()), seconds * self._pace)
        self._queue.start_all(self._now)

    def release(self, task: Task, now: float) -> None:
        self._advance(now)
        self._queue.remove(self._tickets[task.id].pop(0))
        if not self._tickets[task.id]:
            del self._tickets[task.id]
        self._queue.start_all(self._now)

    def wait(self, task: Task | None, runtime: float, now: float) -> float:
        """Return the seconds until a task would start. Without one, it is one that ranks last."""
        self._advance(now)
        booting = max(self._since - now, 0.0)
        queue, ranking, now = self._queue, self._ranking, self._now
        key = ranking.key(task, runtime * self._pace) if task else inf
        free = [
            ranking.left(job, now)
            for job, asked in queue.running.items()
            if not (queue.discipline.preempt and ranking.rank(job, now)[0] > key)
            for _ in range(asked.cores)
        ]
        free += [0.0] * (self._cores - len(free))
        heapify(free)
        ahead, rest = ranking.ahead_of(key, PLACED_PER_CORE * self._cores)
        start = 0.0
        for job in ahead:
            taken = [heappop(free) for _ in range(queue.waiting[job].cores)]
            start = max(start, taken[-1])
            for _ in taken:
                heappush(free, start + ranking.left(job, now))
        cores = min(task.cores, self._cores) if task else 1
        return booting + (max(start, sorted(free)[cores - 1]) + rest / self._cores) / self._pace

    def _advance(self, now: float) -> None:
        queue, ranking = self._queue, self._ranking
        now = self._before + max(now - self._since, 0.0) * self._pace
        while queue.running and self._now < now:
            seconds, job = min((ranking.left(job, self._now), job) for job in queue.running)
            if self._now + seconds > now:
                break
            self._now += seconds
            queue.remove(job)
            queue.start_all(self._now)
        self._now = max(self._now, now)
