"""All the devices of a run, and the events that they cause."""

from __future__ import annotations

from heapq import heappop, heappush
from math import inf
from typing import Callable, Iterator, Mapping, NamedTuple, Sequence

from watsapi.core.accounts import AccountLog
from watsapi.core.contracts.task import DEPLETED, LEFT
from watsapi.core.events import FAILED, JOINED, MOVED, PATIENCE_S, RECHARGED, REPORTED, Event
from watsapi.core.power import PowerState
from watsapi.platforms.devices.device import Device, DeviceSpec

# A log ends with PAUSED for a device that is still there, as other schedulers may go on for longer.
CHARGE, END, PAUSED = "charge", "end", "paused"
_CHECK_CHARGE, _CONNECT, _DISCONNECT = range(3)


class DeviceLog(NamedTuple):
    """What became of a run's devices.

    `history` has (worker, time, event, charge) rows, and `radio` has (worker, start, end, joules)
    rows. `accounts` has the log of each worker with a battery.
    """

    history: Sequence[tuple[int, float, str, float]] = ()
    radio: Sequence[tuple[int, float, float, float]] = ()
    accounts: Sequence[tuple[int, AccountLog]] = ()


class Population:
    """Works out when devices join, leave, report, run empty and come back from that.

    `advance` yields those events from `next_event` on. `hurry` is called when that moment has
    come nearer.
    """

    def __init__(self, specs: Mapping[int, DeviceSpec], seed: int) -> None:
        self.devices = {worker: Device(spec, seed) for worker, spec in specs.items()}
        self.history: list[tuple[int, float, str, float]] = []
        self._radio: list[tuple[int, float, float, float]] = []
        # Since when each radio has drawn some watts.
        self._drawing: dict[int, tuple[float, float]] = {}
        self.hurry: Callable[[], None] = lambda: None
        self._events: list[tuple[float, int, int]] = []
        self._moving = {
            worker: device
            for worker, device in self.devices.items()
            if device.is_changing and device.spec.serves_others
        }
        radios = [device.spec.radio for device in self._moving.values() if device.spec.radio]
        self._report_every = radios[0].report_every if radios else inf
        self._reports, self.next_report = 1, self._report_every
        for worker, device in self.devices.items():
            self._expect_presence(worker, device)
            self._watch_charge(worker, device, 0.0)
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
                device.joins_to_come -= kind == _CONNECT and not device.in_range
                device.in_range = kind == _CONNECT
                if device.connected != device.in_range and device.empty_since == inf:
                    yield self._join(worker, now) if device.in_range else self._leave(worker, now)
                elif device.connected and device.is_followed and device.is_handed_over(time):
                    yield Event(now, MOVED, worker)
            elif time == device.check_charge_at:
                yield from self._check_charge(worker, now)

    def reports(self, now: float) -> Iterator[Event]:
        """Yield the reports that moving devices have made by now. They need no timer."""
        while self.next_report <= now:
            for worker, device in self._moving.items():
                if device.connected:
                    yield Event(self.next_report, REPORTED, worker, device.report(self.next_report))
            self._reports += 1
            self.next_report = self._reports * self._report_every

    def charges(self, now: float) -> Iterator[tuple[int, float]]:
        """Yield the true charge of each worker that has a battery."""
        for worker, device in self.devices.items():
            if device.account and device.connected:
                device.account.update(now)
                yield worker, device.charge

    def work(self, worker: int, now: float, jobs: int) -> None:
        """Hear how many tasks a worker computes from now on."""
        device = self.devices.get(worker)
        if device and device.account and device.account.jobs != jobs:
            device.account.work(now, jobs)
            self._watch_charge(worker, device, now)

    def follow(self, worker: int, now: float, power: PowerState) -> None:
        """Hear of a worker's new speed, or that it is switched off or on."""
        device = self.devices.get(worker)
        if device and device.account:
            device.account.follow(now, power)
            self._watch_charge(worker, device, now)

    def switch(self, worker: int, now: float, is_up: bool) -> None:
        """Hear that a worker has failed, or is up again."""
        device = self.devices.get(worker)
        if device and device.account:
            device.account.switch(now, FAILED, not is_up)
            self._watch_charge(worker, device, now)

    def use_radio(self, worker: int, size: int, now: float, direction: str) -> bool:
        """Pay for a message that has just crossed, and tell whether the charge sufficed."""
        device = self.devices.get(worker)
        if not (device and device.pays_for_bytes):
            return True
        since = now - device.level(now, direction).seconds(size)
        self.pay_for_radio(worker, since, now, device.joules(size, now, direction))
        return not device.charge <= 0

    def cut_radio(self, worker: int, size: int, since: float, now: float, direction: str) -> None:
        """Pay for the part of a message that crossed before it was cut off, if air time counts."""
        device = self.devices.get(worker)
        if device and device.pays_for_bytes and device.radio and device.radio.spec.has_airtime:
            share = min((now - since) / device.level(since, direction).seconds(size), 1.0)
            self.pay_for_radio(worker, since, now, share * device.joules(size, since, direction))

    def pay_for_radio(self, worker: int, since: float, now: float, joules: float) -> None:
        device = self.devices[worker]
        if device.account:
            joules = device.account.spend(now, joules)
            self._watch_charge(worker, device, now)
        self._radio.append((worker, since, now, joules))

    def draw_for_radio(self, worker: int, now: float, watts: float) -> None:
        """Hear what a worker's radio draws from now on."""
        since, before = self._drawing.get(worker, (now, 0.0))
        if watts == before:
            return
        device, joules = self.devices[worker], before * (now - since)
        self._drawing[worker] = now, watts
        if device.account:
            joules = device.account.power_radio(now, watts)
            self._watch_charge(worker, device, now)
        if joules:
            self._radio.append((worker, since, now, joules))

    def retire(self, worker: int, now: float) -> None:
        """Keep a worker that has failed from coming back."""
        device = self.devices.get(worker)
        if device and device.alive:
            self._note(worker, now, END)
            device.alive = device.connected = False
            self.switch(worker, now, is_up=False)

    def may_join(self, last_active: float, now: float) -> bool:
        """Tell whether tasks, held since `last_active`, should go on waiting for a device.

        Devices may come and go for ever, so tasks that none of them releases must be given up.
        """
        patient = now - last_active < PATIENCE_S

        def may_join(device: Device) -> bool:
            if device.empty_since < inf:
                return device.check_charge_at < inf and (
                    patient or device.empty_since <= last_active
                )
            return patient if device.track else device.joins_to_come > 0

        return any(device.alive and may_join(device) for device in self.devices.values())

    def log(self, now: float) -> DeviceLog:
        """End the run, and return what became of the devices."""
        for worker in self._drawing:
            self.draw_for_radio(worker, now, 0.0)
        for worker in (worker for worker, device in self.devices.items() if device.alive):
            self._note(worker, now, PAUSED)
        accounts = [
            (w, device.account.log(now)) for w, device in self.devices.items() if device.account
        ]
        return DeviceLog(self.history, self._radio, accounts)

    def _expect_presence(self, worker: int, device: Device) -> None:
        for time, site in device.presence:
            heappush(self._events, (time, worker, _CONNECT if site else _DISCONNECT))
            break

    def _watch_charge(self, worker: int, device: Device, now: float) -> None:
        """Bring a battery's next check forward if need be.

        A check that comes early sets another.
        """
        account, battery = device.account, device.spec.battery
        if not (account and battery):
            return
        below, above = device.charge_steps
        due = min(account.reaches(below), account.reaches(above), battery.sun.next_change(now))
        due = due if below < device.charge < above else now
        if due < device.check_charge_at:
            device.check_charge_at, soonest = due, due < self.next_event
            heappush(self._events, (due, worker, _CHECK_CHARGE))
            if soonest:
                self.hurry()

    def _check_charge(self, worker: int, now: float) -> Iterator[Event]:
        device = self.devices[worker]
        account, device.check_charge_at = device.account, inf
        assert account
        assert account.battery
        account.update(now)
        below, above = device.charge_steps
        for step in below, above:
            is_due = account.reaches(step) <= now + max(1e-9, 1e-15 * now)
            if is_due or abs(device.charge - step) <= 1e-12:
                account.battery.charge = step
        if not below < device.charge < above:
            device.known_charge = device.charge
            if device.empty_since < inf:
                yield from self._restart(worker, now)
            elif not device.charge:
                device.empty_since, device.was_in_range = now, device.connected
                device.alive = any(account.battery.spec.sun.values)
                account.switch(now, DEPLETED, is_down=True)
                yield self._leave(worker, now, DEPLETED)
            else:
                account.sample()
                self._note(worker, now, CHARGE)
                if device.connected:
                    yield Event(now, REPORTED, worker, device.report(now))
        self._watch_charge(worker, device, now)

    def _restart(self, worker: int, now: float) -> Iterator[Event]:
        """Bring an empty device back. Schedulers first hear where it has got to meanwhile."""
        device = self.devices[worker]
        assert device.account
        device.empty_since, device.connected = inf, device.in_range
        device.account.switch(now, DEPLETED, is_down=False)
        self._note(worker, now, RECHARGED)
        if device.in_range:
            self._note(worker, now, JOINED)
        if device.in_range != device.was_in_range:
            yield Event(now, JOINED if device.in_range else LEFT, worker)
        yield Event(now, RECHARGED, worker, device.report(now))

    def _join(self, worker: int, now: float) -> Event:
        device = self.devices[worker]
        device.connected = True
        self._note(worker, now, JOINED)
        return Event(now, JOINED, worker, device.report(now))

    def _leave(self, worker: int, now: float, kind: str = LEFT) -> Event:
        device = self.devices[worker]
        device.connected = False
        self._note(worker, now, kind)
        returns = kind == LEFT and (device.track is not None or device.joins_to_come > 0)
        return Event(now, kind, worker, works_on=returns and device.spec.works_offline)

    def _note(self, worker: int, now: float, event: str) -> None:
        device = self.devices[worker]
        if device.account:
            device.account.update(now)
        self.history.append((worker, now, event, device.charge))
