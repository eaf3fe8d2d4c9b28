"""Make an experiment's runs on real or emulated nodes."""

import os
from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Unpack

from watsapi.errors import RunError
from watsapi.experiment.options import RunOptions, planned_tasks
from watsapi.experiment.recording import Out, record
from watsapi.experiment.task_cases import TaskPlan, TaskRun
from watsapi.results.reading import Results
from watsapi.results.rows import Finished
from watsapi.scenario.loading import ScenarioLike
from watsapi.validation.equipment import equip, pack
from watsapi.validation.fleet import Fleet, each
from watsapi.validation.inventory import read_inventory
from watsapi.validation.local.testbed import LocalTestbed
from watsapi.validation.running import run_on_nodes
from watsapi.validation.ssh.testbed import SshTestbed

TestbedLike = str | os.PathLike[str]

REPLAYED = (
    "Replayed: departures, signal and charge came from the scenario's models, not from the nodes. "
    "Background load, and rates that change with the signal, were not applied."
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
    with planned_tasks(scenario, options) as plan, closing(muster(plan, testbed, pacing)) as fleet:
        about = fleet.testbed.describe()
        if any(case.deployment.devices for case in plan.cases):
            about["notes"].append(REPLAYED)
        return record(
            plan,
            partial(_make, fleet),
            source=fleet.testbed.source,
            out=out,
            overwrite=overwrite,
            **about,
        )


def muster(plan: TaskPlan, testbed: TestbedLike, pacing: bool) -> Fleet:
    """Check all that can be checked before a node is touched, and return the plan's fleet."""
    pack(plan)
    if testbed == "local":
        return Fleet(LocalTestbed(paced=pacing))
    inventory = read_inventory(Path(testbed))
    return Fleet(SshTestbed(inventory, inventory.cast(plan.cases)))


def _make(fleet: Fleet, runs: list[TaskRun]) -> Generator[Finished | str, None, None]:
    """A fault in a run fails that run. A node that cannot be made ready ends the experiment."""
    each(fleet.agent, dict.fromkeys(name for run in runs for name in run.case.node_names))
    for run in runs:
        equip(fleet, run.case)
        try:
            yield run_on_nodes(fleet, run)
        except RunError as error:
            fleet.dismiss(run.case.node_names)
            yield str(error)
