"""A battery's charge, which its node's draw lowers and the sun raises."""

from __future__ import annotations

from bisect import bisect
from math import inf
from typing import NamedTuple, Sequence, Tuple

from watsapi.core.steps import NOTHING, Steps

Points = Sequence[Tuple[float, float]]


def draw(idle: float, busy: float, load: float) -> float:
    """Return a node's watts with a share `load` of its cores busy."""
    return idle + (busy - idle) * load


class BatterySpec(NamedTuple):
    """A battery's `capacity` in joules, its charges as shares of that, and its `sun` in watts.

    With `curves`, the charge falls along the first while all cores are idle, and along the second
    while all compute at top speed. A curve has (seconds, charge) points that fall from 1 to 0.
    """

    capacity: float
    charge: float
    restart_charge: float
    sun: Steps = NOTHING
    curves: Sequence[Points] = ()

    def mean_powers(self) -> list[float]:
        """Return the watts that each curve comes to over a whole discharge."""
        return [self.capacity / (points[-1][0] - points[0][0]) for points in self.curves]


class Curve:
    """A measured discharge, with straight lines between its points."""

    def __init__(self, points: Points) -> None:
        self._times = [time for time, _ in points]
        self._spent = [1 - charge for _, charge in points]

    def time_of(self, charge: float) -> float:
        return _interpolate(1 - charge, self._spent, self._times)

    def after(self, charge: float, seconds: float) -> float:
        """Enter the curve at `charge`, and return what is left some time later."""
        left = 1 - _interpolate(self.time_of(charge) + seconds, self._times, self._spent)
        return max(0.0, min(left, charge))


class Battery:
    """A `charge`, and the joules that its node has `used` and has `gained` from the sun.

    The sun covers the node's draw first. What a full battery cannot take is not gained.
    """

    def __init__(self, spec: BatterySpec) -> None:
        self.spec, self.charge, self.used, self.gained = spec, spec.charge, 0.0, 0.0
        self._curves = {load: Curve(points) for load, points in zip((0.0, 1.0), spec.curves)}
        self._mean_powers = spec.mean_powers()

    def run(self, since: float, until: float, watts: float, load: float) -> float:
        """Let time pass, at most until the sun changes or the battery fills. Return that time."""
        sun, capacity, before = self.spec.sun.at(since), self.spec.capacity, self.charge
        until = min(until, self.spec.sun.next_change(since))
        if sun > watts:
            full_at = self.reaches(1.0, since, watts, load) if before < 1 else inf
            until = full_at if since < full_at < until else until
            gain = (sun - watts) * (until - since) / capacity
            self.charge = 1.0 if full_at <= until else min(1.0, before + gain)
        elif self._curves:
            seconds = (until - since) * self._haste(watts - sun, load)
            self.charge = self._curve(load).after(before, seconds)
        else:
            self.charge = max(0.0, before - (watts - sun) * (until - since) / capacity)
        direct, stored = min(sun, watts) * (until - since), (self.charge - before) * capacity
        self.used += direct + max(-stored, 0.0)
        self.gained += direct + max(stored, 0.0)
        return until

    def spend(self, joules: float) -> float:
        """Take some joules at once, which do not count as `used`. Return those that it had."""
        joules = min(joules, self.charge * self.spec.capacity)
        is_empty = joules == self.charge * self.spec.capacity
        self.charge = 0.0 if is_empty else self.charge - joules / self.spec.capacity
        return joules

    def reaches(self, level: float, now: float, watts: float, load: float) -> float:
        """Return when the charge will be at a level, if the draw and the sun stay as they are."""
        net, fall = watts - self.spec.sun.at(now), self.charge - level
        if not fall * net > 0:
            return inf if fall else now
        if net > 0 and self._curves:
            curve = self._curve(load)
            seconds = curve.time_of(level) - curve.time_of(self.charge)
            return now + seconds / self._haste(net, load)
        return now + fall * self.spec.capacity / net

    def _haste(self, watts: float, load: float) -> float:
        """Return how much more quickly than in the measurement some watts drain the battery."""
        return watts / draw(self._mean_powers[0], self._mean_powers[1], load)

    def _curve(self, load: float) -> Curve:
        """Return the curve for a load. At each charge, its slope is between the measured two."""
        if load not in self._curves:
            levels = sorted({charge for curve in self.spec.curves for _, charge in curve})[::-1]
            points, ends = [(0.0, 1.0)], (self._curves[0.0], self._curves[1.0])
            for high, low in zip(levels, levels[1:]):
                idle, busy = (1 / (curve.time_of(low) - curve.time_of(high)) for curve in ends)
                points.append((points[-1][0] + 1 / draw(idle, busy, load), low))
            self._curves[load] = Curve(points)
        return self._curves[load]


def _interpolate(x: float, xs: list[float], ys: list[float]) -> float:
    right = bisect(xs, x, 1, len(xs) - 1)
    left = right - 1
    return ys[left] + (x - xs[left]) * (ys[right] - ys[left]) / (xs[right] - xs[left])
