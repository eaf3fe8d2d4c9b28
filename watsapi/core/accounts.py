"""The account of a node's state over time, from which utilisation, energy and cost follow."""

from __future__ import annotations

from math import inf
from typing import Callable, NamedTuple, Sequence, Tuple

from watsapi.core.battery import Battery, BatterySpec, draw
from watsapi.core.power import DOWN, ON, PowerSpec, PowerState, first_state, powers

# A time, and the account's `busy_s` and its battery's `used`, `gained` and `charge` then.
Sample = Tuple[float, float, float, float, float]


class AccountLog(NamedTuple):
    """The history of an account.

    `states` has a (time, mode, pace) row for each change. Between two `samples`, only the means are
    known.
    """

    states: Sequence[tuple[float, str, float]]
    samples: Sequence[Sample]


class Account:
    """A node's state over time, and the busy time and battery use that this has come to.

    `load` is the share of the cores that have a job. Further jobs only share those. `busy_s` is the
    time that all cores together would have been busy: 2 s, if one of four computes for 8 s.
    `on_work` is called with each new number of jobs. Work adds a sample to the log at most once in
    `every` seconds, and a change of state always does.
    """

    def __init__(
        self, spec: PowerSpec, cores: int, battery: BatterySpec | None, every: float
    ) -> None:
        self.cores, self.jobs, self.load, self.busy_s = cores, 0, 0.0, 0.0
        self.battery = Battery(battery) if battery else None
        self.power = first_state(spec)
        self.on_work: Callable[[int], None] | None = None
        self._spec, self._every = spec, every
        self._has_sun = bool(battery and any(battery.sun.values))
        self._time = self._next_sample = 0.0
        self._radio_watts = self._radio_joules = 0.0
        self._causes: set[str] = set()
        self._states: list[tuple[float, str, float]] = []
        self._samples: list[Sample] = []
        self._enter()

    def work(self, now: float, jobs: int) -> None:
        """Note how many jobs it has from now on."""
        if self.battery or now >= self._next_sample:
            self.update(now)
            self.sample(if_due=True)
        elif now > self._time:
            self.busy_s += (now - self._time) * self.load * self._is_on
            self._time = now
        self.jobs, self.load = jobs, 1.0 if jobs >= self.cores else jobs / self.cores
        if self.on_work:
            self.on_work(jobs)

    def follow(self, now: float, power: PowerState) -> None:
        self.update(now)
        self.power = power
        self._enter()

    def switch(self, now: float, cause: str, is_down: bool) -> None:
        """Add or lift a cause. The node is down for as long as any cause holds."""
        self.update(now)
        self._causes.add(cause) if is_down else self._causes.discard(cause)
        self._enter()

    def update(self, now: float) -> None:
        """Count the busy time and the battery's use up to `now`."""
        load = self.load * self._is_on
        while self._time < now:
            until = self._drain(self.battery, now, load) if self.battery else now
            self.busy_s += (until - self._time) * load
            self._time = until
            if self._has_sun:
                self.sample()

    @property
    def watts(self) -> float:
        return draw(self._idle, self._busy, self.load)

    def spend(self, now: float, joules: float) -> float:
        """Take some joules from the battery at once. Return those that it had."""
        assert self.battery
        self.update(now)
        joules = self.battery.spend(joules)
        self.sample()
        return joules

    def power_radio(self, now: float, watts: float) -> float:
        """Have its radio draw some watts from now on. Return its joules since the last call."""
        self.update(now)
        self.sample()
        joules, self._radio_watts, self._radio_joules = self._radio_joules, watts, 0.0
        return joules

    def reaches(self, charge: float) -> float:
        """Return when its battery will have some charge, if nothing changes until then."""
        load, watts = self.load * self._is_on, self.watts + self._radio_watts
        return self.battery.reaches(charge, self._time, watts, load) if self.battery else inf

    def sample(self, *, if_due: bool = False) -> None:
        battery = self.battery
        if self._time >= self._next_sample or not if_due:
            figures = (battery.used, battery.gained, battery.charge) if battery else (0.0, 0.0, 1.0)
            self._samples.append((self._time, self.busy_s, *figures))
            self._next_sample = self._time + self._every

    def log(self, now: float) -> AccountLog:
        self.update(now)
        self.sample()
        return AccountLog(self._states, self._samples)

    def resume(self, log: AccountLog) -> None:
        """Go on from the end of another account's log."""
        self._states, self._samples = list(log.states), list(log.samples)
        self._time, self.busy_s, *figures = log.samples[-1]
        if self.battery:
            self.battery.used, self.battery.gained, self.battery.charge = figures

    def _drain(self, battery: Battery, now: float, load: float) -> float:
        """Run the battery towards `now`. The radio's share of the draw does not count as `used`."""
        used, watts = battery.used, self.watts + self._radio_watts
        until = battery.run(self._time, now, watts, load)
        if self._radio_watts:
            joules = (battery.used - used) * self._radio_watts / watts
            battery.used -= joules
            self._radio_joules += joules
        return until

    def _enter(self) -> None:
        mode, pace = DOWN if self._causes else self.power.mode, self.power.pace
        if not self._states or self._states[-1][1:] != (mode, pace):
            self._states.append((self._time, mode, pace))
            self.sample()
        self._is_on = mode == ON
        self._idle, self._busy = powers(self._spec, mode, pace)
