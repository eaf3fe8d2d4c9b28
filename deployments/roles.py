"""Decide which nodes work, where each scheduler sits, and which workers it has."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest

from watsapi.core.worker import WorkerSpec
from watsapi.errors import suggestion
from watsapi.platforms.devices.availability import Outage
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.failures import outages_of
from watsapi.platforms.nodes import Node, own_node_name
from watsapi.platforms.platform import Platform
from watsapi.platforms.topology import Route
from watsapi.scenario.schema import Scenario, SchedulerOptions


@dataclass(frozen=True)
class SchedulerSpec:
    """A scheduler in its place, with what it is told about its workers."""

    index: int
    name: str
    node: Node
    options: SchedulerOptions
    workers: list[WorkerSpec]


@dataclass(frozen=True)
class Deployment:
    """The actors of a run, and what may fail."""

    schedulers: list[SchedulerSpec]
    workers: list[Node]
    outages: list[Outage]

    @cached_property
    def devices(self) -> dict[int, DeviceSpec]:
        """The workers that have a battery, a radio or a connection trace, by their index."""
        return {index: node.device for index, node in enumerate(self.workers) if node.device}


def deploy(scenario: Scenario, platform: Platform, count: int | None) -> Deployment:
    """Place the schedulers and `count` workers, or all of them."""
    tables = scenario.scheduler_tables
    hosts = {key: _host(scenario, platform, index) for index, key in enumerate(tables)}
    resting = scenario.idle_hosts
    able = [node for node in platform.nodes.values() if node.group and node.name not in resting]
    workers = _draw_evenly(scenario, able, count)
    teams = {key: _team(scenario, key, able, workers) for key in tables}
    outages = outages_of(scenario, platform, workers)
    frail = {outage.subject for outage in outages if isinstance(outage.subject, str)}
    schedulers = [
        SchedulerSpec(
            index,
            options.name or own_node_name(scenario, index),
            hosts[key],
            options,
            _specs(
                teams[key], platform.routes_from(hosts[key].name, [*teams[key].values()]), frail
            ),
        )
        for index, (key, options) in enumerate(tables.items())
    ]
    return Deployment(schedulers, workers, outages)


def _host(scenario: Scenario, platform: Platform, index: int) -> Node:
    key, options = list(scenario.scheduler_tables.items())[index]
    name = options.node or own_node_name(scenario, index)
    if name not in platform.nodes:
        hint = suggestion(name, platform.nodes)
        raise scenario.error(f"{key}.node", f"there is no node {name!r}. {hint}")
    node = platform.nodes[name]
    if options.site not in (None, node.site):
        raise scenario.error(f"{key}.site", f"{name!r} is in {node.site!r}. Remove this key.")
    return node


def _draw_evenly(scenario: Scenario, able: list[Node], count: int | None) -> list[Node]:
    """Take one node from each group in turn, and return them in scenario order."""
    if not able:
        raise scenario.error("nodes", "none is left to work. Add one, or set works = true.")
    if count is not None and count > len(able):
        raise scenario.error(
            "sweep.workers",
            f"{count} are asked for, but only {len(able)} nodes can work. "
            "Ask for fewer, or raise a group's count.",
        )
    groups = defaultdict(list)
    for node in able:
        groups[node.group].append(node.name)
    drawn = set([name for name in chain(*zip_longest(*groups.values())) if name][:count])
    return [node for node in able if node.name in drawn]


def _team(scenario: Scenario, key: str, able: list[Node], workers: list[Node]) -> dict[int, Node]:
    """Return a scheduler's workers by their index in the run."""
    wanted = scenario.scheduler_tables[key].workers
    if wanted is None:
        return dict(enumerate(workers))
    known = dict.fromkeys(name for node in able for name in (node.group, node.name) if name)
    for name in wanted:
        if name not in known:
            hint = suggestion(name, known)
            raise scenario.error(f"{key}.workers", f"no worker or group is {name!r}. {hint}")
    team = {i: node for i, node in enumerate(workers) if {node.name, node.group} & set(wanted)}
    if not team:
        raise scenario.error(
            f"{key}.workers", f"none is among the {len(workers)} that take part. Use more workers."
        )
    return team


def _specs(team: dict[int, Node], routes: list[Route], frail: set[str]) -> list[WorkerSpec]:
    return [
        WorkerSpec(
            index=index,
            name=node.name,
            site=node.site,
            speed=node.advertised_speed or node.speed,
            cores=node.cores,
            latency=route.latency,
            bandwidth=route.bandwidth,
            overhead=route.overhead,
            price=node.price,
            kind=node.kind,
            slowdown=node.slowdown,
            resources=node.resources,
            links=tuple(sorted(filter(route.crosses, frail))) if frail else (),
        )
        for (index, node), route in zip(team.items(), routes, strict=True)
    ]
