"""Simulate runs of any kind on this machine, in forked processes.

Starting a process costs more than a short run does, so such runs share one where that is safe.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from watsapi.experiment.fog.cases import FogCase
from watsapi.experiment.fog.run import simulate_fog
from watsapi.experiment.planning.plan import Plan, Run
from watsapi.experiment.planning.user_code import enter
from watsapi.experiment.running.recording import Progress
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.run import simulate_tasks
from watsapi.results.rows import Finished
from watsapi.simulation.engine import CAN_REWIND, VERSION
from watsapi.simulation.processes.forks import Crash, Job, Reply, run_forked

SimulatedCase = TaskCase | FogCase
Batch = list[Run[SimulatedCase]]

MOST_RUNS_TOGETHER = 100
MOST_TASKS_TOGETHER = 10_000


def check_it_can_be_simulated(plan: Plan[SimulatedCase]) -> None:
    for case in plan.cases:
        if isinstance(case, TaskCase):
            case.check_flops_are_known()


def simulate_runs(
    runs: Sequence[Run[SimulatedCase]], processes: int, timeout: float | None
) -> Generator[Progress, None, None]:
    most = min(MOST_RUNS_TOGETHER, len(runs) // (4 * processes))
    jobs = deque(map(_job, _batches(runs, 1 if timeout else most)))
    with closing(run_forked(jobs, processes, timeout)) as answers:
        for item in answers:
            if item is None:
                yield None
                continue
            (left, shared), answer = item
            if not isinstance(answer, Crash):
                yield left.popleft().id, answer
            elif shared:  # Only the runs that fail alone have failed.
                jobs.extendleft(_job([run]) for run in reversed(left))
            else:
                yield left[0].id, answer.message


def _job(batch: Batch) -> tuple[tuple[deque[Run[SimulatedCase]], bool], Job[Finished]]:
    return (deque(batch), len(batch) > 1), partial(simulate_batch, batch)


def _batches(runs: Sequence[Run[SimulatedCase]], most: int) -> Iterator[Batch]:
    for platform, alike in groupby(runs, _reusable_platform):
        batch: Batch = []
        tasks = 0
        for run in alike:
            batch.append(run)
            tasks += run.case.source.count if isinstance(run.case, TaskCase) else 0
            if platform is None or len(batch) >= most or tasks >= MOST_TASKS_TOGETHER:
                yield batch
                batch, tasks = [], 0
        if batch:
            yield batch


def _reusable_platform(run: Run[SimulatedCase]) -> tuple[Path, str] | None:
    """A user's code or XML could carry something over from run to run, and ours does not."""
    case = run.case
    if not (CAN_REWIND and isinstance(case, TaskCase)) or case.scenario.has_own_xml:
        return None
    if not all(policy.is_bundled or policy.weights for policy in case.policies):
        return None
    return case.platform.xml.path, case.scenario.platform.network_model


def simulate_batch(
    batch: Sequence[Run[Any]], reply: Reply[Finished], before: Callable[[], None] = lambda: None
) -> None:
    """Make runs in this process, which must be a fork, and answer for each."""
    first, left = batch[0], len(batch)
    codes = [policy.code for policy in first.case.policies if policy.code]
    observer = enter(codes, first.seed) if codes else None
    before()

    def finish(finished: Finished) -> None:
        nonlocal left
        left -= 1
        finished = replace(finished, simgrid=VERSION, reads=observer.reads() if observer else None)
        (reply.send if left else reply)(finished)

    if isinstance(first.case, FogCase):
        simulate_fog(first, reply, finish)
    else:
        simulate_tasks(batch, reply, finish)
