"""Make an experiment's runs on SimGrid."""

from contextlib import closing
from functools import partial
from math import inf
from os import PathLike
from pathlib import Path

from watsapi.errors import InputError, needs_extra
from watsapi.experiment.planning.options import Changes, Counts, Policies, RunOptions, planned
from watsapi.experiment.running.batches import check_it_can_be_simulated, simulate_runs
from watsapi.experiment.running.recording import Out, record
from watsapi.results.arguments import as_options
from watsapi.results.reading import Results
from watsapi.scenario.calibration import Calibration
from watsapi.scenario.loading import ScenarioLike
from watsapi.scenario.units import seconds_of
from watsapi.simulation.library import VERSION
from watsapi.simulation.processes.pinning import usable_cpus

MAX_JOBS = 1024
MAX_TIMEOUT_S = 1e8


def simulate(
    scenario: ScenarioLike,
    *,
    out: Out = None,
    jobs: int | None = None,
    dask: str | None = None,
    timeout: float | str | None = None,
    overwrite: bool = False,
    debug: bool = False,
    policy: Policies = None,
    workers: Counts = None,
    repetitions: int | None = None,
    precision: float | None = None,
    seed: int | None = None,
    set: Changes = None,
) -> Results:
    """Simulate a scenario's sweep, `jobs` runs at a time (by default, one per core).

    Results go to the folder `out`, where the same call resumes, or else to a temporary one that
    lasts as long as the returned object. Another experiment's results are only replaced with
    `overwrite`. With `dask`, the address of a scheduler, its workers make the runs. A run fails
    after `timeout`, or without one when it is stuck. If a run fails, the others are still made,
    and then `RunError` is raised. With `debug`, runs are made one by one and may pause for ever.

    `policy`, `workers`, `repetitions` and `precision` replace those of the scenario's `[sweep]`.
    `policy` may also be a dict of named variants, as in {"eager": (Mine, {"alpha": 1})}. `set`
    replaces any dotted keys.
    """
    options = RunOptions(
        policy=policy,
        workers=workers,
        repetitions=repetitions,
        precision=precision,
        seed=seed,
        set=set,
    )
    processes = processes_for(jobs)
    seconds = None if timeout is None else seconds_of("timeout", timeout, 1e-3, MAX_TIMEOUT_S)
    if debug:
        processes, seconds, dask = 1, inf, None
    with planned(scenario, options) as plan:
        check_it_can_be_simulated(plan)
        keep = partial(
            record, plan, source="simulated", out=out, overwrite=overwrite, shows_progress=not debug
        )
        if calibration := plan.scenario.calibration:
            from watsapi.experiment.predicting.predictions import Predictions

            predictions = Predictions(plan, calibration, _as_stated(scenario, calibration, options))
            keep = partial(keep, predictions=predictions)
        if not dask:
            return keep(
                partial(simulate_runs, processes=processes, timeout=seconds), simgrid=VERSION
            )
        with needs_extra("cluster"):
            from watsapi.experiment.running.cluster import Cluster

        with closing(Cluster(dask, plan, seconds)) as cluster:
            return keep(cluster.make, simgrid=cluster.simgrid)


def _as_stated(given: ScenarioLike, calibration: Calibration, options: RunOptions) -> list[str]:
    """Return the arguments of `validate` that make the same scenario of the one before calibration.

    Only a paced testbed needs that, and only a file with changes on the command line allows it.
    """
    if not (calibration.stated and isinstance(given, str | PathLike) and Path(given).is_file()):
        return []
    seed = [] if options["seed"] is None else ["--seed", str(options["seed"])]
    changes = {k: v for k, v in (options["set"] or {}).items() if not k.startswith("sweep.")}
    return [*calibration.stated, *as_options(changes), *seed]


def processes_for(jobs: int | None) -> int:
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"jobs: should be from 1 to {MAX_JOBS}, not {jobs}.")
    return jobs or usable_cpus()
