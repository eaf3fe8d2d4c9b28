"""Merge quantities that change in steps, on many nodes, into stretches in which none changes."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
# Joules that are spent in no time are spread over this share of the run.
LEAST_SPELL = 1e-6


class Series(NamedTuple):
    """A quantity that changes in steps on many nodes.

    Each `value` holds on its `node` from its `time` on. Of rows at one time, the last counts.
    """

    node: NDArray[Any]
    time: Floats
    value: NDArray[Any]


def joined(parts: Iterable[tuple[int, ArrayLike, ArrayLike]]) -> Series:
    """Make one series of each node's times and values."""
    nodes, times, values = tuple(zip(*parts, strict=True)) or ((), (), ())
    counts = [np.size(own) for own in times]
    return Series(
        np.repeat(np.array(nodes, int), counts),
        np.concatenate([[], *times]),
        np.concatenate(values) if values else np.zeros(0),
    )


def rates(node: int, times: ArrayLike, totals: ArrayLike) -> tuple[int, Floats, Floats]:
    """Return the steps in which a running total has grown, as a part for `joined`."""
    seconds = np.diff(times)
    moves = seconds > 0
    return node, np.asarray(times)[:-1][moves], np.diff(totals)[moves] / seconds[moves]


def spread(spells: Sequence[tuple[int, float, float, float]], window: float) -> Series:
    """Return the watts that (node, start, end, joules) rows come to, each within the window."""
    node, start, end, joules = np.array(spells, float).reshape(-1, 4).T
    end = np.clip(end, LEAST_SPELL * window, window)
    start = np.clip(start, 0, end - LEAST_SPELL * window)
    nodes, times, watts = (
        np.tile(node.astype(int), 2),
        np.append(start, end),
        joules / (end - start),
    )
    order = np.lexsort((times, nodes))
    under_way = np.repeat([1, -1], len(node))[order].cumsum()
    total = np.append(watts, -watts)[order].cumsum()
    return Series(nodes[order], times[order], np.where(under_way, np.maximum(total, 0), 0.0))


class Timeline:
    """A row for each change of any of some series, on each of `count` nodes, up to a `window`.

    Each node's rows begin at 0, and end with one at the window that lasts no time.
    """

    def __init__(self, series: Sequence[Series], count: int, window: float) -> None:
        every = np.arange(count)
        nodes = np.concatenate([every, *(own.node for own in series), every])
        times = np.concatenate([0 * every, *(own.time for own in series), 0 * every + window])
        self._order = np.lexsort((np.maximum(times, 0), nodes))
        self._order = self._order[times[self._order] <= window]
        nodes, times = nodes[self._order], np.maximum(times[self._order], 0)
        self._is_last = np.append((np.diff(times) != 0) | (np.diff(nodes) != 0), True)
        self.node, self.time = nodes[self._is_last], times[self._is_last]
        self.duration = np.append(np.maximum(np.diff(self.time), 0), 0.0)
        self._count, self._series = count, series

    def values(self, series: Series, default: float) -> NDArray[Any]:
        """Return a series' value in each row, or the default before its first on that node."""
        before = self._series[: [own is series for own in self._series].index(True)]
        place = self._order - self._count - sum(len(own.node) for own in before)
        is_own = (place >= 0) & (place < len(series.node))
        known = np.where(is_own | (self._order < self._count), np.arange(len(place)), 0)
        latest = np.maximum.accumulate(known)[self._is_last]
        return np.asarray(np.append(series.value, default)[np.where(is_own, place, -1)[latest]])
