"""The single nodes that a scenario's groups and schedulers stand for."""

from dataclasses import dataclass
from math import inf

from watsapi.core.task import RESOURCES, Task, work_on
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.hardware import Hardware
from watsapi.platforms.profiles import Load
from watsapi.scenario.platform import NOMINAL_SPEED
from watsapi.scenario.schema import Scenario


@dataclass(eq=False)
class Node:
    """A machine. `group` is None for one that only hosts a scheduler.

    With `follows_xml`, its speed is whatever a user's XML makes it at each moment.
    """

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
    device: DeviceSpec | None = None
    background: Load | None = None
    sharing: str = "queue"
    follows_xml: bool = False

    def work(self, task: Task) -> float:
        """Return the flops that a task comes to here."""
        return work_on(task, self.kind, self.slowdown)

    def energy(self, seconds: float, core_seconds: float) -> float | None:
        """Return the joules of a run on mains, in which its cores were busy for so long in all."""
        if self.idle_power is None and self.busy_power is None:
            return None
        idle, busy = self.idle_power or 0.0, self.busy_power or 0.0
        return idle * seconds + (busy - idle) * core_seconds / self.cores

    @property
    def radio_bandwidth(self) -> float | None:
        return self.device.radio.bandwidth if self.device and self.device.radio else None


def default_site(scenario: Scenario) -> str:
    return next(iter(scenario.network.by_name), "default")


def own_node_name(scenario: Scenario, scheduler: int) -> str:
    """Name the node of a scheduler that is not placed on a listed one."""
    tables = list(scenario.scheduler_tables.values())
    return tables[scheduler].name or (f"scheduler-{scheduler + 1}" if tables[1:] else "scheduler")


def listed_nodes(scenario: Scenario) -> dict[str, Node]:
    """Return the nodes of `[[nodes]]`, and one for each scheduler that needs its own."""
    hardware = Hardware(scenario)
    nodes = {}
    for index, group in enumerate(scenario.nodes):
        resources = tuple(inf if amount is None else amount for _, amount in group.resources)
        for (name, site), speed in zip(group.sites.items(), group.speeds, strict=True):
            nodes[name] = Node(
                name,
                site,
                speed,
                group.cores or 1,
                group.name,
                group.advertised_speed,
                group.price,
                group.kind or "",
                group.slowdown,
                resources,
                group.idle_power,
                group.busy_power,
                hardware.device(index, name),
                hardware.load(index),
                group.sharing,
            )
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
        [site] = scenario.sites_named(f"{key}.site", scheduler.site)
        nodes[name] = Node(name, site, NOMINAL_SPEED)
    return nodes
