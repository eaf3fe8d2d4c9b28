"""The passes that did not finish, and how many finished passes each of them stands for."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from watsapi.core.fog.dataflow import UNDER_WAY, ApplicationSpec, Mark, Tally


class Unfinished(NamedTuple):
    """A pass that began at `start`, or would have.

    `weight` is the chance that it would have been seen to finish, had nothing gone wrong.
    """

    loop: int
    start: float
    status: str
    weight: float


def unfinished_passes(
    application: ApplicationSpec, tallies: Sequence[Tally], beats: Callable[[int], Sequence[float]]
) -> Iterator[Unfinished]:
    """Follow one user's unfinished passes along the rest of their loops.

    An edge with a `share` lets only that share of them go on. An edge that sends by the clock, at
    its `beats`, takes one pass each time, so they count only for the beats that had none.
    """
    under_way = Counter[Mark]()
    for (loop, taken, began), count in (row for tally in tallies for row in tally.open):
        under_way[loop, taken, began] += count
    stopped = [row for tally in tallies for row in tally.broken]
    stopped += [(mark, UNDER_WAY, 1.0) for mark in under_way.elements()]
    resumed = defaultdict(list)
    for (loop, taken, began), beat in (row for tally in tallies for row in tally.resumed):
        resumed[loop, taken].append((beat, beat - began))
    clocks: dict[tuple[int, int], _Beats] = {}
    for (loop, taken, start), status, weight in sorted(stopped, key=lambda row: row[0][2]):
        began = start
        for step, index in list(enumerate(application.loops[loop]))[taken:]:
            if step and application.edges[index].period:
                if (loop, step) not in clocks:
                    clocks[loop, step] = _Beats(beats(index), resumed[loop, step])
                began, weight = clocks[loop, step].take(began, weight)
            weight *= application.edges[index].share
        yield Unfinished(loop, start, status, weight)


class _Beats:
    """The times at which an edge sends by the clock, each with room for one pass.

    `used` has those that took a pass on, each with the time that it had spent in its loop.
    """

    def __init__(self, times: Sequence[float], used: Sequence[tuple[float, float]]) -> None:
        self._times, self._spent = times, median([spent for _, spent in used] or [0.0])
        self._room = {time: 0.0 for time, _ in used}

    def take(self, began: float, weight: float) -> tuple[float, float]:
        """Give a pass the next beat. Return when it then counts as begun, and its new weight."""
        index = bisect(self._times, began + self._spent)
        if index == len(self._times):
            return began, 0.0
        time = self._times[index]
        room = self._room.get(time, 1.0)
        self._room[time] = room * (1 - min(weight, 1.0))
        return time - self._spent, room - self._room[time]
