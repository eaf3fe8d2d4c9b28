"""Make an experiment's runs on real or emulated nodes."""

import os
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from watsapi.errors import InputError, RunError
from watsapi.experiment.planning.options import Changes, Counts, Policies, RunOptions, planned
from watsapi.experiment.planning.plan import Plan, Run
from watsapi.experiment.running.recording import Out, record
from watsapi.kinds import KINDS
from watsapi.results.layout import TASKS
from watsapi.results.reading import Results, read_manifest
from watsapi.results.rows import Finished
from watsapi.scenario.loading import ScenarioLike
from watsapi.scenario.saving import is_calibration
from watsapi.validation.fleet import Fleet, each
from watsapi.validation.inventory import read_inventory
from watsapi.validation.local.testbed import LocalTestbed
from watsapi.validation.provisioning import provision
from watsapi.validation.ssh.testbed import SshTestbed

TestbedLike = str | os.PathLike[str]


def validate(
    scenario: ScenarioLike,
    *,
    testbed: TestbedLike = "local",
    out: Out = None,
    pacing: bool = True,
    overwrite: bool = False,
    policy: Policies = None,
    workers: Counts = None,
    repetitions: int | None = None,
    precision: float | None = None,
    seed: int | None = None,
    set: Changes = None,
) -> Results:
    """Run a scenario's sweep over SSH, on the "local" testbed or the nodes of an inventory.

    Without `pacing`, local nodes run at this machine's speed. The rest is as for `simulate`.
    """
    options = RunOptions(
        policy=policy,
        workers=workers,
        repetitions=repetitions,
        precision=precision,
        seed=seed,
        set=set,
    )
    with planned(scenario, options) as plan, open_fleet(plan, testbed, pacing) as fleet:
        about = fleet.testbed.describe()
        is_calibrated = plan.scenario.calibration or is_calibration(
            Path(plan.scenario.origin.label)
        )
        if fleet.testbed.paced and is_calibrated:
            plan.scenario.warn(
                "nodes.speed",
                "the emulated nodes are held to this calibration's own figures, so they would "
                "only confirm it. Validate the scenario that was calibrated.",
            )
        estimates = about["estimates"] = {} if overwrite else _earlier_estimates(out)
        return record(
            plan,
            partial(make_runs, fleet, plan, estimates),
            source=fleet.testbed.source,
            out=out,
            overwrite=overwrite,
            **about,
        )


def open_fleet(plan: Plan[Any], testbed: TestbedLike, pacing: bool) -> closing[Fleet]:
    """Check all that can be checked before a node is touched, and return the plan's fleet."""
    KINDS[plan.scenario.kind].pack(plan)
    if testbed == "local":
        return closing(Fleet(LocalTestbed(paced=pacing)))
    inventory = read_inventory(Path(testbed))
    return closing(Fleet(SshTestbed(inventory, inventory.cast(plan.cases))))


def _earlier_estimates(out: Out) -> dict[str, Any]:
    """Return the estimates of a resumed experiment, so that all its runs use the same ones."""
    with suppress(InputError):
        if out and any(Path(out, TASKS).glob("runs-*")):
            return dict(read_manifest(Path(out)).get("estimates", {}))
    return {}


def make_runs(
    fleet: Fleet, plan: Plan[Any], estimates: dict[str, Any], runs: list[Run[Any]]
) -> Generator[tuple[int, Finished | str], None, None]:
    """Yield each run's id with its outcome, or with the reason why it failed.

    A fault in a run fails only that run. A node that cannot be made ready ends the experiment.
    """
    each(fleet.agent, dict.fromkeys(name for run in runs for name in run.case.node_names))
    for run in runs:
        provision(fleet, run.case)
        try:
            yield run.id, KINDS[plan.scenario.kind].run_on_nodes(fleet, plan, estimates, run)
        except RunError as error:
            fleet.dismiss(run.case.node_names)
            yield run.id, str(error)
