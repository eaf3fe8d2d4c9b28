"""Simulate real runs again, with their computing times and then also with their decisions."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import pandas as pd

from watsapi.errors import InputError
from watsapi.experiment.planning.options import planned_tasks
from watsapi.experiment.planning.plan import Run
from watsapi.experiment.running.batches import simulate_all
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.recorded import RecordedRun, counting, decisions_in
from watsapi.experiment.tasks.replay import Decision, Replay
from watsapi.results.layout import TASKS
from watsapi.results.metrics import Metrics
from watsapi.results.reading import Results
from watsapi.results.rows import Finished

Trial = tuple[TaskCase, Replay, int]


def replay(
    simulated: Results, real: Results, pairs: Sequence[tuple[int, int]], runs_own_code: bool
) -> list[tuple[Metrics, Metrics]]:
    """Return the metrics of both replays for each (simulated, real) pair of runs.

    A user's policy that may not be run is taken to decide as it did in the simulated run.
    """
    with ExitStack() as stack:
        trials: list[Trial] = []
        records = [RecordedRun(real, real_id) for _, real_id in pairs]
        for (simulated_id, _), record in zip(pairs, records, strict=True):
            model = RecordedRun(simulated, simulated_id)
            decides = runs_own_code or model.has_bundled_policy
            options = model.options(with_policy=decides)
            [case] = stack.enter_context(planned_tasks(simulated.folder, options)).cases
            if not decides and (model.has_actions or record.has_actions or model.is_scaled(case)):
                raise InputError("Their policy may do more than place tasks. Add --replay.")
            decisions = None if decides else decisions_in(model.attempts)
            timed = replace(record.replay(case), decisions=decisions)
            trials.append((case, timed, record.row["seed"]))
        first, changed = simulate_trials(trials), {}
        for index, (case, timed, seed) in enumerate(trials):
            made = attempts_of(first[index])
            decisions = records[index].decisions(case, made)
            if decisions is not None and _queues(decisions) != _queues(decisions_in(made)):
                changed[index] = case, replace(timed, decisions=decisions), seed
        second = dict(zip(changed, simulate_trials(list(changed.values())), strict=True))
    return [(done.metrics, second.get(index, done).metrics) for index, done in enumerate(first)]


def simulate_trials(trials: Sequence[Trial]) -> list[Finished]:
    runs: list[Run[Any]] = [
        Run(index, replace(case, replay=replay), 0, seed)
        for index, (case, replay, seed) in enumerate(trials)
    ]
    return simulate_all(runs)


def attempts_of(finished: Finished) -> pd.DataFrame:
    return counting(finished.tables[TASKS].batch(TASKS, 0).to_pandas())


def _queues(decisions: Sequence[Decision]) -> list[tuple[str, int]]:
    return sorted(((d.worker, d.task) for d in decisions), key=lambda pair: pair[0])
