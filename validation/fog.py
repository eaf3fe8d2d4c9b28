"""Make a fog's runs on a testbed's nodes."""

import time
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import permutations
from typing import Any

from watsapi.core.contracts.placement import DEVICE
from watsapi.core.fog.layout import Layout, Update
from watsapi.core.fog.placer import FogSpec
from watsapi.core.functions import UNLIMITED
from watsapi.experiment.fog.cases import FogCase
from watsapi.experiment.fog.tabulating import tabulate
from watsapi.experiment.planning.plan import Plan, Run
from watsapi.experiment.running.trials import try_kernels, try_policies
from watsapi.platforms.topology import LOCAL, Route
from watsapi.results.layout import LOOPS
from watsapi.results.rows import Finished
from watsapi.validation.fleet import Fleet, Pairing, each
from watsapi.validation.images import prepare_containers, registry_pairings
from watsapi.validation.local.lag import (
    LEAST_SHARE,
    is_fog_overloaded,
    warn_if_behind,
    warn_of_load,
)
from watsapi.validation.metering import end_run, say_how, start_meters
from watsapi.validation.node.fog.orders import FogOrders, HostReport
from watsapi.validation.node.fog.placing import NOTICE_S
from watsapi.validation.node.messages import Pace
from watsapi.validation.node.scheduling import LEAST_TIMEOUT_S
from watsapi.validation.provisioning import (
    check_it_can_schedule,
    policy_on_node,
    policy_orders,
    provision_policy,
    start_kernel,
)

MOST_NODES = 100


def pack(plan: Plan[FogCase]) -> None:
    """Find the files that users' code reads, and refuse what cannot be pushed to nodes."""
    for case in plan.cases:
        policy_on_node(case.policies[0])
        if len(case.nodes) > MOST_NODES:
            problem = f"a real run takes up to {MOST_NODES} nodes and devices. Use fewer."
            raise case.scenario.error("users", problem)
    try_policies(plan[index] for index in range(len(plan.cases)))
    try_kernels(plan.cases[0].modules, [])
    plan.cases[0].modules.on_node()


def provision_node(fleet: Fleet, case: FogCase, name: str) -> None:
    if name in case.node_names:
        node = case.hierarchy.nodes[name]
        check_it_can_schedule(fleet.agent(name))
        pace = Pace(node.speed, 0.0) if fleet.testbed.paced else None
        start_kernel(fleet, node, case.modules, pace, LEAST_TIMEOUT_S)
        if name == case.scenario.cloud.name:
            provision_policy(fleet, name, case.policies[0], placing=True)


def run_on_nodes(
    fleet: Fleet, plan: Plan[FogCase], estimates: object, run: Run[FogCase]
) -> Finished:
    case, spec, scenario = run.case, run.case.spec(run.seed), run.case.scenario
    names, cloud, nodes = case.node_names, scenario.cloud.name, case.hierarchy.nodes
    places = [name for name, node in nodes.items() if node.speed or node.kind == DEVICE]
    orders = FogOrders(
        spec,
        {here: {there: case.hierarchy.way(here, there) for there in places} for here in places},
        [
            (user, index, case.beats(user, index, run.seed))
            for user, application in spec.users.items()
            for index, edge in enumerate(spec.applications[application].edges)
            if edge.period
        ],
        run.seed,
        LEAST_TIMEOUT_S,
        policy_orders(case.policies[0], scenario.placement, scenario.seed),
        fleet.testbed.patience,
    )
    pairs = [ends for ends in permutations(names, 2) if any(nodes[n].kind != DEVICE for n in ends)]
    began, route = [float("inf")], partial(_route, case, spec, cache(partial(_layout, case, spec)))
    calls = [Pairing(source, target, f"data {target}") for source, target in pairs]
    calls += [Pairing(cloud, name, f"control {name}", LOCAL) for name in names]

    modules = (module for application in spec.applications for module in application.modules)
    rooms = dict.fromkeys(names * any(module.container for module in modules), UNLIMITED)
    calls += registry_pairings(cloud, rooms)

    def host(name: str) -> Any:
        return fleet.agent(name).ask("host_fog", orders=orders, node=name)

    with fleet.connected(calls, partial(route, lambda: time.monotonic() - began[0])):
        fleet.agent(cloud).ask("prepare_fog", orders=orders)
        prepare_containers(fleet, rooms)
        start_meters(fleet, case.nodes)
        began[0] = time.monotonic() + NOTICE_S
        answers = each(host, names, len(names))
        ended = end_run(fleet, names)
    reports: list[HostReport] = [answer[0] for answer in answers]
    meters = {name: end.readings for name, end in ended.items()}
    lives = {name: end.containers for name, end in ended.items()}
    finished = tabulate(run, answers[0][1], [report.measured for report in reports], meters, lives)
    say_how(finished, case.hierarchy.machines, ended)
    if fleet.testbed.source == "emulated":
        routes = [route(lambda: 0.0, *ends) for ends in pairs]
        _check_the_pace(case, spec, finished, reports, routes)
    return finished


def _check_the_pace(
    case: FogCase,
    spec: FogSpec,
    finished: Finished,
    reports: Sequence[HostReport],
    routes: Sequence[Route],
) -> None:
    """Warn if this machine could not keep up with the nodes that it stands in for."""
    behind, jobs = sum(report.behind for report in reports), finished.metrics["executions"]
    warn_if_behind(case.scenario, "applications", behind, jobs, "Use fewer users or slower nodes")
    loops = [loop for application in spec.applications for loop in application.loops]
    delay = finished.tables[LOOPS].columns["delay_s"].mean() if LOOPS in finished.tables else 0.0
    deliveries = [row for report in reports for row in report.deliveries]
    is_late = max(report.overrun for report in reports) > LEAST_SHARE * spec.duration
    if is_late or is_fog_overloaded(deliveries, routes, max(map(len, loops), default=1), delay):
        warn_of_load(case.scenario, "users", "Use fewer users or slower sensors")


def _route(
    case: FogCase,
    spec: FogSpec,
    layouts: Callable[[int], Layout],
    now: Callable[[], float],
    *ends: str,
) -> Route:
    """Return the route between two nodes, with users where they are at this moment."""
    arrived = bisect(spec.arrivals, max(now(), 0.0), key=lambda arrival: arrival.time)
    places = {arrival.user: arrival.attachment for arrival in spec.arrivals[:arrived]}
    source, target = (places.get(end, end) for end in ends)
    passed = bisect(spec.outages, max(now(), 0.0), key=lambda outage: outage[0])
    return case.hierarchy.route(source, target, layouts(passed).course(source, target)[2])


def _layout(case: FogCase, spec: FogSpec, outages: int) -> Layout:
    """Return the routes as they are after some of the outages."""
    layout, causes = Layout(case.hierarchy.way, [], spec.mending), Counter[str]()
    for _, subject, is_down in spec.outages[:outages]:
        causes[subject] += 1 if is_down else -1
    layout.apply(Update(switches=[(subject, True) for subject in +causes]), 0.0)
    return layout
