"""Simulate runs of any kind on this machine, each in a process of its own."""

from collections.abc import Generator, Iterable
from contextlib import closing
from functools import partial
from typing import Any

from watsapi.experiment.fog_cases import FogCase
from watsapi.experiment.fog_run import simulate_fog
from watsapi.experiment.plan import Plan, Run
from watsapi.experiment.task_cases import Case
from watsapi.experiment.task_run import simulate_tasks
from watsapi.results.rows import Finished
from watsapi.simulation.forks import Failure, Reply, run_forked

SimulatedCase = Case | FogCase


def check_it_can_be_simulated(plan: Plan[SimulatedCase]) -> None:
    for case in plan.cases:
        if isinstance(case, Case):
            case.check_flops_are_known()


def simulate_runs(
    runs: Iterable[Run[SimulatedCase]], processes: int, timeout: float | None
) -> Generator[Finished | str, None, None]:
    """Yield each run's records or its error, in order."""
    jobs = (partial(_simulate, run) for run in runs)
    with closing(run_forked(jobs, processes, timeout)) as answers:
        for answer in answers:
            yield answer.message if isinstance(answer, Failure) else answer


def _simulate(run: Run[Any], reply: Reply[Finished]) -> None:
    (simulate_fog if isinstance(run.case, FogCase) else simulate_tasks)(run, reply)
