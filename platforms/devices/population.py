"""All the devices of a run, and the events that they cause."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf
from typing import Callable, Iterator, Mapping, NamedTuple, Sequence

from watsapi.core.contracts.task import DEPLETED, LEFT
from watsapi.core.events import JOINED, PATIENCE_S, REPORTED, Event
from watsapi.platforms.devices.device import Device, DeviceSpec

# A log ends with PAUSED for a device that is still there, as other schedulers may go on for longer.
CHARGE, END, PAUSED = "charge", "end", "paused"
_CHECK_CHARGE, _CONNECT, _DISCONNECT = range(3)


class DeviceLog(NamedTuple):
    """(worker, time, event, charge) rows, and the joules that each worker's radio used."""

    history: Sequence[tuple[int, float, str, float]] = ()
    radio_joules: Sequence[tuple[int, float]] = ()


class Population:
    """Works out when devices join, leave, report and run empty.

    `advance` yields those events from `next_event` on. `hurry` is called when that moment has
    come nearer.
    """

    def __init__(self, specs: Mapping[int, DeviceSpec], seed: int) -> None:
        self.devices = {worker: Device(spec, seed) for worker, spec in specs.items()}
        self.history: list[tuple[int, float, str, float]] = []
        self.hurry: Callable[[], None] = lambda: None
        self._events: list[tuple[float, int, int]] = []
        self._moving = {
            worker: device
            for worker, device in self.devices.items()
            if device.track and device.spec.serves_others
        }
        radios = [device.spec.radio for device in self._moving.values() if device.spec.radio]
        self._report_every = radios[0].report_every if radios else inf
        self._reports, self.next_report = 1, self._report_every
        for worker, device in self.devices.items():
            self._expect_presence(worker, device)
            self._watch_charge(worker, device)
            self._note(worker, 0.0, CHARGE)

    @property
    def next_event(self) -> float:
        return self._events[0][0] if self._events else inf

    def advance(self, now: float) -> Iterator[Event]:
        while self._events and self._events[0][0] <= now:
            time, worker, kind = heappop(self._events)
            device = self.devices[worker]
            if not device.alive:
                continue
            yield from self.reports(time)
            if kind != _CHECK_CHARGE:
                self._expect_presence(worker, device)
                if device.connected != (kind == _CONNECT):
                    yield self._join(worker, now) if kind == _CONNECT else self._leave(worker, now)
            elif time == device.check_charge_at:
                yield from self._check_charge(worker, now)

    def reports(self, now: float) -> Iterator[Event]:
        """Yield the reports that moving devices have made by now. Nobody need wake for these."""
        while self.next_report <= now:
            for worker, device in self._moving.items():
                if device.connected:
                    yield Event(self.next_report, REPORTED, worker, device.report(self.next_report))
            self._reports += 1
            self.next_report = self._reports * self._report_every

    def charges(self, now: float) -> Iterator[tuple[int, float]]:
        """Yield the true charge of each worker that has a battery."""
        for worker, device in self.devices.items():
            if device.battery and device.connected:
                device.battery.update(now)
                yield worker, device.battery.charge

    def work(self, worker: int, now: float, jobs: int) -> None:
        """Hear how many tasks a worker computes from now on."""
        device = self.devices.get(worker)
        if device and device.battery and device.alive and device.battery.account.jobs != jobs:
            device.battery.update(now)
            device.battery.account.work(now, jobs)
            self._watch_charge(worker, device)

    def switch(self, worker: int, now: float, is_on: bool) -> None:
        """Hear that a worker is down, and so off, or is up again."""
        device = self.devices.get(worker)
        if device and device.battery and device.alive:
            device.battery.update(now)
            device.battery.account.switch(now, is_on)
            self._watch_charge(worker, device)

    def use_radio(self, worker: int, size: int, now: float) -> bool:
        """Pay for a message that has just crossed, and tell whether the charge sufficed."""
        device = self.devices.get(worker)
        if not (device and device.pays_for_bytes):
            return True
        joules = device.joules(size, now)
        device.radio_joules += joules
        if not device.battery:
            return True
        device.battery.update(now)
        device.battery.spend(joules)
        self._watch_charge(worker, device)
        return device.battery.charge > 0

    def retire(self, worker: int, now: float) -> None:
        """Keep a worker that has failed from coming back."""
        device = self.devices.get(worker)
        if device and device.alive:
            self._note(worker, now, END)
            device.alive = device.connected = False

    def may_join(self, waited: float) -> bool:
        """Tell whether tasks that have `waited` so long should go on waiting for a device.

        Moving devices come and go for ever, so tasks that none of them releases must be given up.
        """
        patient = waited < PATIENCE_S
        return any(
            device.alive and (patient if device.track else device.joins_to_come > 0)
            for device in self.devices.values()
        )

    def log(self, now: float) -> DeviceLog:
        """End the run, and return what became of the devices."""
        for worker in (worker for worker, device in self.devices.items() if device.alive):
            self._note(worker, now, PAUSED)
        joules = [(worker, device.radio_joules) for worker, device in self.devices.items()]
        return DeviceLog(self.history, joules)

    def _expect_presence(self, worker: int, device: Device) -> None:
        for time, site in device.presence:
            heappush(self._events, (time, worker, _CONNECT if site else _DISCONNECT))
            break

    def _watch_charge(self, worker: int, device: Device) -> None:
        """Bring the next look at a battery forward if need be. One that is early looks again."""
        due = device.battery.reaches(device.next_charge_step) if device.battery else inf
        if due < device.check_charge_at:
            device.check_charge_at, soonest = due, due < self.next_event
            heappush(self._events, (due, worker, _CHECK_CHARGE))
            if soonest:
                self.hurry()

    def _check_charge(self, worker: int, now: float) -> Iterator[Event]:
        device = self.devices[worker]
        battery, step = device.battery, device.next_charge_step
        assert battery
        battery.update(now)
        device.check_charge_at = inf
        if battery.charge <= step + 1e-12 or battery.reaches(step) <= now + 1e-9:
            device.known_charge = battery.charge = min(battery.charge, step)
            if not battery.charge:
                device.alive = False
                yield self._leave(worker, now, DEPLETED)
                return
            self._note(worker, now, CHARGE)
            if device.connected:
                yield Event(now, REPORTED, worker, device.report(now))
        self._watch_charge(worker, device)

    def _join(self, worker: int, now: float) -> Event:
        device = self.devices[worker]
        device.connected = True
        device.joins_to_come -= 1
        self._note(worker, now, JOINED)
        return Event(now, JOINED, worker, device.report(now))

    def _leave(self, worker: int, now: float, kind: str = LEFT) -> Event:
        device = self.devices[worker]
        device.connected = False
        self._note(worker, now, kind)
        returns = device.alive and (device.track is not None or device.joins_to_come > 0)
        return Event(now, kind, worker, works_on=returns and device.spec.works_offline)

    def _note(self, worker: int, now: float, event: str) -> None:
        battery = self.devices[worker].battery
        if battery:
            battery.update(now)
        self.history.append((worker, now, event, battery.charge if battery else float("nan")))
