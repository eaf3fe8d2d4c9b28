"""Turn what was measured of a fog run, simulated or real, into metrics and tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import nan

from watsapi.core.accounts import Usage
from watsapi.core.fog.dataflow import Measured
from watsapi.core.fog.placer import HANDED_OVER, PlacerLog
from watsapi.experiment.fog.cases import FogCase, uses
from watsapi.experiment.fog.loops import Table, tabulate_loops
from watsapi.experiment.planning.plan import Run
from watsapi.results.layout import EVENTS, LINKS, NODES, PLACEMENT
from watsapi.results.rows import Finished, Rows, recorded_table
from watsapi.scenario.places import LinkSpec


def tabulate(
    run: Run[FogCase], log: PlacerLog, parts: Sequence[Measured], under_way: int | None = None
) -> Finished:
    """Return a run's records. Without `under_way`, that is all neither delivered nor lost."""
    case, scenario = run.case, run.case.scenario
    tallies = [pair for part in parts for pair in part.tallies]
    applications = {user: app for group, app in uses(scenario) for user in group.names}
    carried: defaultdict[tuple[LinkSpec, bool], float] = defaultdict(float)
    for source, target, size in (row for part in parts for row in part.sent):
        for hop in case.hierarchy.hops(source, target):
            carried[hop] += size
    sent, delivered, lost = map(sum, zip(*(tally[:3] for _, tally in tallies), strict=True))
    nodes = _nodes(case, log.on_s, dict(row for part in parts for row in part.busy))
    bit_seconds = sum(8 * size * link.latency for (link, _), size in carried.items())
    metrics, passes = tabulate_loops(run, applications, tallies)
    metrics |= {
        "network_bytes": sum(carried.values()),
        "ifogsim_network_usage": bit_seconds / scenario.duration,
        "energy_j": sum(row[-1] for row in nodes),
        "hand_overs": sum(what == HANDED_OVER for _, what, _ in log.events),
        "migrations": sum(row[0] > 0 for row in log.history),
        "executions": sum(part.executions for part in parts),
        "transfers": sum(part.transfers for part in parts),
        "messages": sent,
        "messages_delivered": delivered,
        "messages_lost": lost,
        "messages_under_way": sent - delivered - lost if under_way is None else under_way,
        "loss_rate": lost / sent if sent else nan,
        "messages_per_s": delivered / scenario.duration,
        "overcommitted_nodes": len(log.overcommitted),
    }
    owners = {user: application.name for user, application in applications.items()}
    placed = []
    for time, user, module, node, cloudlet in log.history:
        application = owners.get(user) or user.rpartition(" replica ")[0]
        placed.append((time, user, module, node, application, cloudlet))
    tables: dict[str, Table] = {
        PLACEMENT: placed,
        LINKS: _links(case, carried),
        **passes,
        NODES: nodes,
        EVENTS: log.events,
    }
    recorded = recorded_table([(scenario.cloud.name, *row) for row in log.recorded])
    return Finished(metrics, recorded | {n: Rows.of(n, rows) for n, rows in tables.items() if rows})


def _nodes(
    case: FogCase, on_s: Mapping[str, float], busy_s: Mapping[str, float]
) -> list[tuple[str, str, str, float, float, float, float]]:
    rows = []
    for name, seconds in on_s.items():
        # A real node hears of its failure a little late, and is busy until then.
        node, usage = case.hierarchy.nodes[name], Usage(seconds, min(busy_s.get(name, 0), seconds))
        site = case.hierarchy.graph.sites.get(node.site)
        x, y = (site and ((site.place and site.place[::-1]) or site.point)) or (nan, nan)
        joules = min(usage.joules(node.idle_power or 0.0, node.busy_power or 0.0), node.battery)
        rows.append(
            (name, node.kind, node.site, x, y, usage.busy_s / case.scenario.duration, joules)
        )
    return rows


def _links(case: FogCase, carried: defaultdict[tuple[LinkSpec, bool], float]) -> Table:
    """A link between two sites has the kind "site"."""
    hierarchy, ends = case.hierarchy, []
    for link in hierarchy.trees.links:
        node = hierarchy.nodes[link.between[0]]
        ends.append((link, node.owner, node.kind, node.parent or node.site))
    ends += [(link, link.between[0], "site", link.between[1]) for link in hierarchy.graph.links]
    return [(*own, link.latency, carried[link, True], carried[link, False]) for link, *own in ends]
