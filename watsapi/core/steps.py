"""A quantity that changes in steps over a run, such as sunshine or the price of electricity."""

from __future__ import annotations

from bisect import bisect
from math import inf
from typing import NamedTuple, Sequence


class Steps(NamedTuple):
    """A table in which each value holds from its time until the next. The first time is 0.

    Steps with one `name` are the same. Past `end`, the last value only stands in for the unknown.
    """

    name: str
    times: Sequence[float]
    values: Sequence[float]
    end: float = inf

    def row(self, time: float) -> int:
        return max(bisect(self.times, time) - 1, 0)

    def at(self, time: float) -> float:
        return self.values[self.row(time)]

    def next_change(self, time: float) -> float:
        row = self.row(time) + 1
        return self.times[row] if row < len(self.times) else inf


def constant(value: float) -> Steps:
    return Steps(repr(value), (0.0,), (value,))


NOTHING = constant(0.0)
