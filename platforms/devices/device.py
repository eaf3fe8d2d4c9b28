"""One device in one run: where it is, whether it is connected, and how charged."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil, floor, hypot, inf, log10, nan
from random import Random
from typing import Iterator, Sequence

from watsapi.core.accounts import Account
from watsapi.core.battery import BatterySpec
from watsapi.core.contracts.task import HANDED_OVER, ORIGIN_LEFT
from watsapi.core.contracts.worker import Report
from watsapi.core.events import PATIENCE_S
from watsapi.core.power import UNPOWERED, PowerSpec
from watsapi.core.way import DOWN, UP
from watsapi.platforms.devices.itinerary import AccessPoint, Itinerary, Visit, between, dwelling
from watsapi.platforms.devices.mobility import DWELL, Movement
from watsapi.platforms.devices.own_rate import Link
from watsapi.platforms.devices.radio import NEARLY_S, Level, Radio, RadioSpec, RateTrace
from watsapi.platforms.devices.track import Track

# A battery reports its charge in so many steps, and so at each whole percentage.
REPORT_STEPS = 100
# Estimates take a link that carries nothing to carry so many bytes a second.
LEAST_RATE = 1.0


@dataclass(frozen=True)
class DeviceSpec:
    """A node that has a battery or a radio, or that comes and goes.

    One with a radio has either a `movement` or a fixed `signal`. One that moves uses the nearest of
    the `access_points`. One that does not is at its own `site`, and is connected as its alternating
    (time, connected) pairs say. With `follows`, a result waits for the device and finds it at
    another access point. Only a device that `serves_others` reports its signal.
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
    rate_trace: RateTrace | None = None


