"""Signal strength by distance, and what a radio link manages at each strength."""

from __future__ import annotations

from bisect import bisect
from math import log10
from typing import NamedTuple, Sequence

from watsapi.core.way import BULK_BYTES

# Messages above this size cost less energy a byte.
LARGE_BYTES = 10 * 1024


class Level(NamedTuple):
    """A link at one signal strength, in bytes a second and joules a byte."""

    signal: float
    bandwidth: float
    bulk_bandwidth: float
    energy: float
    large_energy: float

    def seconds(self, size: int) -> float:
        return size / (self.bulk_bandwidth if size > BULK_BYTES else self.bandwidth)

    def joules(self, size: int) -> float:
        return size * (self.large_energy if size > LARGE_BYTES else self.energy)


class RadioSpec(NamedTuple):
    """What access points have in common. `levels` go from the weakest signal upwards."""

    range: float
    signal_at_1m: float
    path_loss_exponent: float
    noise_db: float
    report_every: float
    energy: bool
    levels: Sequence[Level]

    @property
    def bandwidth(self) -> float:
        """What a link carries as far as SimGrid knows. Messages are sized by their airtime."""
        return self.levels[-1].bandwidth


class Radio:
    def __init__(self, spec: RadioSpec) -> None:
        self.spec = spec
        levels = spec.levels
        self._halfways = [(a.signal + b.signal) / 2 for a, b in zip(levels, levels[1:])]

    def signal(self, distance: float) -> float:
        """Return the dBm at a distance, by log-distance path loss."""
        spec = self.spec
        return spec.signal_at_1m - 10 * spec.path_loss_exponent * log10(max(distance, 1.0))

    def level(self, signal: float) -> Level:
        """Return the level whose signal is nearest."""
        return self.spec.levels[bisect(self._halfways, signal)]
