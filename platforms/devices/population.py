"""All the devices of a run, and the events that they cause."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf
from typing import Callable, Iterator, Mapping, NamedTuple, Sequence

from watsapi.core.scheduler import Scheduler
from watsapi.core.task import DEPLETED, LEFT
from watsapi.platforms.devices.device import Device, DeviceSpec

JOINED, CHARGE, END = "joined", "charge", "end"
# Moving devices come and go for ever, so tasks that none of them releases must be given up.
PATIENCE_S = 3600.0
_CHECK_CHARGE, _CONNECT, _DISCONNECT = range(3)


class Change(NamedTuple):
    """A device joined, left or ran empty. With `works_on`, it keeps the tasks that it has."""

    worker: int
    event: str
    works_on: bool = False


class Population:
    """Works out when devices join, leave, report and run empty, and tells the schedulers.

    A shell calls `advance` at `next_event`, and acts on the changes. `hurry` is called when that
    moment has come nearer. `history` has (worker, time, event, charge) rows.
    """

    def __init__(
        self, specs: Mapping[int, DeviceSpec], seed: int, schedulers: Sequence[Scheduler]
    ) -> None:
        self.devices = {worker: Device(spec, seed) for worker, spec in specs.items()}
        self.history: list[tuple[int, float, str, float]] = []
        self.hurry: Callable[[], None] = lambda: None
        self._schedulers = schedulers
        self._events: list[tuple[float, int, int]] = []
        self._moving = {worker: device for worker, device in self.devices.items() if device.track}
        radios = [spec.radio for spec in specs.values() if spec.movement and spec.radio]
        self._report_every = radios[0].report_every if radios else inf
        self._reports = 1
        for worker, device in self.devices.items():
            self._expect_presence(worker, device)
            self._watch_charge(worker, device)
            self._note(worker, 0.0, CHARGE)

    @property
    def next_event(self) -> float:
        return self._events[0][0] if self._events else inf

    def advance(self, now: float) -> Iterator[Change]:
        """Go through the events up to `now`. Schedulers have heard of each change that comes."""
        while self._events and self._events[0][0] <= now:
            time, worker, kind = heappop(self._events)
            device = self.devices[worker]
            if not device.alive:
                continue
            self.report_signals(time)
            if kind != _CHECK_CHARGE:
                self._expect_presence(worker, device)
                if device.connected != (kind == _CONNECT):
                    yield self._join(worker, now) if kind == _CONNECT else self._leave(worker, now)
            elif time == device.check_charge_at and self._runs_empty(worker, now):
                yield self._deplete(worker, now)

    def report_signals(self, now: float) -> None:
        """Pass on the reports that moving devices have made by now. These wake nobody."""
        while self._reports * self._report_every <= now:
            for worker, device in self._moving.items():
                if device.connected:
                    self._report(worker, self._reports * self._report_every)
            self._reports += 1

    def work(self, worker: int, now: float, until: float) -> None:
        """Hear that a worker is busy from now until some time, and idle after that."""
        device = self.devices.get(worker)
        if device and device.battery and device.alive:
            device.battery.update(now)
            device.battery.busy_until = until
            self._watch_charge(worker, device)

    def use_radio(self, worker: int, size: int, now: float) -> bool:
        """Pay for a message that has just crossed, and tell whether the charge sufficed."""
        device = self.devices.get(worker)
        if not (device and device.battery and device.radio and device.radio.spec.energy):
            return True
        device.battery.update(now)
        level = device.level(now)
        device.battery.spend(level.joules(size) if level else 0.0)
        self._watch_charge(worker, device)
        return device.battery.charge > 0

    def retire(self, worker: int, now: float) -> None:
        """Keep a worker that has failed from coming back."""
        device = self.devices.get(worker)
        if device and device.alive:
            self._note(worker, now, END)
            device.alive = device.connected = False

    def may_join(self, waited: float) -> bool:
        """Tell whether tasks that have `waited` so long should go on waiting for a device."""
        patient = waited < PATIENCE_S
        return any(
            device.alive and (patient if device.track else device.joins_to_come > 0)
            for device in self.devices.values()
        )

    def close(self, now: float) -> None:
        for worker in self.devices:
            self.retire(worker, now)

    def _expect_presence(self, worker: int, device: Device) -> None:
        for time, connected in device.presence:
            heappush(self._events, (time, worker, _CONNECT if connected else _DISCONNECT))
            break

    def _watch_charge(self, worker: int, device: Device) -> None:
        """Bring the next look at a battery forward if need be. One that is early looks again."""
        due = device.battery.reaches(device.next_charge_step) if device.battery else inf
        if due < device.check_charge_at:
            device.check_charge_at, soonest = due, due < self.next_event
            heappush(self._events, (due, worker, _CHECK_CHARGE))
            if soonest:
                self.hurry()

    def _runs_empty(self, worker: int, now: float) -> bool:
        device = self.devices[worker]
        battery, step = device.battery, device.next_charge_step
        assert battery
        battery.update(now)
        device.check_charge_at = inf
        if battery.charge <= step + 1e-12 or battery.reaches(step) <= now + 1e-9:
            device.known_charge = battery.charge = min(battery.charge, step)
            if not battery.charge:
                return True
            self._note(worker, now, CHARGE)
            if device.connected:
                self._report(worker, now)
        self._watch_charge(worker, device)
        return False

    def _join(self, worker: int, now: float) -> Change:
        device = self.devices[worker]
        device.connected, report = True, device.report(now)
        device.joins_to_come -= 1
        self._note(worker, now, JOINED)
        for scheduler in self._schedulers:
            scheduler.join(worker, report)
        return Change(worker, JOINED)

    def _leave(self, worker: int, now: float, event: str = LEFT) -> Change:
        device = self.devices[worker]
        device.connected = False
        self._note(worker, now, event)
        for scheduler in self._schedulers:
            scheduler.leave(worker, now)
        returns = device.alive and (worker in self._moving or device.joins_to_come > 0)
        return Change(worker, event, returns and device.spec.works_offline)

    def _deplete(self, worker: int, now: float) -> Change:
        self.devices[worker].alive = False
        return self._leave(worker, now, DEPLETED)

    def _report(self, worker: int, now: float) -> None:
        report = self.devices[worker].report(now)
        for scheduler in self._schedulers:
            scheduler.report(worker, report)

    def _note(self, worker: int, now: float, event: str) -> None:
        battery = self.devices[worker].battery
        if battery:
            battery.update(now)
        self.history.append((worker, now, event, battery.charge if battery else float("nan")))
