"""Turn what was measured of a fog run, simulated or real, into metrics and tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import nan

import numpy as np

from watsapi.core.accounts import AccountLog
from watsapi.core.fog.dataflow import REPLICA, Measured
from watsapi.core.fog.placer import ADDED, HANDED_OVER, PlacerLog
from watsapi.core.functions import Life
from watsapi.experiment.containers import add_containers
from watsapi.experiment.energy.bills import add_bills
from watsapi.experiment.energy.drawing import Consumer, Readings, Toll
from watsapi.experiment.energy.timeline import joined, rates
from watsapi.experiment.fog.cases import FogCase, uses
from watsapi.experiment.fog.loops import Table, tabulate_loops
from watsapi.experiment.planning.plan import Run
from watsapi.platforms.hierarchy import ROUTER
from watsapi.results.layout import EVENTS, LINKS, NODES, PLACEMENT
from watsapi.results.rows import Finished, Rows, recorded_table
from watsapi.scenario.places import LinkSpec


def tabulate(
    run: Run[FogCase],
    log: PlacerLog,
    parts: Sequence[Measured],
    meters: Mapping[str, Readings],
    containers: Mapping[str, Sequence[Life]],
    under_way: int | None = None,
) -> Finished:
    """Return a run's records.

    `under_way` counts the messages that were left at its end. Without it, those are all that were
    neither delivered nor lost.
    """
    case, scenario = run.case, run.case.scenario
    tallies = [pair for part in parts for pair in part.tallies]
    applications = {user: app for group, app in uses(scenario) for user in group.names}
    carried: defaultdict[tuple[LinkSpec, bool], float] = defaultdict(float)
    for source, target, mended, size in (row for part in parts for row in part.sent):
        for hop in case.hierarchy.hops(source, target, mended):
            carried[hop] += size
    sent, delivered, lost = map(sum, zip(*(tally[:3] for _, tally in tallies), strict=True))
    bit_seconds = sum(8 * size * link.latency for (link, _), size in carried.items())
    metrics, passes = tabulate_loops(run, applications, tallies)
    metrics |= {
        "network_bytes": sum(carried.values()),
        "ifogsim_network_usage": bit_seconds / scenario.duration,
        "energy_j": 0.0,
        "hand_overs": sum(what == HANDED_OVER for _, what, _ in log.events),
        "migrations": sum(row[0] > 0 for row in log.history)
        - sum(what == ADDED for _, what, _ in log.events),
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
    finished = Finished(metrics, recorded_table([(scenario.cloud.name, *r) for r in log.recorded]))
    accounts = dict([*log.accounts, *(row for part in parts for row in part.accounts)])
    joules = _add_bills(finished, case, accounts, meters, list(_tolls(case, carried)))
    if any(containers.values()):
        lives = {node: list(map(_with_its_instance, own)) for node, own in containers.items()}
        add_containers(finished, lives, scenario.duration)
        del finished.metrics["idle_memory_bytes"]
    owners = {user: application.name for user, application in applications.items()}
    placed = []
    for time, user, module, node, cloudlet in log.history:
        application = owners.get(user) or user.rpartition(REPLICA)[0]
        placed.append((time, user, module, node, application, cloudlet))
    tables: dict[str, Table] = {
        PLACEMENT: placed,
        LINKS: _links(case, carried),
        **passes,
        NODES: _nodes(case, accounts, joules),
        EVENTS: log.events,
    }
    finished.tables.update((name, Rows.of(name, rows)) for name, rows in tables.items() if rows)
    return finished


def _add_bills(
    finished: Finished,
    case: FogCase,
    accounts: Mapping[str, AccountLog],
    meters: Mapping[str, Readings],
    tolls: Sequence[Toll],
) -> dict[str, float]:
    nodes = case.hierarchy.machines
    consumers = [Consumer(n, accounts[n.name], (), meters.get(n.name, ())) for n in nodes]
    consumers = [consumer for consumer in consumers if consumer.is_of_note]
    samples = (np.transpose(consumer.log.samples) for consumer in consumers)
    loads = joined(rates(index, *own[:2]) for index, own in enumerate(samples))
    prices = [n.price * n.cores * accounts[n.name].samples[-1][1] for n in nodes if n.price]
    computing = sum(prices) if prices else None
    return add_bills(finished, consumers, tolls, loads, case.scenario.duration, computing)


def _with_its_instance(life: Life) -> Life:
    """Relabel a module's container, which ends with its instance and counts no messages."""
    ended_by = life.ended_by.replace("keep_alive", "instance_gone")
    return life._replace(ended_by=ended_by, tasks=0, idle_s=nan)


def _tolls(case: FogCase, carried: defaultdict[tuple[LinkSpec, bool], float]) -> Iterator[Toll]:
    """Yield the tolled links. A fog counts only their total bytes, so those are spread evenly."""
    hierarchy, nodes = case.hierarchy, case.hierarchy.nodes
    for link in (k for k in (*hierarchy.trees.links, *hierarchy.graph.links) if k.is_tolled):
        ends = [
            nodes[end].supply
            if end in nodes and link.table is None
            else hierarchy.supplies.at_site(end.removeprefix(ROUTER))
            for end in link.between
        ]
        size = carried[link, True] + carried[link, False]
        name = " to ".join(end.removeprefix(ROUTER) for end in link.between)
        yield Toll(name, link, ends, [(0.0, case.scenario.duration, size)])


def _nodes(
    case: FogCase, accounts: Mapping[str, AccountLog], joules: Mapping[str, float]
) -> list[tuple[str, str, str, float, float, float, float]]:
    rows = []
    for node in case.hierarchy.machines:
        site = case.hierarchy.graph.sites.get(node.site)
        x, y = (site and ((site.place and site.place[::-1]) or site.point)) or (nan, nan)
        utilization = accounts[node.name].samples[-1][1] / case.scenario.duration
        rows.append(
            (node.name, node.kind, node.site, x, y, utilization, joules.get(node.name, 0.0))
        )
    return rows


def _links(case: FogCase, carried: defaultdict[tuple[LinkSpec, bool], float]) -> Table:
    """Return a row for each link, with its bytes each way.

    One between sites has the kind "site".
    """
    hierarchy, ends = case.hierarchy, []
    for link in hierarchy.trees.links:
        node = hierarchy.nodes[link.between[0]]
        ends.append((link, node.owner, node.kind, node.parent or node.site))
    ends += [(link, link.between[0], "site", link.between[1]) for link in hierarchy.graph.links]
    return [(*own, link.latency, carried[link, True], carried[link, False]) for link, *own in ends]
