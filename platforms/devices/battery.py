"""Charge that follows one discharge curve while computing, and another while idle."""

from __future__ import annotations

from bisect import bisect
from dataclasses import dataclass
from typing import Sequence, Tuple

Points = Sequence[Tuple[float, float]]


@dataclass(frozen=True)
class BatterySpec:
    """A curve has (seconds, charge) points, whose charge falls strictly from 1 to 0."""

    capacity: float
    charge: float
    idle: Points
    busy: Points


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
    """`charge` is as of the last `update`. The device computes until `busy_until`."""

    def __init__(self, spec: BatterySpec) -> None:
        self.spec, self.charge, self.busy_until = spec, spec.charge, 0.0
        self._idle, self._busy = Curve(spec.idle), Curve(spec.busy)
        self._updated = 0.0

    def update(self, now: float) -> None:
        if now <= self._updated:
            return
        rests_from = min(max(self.busy_until, self._updated), now)
        if rests_from > self._updated:
            self.charge = self._busy.after(self.charge, rests_from - self._updated)
        if now > rests_from:
            self.charge = self._idle.after(self.charge, now - rests_from)
        self._updated = now

    def spend(self, joules: float) -> None:
        self.charge = max(0.0, self.charge - joules / self.spec.capacity)

    def reaches(self, level: float) -> float:
        """Return when the charge will be down to `level`, if no more work comes."""
        charge, time = self.charge, self._updated
        if self.busy_until > time:
            crossing = time + self._busy.time_of(level) - self._busy.time_of(charge)
            if crossing <= self.busy_until:
                return crossing
            charge, time = self._busy.after(charge, self.busy_until - time), self.busy_until
        return time + self._idle.time_of(level) - self._idle.time_of(charge)


def _interpolate(x: float, xs: list[float], ys: list[float]) -> float:
    right = bisect(xs, x, 1, len(xs) - 1)
    left = right - 1
    return ys[left] + (x - xs[left]) * (ys[right] - ys[left]) / (xs[right] - xs[left])
