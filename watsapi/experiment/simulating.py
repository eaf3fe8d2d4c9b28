"""Make an experiment's runs on SimGrid."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from typing import Any, Unpack

from watsapi.errors import InputError
from watsapi.experiment.fog_cases import FogCase
from watsapi.experiment.fog_run import simulate_fog
from watsapi.experiment.options import RunOptions, planned
from watsapi.experiment.plan import Run
from watsapi.experiment.recording import Out, record
from watsapi.experiment.task_cases import Case
from watsapi.experiment.task_run import simulate_tasks
from watsapi.results.reading import Results
from watsapi.results.rows import Finished
from watsapi.scenario.loading import ScenarioLike
from watsapi.simulation.engine import VERSION
from watsapi.simulation.forks import Failure, Reply, run_forked, usable_cpus


def simulate(
    scenario: ScenarioLike,
    *,
    out: Out = None,
    jobs: int | None = None,
    overwrite: bool = False,
    **options: Unpack[RunOptions],
) -> Results:
    """Simulate a scenario's sweep, `jobs` runs at a time (by default, one per core).

    Results go to the folder `out`, where the same call resumes, or else to a temporary one that
    lasts as long as the returned object. Another experiment's results are only replaced with
    `overwrite`. If a run fails, the others are still made, and then `RunError` is raised.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs: should be 1 or more, not {jobs}.")

    def make(runs: list[Run[Case | FogCase]]) -> Generator[Finished | str, None, None]:
        work = (partial(_simulate_run, run) for run in runs)
        with closing(run_forked(work, jobs or usable_cpus())) as answers:
            for answer in answers:
                yield answer.message if isinstance(answer, Failure) else answer

    with planned(scenario, options) as plan:
        for case in plan.cases:
            if isinstance(case, Case):
                case.check_flops_are_known()
        return record(plan, make, source="simulated", out=out, overwrite=overwrite, simgrid=VERSION)


def _simulate_run(run: Run[Any], reply: Reply[Finished]) -> None:
    (simulate_fog if isinstance(run.case, FogCase) else simulate_tasks)(run, reply)
