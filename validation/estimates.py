"""What a policy on real nodes is told of tasks and nodes whose figures the scenario leaves out."""

import json
from dataclasses import asdict
from typing import Any

from watsapi.core.contracts.decider import Trait
from watsapi.errors import RunError
from watsapi.experiment.tasks.cases import TaskCase, TaskPlan, TaskRun
from watsapi.results.rows import Finished
from watsapi.validation.calibration.timings import MOST_INPUTS_TIMED, time_inputs, time_workers
from watsapi.validation.fleet import Fleet
from watsapi.validation.provisioning import provision
from watsapi.validation.running import Estimates, run_on_nodes

REPLAYED = (
    "Replayed: departures, signal and charge came from the scenario's models, not from the nodes. "
    "Background load was not applied, and the radio's rates only on emulated origins."
)
TIMED = (
    "The scenario states no flops, so the inputs were timed first, and policies were told those."
)


def needs_estimates(case: TaskCase) -> bool:
    is_blind = all(policy.has(Trait.IGNORES_SPEEDS) for policy in case.policies)
    return not (case.source.knows_flops or is_blind)


def estimate(fleet: Fleet, case: TaskCase) -> Estimates | None:
    """Time the inputs, and the nodes that have no speed. Work that fails is left to the runs."""
    scenario = case.scenario
    if scenario.has_workflows:
        problem = "some are unknown, so the policy is told 1 Gflop. Run `watsapi calibrate` first."
        scenario.warn("workload.flops", problem)
        return None
    groups = [g for g in scenario.nodes if not (g.speed or g.advertised_speed)]
    unstated = {name for group in groups for name in group.names}
    try:
        if unstated and not fleet.testbed.paced:
            timings = time_workers(fleet, case)
            costs, speeds = timings.costs, timings.speeds().set_index("node").speed_flops.to_dict()
        else:
            costs, speeds = time_inputs(fleet, case), {}
    except RunError as error:
        fleet.dismiss(case.node_names)
        scenario.warn(
            "workload.flops",
            f"the inputs could not be timed ({str(error).splitlines()[-1]}), so the policy is "
            "told that every task is 1 Gflop. State it.",
        )
        return None
    assert costs
    if len(case.source.payloads.files) > MOST_INPUTS_TIMED:
        scenario.warn(
            "workload.flops",
            f"only the first {MOST_INPUTS_TIMED} inputs were timed, and the policy is told their "
            "flops again for the others.",
        )
    told = {str(node): speed for node, speed in speeds.items() if node in unstated}
    return Estimates(costs.flops.tolist(), costs.output_bytes, told)


def run_with_estimates(
    fleet: Fleet, plan: TaskPlan, estimates: dict[str, Any], run: TaskRun
) -> Finished:
    """Make a run on nodes. `estimates` keeps what has been timed, by the point of the sweep."""
    if run.case.deployment.devices:
        plan.notes[:] = dict.fromkeys([*plan.notes, REPLAYED])
    if not needs_estimates(run.case):
        return run_on_nodes(fleet, run)
    if (point := _point(run.case)) not in estimates:
        alike = [case for case in plan.cases if _point(case) == point]
        found = estimate(fleet, max(alike, key=lambda case: len(case.deployment.workers)))
        estimates[point] = found and asdict(found)
        plan.notes[:] = dict.fromkeys([*plan.notes, *[TIMED] * bool(found)])
        provision(fleet, run.case)
    return run_on_nodes(fleet, run, Estimates(**estimates[point]) if estimates[point] else None)


def _point(case: TaskCase) -> str:
    """Name what a sweep changes of a case's work and nodes."""
    return json.dumps({k: v for k, v in case.swept.items() if k.startswith(("workload", "nodes"))})
