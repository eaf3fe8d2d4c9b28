"""Queues of waiting tasks that give the first one that fits, without a look at all the others."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf
from operator import attrgetter, itemgetter, le
from typing import Iterator, Sequence, Tuple

from watsapi.core.contracts.task import RESOURCES, Task
from watsapi.core.contracts.worker import Worker

# A priority, a number in order of arrival, and the task.
Entry = Tuple[float, int, Task]
_NONE: tuple[float, float] = (inf, inf)
# A worker that refuses what does not fit is offered whatever it has free.
_ANY = (inf,) * len(RESOURCES)
_START: tuple[float, float] = (-inf, -1)


class Backlog:
    """Waiting tasks without needs. A pass takes them by priority, and `rewind` starts the next."""

    def __init__(self) -> None:
        self.passed: list[Entry] = []
        self._heap: list[Entry] = []

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.passed + self._heap)

    @property
    def has_more(self) -> bool:
        """Whether this pass has tasks left, even if no worker has room for them."""
        return bool(self._heap)

    def take(self, workers: Sequence[Worker]) -> Entry | None:
        """Remove the next task of this pass that one of the workers has room for."""
        return heappop(self._heap) if self._heap else None

    def rewind(self) -> None:
        """Start from the front again, with the tasks that were put in `passed`."""
        for entry in self.passed:
            heappush(self._heap, entry)
        self.passed.clear()


class NeedsBacklog(Backlog):
    """Tasks with needs, in k-d trees of doubling sizes, which are merged as more tasks come."""

    def __init__(self) -> None:
        super().__init__()
        self._trees: list[_Tree] = []
        self._after = _START

    def __iter__(self) -> Iterator[Entry]:
        return iter([*super().__iter__(), *(e for tree in self._trees for e in tree.entries())])

    @property
    def has_more(self) -> bool:
        return any(tree.last > self._after for tree in self._trees)

    def take(self, workers: Sequence[Worker]) -> Entry | None:
        if self._heap:
            entries, self._heap = self._heap, []
            while self._trees and self._trees[-1].size <= 2 * len(entries):
                entries += self._trees.pop().entries()
            self._trees.append(_Tree(entries, None, 0))
        rooms, found = list({_ANY if w._spec.refuses else w.free for w in workers}), None
        for tree in self._trees:
            found = tree.first(rooms, self._after, found)
        if found is None:
            return None
        self._after, entry = found.best, found.entry
        found.remove()
        return entry

    def rewind(self) -> None:
        super().rewind()
        self._after = _START


class _Tree:
    """Some tasks, with the `least` of each need, and the `best` and `last` of their ranks."""

    __slots__ = ("best", "entry", "halves", "last", "least", "parent", "size")
    best: tuple[float, float]
    last: tuple[float, float]
    least: Sequence[float]

    def __init__(self, entries: list[Entry], parent: _Tree | None, depth: int) -> None:
        self.parent, self.size, self.entry = parent, len(entries), entries[0]
        self.halves: Sequence[_Tree] = ()
        if self.size == 1:
            self.best = self.last = self.entry[:2]
            self.least = self.entry[2].needs
            return
        # Split by rank and by each need in turn. A need that hardly varies is skipped.
        ends = entries[0][2].needs, entries[self.size // 2][2].needs, entries[-1][2].needs
        varying = [axis for axis, amounts in enumerate(zip(*ends)) if len(set(amounts)) > 1]
        turn = depth % (len(varying) + 1)
        entries.sort(key=(lambda e: e[2].needs[varying[turn - 1]]) if turn else itemgetter(0, 1))
        halves = entries[: self.size // 2], entries[self.size // 2 :]
        self.halves = [_Tree(half, self, depth + 1) for half in halves]
        self._sum_up()

    def first(
        self, rooms: list[tuple[float, ...]], after: tuple[float, float], found: _Tree | None
    ) -> _Tree | None:
        """Return the best leaf beyond `after` that fits one of the rooms, if it beats `found`."""
        if self.best >= (found.best if found else _NONE) or self.last <= after:
            return found
        rooms = [room for room in rooms if all(map(le, self.least, room))]
        if not (rooms and self.halves):
            return self if rooms else found
        for half in self.halves:
            found = half.first(rooms, after, found)
        return found

    def remove(self) -> None:
        self.size, self.best, self.last, self.least = 0, _NONE, _START, [inf] * len(self.least)
        above = self.parent
        while above:
            above._sum_up()
            above = above.parent

    def entries(self) -> list[Entry]:
        if not (self.size and self.halves):
            return [self.entry] * self.size
        return self.halves[0].entries() + self.halves[1].entries()

    def _sum_up(self) -> None:
        first, second = self.halves = sorted(self.halves, key=attrgetter("best"))
        self.size, self.best = first.size + second.size, first.best
        self.last = max(first.last, second.last)
        self.least = list(map(min, first.least, second.least))
