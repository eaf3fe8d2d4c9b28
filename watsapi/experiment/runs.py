"""Simulate runs of any kind on this machine, in forked processes.

Starting a process costs more than a short run does, so such runs share one where that is safe.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from watsapi.experiment.fog_cases import FogCase
from watsapi.experiment.fog_run import simulate_fog
from watsapi.experiment.plan import Plan, Run
from watsapi.experiment.task_cases import Case
from watsapi.experiment.task_run import simulate_tasks
from watsapi.results.rows import Finished
from watsapi.simulation.engine import CAN_REWIND
from watsapi.simulation.forks import Failure, Reply, run_forked

SimulatedCase = Case | FogCase
Batch = list[Run[SimulatedCase]]

MOST_RUNS_TOGETHER = 100
MOST_TASKS_TOGETHER = 10_000


def check_it_can_be_simulated(plan: Plan[SimulatedCase]) -> None:
    for case in plan.cases:
        if isinstance(case, Case):
            case.check_flops_are_known()


def simulate_runs(
    runs: Sequence[Run[SimulatedCase]], processes: int, timeout: float | None
) -> Generator[Finished | str, None, None]:
    """Yield each run's records or its error, in order."""
    most = min(MOST_RUNS_TOGETHER, len(runs) // (4 * processes))
    yield from _simulate_batches(list(_batches(runs, 1 if timeout else most)), processes, timeout)


def _simulate_batches(
    batches: list[Batch], processes: int, timeout: float | None
) -> Iterator[Finished | str]:
    jobs = (partial(_simulate, batch) for batch in batches)
    with closing(run_forked(jobs, processes, timeout)) as answers:
        for batch, answer in zip(batches, answers, strict=True):
            if not isinstance(answer, Failure):
                yield from answer
            elif len(batch) == 1:
                yield answer.message
            else:  # Only the runs that fail alone have failed.
                yield from _simulate_batches([[run] for run in batch], processes, timeout)


def _batches(runs: Sequence[Run[SimulatedCase]], most: int) -> Iterator[Batch]:
    for platform, alike in groupby(runs, _reusable_platform):
        batch: Batch = []
        tasks = 0
        for run in alike:
            batch.append(run)
            tasks += run.case.source.count if isinstance(run.case, Case) else 0
            if platform is None or len(batch) >= most or tasks >= MOST_TASKS_TOGETHER:
                yield batch
                batch, tasks = [], 0
        if batch:
            yield batch


def _reusable_platform(run: Run[SimulatedCase]) -> tuple[Path, str] | None:
    """A user's code or XML could carry something over from run to run, and ours does not."""
    case = run.case
    if not (CAN_REWIND and isinstance(case, Case)) or case.scenario.has_own_xml:
        return None
    if not all(policy.is_bundled or policy.weights for policy in case.policies):
        return None
    return case.platform.file, case.scenario.platform.network_model


def _simulate(batch: list[Run[Any]], reply: Reply[list[Finished]]) -> None:
    if isinstance(batch[0].case, FogCase):
        simulate_fog(batch[0], reply)
    else:
        simulate_tasks(batch, reply)