class Device:
    """The state of a device in one run. Only one with a battery has an `account`.

    It is `connected` while it is `in_range` and its battery is not empty. If it `is_followed`, its
    transfers go by its rate and its access point at each moment.
    """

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
            if spec.movement.is_absent_outside:
                visits = between(visits, *spec.movement.presence)
        self.itinerary = Itinerary(visits)
        self.presence = iter(self.itinerary)
        radio = spec.radio
        self.is_followed = bool(radio and (radio.update_every or spec.rate_trace))
        self.is_changing = bool(
            radio and (self.track or radio.fades or radio.function or spec.rate_trace)
        )
        self._seed, self._fading = seed, (-1, 0.0)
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
        """The charges below and above the known one at which its battery is next checked.

        These are whole percentages, or for an empty device the charge at which it restarts.
        """
        percent = self.known_charge * REPORT_STEPS
        if self.empty_since < inf and self.spec.battery:
            return -inf, self.spec.battery.restart_charge
        above = floor(percent + 1e-9) + 1
        below = max(0, ceil(percent - 1e-9) - 1)
        return below / REPORT_STEPS, above / REPORT_STEPS if above <= REPORT_STEPS else inf

    def is_in_range(self, now: float) -> bool:
        return self.itinerary.site(now) is not None

    def last_site(self, now: float) -> str:
        return self.itinerary.site(now) or self.itinerary.last_site(now) or self.spec.site

    def is_handed_over(self, time: float) -> bool:
        """Tell whether it changes its access point at just this time."""
        return self.itinerary.site(time) != self.itinerary.site(time - NEARLY_S)

    def shares_air_with(self, other: Device, now: float) -> bool:
        """Tell whether data between the two takes the airtime of one access point twice."""
        if not (self.radio and other.radio and self.radio.spec.has_airtime):
            return False
        return self.radio.spec.shared and self.last_site(now) == other.last_site(now)

    def reachable(self, since: float, now: float) -> tuple[float, str]:
        """Return when the data of a task sent at `since` can cross its radio, and a status.

        The status is empty, unless the data never can and the attempt ends with it.
        """
        if self.spec.follows:
            time = now if self.is_in_range(now) else self.itinerary.next_connected(now, PATIENCE_S)
            return time, ORIGIN_LEFT if time == inf else ""
        if self.itinerary.site(now) and self.itinerary.stay[0] <= since:
            return now, ""
        sites = set(self.itinerary.sites(since, now))
        return now, ORIGIN_LEFT if None in sites else HANDED_OVER if len(sites) > 1 else ""

    def joules(self, size: int, now: float, direction: str, peer: Device | None = None) -> float:
        """Return what sending or receiving some bytes would cost it now.

        It is alone on the air, but for a `peer` at their other end, which takes turns with it.
        """
        if not (self.radio and self.pays_for_bytes):
            return 0.0
        level, watts = self.level(now, direction), self.radio.spec.watts(direction)
        if watts is None:
            return level.joules(size)
        seconds = level.seconds(size)
        if peer and self.shares_air_with(peer, now):
            seconds += min(seconds, peer.level(now, DOWN if direction == UP else UP).seconds(size))
        return watts * seconds

    def signal(self, now: float) -> float:
        """Return the dBm of its radio."""
        assert self.radio
        signal = self.radio.signal(self._distance(now)) if self.track else self.spec.signal or 0.0
        return signal + self._fading_db(now) if self.radio.spec.fades else signal

    def level(self, now: float, direction: str = UP, others: tuple[float, ...] = ()) -> Level:
        """Return what its radio manages now, while devices with the `others` signals do too."""
        return self._level(self.signal(now), now, direction, others)

    def expected_rates(self, now: float, direction: str) -> tuple[float, ...]:
        level = self.level(now, direction)
        return level.bandwidth or LEAST_RATE, level.bulk_bandwidth or LEAST_RATE

    def next_change(self, now: float) -> float:
        """Return when a transfer that follows it must next look at its link."""
        if not (self.is_followed and self.radio):
            return inf
        trace, radio = self.spec.rate_trace, self.radio.spec
        due = min(self.itinerary.next_move(now), trace.next_change(now) if trace else inf)
        if trace or not (radio.update_every and self.is_changing):
            return due
        if self.track and not (radio.fades or radio.function):
            now = self.track.still_until(now)
        return min(due, (self._update(now) + 1) * radio.update_every)

    def is_awaited(self, now: float) -> bool:
        """Tell whether its transfers stand still, as it is out of range and will be back."""
        if not self.is_followed or self.is_in_range(now):
            return False
        return not self.reachable(now, now)[1]

    def bytes_on_air(self, size: int, now: float, wired: float) -> int:
        """Return what the best rate would carry in the time that `size` takes now.

        The `wired` part of the way may be slower than the radio, and then sets that time.
        """
        assert self.radio
        best = self.radio.spec.bandwidth
        airtime = round(self.level(now).seconds(size) * min(wired, best))
        return max(size, airtime) if wired < best else airtime

    def report(self, now: float) -> Report:
        """Return its charge, signal and rates. A moving device reads its signal with some noise."""
        if self.radio is None:
            return Report(now, self.known_charge)
        return self.reading(now, self._noise(0, self.radio.spec.noise_db) if self.track else 0.0)

    def reading(self, now: float, error_db: float = 0.0) -> Report:
        """Return a report whose signal is off by `error_db`.

        The rates follow from that signal, but a user's own rate function gets the true one.
        """
        assert self.radio
        true = self.signal(now)
        signal = true + error_db
        _, rate, bulk, *_ = self._level(true if self.radio.spec.function else signal, now, UP, ())
        return Report(now, self.known_charge, signal, rate or LEAST_RATE, bulk or LEAST_RATE)

    def _level(self, signal: float, now: float, direction: str, others: tuple[float, ...]) -> Level:
        radio = self.radio
        assert radio
        level = radio.level(signal)
        if self.spec.rate_trace:
            rate = self.spec.rate_trace.at(now)
        elif radio.spec.channel:
            rate = radio.shannon_rate(signal)
        elif radio.spec.function:
            link = Link(self.spec.name, now, self._distance(now), signal, direction, others)
            rate = radio.spec.function.rate(link)
        else:
            return level
        return Level(signal, rate, rate, level.energy, level.large_energy)

    def _distance(self, now: float) -> float:
        """Return the metres to its access point. Without a track, they follow from its signal."""
        assert self.radio
        if not self.track:
            return self.radio.distance(self.spec.signal or 0.0)
        (x, y), (at_x, at_y) = self.track.place(now), self._places[self.last_site(now)]
        return max(hypot(x - at_x, y - at_y), 1.0)

    def _update(self, now: float) -> int:
        assert self.radio
        return floor((now + NEARLY_S) / (self.radio.spec.update_every or inf))

    def _fading_db(self, now: float) -> float:
        """Under Rayleigh fading, the power's gain is exponential with a mean of 1."""
        update = self._update(now)
        if update != self._fading[0]:
            gain = Random(f"fading/{self._seed}/{self.spec.name}/{update}").expovariate(1)
            self._fading = update, 10 * log10(gain or 1e-30)
        return self._fading[1]
