"""Signal strength by distance, and what a radio link manages at each strength."""

from __future__ import annotations

from bisect import bisect
from math import inf, log2, log10
from typing import NamedTuple, Sequence

from watsapi.core.steps import Steps
from watsapi.core.way import BULK_BYTES, UP
from watsapi.platforms.devices.own_rate import OwnRate

# Messages above this size cost less energy a byte.
LARGE_BYTES = 10 * 1024
# A time that is this close before a change is taken to be at it.
NEARLY_S = 1e-9
# A link of airtime carries a byte in each nanosecond.
AIRTIME_RATE = 1e9
_NO_LIMIT = 1e15


class Level(NamedTuple):
    """A link at one signal strength, in bytes a second and joules a byte."""

    signal: float
    bandwidth: float
    bulk_bandwidth: float
    energy: float
    large_energy: float

    def rate(self, size: int) -> float:
        return self.bulk_bandwidth if size > BULK_BYTES else self.bandwidth

    def seconds(self, size: int) -> float:
        return size / (self.rate(size) or 1.0)

    def joules(self, size: int) -> float:
        return size * (self.large_energy if size > LARGE_BYTES else self.energy)


class RateTrace(NamedTuple):
    """A radio's measured bytes a second, which repeat after a `period`."""

    steps: Steps
    period: float = inf

    def at(self, time: float) -> float:
        return self.steps.at((time + NEARLY_S) % self.period)

    def next_change(self, time: float) -> float:
        within = (time + NEARLY_S) % self.period
        turn = min(self.steps.next_change(within), self.period if self.steps.times[1:2] else inf)
        return turn if time + NEARLY_S < self.period else time + NEARLY_S - within + turn


class RadioSpec(NamedTuple):
    """What access points have in common. `levels` go from the weakest signal upwards.

    With a `channel` in Hz, the rate is Shannon's. Without `update_every`, a transfer keeps its
    first rate. With `has_airtime`, a transfer's time on the air is a flow of its own.
    """

    range: float
    signal_at_1m: float
    path_loss_exponent: float
    noise_db: float
    report_every: float
    energy: bool
    levels: Sequence[Level]
    shared: bool
    channel: float
    noise_floor: float
    function: OwnRate | None
    fades: bool
    transmit_power: float | None
    receive_power: float | None
    update_every: float | None
    has_airtime: bool

    @property
    def bandwidth(self) -> float:
        """What a route's radio carries as far as SimGrid knows.

        Messages are sized by their airtime, unless that has a flow of its own.
        """
        return _NO_LIMIT if self.has_airtime else self.levels[-1].bandwidth

    def channel_name(self, device: str, site: str) -> str:
        """Name the link whose airtime a device uses at an access point."""
        return f"airtime:{site if self.shared else device}"

    def watts(self, direction: str) -> float | None:
        """Return what a device draws while it sends or receives, or None if it pays by the byte."""
        if not self.energy:
            return 0.0
        if direction == UP or self.receive_power is not None:
            return self.transmit_power if direction == UP else self.receive_power
        return None if self.transmit_power is None else 0.0


class Radio:
    def __init__(self, spec: RadioSpec) -> None:
        self.spec = spec
        levels = spec.levels
        self._halfways = [(a.signal + b.signal) / 2 for a, b in zip(levels, levels[1:])]

    def signal(self, distance: float) -> float:
        """Return the dBm at a distance, by log-distance path loss."""
        spec = self.spec
        return spec.signal_at_1m - 10 * spec.path_loss_exponent * log10(max(distance, 1.0))

    def distance(self, signal: float) -> float:
        spec = self.spec
        return float(10 ** ((spec.signal_at_1m - signal) / (10 * spec.path_loss_exponent)))

    def level(self, signal: float) -> Level:
        """Return the level whose signal is nearest."""
        return self.spec.levels[bisect(self._halfways, signal)]

    def shannon_rate(self, signal: float) -> float:
        return self.spec.channel * log2(1 + 10 ** ((signal - self.spec.noise_floor) / 10)) / 8
