"""The way that one device goes, and when it crosses the edge of the access point's range."""

from __future__ import annotations

from array import array
from bisect import bisect
from math import hypot, sqrt
from random import Random
from typing import Iterator

from watsapi.platforms.devices.mobility import MODELS, Movement, Waypoint

LOOK_AHEAD_S = 60.0


class Track:
    """Depends on the seed and the device's name alone, and is drawn as far as it is asked for."""

    def __init__(self, how: Movement, seed: int, name: str) -> None:
        self._waypoints = MODELS[how.model](Random(f"mobility/{seed}/{name}"), how)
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

    def legs(self) -> Iterator[tuple[Waypoint, Waypoint]]:
        """Yield the two ends of each straight stretch."""
        start, index = (self._times[0], self._xs[0], self._ys[0]), 1
        while True:
            if index == len(self._times):
                self._extend()
            end = self._times[index], self._xs[index], self._ys[index]
            yield start, end
            start, index = end, index + 1

    def presence(self, radius: float) -> Iterator[tuple[float, bool]]:
        """Yield (time, whether in range from then on).

        The answer is repeated now and then, as a device may never cross the edge at all.
        """
        told, inside = 0.0, hypot(self._xs[0], self._ys[0]) <= radius
        yield told, inside
        for (began, x, y), (ended, to_x, to_y) in self.legs():
            ends_inside = hypot(to_x, to_y) <= radius
            if not (inside and ends_inside):
                for share, entering in _crossings(x, y, to_x - x, to_y - y, radius):
                    if entering != inside:
                        told, inside = began + share * (ended - began), entering
                        yield told, inside
            if inside != ends_inside or ended - told > LOOK_AHEAD_S:
                told, inside = ended, ends_inside
                yield told, inside

    def _extend(self) -> None:
        time, x, y = next(self._waypoints)
        self._times.append(time)
        self._xs.append(x)
        self._ys.append(y)


def _crossings(x: float, y: float, dx: float, dy: float, radius: float) -> list[tuple[float, bool]]:
    """Return at what shares of a stretch it meets the circle, and whether going in."""
    a, half_b, c = dx * dx + dy * dy, x * dx + y * dy, x * x + y * y - radius * radius
    discriminant = half_b * half_b - a * c
    if discriminant <= 0:
        return []
    roots = [((-half_b + sign * sqrt(discriminant)) / a, sign < 0) for sign in (-1, 1)]
    return [(share, entering) for share, entering in roots if 0 <= share <= 1]
