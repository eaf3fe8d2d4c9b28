"""Decide which nodes work, where each scheduler sits, and which workers it has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest

from watsapi.core.contracts.worker import WorkerSpec
from watsapi.core.scheduling.assembly import SchedulerSetup
from watsapi.core.surroundings import Chart
from watsapi.core.way import SAME_NODE, Leg
from watsapi.errors import suggestion
from watsapi.platforms.devices.availability import Outage
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.failures import outages_of
from watsapi.platforms.nodes import Node, origin_sites, own_node_name, site_node_name
from watsapi.platforms.platform import Platform
from watsapi.platforms.supplies import tariffs_of
from watsapi.platforms.topology import LOCAL, Route
from watsapi.scenario.limits import MAX_PAIRS
from watsapi.scenario.schema import Scenario, SchedulerOptions

Team = dict[int, Node]


@dataclass(frozen=True)
class SchedulerSpec:
    """A scheduler in its place, with what it is told. One that `sees_workers` needs no reports."""

    name: str
    node: Node
    options: SchedulerOptions
    setup: SchedulerSetup
    sees_workers: bool

    @property
    def index(self) -> int:
        return self.setup.number

    @property
    def workers(self) -> Sequence[WorkerSpec]:
        return self.setup.workers


@dataclass(frozen=True)
class Deployment:
    """The actors of a run, and what may fail. `workers` has the origins too.

    There is a `chart` where data does not simply go between a scheduler and a fixed worker.
    Images come from a `registry`, by a leg to each worker.
    """

    schedulers: list[SchedulerSpec]
    workers: list[Node]
    outages: list[Outage]
    chart: Chart | None
    registry: Node | None
    from_registry: dict[int, Leg]

    @cached_property
    def devices(self) -> dict[int, DeviceSpec]:
        """The workers that have a battery, a radio or a connection trace, by their index."""
        return {
            index: replace(node.device, power=node.power, cores=node.cores)
            for index, node in enumerate(self.workers)
            if node.device
        }

    @cached_property
    def servers(self) -> list[Node]:
        """The workers that take any origin's tasks."""
        return [node for node in self.workers if node.serves_others]

    @cached_property
    def capacity(self) -> float:
        """The flop/s of all the workers together, without the origins that compute nothing."""
        return sum(node.speed * node.cores for node in self.workers if node.computes)

    @property
    def shares_workers(self) -> bool:
        """Whether several schedulers send tasks to one worker."""
        teams = [spec.index for scheduler in self.schedulers for spec in scheduler.workers]
        return len(set(teams)) < len(teams)

    @cached_property
    def slots(self) -> int:
        """How many workers a task can be offered: the servers, and perhaps its own origin."""
        return len(self.servers) + any(n.computes and not n.serves_others for n in self.workers)


def deploy(scenario: Scenario, platform: Platform, count: int | None) -> Deployment:
    """Place the schedulers, the origins and `count` other workers, or all of them."""
    able = [
        node
        for node in platform.nodes.values()
        if node.group and (node.serves_others or node.is_origin)
    ]
    workers = _draw_evenly(scenario, able, count)
    outages = outages_of(scenario, platform, workers)
    frail = {outage.subject for outage in outages if isinstance(outage.subject, str)}
    origins = {index: node for index, node in enumerate(workers) if node.is_origin}
    has_chart = bool(origins or scenario.access_points or scenario.has_workflows)
    has_chart |= scenario.platform.reroute_after is not None
    registry, from_registry = platform.registry, {}
    if registry:
        routes = enumerate(platform.routes_from(registry.name, workers))
        from_registry = {index: Leg(route.latency, route.bandwidth) for index, route in routes}
        has_chart |= bool(frail)
    slots = {node: slot for slot, node in enumerate(n for n in workers if n.serves_others)}
    specs = {
        i: _spec(i, node, LOCAL, set(), slots.get(node, len(slots)), from_registry)
        for i, node in enumerate(workers)
        if has_chart
    }
    schedulers: list[SchedulerSpec] = []
    tariffs = tariffs_of(scenario, (node.supply for node in workers))
    counts_traffic = any(link.is_tolled for link in platform.topology.links)
    indices = {node: index for index, node in enumerate(workers)}
    for key, options in scenario.scheduler_tables.items():
        team = _team(scenario, key, able, workers)
        hosts = list(_hosts(scenario, platform, key, origins))
        if len(hosts) * len(team) > MAX_PAIRS:
            problem = f"makes {len(hosts):,} schedulers of {len(team):,} workers each"
            raise scenario.error(f"{key}.at", f"{problem}, past the limit of {MAX_PAIRS:,} pairs.")
        for name, host, own in hosts:
            if has_chart:
                told = [specs[i] for i in sorted({*team, *(i for i in own if own[i].computes)})]
            else:
                pairs = zip(
                    team.items(), platform.routes_from(host.name, [*team.values()]), strict=True
                )
                told = [
                    _spec(i, node, route, frail, i, from_registry) for (i, node), route in pairs
                ]
            names = {index: node.name for index, node in own.items()}
            has_own_tasks = scenario.has_central_tasks and (options.at == "centre" or not own)
            setup = SchedulerSetup(
                number=len(schedulers),
                node=host.name,
                site=host.site,
                host=indices.get(host),
                workers=told,
                origins=list(names.items()),
                sources=list(dict.fromkeys([*names.values(), *[host.name] * has_own_tasks])),
                rounds=options.dispatch == "rounds",
                resubmit=options.resubmit,
                logs=options.log_decisions,
                notice_after=options.notice_after,
                delay=options.delay,
                data=options.data if scenario.has_workflows else None,
                counts_traffic=counts_traffic,
                horizon=scenario.horizon or 0.0,
                tariffs=tariffs,
            )
            sees = options.sees_workers
            sees = options.report_interval == 0 and not has_chart if sees is None else sees
            schedulers.append(SchedulerSpec(name, host, options, setup, sees))
    senders = [*origins.values(), *(scheduler.node for scheduler in schedulers)]
    senders += [registry] if registry else []
    relayed = scenario.has_workflows and all(s.options.data == "relayed" for s in schedulers)
    if scenario.has_workflows:
        senders += [] if relayed else workers
        if scenario.has_own_xml and (sites := len({n.site for n in workers})) ** 2 > MAX_PAIRS:
            problem = f"a workflow's {sites:,} sites are past the limit of {MAX_PAIRS:,} pairs."
            raise scenario.error("sites", problem)
    chart = platform.chart(senders, workers, frail, relayed=relayed) if has_chart else None
    return Deployment(schedulers, workers, outages, chart, registry, from_registry)


