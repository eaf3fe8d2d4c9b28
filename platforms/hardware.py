"""Turn a scenario's batteries, radios and traces into the specs that the device models take."""

from functools import cache

from watsapi.core.battery import BatterySpec, Points
from watsapi.core.steps import NOTHING
from watsapi.platforms.connections import Connections, connection_files, read_connections
from watsapi.platforms.coverage import Coverage
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.devices.radio import RateTrace
from watsapi.platforms.profiles import Load, read_curve, read_load
from watsapi.platforms.radios import radio_of
from watsapi.platforms.rate_traces import rate_trace
from watsapi.platforms.supplies import Supplies, Supply
from watsapi.scenario.clock import Zeros
from watsapi.scenario.platform import Machine, NodeGroup
from watsapi.scenario.schema import Scenario
from watsapi.scenario.wireless import USUAL_UPDATE_S

# With no power at all, a curve would have no end.
LEAST_POWER_W = 1e-9


class Hardware:
    """Makes the specs of a scenario's nodes. Files in clock time count from their `zeros`."""

    def __init__(self, scenario: Scenario, zeros: Zeros, supplies: Supplies) -> None:
        self._scenario, self._zeros, self._supplies = scenario, zeros, supplies
        self._traces = [connection_files(scenario, index) for index in range(len(scenario.nodes))]
        self.load = cache(self._load)
        self._radio, self._rate_trace = radio_of(scenario), cache(self._read_rates)
        self._wireless = list(map(scenario.is_wireless, scenario.nodes))
        self._on_wires = scenario.scheduler_hosts - scenario.origins.keys()
        moving = [
            name
            for index, group in enumerate(scenario.nodes)
            if scenario.roams(group)
            for name in group.names
            if self._has_radio(index, name)
        ]
        self._coverage = Coverage(scenario, self._radio.range, moving, zeros)

    def _has_radio(self, index: int, name: str) -> bool:
        has_signal = self._scenario.nodes[index].states_a_radio
        return self._wireless[index] and (name not in self._on_wires or has_signal)

    def device(self, index: int, name: str, *, serves_others: bool) -> DeviceSpec | None:
        """Describe a node of the group at `index`.

        One on mains, wired and always there gets None.
        """
        scenario, group = self._scenario, self._scenario.nodes[index]
        wireless = self._has_radio(index, name)
        if not (wireless or group.battery or group.connections):
            return None
        movement = (
            self._coverage.movements.get(name) if wireless and scenario.roams(group) else None
        )
        signal = self._radio.levels[-1].signal if group.signal is None else group.signal
        return DeviceSpec(
            name=name,
            battery=self._battery(index, group),
            radio=self._radio if wireless else None,
            movement=movement,
            signal=signal if wireless else None,
            connections=[] if movement else self._trace(index, name),
            works_offline=group.works_offline,
            site=group.sites[name],
            access_points=self._coverage.access_points if wireless else (),
            follows=not scenario.radio or scenario.radio.hand_over == "follow",
            serves_others=serves_others,
            rate_trace=self._rate_trace(index),
        )

    def _read_rates(self, index: int) -> RateTrace | None:
        file, step = self._scenario.nodes[index].rate_trace, self._radio.update_every
        key = f"nodes.{index}.rate_trace"
        return (
            rate_trace(self._scenario, key, file, self._zeros, step or USUAL_UPDATE_S)
            if file
            else None
        )

    def _load(self, index: int) -> Load | None:
        background = self._scenario.nodes[index].background
        if isinstance(background, str):
            key = f"nodes.{index}.background"
            steps = self._scenario.read_in_run_time(key, background, read_load, self._zeros)
            return Load(*map(list, zip((0.0, 0.0), *steps, strict=True)))
        return Load([0.0], [background]) if background else None

    def _battery(self, index: int, group: NodeGroup) -> BatterySpec | None:
        battery = battery_of(group, self._supplies.of(f"nodes.{index}", ""))
        if not (battery and (group.idle_curve or group.busy_curve)):
            return battery

        def curve(key: str, file: str | None, power: float | None) -> Points:
            if file:
                return self._scenario.read(f"nodes.{index}.{key}", file, read_curve)[0]
            return [(0.0, 1.0), (battery.capacity / (power or LEAST_POWER_W), 0.0)]

        idle = curve("idle_curve", group.idle_curve, group.idle_power)
        busy = curve("busy_curve", group.busy_curve, group.busy_power)
        return battery._replace(curves=(idle, busy))

    def _trace(self, index: int, node: str) -> Connections:
        if not (path := self._traces[index].get(node)):
            return [(0.0, True)]
        key = f"nodes.{index}.connections"
        steps = self._scenario.read_in_run_time(key, path, read_connections, self._zeros)
        return steps if not steps or steps[0][1] else steps[1:]


def battery_of(machine: Machine, supply: Supply) -> BatterySpec | None:
    if not machine.battery:
        return None
    return BatterySpec(
        machine.battery, machine.charge, machine.restart_charge, supply.sun or NOTHING
    )
