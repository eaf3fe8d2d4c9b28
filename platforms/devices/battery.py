"""Charge that falls along one curve while all cores compute, and another while they are idle."""

from __future__ import annotations

from bisect import bisect
from dataclasses import dataclass
from math import inf
from typing import Sequence, Tuple

from watsapi.core.accounts import Account, draw

Points = Sequence[Tuple[float, float]]


@dataclass(frozen=True)
class BatterySpec:
    """A curve has (seconds, charge) points, whose charge falls strictly from 1 to 0."""

    capacity: float
    charge: float
    idle: Points
    busy: Points
    cores: int = 1


class Curve:
    def __init__(self, points: Points) -> None:
        self._times = [time for time, _ in points]
        self._spent = [1 - charge for _, charge in points]

    def time_of(self, charge: float) -> float:
        return _interpolate(1 - charge, self._spent, self._times)

    def after(self, charge: float, seconds: float) -> float:
        """Enter the curve at `charge`, and return what is left some time later."""
        left = 1 - _interpolate(self.time_of(charge) + seconds, self._times, self._spent)
        return max(0.0, min(left, charge))

    def before(self, charge: float, seconds: float) -> float:
        """Return the charge that has fallen to `charge` in some time."""
        earlier = 1 - _interpolate(self.time_of(charge) - seconds, self._times, self._spent)
        return max(earlier, charge) if seconds else charge


class Battery:
    """A device's `charge` as of the last `update`. It falls as the state in its `account` says.

    Whoever changes that state calls `update` first.
    """

    def __init__(self, spec: BatterySpec) -> None:
        self.spec, self.charge, self.account = spec, spec.charge, Account(spec.cores)
        self._curves = {0.0: Curve(spec.idle), 1.0: Curve(spec.busy)}
        self._updated = 0.0

    def update(self, now: float) -> None:
        if now > self._updated:
            if self.account.is_on:
                self.charge = self._curve().after(self.charge, now - self._updated)
            self._updated = now

    def spend(self, joules: float) -> None:
        self.charge = max(0.0, self.charge - joules / self.spec.capacity)

    def reaches(self, level: float) -> float:
        """Return when the charge will be down to `level`, if its state stays as it is."""
        curve = self._curve()
        seconds = curve.time_of(level) - curve.time_of(self.charge)
        return self._updated + seconds if self.account.is_on or seconds <= 0 else inf

    def _curve(self) -> Curve:
        """With some cores busy, it falls at a pace between the two curves' at each level."""
        load = self.account.load
        if load not in self._curves:
            levels = sorted({charge for _, charge in (*self.spec.idle, *self.spec.busy)})[::-1]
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
