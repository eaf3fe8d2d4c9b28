"""One device in one run: where it is, whether it is connected, and how charged."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil, floor, hypot, inf, nan
from random import Random
from typing import Iterator, Sequence

from watsapi.core.accounts import Account
from watsapi.core.battery import BatterySpec
from watsapi.core.contracts.task import HANDED_OVER, ORIGIN_LEFT
from watsapi.core.contracts.worker import Report
from watsapi.core.events import PATIENCE_S
from watsapi.core.power import UNPOWERED, PowerSpec
from watsapi.platforms.devices.itinerary import AccessPoint, Itinerary, Visit, dwelling
from watsapi.platforms.devices.mobility import DWELL, Movement
from watsapi.platforms.devices.radio import Level, Radio, RadioSpec
from watsapi.platforms.devices.track import Track

REPORT_STEPS = 100


@dataclass(frozen=True)
class DeviceSpec:
    """A device with a radio either has a `movement`, or a fixed `signal`.

    One that does not move is connected as its alternating (time, connected) pairs say, at its
    own `site`. One that moves uses the nearest of `access_points`. With `follows`, a result waits
    for it and finds it at another. Only one that `serves_others` reports its signal to them.
    """

    name: str
    battery: BatterySpec | None
    radio: RadioSpec | None
    movement: Movement | None
    signal: float | None
    connections: Sequence[tuple[float, bool]]
    works_offline: bool
    site: str = "site"
    access_points: Sequence[AccessPoint] = ()
    follows: bool = True
    serves_others: bool = True
    power: PowerSpec = UNPOWERED
    cores: int = 1


class Device:
    """Only one with a battery has an `account`. While it is empty, it may still be `in_range`."""

    def __init__(self, spec: DeviceSpec, seed: int) -> None:
        self.spec = spec
        self.account = Account(spec.power, spec.cores, spec.battery, 0.0) if spec.battery else None
        self.radio = Radio(spec.radio) if spec.radio else None
        self.pays_for_bytes = bool(spec.radio and spec.radio.energy)
        self.track: Track | None = None
        self._places = {p.site: (p.x, p.y) for p in spec.access_points} or {spec.site: (0.0, 0.0)}
        visits: Iterator[Visit] = (
            (t, spec.site if is_on else None) for t, is_on in spec.connections
        )
        if spec.movement and spec.movement.model == DWELL:
            visits = dwelling(Random(f"mobility/{seed}/{spec.name}"), spec.access_points)
        elif spec.movement and spec.radio:
            self.track = Track(spec.movement, seed, spec.name)
            visits = self.track.visits(self._places, spec.radio.range)
        self.itinerary = Itinerary(visits)
        self.presence = iter(self.itinerary)
        radio, signal = self.radio, spec.signal
        self._fixed_level = radio.level(signal) if radio and signal is not None else None
        self.joins_to_come = sum(joins for _, joins in spec.connections)
        self.connected = self.in_range = self.was_in_range = False
        self.alive, self.empty_since = True, inf
        self.known_charge = spec.battery.charge if spec.battery else 1.0
        self.check_charge_at = inf
        self._noise = Random(f"signal/{seed}/{spec.name}").gauss

    @property
    def charge(self) -> float:
        """Its charge when its account was last brought up to date, or NaN on mains."""
        return self.account.battery.charge if self.account and self.account.battery else nan

    @property
    def charge_steps(self) -> tuple[float, float]:
        """The charges below and above at which it next looks: whole percentages, or its restart."""
        percent = self.known_charge * REPORT_STEPS
        if self.empty_since < inf and self.spec.battery:
            return -inf, self.spec.battery.restart_charge
        above = floor(percent + 1e-9) + 1
        below = max(0, ceil(percent - 1e-9) - 1)
        return below / REPORT_STEPS, above / REPORT_STEPS if above <= REPORT_STEPS else inf

    def last_site(self, now: float) -> str:
        return self.itinerary.site(now) or self.itinerary.last_site(now) or self.spec.site

    def reachable(self, since: float, now: float) -> tuple[float, str]:
        """Return when the data of a task sent at `since` can cross its radio, or why never."""
        if self.spec.follows:
            time = (
                now if self.itinerary.site(now) else self.itinerary.next_connected(now, PATIENCE_S)
            )
            return time, ORIGIN_LEFT if time == inf else ""
        if self.itinerary.site(now) and self.itinerary.stay[0] <= since:
            return now, ""
        sites = set(self.itinerary.sites(since, now))
        return now, ORIGIN_LEFT if None in sites else HANDED_OVER if len(sites) > 1 else ""

    def joules(self, size: int, now: float) -> float:
        """Return what sending or receiving some bytes costs it now."""
        level = self.level(now) if self.pays_for_bytes else None
        return level.joules(size) if level else 0.0

    def signal(self, now: float) -> float | None:
        if self.track and self.radio:
            (x, y), (at_x, at_y) = self.track.place(now), self._places[self.last_site(now)]
            return self.radio.signal(hypot(x - at_x, y - at_y))
        return self.spec.signal

    def level(self, now: float) -> Level | None:
        """Return what its radio link manages now, if it has one."""
        if self.track is None:
            return self._fixed_level
        signal = self.signal(now)
        return self.radio.level(signal) if self.radio and signal is not None else self._fixed_level

    def bytes_on_air(self, size: int, now: float, wired: float) -> int:
        """Return what the best rate would carry in the time that `size` takes now.

        The `wired` part of the way may be slower than the radio, and then sets that time.
        """
        level = self.level(now)
        if not (self.radio and level):
            return size
        best = self.radio.spec.bandwidth
        airtime = round(level.seconds(size) * min(wired, best))
        return max(size, airtime) if wired < best else airtime

    def report(self, now: float) -> Report:
        """Say how it is. A moving device reads its signal with some noise."""
        signal = self.signal(now)
        if signal is None or self.radio is None:
            return Report(now, self.known_charge)
        if self.track:
            signal += self._noise(0, self.radio.spec.noise_db)
        level = self.radio.level(signal)
        return Report(now, self.known_charge, signal, level.bandwidth, level.bulk_bandwidth)
