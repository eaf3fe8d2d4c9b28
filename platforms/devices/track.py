"""The way that one device goes, and when it crosses the edge of an access point's range."""

from __future__ import annotations

from array import array
from bisect import bisect
from math import hypot, inf, sqrt
from random import Random
from typing import Iterator, Mapping, Sequence

from watsapi.platforms.devices.mobility import MODELS, Movement, Waypoint

LOOK_AHEAD_S = 60.0
Places = Mapping[str, Sequence[float]]


class Track:
    """A device's way, drawn as far as it is asked for. It depends only on the seed and name."""

    def __init__(self, how: Movement, seed: int, name: str) -> None:
        self._waypoints = MODELS[how.model](Random(f"mobility/{seed}/{name}"), how)
        self._centre = how.centre
        self._times, self._xs, self._ys = array("d"), array("d"), array("d")
        self._extend()

    def place(self, time: float) -> tuple[float, float]:
        times, xs, ys = self._times, self._xs, self._ys
        while times[-1] <= time:
            self._extend()
        after = bisect(times, time)
        before = after - 1
        share = (time - times[before]) / (times[after] - times[before])
        return (
            xs[before] + share * (xs[after] - xs[before]),
            ys[before] + share * (ys[after] - ys[before]),
        )

    def still_until(self, time: float) -> float:
        """Return the end of the stretch on which it stands at some time, or else that time."""
        while self._times[-1] <= time:
            self._extend()
        end, xs, ys = bisect(self._times, time), self._xs, self._ys
        return self._times[end] if xs[end] == xs[end - 1] and ys[end] == ys[end - 1] else time

    def legs(self) -> Iterator[tuple[Waypoint, Waypoint]]:
        """Yield the two ends of each straight stretch."""
        start, index = (self._times[0], self._xs[0], self._ys[0]), 1
        while True:
            if index == len(self._times):
                self._extend()
            end = self._times[index], self._xs[index], self._ys[index]
            yield start, end
            start, index = end, index + 1

    def visits(self, places: Places, radius: float) -> Iterator[tuple[float, str | None]]:
        """Yield (time, the nearest place from then on), or None while that is out of range.

        The answer is repeated now and then, as a device may never cross an edge at all.
        """
        told, last = -inf, None
        for time, name in self._nearest_in_range(places, radius):
            if name != last or time - told > LOOK_AHEAD_S:
                told, last = time, name
                yield time, name

    def _nearest_in_range(
        self, places: Places, radius: float
    ) -> Iterator[tuple[float, str | None]]:
        x, y = self._xs[0], self._ys[0]
        here = min(places, key=lambda name: hypot(places[name][0] - x, places[name][1] - y))
        inside = hypot(places[here][0] - x, places[here][1] - y) <= radius
        yield 0.0, here if inside else None
        for (began, x, y), (ended, to_x, to_y) in self.legs():
            changes = [(0.0, here), *_overtakings(places, here, (x, y), (to_x, to_y)), (1.0, "")]
            for (first, here), (last, _) in zip(changes, changes[1:]):
                at_x, at_y = places[here]
                if first:
                    yield began + first * (ended - began), here if inside else None
                for share, entering in _crossings(x - at_x, y - at_y, to_x - x, to_y - y, radius):
                    if first <= share <= last and entering != inside:
                        inside = entering
                        yield began + share * (ended - began), here if inside else None
            inside = hypot(to_x - at_x, to_y - at_y) <= radius
            yield ended, here if inside else None

    def _extend(self) -> None:
        time, x, y = next(self._waypoints)
        self._times.append(time)
        self._xs.append(x + self._centre[0])
        self._ys.append(y + self._centre[1])


def _overtakings(
    places: Places, here: str, start: Sequence[float], end: Sequence[float]
) -> Iterator[tuple[float, str]]:
    """Yield each share of a stretch at which another place becomes the nearest."""
    if len(places) == 1:
        return
    # Along a straight stretch, the gap between two squared distances changes evenly.
    squares = {
        name: (hypot(x - start[0], y - start[1]) ** 2, hypot(x - end[0], y - end[1]) ** 2)
        for name, (x, y) in places.items()
    }
    while True:
        overtaking = [
            (max(0.0, first - squares[here][0]), squares[here][1] - last, name)
            for name, (first, last) in squares.items()
            if last < squares[here][1]
        ]
        if not overtaking:
            return
        share, here = min((gap / (gap + lead), name) for gap, lead, name in overtaking)
        yield share, here


def _crossings(x: float, y: float, dx: float, dy: float, radius: float) -> list[tuple[float, bool]]:
    """Return at what shares of a stretch it meets the circle, and whether going in."""
    a, half_b, c = dx * dx + dy * dy, x * dx + y * dy, x * x + y * y - radius * radius
    discriminant = half_b * half_b - a * c
    if not 0 < discriminant < inf:
        return []
    roots = [((-half_b + sign * sqrt(discriminant)) / a, sign < 0) for sign in (-1, 1)]
    return [(share, entering) for share, entering in roots if 0 <= share <= 1]
