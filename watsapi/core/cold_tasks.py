"""A scheduler's tasks on one worker that wait for a container to start, and hold no core so far."""

from __future__ import annotations

from bisect import bisect_right
from typing import Callable, Iterable, Iterator

from watsapi.core.contracts.task import Task
from watsapi.core.forecast import PLACED_PER_CORE, first_start
from watsapi.core.node_queue import Discipline

# The slot of a task that has none so far.
COLD = -2


def _key(ready: float, rank: float) -> tuple[float, float]:
    """Times that differ only by rounding are the same."""
    return round(ready, 6), rank


class ColdTasks:
    """The tasks in the order in which their containers should be `ready`, and then by rank.

    Once that time has come, `seat` gets a task with it, and returns the slot that is to run it.
    """

    def __init__(self, seat: Callable[[Task, float], int], discipline: Discipline) -> None:
        self.ready: list[float] = []
        self._seat, self._discipline = seat, discipline
        self._keys: list[tuple[float, float]] = []
        self._slots: dict[int, list[int]] = {}
        # Each task with its flops on one core of this worker, and those times its cores.
        self._tasks: list[tuple[Task, float]] = []
        self._work: list[float] = []

    def add(self, task: Task, ready: float, rank: float, flops: float, inbound: float) -> None:
        """Add a task. Its way there makes it `inbound` seconds later, but keeps its place."""
        place = bisect_right(self._keys, _key(ready, rank))
        self._keys.insert(place, _key(ready, rank))
        self.ready.insert(place, ready + inbound)
        self._tasks.insert(place, (task, flops))
        self._work.insert(place, flops * task.cores)

    def advance(self, now: float) -> None:
        while self.ready and self.ready[0] <= now:
            task, ready = self._pop(0)
            self._slots.setdefault(task.id, []).append(self._seat(task, ready))

    def release(self, task: Task) -> int:
        """Let go of a task that was added, and return its slot."""
        if task.id not in self._slots:
            self._pop(next(n for n, (own, _) in enumerate(self._tasks) if own.id == task.id))
            return COLD
        slot = self._slots[task.id].pop(0)
        if not self._slots[task.id]:
            del self._slots[task.id]
        return slot

    def start(
        self, ready: float, rank: float, cores: int, free_at: list[float], speed: float
    ) -> float:
        """Return when one more would get its `cores`, behind those that come before it."""
        count, placed = bisect_right(self._keys, _key(ready, rank)), PLACED_PER_CORE * len(free_at)
        rest = self._work[placed:count]
        if self._discipline.order == "fifo":
            places: Iterable[int] = range(min(count, placed))
        else:
            places = self._not_passed(ready, rank, placed, free_at)
            rest = [work for work, (_, own) in zip(rest, self._keys[placed:]) if own <= rank]
        ahead = (
            (self.ready[n], self._tasks[n][1] / speed, self._tasks[n][0].cores) for n in places
        )
        return max(first_start(free_at, ahead, cores) + sum(rest) / speed / len(free_at), ready)

    def _not_passed(
        self, ready: float, rank: float, placed: int, free_at: list[float]
    ) -> Iterator[int]:
        """Yield the places of the first tasks that get a core before one more of some `rank`.

        The caller seats each in `free_at` before it asks for the next.
        """
        ready, rank = _key(ready, rank)
        for place, (time, own) in enumerate(self._keys[:placed]):
            if own > rank:  # It is ahead only if it has begun by then, and cannot be pre-empted.
                is_ahead = not self._discipline.preempt and max(min(free_at), time) < ready
            else:  # One that ranks higher may become ready while the new one waits for a core.
                is_ahead = time <= ready or (own < rank and time <= min(free_at))
            if is_ahead:
                yield place

    def _pop(self, place: int) -> tuple[Task, float]:
        del self._work[place], self._keys[place]
        return self._tasks.pop(place)[0], self.ready.pop(place)
