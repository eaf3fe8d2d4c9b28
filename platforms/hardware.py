"""Turn a scenario's batteries, radios and traces into the specs that the device models take."""

from functools import cache

from watsapi.platforms.connections import Connections, file_name, read_connections
from watsapi.platforms.coverage import Coverage
from watsapi.platforms.devices.battery import BatterySpec, Points
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.devices.radio import Level, RadioSpec
from watsapi.platforms.profiles import Load, read_curve, read_load
from watsapi.scenario.platform import NodeGroup
from watsapi.scenario.schema import Scenario
from watsapi.scenario.wireless import RadioOptions

# With no power at all, a curve would have no end.
LEAST_POWER_W = 1e-9


class Hardware:
    """Reads each of a scenario's device files once."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._curve, self._load = cache(read_curve), cache(read_load)
        self._connections = cache(read_connections)
        self._radio = _radio(scenario.radio) if scenario.radio else _USUAL_RADIO
        self._coverage = Coverage(scenario, self._radio.range)
        self._wireless = list(map(scenario.is_wireless, scenario.nodes))
        hosts = {scheduler.node for scheduler in scenario.scheduler_tables.values()}
        self._on_wires = hosts - scenario.origins.keys()

    def device(self, index: int, name: str, *, serves_others: bool) -> DeviceSpec | None:
        """Describe a node of the group at `index`, unless on mains, wired and always there."""
        scenario, group = self._scenario, self._scenario.nodes[index]
        wireless = self._wireless[index] and (
            name not in self._on_wires or group.signal is not None
        )
        if not (wireless or group.battery or group.connections):
            return None
        movement = self._coverage.next_movement() if wireless and scenario.roams(group) else None
        signal = self._radio.levels[-1].signal if group.signal is None else group.signal
        return DeviceSpec(
            name=name,
            battery=self._battery(index, group),
            radio=self._radio if wireless else None,
            movement=movement,
            signal=signal if wireless else None,
            connections=[] if movement else self._trace(index, group, name),
            works_offline=group.works_offline,
            site=group.sites[name],
            access_points=self._coverage.access_points if wireless else (),
            follows=not scenario.radio or scenario.radio.hand_over == "follow",
            serves_others=serves_others,
        )

    def load(self, index: int) -> Load | None:
        background = self._scenario.nodes[index].background
        if isinstance(background, str):
            return self._load(self._scenario.path(f"nodes.{index}.background", background))
        return Load([0.0], [background]) if background else None

    def _battery(self, index: int, group: NodeGroup) -> BatterySpec | None:
        if not (capacity := group.battery):
            return None

        def curve(key: str, file: str | None, power: float | None) -> Points:
            if file:
                return self._curve(self._scenario.path(f"nodes.{index}.{key}", file))
            return [(0.0, 1.0), (capacity / (power or LEAST_POWER_W), 0.0)]

        idle = curve("idle_curve", group.idle_curve, group.idle_power)
        busy = curve("busy_curve", group.busy_curve, group.busy_power)
        return BatterySpec(capacity, group.charge, idle, busy)

    def _trace(self, index: int, group: NodeGroup, node: str) -> Connections:
        key, name = f"nodes.{index}.connections", group.connections
        if not name:
            return [(0.0, True)]
        path = self._scenario.path(key, name)
        return self._connections(path / file_name(node) if path.is_dir() else path)


def _radio(options: RadioOptions) -> RadioSpec:
    levels = sorted(
        Level(
            level.signal,
            level.bandwidth,
            level.bulk_bandwidth or level.bandwidth,
            level.joules_per_kib / 1024,
            (level.large_joules_per_kib or level.joules_per_kib) / 1024,
        )
        for level in options.levels
    )
    return RadioSpec(
        **options.model_dump(exclude={"levels", "shared", "access_points", "hand_over"}),
        levels=levels,
    )


_USUAL_RADIO = _radio(RadioOptions())
