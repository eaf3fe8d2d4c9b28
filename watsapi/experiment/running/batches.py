"""Simulate runs of any kind on this machine, in forked processes.

Starting a process costs more than a short run does, so such runs share one where that is safe.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from watsapi.errors import RunError
from watsapi.experiment.planning.plan import AnyCase, Plan, Run
from watsapi.experiment.planning.user_code import enter
from watsapi.experiment.running.recording import Progress
from watsapi.kinds import KINDS
from watsapi.results.rows import Finished
from watsapi.simulation.library import CAN_REWIND, VERSION
from watsapi.simulation.processes.forks import Crash, Job, Reply, run_forked
from watsapi.simulation.processes.pinning import usable_cpus

Batch = list[Run[AnyCase]]

MOST_RUNS_TOGETHER = 100
MOST_TASKS_TOGETHER = 10_000


def check_it_can_be_simulated(plan: Plan[AnyCase]) -> None:
    for case in plan.cases:
        case.check_it_can_be_simulated()


def simulate_runs(
    runs: Sequence[Run[AnyCase]], processes: int, timeout: float | None, turns: int = 4
) -> Generator[Progress, None, None]:
    """Yield each run's outcome as it ends, from some `processes` at a time.

    Each of those gets about so many `turns` at a batch, which evens out runs of unlike length.
    """
    for kind in {run.case.scenario.kind for run in runs}:
        KINDS[kind].simulate  # noqa: B018  Imported once, and not in each child.
    most = min(MOST_RUNS_TOGETHER, (len(runs) + 1) // (turns * processes))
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


def simulate_all(runs: Sequence[Run[AnyCase]]) -> list[Finished]:
    """Make some runs that have distinct ids, and raise the error of the first that fails."""
    finished = {}
    with closing(simulate_runs(runs, usable_cpus(), None, turns=1)) as outcomes:
        for run_id, outcome in filter(None, outcomes):
            if isinstance(outcome, str):
                raise RunError(f"A simulation failed: {outcome}")
            finished[run_id] = outcome
    return [finished[run.id] for run in runs]


def _job(batch: Batch) -> tuple[tuple[deque[Run[AnyCase]], bool], Job[Finished]]:
    return (deque(batch), len(batch) > 1), partial(simulate_batch, batch)


def _batches(runs: Sequence[Run[AnyCase]], most: int) -> Iterator[Batch]:
    for platform, alike in groupby(runs, lambda run: run.case.prepare()):
        batch: Batch = []
        tasks = 0
        for run in alike:
            batch.append(run)
            tasks += run.case.work
            alone = platform is None or not CAN_REWIND
            if alone or len(batch) >= most or tasks >= MOST_TASKS_TOGETHER:
                yield batch
                batch, tasks = [], 0
        if batch:
            yield batch


def simulate_batch(
    batch: Sequence[Run[Any]], reply: Reply[Finished], before: Callable[[], None] = lambda: None
) -> None:
    """Make runs in this process, which must be a fork, and answer for each."""
    first, left = batch[0], len(batch)
    observer = enter(first.codes, first.seed) if first.codes else None
    before()

    def finish(finished: Finished) -> None:
        nonlocal left
        left -= 1
        finished = replace(finished, simgrid=VERSION, reads=observer.reads() if observer else None)
        (reply.send if left else reply)(finished)

    KINDS[first.case.scenario.kind].simulate(batch, reply, finish)