def _hosts(
    scenario: Scenario, platform: Platform, key: str, origins: Team
) -> Iterator[tuple[str, Node, Team]]:
    """Yield the name, the node and the origins of each scheduler that a table stands for."""
    index, options = list(scenario.scheduler_tables).index(key), scenario.scheduler_tables[key]
    if options.at == "origin":
        yield from ((node.name, node, {i: node}) for i, node in origins.items())
    elif options.at == "site":
        for site in origin_sites(platform.nodes):
            own = {i: node for i, node in origins.items() if site in node.sites}
            yield site, platform.nodes[site_node_name(site)], own
    if options.at == "centre" or scenario.has_central_tasks:
        name = options.node or own_node_name(scenario, index)
        if name not in platform.nodes:
            hint = suggestion(name, platform.nodes)
            raise scenario.error(f"{key}.node", f"there is no node {name!r}. {hint}")
        node = platform.nodes[name]
        if options.site not in (None, node.site):
            raise scenario.error(f"{key}.site", f"{name!r} is in {node.site!r}. Remove this key.")
        own = {i: n for i, n in origins.items() if scenario.origins or n is node}
        yield own_node_name(scenario, index), node, own if options.at == "centre" else {}


def _draw_evenly(scenario: Scenario, able: list[Node], count: int | None) -> list[Node]:
    """Take one server from each group in turn. Return them and the origins, in scenario order."""
    if not any(node.computes for node in able):
        raise scenario.error("nodes", "none is left to work. Add one, or set works = true.")
    origins = scenario.origins
    servers = [node for node in able if node.serves_others and node.name not in origins]
    if count is not None and count > len(servers):
        raise scenario.error(
            "sweep.workers",
            f"{count} are asked for, but only {len(servers)} nodes can work. "
            "Ask for fewer, or raise a group's count.",
        )
    groups = defaultdict(list)
    for node in servers:
        groups[node.group].append(node)
    drawn = set([node for node in chain(*zip_longest(*groups.values())) if node][:count])
    return [
        node for node in able if node in drawn or node.name in origins or not node.serves_others
    ]


def _team(scenario: Scenario, key: str, able: list[Node], workers: list[Node]) -> Team:
    """Return the workers that a scheduler offers to any task, by their index in the run."""
    servers = {index: node for index, node in enumerate(workers) if node.serves_others}
    wanted = scenario.scheduler_tables[key].workers
    if wanted is None:
        return servers
    known = dict.fromkeys(n for node in able if node.computes for n in (node.group, node.name) if n)
    for name in wanted:
        if name not in known:
            hint = suggestion(name, known)
            raise scenario.error(f"{key}.workers", f"no worker or group is {name!r}. {hint}")
    team = {i: node for i, node in servers.items() if {node.name, node.group} & set(wanted)}
    if not team and not scenario.origins:
        raise scenario.error(
            f"{key}.workers", f"none is among the {len(workers)} that take part. Use more workers."
        )
    return team


def _spec(
    index: int, node: Node, route: Route, frail: set[str], slot: int, from_registry: dict[int, Leg]
) -> WorkerSpec:
    return WorkerSpec(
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
        tier=node.tier,
        shares_time=node.sharing == "time",
        refuses=node.refuses,
        watts=node.watts,
        serves_others=node.serves_others,
        slot=slot,
        group=node.group,
        discipline=node.discipline,
        power=node.power,
        tariffs=node.supply.tariffs,
        room=node.room,
        from_registry=from_registry.get(index, SAME_NODE),
    )
