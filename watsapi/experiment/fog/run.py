"""Make one run of a fog scenario on SimGrid, and sum it up."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from math import nan
from operator import itemgetter
from pathlib import Path

import numpy as np

from watsapi.deployments.placing import Placer
from watsapi.experiment.fog.cases import FogCase
from watsapi.experiment.planning.plan import Run
from watsapi.platforms.hierarchy import Hierarchy
from watsapi.results.layout import LINKS, LOOPS, PLACEMENT
from watsapi.results.rows import Finished, Rows, recorded_table
from watsapi.scenario.fog import FogScenario
from watsapi.simulation.engine import Engine
from watsapi.simulation.fog.wiring import Fog
from watsapi.simulation.processes.forks import Reply


def simulate_fog(
    runs: Sequence[Run[FogCase]], reply: Reply[Finished], finish: Callable[[Finished], None]
) -> None:
    [run] = runs
    case, scenario = run.case, run.case.scenario
    placer, moves = case.start(run.seed)
    descriptor, name = tempfile.mkstemp(".xml")
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(case.deployment_xml(placer))
    deployment = Path(name)
    engine = Engine(case.xml_file, reply.fail)
    reply.pulse = engine.now
    fog = Fog(engine, scenario, case.hierarchy, placer, run.seed)

    def clock() -> None:
        deployment.unlink()
        fog.keep_time(moves)
        finish(_tabulate(scenario, case.hierarchy, placer, fog))

    functions: dict[str, Callable[..., None]] = {
        "clock": clock,
        "module": lambda *key: fog.instances[key].serve(),
    }
    engine.run(deployment, functions, len(fog.instances))


def _tabulate(scenario: FogScenario, hierarchy: Hierarchy, placer: Placer, fog: Fog) -> Finished:
    carried: defaultdict[tuple[str, bool], float] = defaultdict(float)
    for ends, size in fog.traffic.sent.items():
        for hop in hierarchy.topology.crossings(*ends) or []:
            carried[hop.link.between[0], hop.up] += size
    nodes = hierarchy.nodes
    bit_seconds = sum(8 * size * nodes[name].latency for (name, _), size in carried.items())
    metrics = _delays(placer, fog) | {
        "network_bytes": sum(carried.values()),
        "ifogsim_network_usage": bit_seconds / scenario.duration,
        "energy_j": _energy(scenario, hierarchy, fog),
        "hand_overs": placer.hand_overs,
        "migrations": sum(row[0] > 0 for row in placer.history),
        "executions": sum(module.executions for module in fog.instances.values()),
        "transfers": fog.traffic.transfers,
    }
    application = {user: app.name for user, app in placer.applications.items()}
    placements = [(t, u, m, n, application[u], c) for t, u, m, n, c in placer.history]
    links = [
        (b.owner, b.kind, b.parent, b.latency, carried[b.name, True], carried[b.name, False])
        for b in nodes.values()
        if b.parent
    ]
    passes = [
        (user, application[user], placer.applications[user].loops[loop].name, end, delay)
        for user, own in fog.users.items()
        for loop, end, delay in sorted(own.dataflow.passes, key=itemgetter(0))
    ]
    tables: dict[str, Sequence[Sequence[object]]] = {
        PLACEMENT: placements,
        LINKS: links,
        LOOPS: passes,
    }
    recorded = recorded_table([(scenario.cloud.name, *row) for row in placer.requests.recorded])
    return Finished(metrics, recorded | {n: Rows.of(n, rows) for n, rows in tables.items() if rows})


def _delays(placer: Placer, fog: Fog) -> dict[str, float]:
    """An application's first loop goes by the application's name alone."""
    metrics: dict[str, float] = {}
    for application in {app.name: app for app in placer.applications.values()}.values():
        users = [user for user, own in placer.applications.items() if own is application]
        for index, loop in enumerate(application.loops):
            flows = [fog.users[user].dataflow for user in users]
            delays = [delay for flow in flows for own, _, delay in flow.passes if own == index]
            name = f"{application.name}_{loop.name}" if index else application.name
            metrics |= {
                f"{name}_delay_s": float(np.mean(delays)) if delays else nan,
                f"{name}_p95_delay_s": float(np.percentile(delays, 95)) if delays else nan,
                f"{name}_unfinished_loops": sum(flow.open[index] for flow in flows),
            }
    return metrics


def _energy(scenario: FogScenario, hierarchy: Hierarchy, fog: Fog) -> float:
    busy: defaultdict[str, float] = defaultdict(float)
    for instance in fog.instances.values():
        for name, instructions in instance.work.items():
            busy[name] += instructions / hierarchy.nodes[name].speed
    return sum(
        node.energy(scenario.duration, busy[node.name]) or 0 for node in hierarchy.nodes.values()
    )
