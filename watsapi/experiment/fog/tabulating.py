"""Turn what was measured of a fog run, simulated or real, into metrics and tables."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import nan
from operator import itemgetter

import numpy as np

from watsapi.core.dataflow import Measured, Tally
from watsapi.core.placer import HANDED_OVER, PlacerLog
from watsapi.experiment.fog.cases import FogCase
from watsapi.results.layout import EVENTS, LINKS, LOOPS, NODES, PLACEMENT
from watsapi.results.rows import Finished, Rows, recorded_table
from watsapi.scenario.applications import Application
from watsapi.scenario.places import LinkSpec

Table = Sequence[Sequence[object]]


def tabulate(
    case: FogCase, log: PlacerLog, parts: Sequence[Measured], under_way: int | None = None
) -> Finished:
    """Without `under_way`, that is whatever was neither delivered nor lost."""
    scenario, tallies = case.scenario, [pair for part in parts for pair in part.tallies]
    named = {application.name: application for application in scenario.applications}
    applications = {user: named[g.application] for g in scenario.users for user in g.names}
    carried: defaultdict[tuple[LinkSpec, bool], float] = defaultdict(float)
    for source, target, size in (row for part in parts for row in part.sent):
        for hop in case.hierarchy.hops(source, target):
            carried[hop] += size
    sent, delivered, lost = map(sum, zip(*(tally[:3] for _, tally in tallies), strict=True))
    nodes = _nodes(case, [row for part in parts for row in part.work])
    bit_seconds = sum(8 * size * link.latency for (link, _), size in carried.items())
    metrics = _loops(applications, tallies) | {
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
    tables: dict[str, Table] = {
        PLACEMENT: [
            (
                time,
                user,
                module,
                node,
                owners.get(user) or user.rpartition(" replica ")[0],
                cloudlet,
            )
            for time, user, module, node, cloudlet in log.history
        ],
        LINKS: _links(case, carried),
        LOOPS: [
            (user, owners[user], applications[user].loops[loop].name, end, delay)
            for user, tally in tallies
            for loop, end, delay in sorted(tally.passes, key=itemgetter(0))
        ],
        NODES: nodes,
        EVENTS: log.events,
    }
    recorded = recorded_table([(scenario.cloud.name, *row) for row in log.recorded])
    return Finished(metrics, recorded | {n: Rows.of(n, rows) for n, rows in tables.items() if rows})


def _loops(
    applications: Mapping[str, Application], tallies: Sequence[tuple[str, Tally]]
) -> dict[str, float]:
    """An application's first loop goes by the application's name alone."""
    metrics: dict[str, float] = {}
    for application in {app.name: app for app in applications.values()}.values():
        own = [tally for user, tally in tallies if applications[user] is application]
        for index, loop in enumerate(application.loops):
            delays = [delay for tally in own for which, _, delay in tally.passes if which == index]
            name = f"{application.name}_{loop.name}" if index else application.name
            metrics |= {
                f"{name}_delay_s": float(np.mean(delays)) if delays else nan,
                f"{name}_p95_delay_s": float(np.percentile(delays, 95)) if delays else nan,
                f"{name}_unfinished_loops": sum(tally.open[index] for tally in own),
            }
            if loop.deadline:
                due = len(delays) + sum(t.overdue[index] + t.broken[index] for t in own)
                in_time = sum(delay <= loop.deadline for delay in delays)
                metrics[f"{name}_success_rate"] = in_time / due if due else nan
    return metrics


def _nodes(
    case: FogCase, work: Sequence[tuple[str, float]]
) -> list[tuple[str, str, str, float, float, float, float]]:
    duration, done, rows = case.scenario.duration, Counter[str](), []
    for name, instructions in work:
        done.update({name: instructions})
    for node in (node for node in case.hierarchy.nodes.values() if node.name == node.owner):
        busy = done[node.name] / node.speed if node.speed else 0.0
        site = case.hierarchy.graph.sites.get(node.site)
        x, y = (site and ((site.place and site.place[::-1]) or site.point)) or (nan, nan)
        joules = min(node.energy(duration, busy) or 0.0, node.battery)
        rows.append((node.name, node.kind, node.site, x, y, busy / node.cores / duration, joules))
    return rows


def _links(case: FogCase, carried: defaultdict[tuple[LinkSpec, bool], float]) -> Table:
    """A link between two sites has the kind "site"."""
    hierarchy, rows = case.hierarchy, []
    for links in hierarchy.trees.links, hierarchy.graph.links:
        for link in links:
            name, parent = link.between
            node = hierarchy.nodes[name] if links is hierarchy.trees.links else None
            ends = (
                (node.owner, node.kind, node.parent or node.site)
                if node
                else (name, "site", parent)
            )
            rows.append((*ends, link.latency, carried[link, True], carried[link, False]))
    return rows
