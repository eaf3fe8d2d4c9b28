"""The single nodes that a scenario's groups and schedulers stand for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from watsapi.core.battery import BatterySpec
from watsapi.core.contracts.task import RESOURCES, Task, work_on
from watsapi.core.functions import Room
from watsapi.core.node_queue import FIFO, Discipline
from watsapi.core.power import PowerSpec
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.hardware import Hardware
from watsapi.platforms.power_specs import USUAL_OPTIONS, power_spec
from watsapi.platforms.profiles import Load
from watsapi.platforms.supplies import NO_SUPPLY, Supplies, Supply
from watsapi.scenario.clock import Zeros
from watsapi.scenario.platform import NOMINAL_SPEED
from watsapi.scenario.power import PowerOptions
from watsapi.scenario.schema import Scenario

# Origins that are off their tracks for more than this share of a run get a warning.
MOST_OFF_TRACK = 0.1
REGISTRY = "registry"


@dataclass(eq=False)
class Node:
    """One machine. `group` is None for one that only hosts a scheduler or the registry.

    With `follows_xml`, its speed is whatever a user's XML makes it at each moment. One that
    `is_origin` makes tasks. It runs its own only if it `computes`, and those of other origins if it
    `serves_others`.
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
    tier: str = ""
    refuses: bool = False
    is_origin: bool = False
    computes: bool = True
    serves_others: bool = True
    overhead: float = 0.0
    discipline: Discipline = FIFO
    options: PowerOptions = field(default_factory=lambda: USUAL_OPTIONS)
    supply: Supply = NO_SUPPLY
    battery: BatterySpec | None = None
    evict: str = "lru"

    @property
    def room(self) -> Room:
        return Room(self.limit("ram"), self.limit("storage"), self.evict)

    def limit(self, resource: str) -> float:
        """Return how much it has of a resource, which is infinite unless stated."""
        return self.resources[RESOURCES.index(resource)]

    @property
    def has_power(self) -> bool:
        """Whether anything says what it draws."""
        return bool(self.battery) or self.idle_power is not None or self.busy_power is not None

    @cached_property
    def power(self) -> PowerSpec:
        watts = self.battery and self.battery.mean_powers()
        idle, busy = watts or (self.idle_power or 0.0, self.busy_power or 0.0)
        return power_spec(self.options, self.speed, idle, busy)

    @property
    def watts(self) -> float:
        """What one busy core adds to its power, at its top speed."""
        _, idle, busy = self.power.levels[-1]
        return (busy - idle) / self.cores

    @property
    def sites(self) -> list[str]:
        """All the sites that it may be in."""
        points = self.device.access_points if self.device and self.device.movement else ()
        return [point.site for point in points] or [self.site]

    def work(self, task: Task) -> float:
        """Return the flops that a task comes to here."""
        return work_on(task, self)

    @property
    def radio_bandwidth(self) -> float | None:
        return self.device.radio.bandwidth if self.device and self.device.radio else None


def default_site(scenario: Scenario) -> str:
    return next(iter(scenario.network.by_name), "default")


def own_node_name(scenario: Scenario, scheduler: int) -> str:
    """Name the node of a scheduler that is not placed on a listed one."""
    tables = list(scenario.scheduler_tables.values())
    return tables[scheduler].name or (f"scheduler-{scheduler + 1}" if tables[1:] else "scheduler")


def site_node_name(site: str) -> str:
    """Name the node of a site's own scheduler."""
    return f"scheduler at {site}"


def origin_sites(nodes: Mapping[str, Node]) -> list[str]:
    return list(dict.fromkeys(s for node in nodes.values() if node.is_origin for s in node.sites))


def listed_nodes(scenario: Scenario, zeros: Zeros, supplies: Supplies) -> dict[str, Node]:
    """Return the nodes of `[[nodes]]`, and one for each scheduler that needs its own."""
    hardware = Hardware(scenario, zeros, supplies)
    nodes, origins, idle = {}, scenario.origins, scenario.idle_hosts
    hosts = scenario.scheduler_hosts
    for index, group in enumerate(scenario.nodes):
        resources = group.resources.limits
        order = "fifo" if group.sharing == "time" else group.queue
        for (name, site), speed in zip(group.sites.items(), group.speeds, strict=True):
            is_origin = name in origins or (name in hosts and group.states_a_radio)
            serves = group.serves_others if name in origins else name not in idle
            has_speed = bool(group.speed or scenario.platform.file)
            device = hardware.device(index, name, serves_others=serves)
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
                device,
                hardware.load(index),
                group.sharing,
                tier=group.tier or ("device" if is_origin else ""),
                refuses=group.when_full == "refuse",
                is_origin=is_origin,
                computes=serves or (has_speed and name in origins),
                serves_others=serves,
                overhead=group.overhead,
                discipline=Discipline(order, group.preempt and order != "fifo", group.drop_late),
                options=group,
                supply=supplies.of(f"nodes.{index}", site),
                battery=device.battery if device else None,
                evict=group.evict,
            )
    for index, (key, scheduler) in enumerate(scenario.scheduler_tables.items()):
        if scheduler.at == "site":
            for site in origin_sites(nodes):
                name = site_node_name(site)
                nodes[name] = Node(name, site, NOMINAL_SPEED)
        if scheduler.node or not scenario.is_central(scheduler):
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


def registry_of(scenario: Scenario, nodes: Mapping[str, Node]) -> Node | None:
    """Return the node that images come from: the central scheduler's, if that is in their site."""
    if not scenario.may_pull_images:
        return None
    options, site = next(iter(scenario.scheduler_tables.values())), scenario.registry.site
    host = nodes.get(options.node or own_node_name(scenario, 0))
    if (
        host
        and scenario.is_central(options)
        and (site in (None, host.site) or scenario.platform.file)
    ):
        return host
    sites = scenario.sites_named("registry.site", site or default_site(scenario))
    if sites[1:] or REGISTRY in nodes:
        problem = (
            "should name one site." if sites[1:] else f"a node is named {REGISTRY}. Rename it."
        )
        raise scenario.error("registry.site", problem)
    return Node(REGISTRY, sites[0], NOMINAL_SPEED)


def presence_of(scenario: Scenario, nodes: Iterable[Node]) -> dict[str, tuple[float, float]]:
    """Return from when and until when each device is there, if it is absent outside its track.

    Unless `outside_track` is stated, warn if origins spend much of the run standing still outside
    their tracks.
    """
    tracked = {
        n.name: how for n in nodes if (how := n.device and n.device.movement) and how.waypoints
    }
    if scenario.mobility and "outside_track" not in scenario.mobility.model_fields_set:
        for key, table in scenario.workload_tables.items():
            ends = [tracked[n].waypoints for n in scenario.origins_of(key) if n in tracked]
            end = 0.0 if table.trace else table.duration or 0.0
            on_track = sum(min(w[-1][0], end) - min(w[0][0], end) for w in ends if w[1:])
            if on_track < (1 - MOST_OFF_TRACK) * (total := end * sum(bool(w[1:]) for w in ends)):
                scenario.warn(
                    "mobility.file",
                    f"origins spend {1 - on_track / total:.0%} of the run before or after their "
                    'tracks, where they stand still and make tasks. Set outside_track = "absent" '
                    'if they are gone then, or "still" if not.',
                )
    return {name: how.presence for name, how in tracked.items() if how.is_absent_outside}
