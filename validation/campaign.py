"""Make an experiment's runs on real or emulated nodes."""

import json
import os
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from watsapi.errors import InputError, RunError
from watsapi.experiment.planning.options import RunOptions, planned_tasks
from watsapi.experiment.running.recording import Out, Progress, record
from watsapi.experiment.tasks.cases import TaskCase, TaskPlan, TaskRun
from watsapi.results.layout import TASKS
from watsapi.results.reading import Results, read_manifest
from watsapi.scenario.loading import ScenarioLike
from watsapi.scenario.saving import is_calibration
from watsapi.validation.estimates import Estimates, estimate, needs_estimates
from watsapi.validation.fleet import Fleet, each
from watsapi.validation.inventory import read_inventory
from watsapi.validation.local.testbed import LocalTestbed
from watsapi.validation.provisioning import pack, provision
from watsapi.validation.running import run_on_nodes
from watsapi.validation.ssh.testbed import SshTestbed

TestbedLike = str | os.PathLike[str]

REPLAYED = (
    "Replayed: departures, signal and charge came from the scenario's models, not from the nodes. "
    "Background load was not applied, and the radio's rates only on emulated origins."
)
TIMED = (
    "The scenario states no flops, so the inputs were timed first, and policies were told those."
)


def validate(
    scenario: ScenarioLike,
    *,
    testbed: TestbedLike = "local",
    out: Out = None,
    pacing: bool = True,
    overwrite: bool = False,
    **options: Unpack[RunOptions],
) -> Results:
    """Run a scenario's sweep over SSH, on the "local" testbed or the nodes of an inventory.

    Without `pacing`, local nodes run at this machine's speed. The rest is as for `simulate`.
    """
    with (
        planned_tasks(scenario, options) as plan,
        closing(open_fleet(plan, testbed, pacing)) as fleet,
    ):
        about = fleet.testbed.describe()
        if any(case.deployment.devices for case in plan.cases):
            about["notes"].append(REPLAYED)
        if fleet.testbed.paced and is_calibration(Path(plan.scenario.origin.label)):
            plan.scenario.warn(
                "nodes.speed",
                "the emulated nodes are held to this calibration's own figures, so they would "
                "only confirm it. Validate the scenario that was calibrated.",
            )
        estimates = about["estimates"] = {} if overwrite else _earlier_estimates(out)
        return record(
            plan,
            partial(_make, fleet, plan, estimates),
            source=fleet.testbed.source,
            out=out,
            overwrite=overwrite,
            **about,
        )


def open_fleet(plan: TaskPlan, testbed: TestbedLike, pacing: bool) -> Fleet:
    """Check all that can be checked before a node is touched, and return the plan's fleet."""
    pack(plan)
    if testbed == "local":
        return Fleet(LocalTestbed(paced=pacing))
    inventory = read_inventory(Path(testbed))
    return Fleet(SshTestbed(inventory, inventory.cast(plan.cases)))


def _earlier_estimates(out: Out) -> dict[str, Any]:
    """A resumed experiment tells its policies what its first runs did."""
    with suppress(InputError):
        if out and any(Path(out, TASKS).glob("runs-*")):
            return dict(read_manifest(Path(out)).get("estimates", {}))
    return {}


def _make(
    fleet: Fleet, plan: TaskPlan, estimates: dict[str, Any], runs: list[TaskRun]
) -> Generator[Progress, None, None]:
    """A fault in a run fails that run. A node that cannot be made ready ends the experiment."""
    each(fleet.agent, dict.fromkeys(name for run in runs for name in run.case.node_names))
    for run in runs:
        provision(fleet, run.case)
        known = None
        if needs_estimates(run.case):
            if (point := _point(run.case)) not in estimates:
                alike = [case for case in plan.cases if _point(case) == point]
                found = estimate(fleet, max(alike, key=lambda case: len(case.deployment.workers)))
                estimates[point] = found and asdict(found)
                plan.notes[:] = dict.fromkeys([*plan.notes, TIMED])
                provision(fleet, run.case)
            known = Estimates(**estimates[point]) if estimates[point] else None
        try:
            yield run.id, run_on_nodes(fleet, run, known)
        except RunError as error:
            fleet.dismiss(run.case.node_names)
            yield run.id, str(error)


def _point(case: TaskCase) -> str:
    """Name what a sweep changes of a case's work and nodes."""
    return json.dumps({k: v for k, v in case.swept.items() if k.startswith(("workload", "nodes"))})
