"""The single nodes that a scenario's groups and schedulers stand for."""

from dataclasses import dataclass, field
from math import inf

from watsapi.core.task import RESOURCES
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.hardware import Hardware
from watsapi.platforms.profiles import Load
from watsapi.scenario.platform import NOMINAL_SPEED
from watsapi.scenario.schema import Scenario


@dataclass(frozen=True)
class Node:
    """A machine. `group` is None for one that only hosts a scheduler."""

    name: str
    site: str
    speed: float
    cores: int = 1
    group: str | None = None
    advertised_speed: float | None = None
    price: float = 0.0
    kind: str = ""
    slowdown: float = 1.0
    resources: tuple[float, ...] = (inf,) * len(RESOURCES)
    idle_power: float | None = None
    busy_power: float | None = None
    device: DeviceSpec | None = field(default=None, hash=False)
    background: Load | None = field(default=None, hash=False)

    def drag(self, kind: str) -> float:
        """Return how many times longer than usual it takes over a task of some kind."""
        return self.slowdown if kind and self.kind and kind != self.kind else 1.0

    @property
    def radio_bandwidth(self) -> float | None:
        return self.device.radio.bandwidth if self.device and self.device.radio else None


def default_site(scenario: Scenario) -> str:
    return scenario.sites[0].name if scenario.sites else "default"


def own_node_name(scenario: Scenario, scheduler: int) -> str:
    """Name the node of a scheduler that is not placed on a listed one."""
    tables = list(scenario.scheduler_tables.values())
    return tables[scheduler].name or (f"scheduler-{scheduler + 1}" if tables[1:] else "scheduler")


def listed_nodes(scenario: Scenario) -> dict[str, Node]:
    """Return the nodes of `[[nodes]]`, and one for each scheduler that needs its own."""
    site, hardware = default_site(scenario), Hardware(scenario)
    nodes = {
        name: Node(
            name,
            group.site or site,
            speed,
            group.cores or 1,
            group.name,
            group.advertised_speed,
            group.price,
            group.kind or "",
            group.slowdown,
            tuple(inf if amount is None else amount for _, amount in group.resources),
            group.idle_power,
            group.busy_power,
            hardware.device(index, name),
            hardware.load(index),
        )
        for index, group in enumerate(scenario.nodes)
        for name, speed in zip(group.names, group.speeds, strict=True)
    }
    for index, (key, scheduler) in enumerate(scenario.scheduler_tables.items()):
        if scheduler.node:
            continue
        if scenario.platform.file:
            raise scenario.error(f"{key}.node", "is missing. Name a host of the platform file.")
        name = own_node_name(scenario, index)
        if name in nodes:
            raise scenario.error(
                key, f'a node is already named {name!r}. Rename it, or add node = "{name}" here.'
            )
        nodes[name] = Node(name, scheduler.site or site, NOMINAL_SPEED)
    return nodes
