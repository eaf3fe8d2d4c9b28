"""Probe the network and the nodes of a testbed."""

from collections.abc import Mapping
from typing import Any

from watsapi.analysis.probes.probe import Probe
from watsapi.experiment.planning.options import planned_tasks
from watsapi.experiment.tasks.cases import TaskCase, TaskPlan
from watsapi.kinds import KINDS
from watsapi.scenario.loading import ScenarioLike, load
from watsapi.scenario.schema import Scenario
from watsapi.scenario.units import seconds_of
from watsapi.validation.calibration.pings import measure_network, pairs_of
from watsapi.validation.calibration.timings import Timings, time_workers
from watsapi.validation.calibration.workflows import as_a_bag
from watsapi.validation.campaign import TestbedLike, open_fleet
from watsapi.validation.fleet import Fleet

MAX_DURATION_S = 7 * 86400


def probe(
    scenario: ScenarioLike,
    *,
    testbed: TestbedLike = "local",
    duration: float | str = 10.0,
    pacing: bool = True,
    workers: int | None = None,
    set: Mapping[str, Any] | None = None,
) -> Probe:
    """Measure round trips for `duration`, then bandwidths, and speeds on the scenario's tasks."""
    seconds = seconds_of("duration", duration, 0, MAX_DURATION_S)
    stated = load(scenario, set)
    return KINDS[stated.kind].probe(stated, testbed, pacing, workers, seconds)


def probe_tasks(
    stated: Scenario, testbed: TestbedLike, pacing: bool, workers: int | None, seconds: float
) -> Probe:
    with (
        planned_tasks(stated, {"workers": workers, "set": as_a_bag(stated)}) as plan,
        open_fleet(plan, testbed, pacing) as fleet,
    ):
        return probe_case(fleet, widest_case(plan), seconds)[0]


def widest_case(plan: TaskPlan) -> TaskCase:
    return max(plan.cases, key=lambda case: len(case.deployment.workers))


def probe_case(fleet: Fleet, case: TaskCase, duration: float) -> tuple[Probe, Timings]:
    timings = time_workers(fleet, case)
    pairs = pairs_of(case)
    routes = case.platform.routes([(source.name, target.name) for source, target in pairs])
    round_trips, bandwidths = measure_network(fleet, pairs, lambda *ends: routes[ends], duration)
    return Probe(fleet.testbed.source, round_trips, bandwidths, timings.speeds()), timings
