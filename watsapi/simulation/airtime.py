"""The time that transfers take on the air, while their rates follow their devices.

A channel is a link that carries airtime, which SimGrid shares evenly among its flows. A flow's
size is the time that the bytes left would take at the rate now, and is set anew when that matters.
"""

from collections import defaultdict
from collections.abc import Callable
from math import inf

from watsapi.core.events import PATIENCE_S
from watsapi.errors import RunError
from watsapi.platforms.devices.device import REPORT_STEPS
from watsapi.platforms.devices.population import Population
from watsapi.platforms.devices.radio import AIRTIME_RATE
from watsapi.simulation.backends.agenda import Agenda, Flow
from watsapi.simulation.engine import Engine

# Airtime is counted in whole nanoseconds.
_ROUNDING, _LONGEST = 2, 1 << 60
_SHORTEST_PAYMENT_S = 1e-6


class Air:
    """The transfers that are on the air.

    They are kept by device, which pays for them, and in `crowds` by access point and direction.
    """

    def __init__(self, engine: Engine, agenda: Agenda, population: Population) -> None:
        self.engine, self.agenda, self.population = engine, agenda, population
        self.crowds: defaultdict[tuple[str, str], dict[Airing, None]] = defaultdict(dict)
        self._active: defaultdict[int, dict[Airing, None]] = defaultdict(dict)

    def switch(self, airing: "Airing", *, is_on: bool) -> None:
        """Put a transfer on the air or take it off. A device pays once for each direction."""
        if airing.watts:
            active = self._active[airing.worker]
            active.setdefault(airing) if is_on else active.pop(airing, None)
            watts = {each.direction: each.watts or 0.0 for each in active}
            self.population.draw_for_radio(airing.worker, self.agenda.now, sum(watts.values()))


class Airing:
    """One device's part in a transfer of some bytes. `done` is called when none are `left`."""

    def __init__(
        self, air: Air, worker: int, direction: str, size: int, done: Callable[[], None]
    ) -> None:
        self.worker, self.direction, self.left = worker, direction, float(size)
        self.device = device = air.population.devices[worker]
        assert device.radio
        self._radio, self._air, self._size, self._done = device.radio.spec, air, size, done
        self.watts = self._radio.watts(direction)
        self._flow: Flow | None = None
        self._rate = self._joules_a_byte = self._airtime = 0.0
        self._site, self._until, self._last_moved = "", inf, air.agenda.now
        self._paid_until = air.agenda.now

    def follow(self, until: float) -> None:
        """Go on at the rate that the link has now, which holds `until` some time."""
        air, now, self._until = self._air, self._air.agenda.now, until
        self._settle()
        if not self._site:
            self._site = self.device.last_site(now)
            self._mingle(has_come=True)
        if self.device.is_followed or not self._rate:
            level = self.device.level(now, self.direction, self._others())
            self._rate = level.rate(self._size)
            self._joules_a_byte = level.joules(self._size) / self._size * (self.watts is None)
        if not self._rate:
            self._stop()
            self._check_it_is_not_for_ever()
            return
        self._last_moved, needed = now, min(self.left / self._rate * AIRTIME_RATE, _LONGEST)
        # A flow that is too short is followed by another, and one too long can wait to be cut.
        if self._flow and (
            self._airtime <= needed + _ROUNDING or needed > (until - now) * AIRTIME_RATE
        ):
            return
        self._stop()
        ends = air.engine.through(self._radio.channel_name(self.device.spec.name, self._site))
        self._airtime = max(round(needed), 1)
        self._flow = Flow(ends, int(self._airtime), self._end, None)
        self._paid_until = now
        air.switch(self, is_on=True)
        air.agenda.start(self._flow)

    def next_payment(self) -> float:
        """Return when its bytes may have cost a battery a step of its charge, or all of it."""
        battery, watts = self.device.spec.battery, self._joules_a_byte * self._rate
        if not (battery and watts and self.device.charge):
            return inf
        joules = min(self.device.charge, 1 / REPORT_STEPS) * battery.capacity
        return self._air.agenda.now + max(joules / watts, _SHORTEST_PAYMENT_S)

    def halt(self) -> None:
        self._settle()
        self._stop()
        if self._site:
            self._mingle(has_come=False)
            self._site = ""

    def _settle(self) -> None:
        """Count the bytes that have crossed since the last look, and have the device pay."""
        if self._flow:
            before, self._airtime = self._airtime, self._flow.remaining
            moved = min((before - self._airtime) / AIRTIME_RATE * self._rate, self.left)
            self.left -= moved
            if joules := moved * self._joules_a_byte:
                since, now = self._paid_until, self._air.agenda.now
                self._air.population.pay_for_radio(self.worker, since, now, joules)
                self._paid_until = now

    def _stop(self) -> None:
        if self._flow:
            self._air.agenda.cancel(self._flow)
            self._air.switch(self, is_on=False)
            self._flow = None

    def _end(self, flow: Flow) -> None:
        self._settle()
        self._stop()
        if self.left / self._rate * AIRTIME_RATE > _ROUNDING:
            self.follow(self._until)
        else:
            self.left = 0.0
            self.halt()
            self._done()

    def _mingle(self, *, has_come: bool) -> None:
        """Join or leave a crowd. That changes the others' rates if a user's function sets them."""
        if self._radio.function:
            crowd = self._air.crowds[self._site, self.direction]
            crowd.setdefault(self) if has_come else crowd.pop(self)
            for other in [other for other in crowd if other.worker != self.worker]:
                other.follow(other._until)

    def _others(self) -> tuple[float, ...]:
        if not self._radio.function:
            return ()
        devices = dict.fromkeys(a.device for a in self._air.crowds[self._site, self.direction])
        return tuple(d.signal(self._air.agenda.now) for d in devices if d is not self.device)

    def _check_it_is_not_for_ever(self) -> None:
        if self._radio.function and self._air.agenda.now - self._last_moved > PATIENCE_S:
            raise RunError(
                f"radio.model: {self._radio.function.name} has given {self.device.spec.name} a "
                "rate of 0 for an hour. Return some rate within radio.range, or lower that."
            )
