"""The part of a scheduler that makes each task wait before its policy sees it."""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from itertools import count
from math import inf
from typing import Collection, Iterator

from watsapi.core.contracts.task import Task


class Delays:
    """Tasks that each wait for the same `seconds`, side by side, as in a batch system.

    A wait holds neither the scheduler nor a worker. A planner's workflow waits `whole`, once.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds, self._order = seconds, count()
        self._waits: list[tuple[float, int, Task, bool]] = []

    def __len__(self) -> int:
        return len(self._waits)

    def __iter__(self) -> Iterator[Task]:
        """Yield the tasks that are ready, which those of a workflow that waits whole are not."""
        return (task for _, _, task, whole in sorted(self._waits) if not whole)

    @property
    def next_due(self) -> float:
        return self._waits[0][0] if self._waits else inf

    def add(self, task: Task, since: float, *, whole: bool = False) -> None:
        heappush(self._waits, (since + self._seconds, next(self._order), task, whole))

    def remove(self, ids: Collection[int]) -> None:
        self._waits = [wait for wait in self._waits if wait[2].id not in ids]
        heapify(self._waits)

    def due(self, now: float) -> Iterator[tuple[Task, bool]]:
        """Yield each task whose wait is over, and whether it waited with its whole workflow."""
        while self.next_due <= now:
            yield heappop(self._waits)[2:]
