"""One device in one run: where it is, whether it is connected, and how charged."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil, hypot, inf
from random import Random
from typing import Iterator, Sequence

from watsapi.core.worker import Report
from watsapi.platforms.devices.battery import Battery, BatterySpec
from watsapi.platforms.devices.mobility import Movement
from watsapi.platforms.devices.radio import Level, Radio, RadioSpec
from watsapi.platforms.devices.track import Track

REPORT_STEPS = 100


@dataclass(frozen=True)
class DeviceSpec:
    """A device with a radio either has a `movement`, or a fixed `signal`.

    One that does not move is connected as its alternating (time, connected) pairs say.
    """

    name: str
    battery: BatterySpec | None
    radio: RadioSpec | None
    movement: Movement | None
    signal: float | None
    connections: Sequence[tuple[float, bool]]
    works_offline: bool


class Device:
    def __init__(self, spec: DeviceSpec, seed: int) -> None:
        self.spec = spec
        self.battery = Battery(spec.battery) if spec.battery else None
        self.radio = Radio(spec.radio) if spec.radio else None
        self.track = Track(spec.movement, seed, spec.name) if spec.movement else None
        self.presence: Iterator[tuple[float, bool]] = iter(spec.connections)
        if self.track and spec.radio:
            self.presence = self.track.presence(spec.radio.range)
        self.joins_to_come = sum(joins for _, joins in spec.connections)
        self.connected, self.alive = False, True
        self.known_charge = spec.battery.charge if spec.battery else 1.0
        self.check_charge_at = inf
        self._noise = Random(f"signal/{seed}/{spec.name}").gauss

    @property
    def next_charge_step(self) -> float:
        """The whole percentage at which it next looks at its charge."""
        return max(0, ceil(self.known_charge * REPORT_STEPS - 1e-9) - 1) / REPORT_STEPS

    def signal(self, now: float) -> float | None:
        if self.track and self.radio:
            return self.radio.signal(hypot(*self.track.place(now)))
        return self.spec.signal

    def level(self, now: float) -> Level | None:
        """Return what its radio link manages now, if it has one."""
        signal = self.signal(now)
        return self.radio.level(signal) if self.radio and signal is not None else None

    def bytes_on_air(self, size: int, now: float) -> int:
        """Return what its radio's best rate would carry in the time that `size` takes now."""
        level = self.level(now)
        return (
            round(level.seconds(size) * self.radio.spec.bandwidth) if self.radio and level else size
        )

    def report(self, now: float) -> Report:
        """Say how it is. A moving device reads its signal with some noise."""
        signal = self.signal(now)
        if signal is None or self.radio is None:
            return Report(now, self.known_charge)
        if self.track:
            signal += self._noise(0, self.radio.spec.noise_db)
        level = self.radio.level(signal)
        return Report(now, self.known_charge, signal, level.bandwidth, level.bulk_bandwidth)
