"""Tell which recorded runs are repeats of one case."""

from collections.abc import Sequence
from dataclasses import replace
from math import hypot, log, log1p, sqrt

import numpy as np

from watsapi.analysis.text.settings import describe
from watsapi.experiment.predicting.conditions import Conditions
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.conditions import conditions_of
from watsapi.experiment.tasks.replay import Replay
from watsapi.validation.calibration.logs.evidence import Evidence
from watsapi.wording import counted
from watsapi.workloads.taskset import Floats, TaskSet

# Two means differ if they do so by this share, and by this many standard errors.
LEAST_GAP, SIGNIFICANT = 0.1, 3.0


def into_cases(runs: Sequence[Evidence]) -> list[list[Evidence]]:
    """Group the repeats: runs with the same settings, whose work differs only by chance."""
    cases: list[list[Evidence]] = []
    identities = {run: (_settings(run), conditions(run, run.case).kinds) for run in runs}
    for run in runs:
        same = (own for own in cases if identities[own[0]] == identities[run])
        if case := next((own for own in same if _has_like_work(own[0], run)), None):
            case.append(run)
        else:
            cases.append([run])
    return cases


def conditions(run: Evidence, case: TaskCase) -> Conditions:
    return conditions_of(replace(case, replay=Replay(run.tasks_seen)), run.seed)


def name_of(run: Evidence) -> str:
    tasks = counted(len(run.replay.tasks), "task")
    where = f"{run.record.results.folder.name}, run {run.record.id}"
    return f"{where}: {describe(_settings(run))}, {tasks}"


def _settings(run: Evidence) -> dict[str, object]:
    row = run.record.row
    keys = ["policy", "dispatch", *run.swept, "workers"]
    return {key: row[key] for key in keys if key in row}


def _has_like_work(first: Evidence, second: Evidence) -> bool:
    """Tell whether the tasks of two runs differ only by chance.

    Batches must be of about the same size, but streams may differ in length. Recorded workflows are
    compared by their shape, and not by their tasks' sizes.
    """
    own, other = first.tasks_seen, second.tasks_seen
    is_stream = own.arrival.min() < own.arrival.max()
    if not is_stream and _differ(np.array([len(own)]), np.array([len(other)])):
        return False
    if first.is_execution and any(map(_differ, _shape(own), _shape(other))):
        return False
    samples = [[np.diff(t.arrival), t.flops, t.input_bytes + t.output_bytes] for t in (own, other)]
    return not any(map(_differ, *(s[:1] if first.is_execution else s for s in samples)))


def _shape(tasks: TaskSet) -> Floats:
    """Return the edges of a task and the longest chain of tasks, each as a sample of one."""
    depths: list[int] = []
    for id, step in enumerate(tasks.step.tolist()):
        depths.append(1 + max((depths[id - step.position + p] for p in step.parents), default=0))
    return np.array([[np.mean([len(step.parents) for step in tasks.step])], [max(depths)]], float)


def _differ(first: Floats, second: Floats) -> bool:
    if not (first.any() and second.any()):
        return bool(first.any() != second.any())
    error = hypot(*(values.std() / values.mean() / sqrt(len(values)) for values in (first, second)))
    return abs(log(first.mean() / second.mean())) > max(log1p(LEAST_GAP), SIGNIFICANT * error)
