"""Make one run of a fog scenario on SimGrid, and sum it up."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from math import nan
from pathlib import Path

import numpy as np

from watsapi.deployments.placing import Placer
from watsapi.experiment.fog.cases import FogCase
from watsapi.experiment.planning.plan import Run
from watsapi.platforms.hierarchy import Branch, Hierarchy
from watsapi.results.layout import LINKS, LOOPS, PLACEMENT
from watsapi.results.rows import Finished, Rows
from watsapi.scenario.fog import FogScenario
from watsapi.simulation.engine import Engine
from watsapi.simulation.fog import Fog
from watsapi.simulation.processes.forks import Reply

LinkBytes = dict[tuple[Branch, bool], float]


def simulate_fog(
    run: Run[FogCase], reply: Reply[Finished], finish: Callable[[Finished], None]
) -> None:
    case, scenario = run.case, run.case.scenario
    placer, moves = case.start(run.seed)
    descriptor, name = tempfile.mkstemp(".xml")
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(case.deployment_xml(placer))
    deployment = Path(name)
    engine = Engine(case.platform, reply.fail)
    reply.pulse = engine.now
    fog = Fog(engine, scenario, case.hierarchy, placer, run.seed)

    def clock() -> None:
        deployment.unlink()
        fog.keep_time(moves)
        finish(_tabulate(scenario, case.hierarchy, placer, fog))

    engine.run(deployment, {"clock": clock, "module": lambda *key: fog.modules[key].run()})


def _tabulate(scenario: FogScenario, hierarchy: Hierarchy, placer: Placer, fog: Fog) -> Finished:
    carried: LinkBytes = defaultdict(float)
    for ends, size in fog.traffic.sent.items():
        for hop in hierarchy.route(*ends):
            carried[hop] += size
    bit_seconds = sum(8 * size * branch.latency for (branch, _), size in carried.items())
    metrics = _delays(placer, fog) | {
        "network_bytes": sum(carried.values()),
        "ifogsim_network_usage": bit_seconds / scenario.duration,
        "energy_j": _energy(scenario, hierarchy, fog),
        "hand_overs": placer.hand_overs,
        "migrations": sum(row[0] > 0 for row in placer.history),
        "executions": sum(module.executions for module in fog.modules.values()),
        "transfers": fog.traffic.transfers,
    }
    application = {user: app.name for user, app in placer.applications.items()}
    placements = [(t, u, m, n, application[u], c) for t, u, m, n, c in placer.history]
    links = [
        (b.owner, b.kind, b.parent, b.latency, carried[b, True], carried[b, False])
        for b in hierarchy.branches.values()
        if b.parent
    ]
    passes = [
        (user, application[user], loop, end, delay)
        for (user, loop), watch in fog.watches.items()
        for end, delay in zip(watch.ends, watch.delays, strict=True)
    ]
    tables: dict[str, Sequence[Sequence[object]]] = {
        PLACEMENT: placements,
        LINKS: links,
        LOOPS: passes,
    }
    return Finished(metrics, {name: Rows.of(name, rows) for name, rows in tables.items() if rows})


def _delays(placer: Placer, fog: Fog) -> dict[str, float]:
    """An application's first loop goes by the application's name alone."""
    metrics: dict[str, float] = {}
    for application in {app.name: app for app in placer.applications.values()}.values():
        users = [user for user, own in placer.applications.items() if own is application]
        for index, loop in enumerate(application.loops):
            watches = [fog.watches[user, loop.name] for user in users]
            delays = [delay for watch in watches for delay in watch.delays]
            name = f"{application.name}_{loop.name}" if index else application.name
            metrics |= {
                f"{name}_delay_s": float(np.mean(delays)) if delays else nan,
                f"{name}_p95_delay_s": float(np.percentile(delays, 95)) if delays else nan,
                f"{name}_unfinished_loops": sum(watch.open for watch in watches),
            }
    return metrics


def _energy(scenario: FogScenario, hierarchy: Hierarchy, fog: Fog) -> float:
    joules = sum(branch.idle_power for branch in hierarchy.branches.values()) * scenario.duration
    for module in fog.modules.values():
        for name, instructions in module.work.items():
            node = hierarchy.branches[name]
            joules += (node.busy_power - node.idle_power) * instructions / node.speed
    return joules
