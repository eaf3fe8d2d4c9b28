"""What a policy sees of a node's speed, power and electricity, for tasks and fog alike."""

from __future__ import annotations

from math import inf
from typing import Callable, Sequence

from watsapi.core.outlook import Outlook
from watsapi.core.power import (
    OFF,
    ON,
    Level,
    PowerOrder,
    PowerSpec,
    PowerState,
    first_state,
    level_for,
    obeyed,
)


class Gauge:
    """What a decider believes of a node's power `state`: what it has `heard`, or has ordered since.

    `tariffs` names the node's tables of carbon and prices. `changed` is called after each new
    belief, and `latency` returns the seconds that an order takes to the node.
    """

    def __init__(
        self,
        spec: PowerSpec,
        top_speed: float,
        cores: int,
        tariffs: Sequence[str],
        outlook: Outlook,
        now: Callable[[], float],
    ) -> None:
        self.spec, self.top_speed, self.cores, self.now = spec, top_speed, cores, now
        self.tariffs, self.outlook = tariffs, outlook
        self.state = self.heard = first_state(spec)
        self.latency: Callable[[], float] = lambda: 0.0
        self.changed: Callable[[], None] = lambda: None

    def believe(self, state: PowerState) -> None:
        self.state = state
        self.changed()

    def expect(self, order: PowerOrder, time: float | None = None) -> None:
        """Believe that an order will be obeyed at some time, or else as soon as it can arrive."""
        time = self.now() + self.latency() if time is None else time
        state = self.state
        if state.mode != OFF and state.ready_at <= time:
            state = state._replace(mode=ON)
        self.believe(obeyed(self.spec, state, order, time))

    def level(self, speed: float | None) -> Level:
        pace = self.state.aim if speed is None else speed / self.top_speed
        return level_for(self.spec, pace)


class Powered:
    """The part of a node's view that is about power."""

    __slots__ = ()

    @property
    def _gauge(self) -> Gauge:
        raise NotImplementedError

    @property
    def is_on(self) -> bool:
        """Whether it can compute now, as it is neither off nor booting."""
        gauge = self._gauge
        return gauge.state.mode != OFF and gauge.state.ready_at <= gauge.now()

    @property
    def boot_time(self) -> float:
        """The seconds that it takes from off to on."""
        return self._gauge.spec.boot_time

    @property
    def top_speed(self) -> float:
        """The flop/s of one core at its highest level."""
        return self._gauge.top_speed

    def level(self, speed: float = inf) -> float:
        """Return the speed that `set_speed` would give it: its slowest that reaches this one."""
        return self._gauge.level(speed).pace * self._gauge.top_speed

    def watts(self, speed: float | None = None) -> float:
        """Return what one busy core adds to its power, now or at the level for some speed."""
        _, idle, busy = self._gauge.level(speed)
        return (busy - idle) / self._gauge.cores

    def carbon_at(self, time: float) -> float:
        """Return the g/kWh of its electricity at a time of the run, or their forecast."""
        gauge = self._gauge
        return gauge.outlook.value(gauge.tariffs[0], time, gauge.now())

    def price_at(self, time: float) -> float:
        """Return the price of a kWh at a time of the run, or its forecast."""
        gauge = self._gauge
        return gauge.outlook.value(gauge.tariffs[1], time, gauge.now())
