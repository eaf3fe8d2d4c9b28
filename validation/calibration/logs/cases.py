"""Tell which recorded runs are repeats of one case."""

from collections.abc import Sequence
from dataclasses import replace
from math import hypot

import numpy as np

from watsapi.analysis.display import counted, describe
from watsapi.experiment.predicting.conditions import Conditions
from watsapi.experiment.tasks.conditions import conditions_of
from watsapi.validation.calibration.logs.evidence import Evidence
from watsapi.workloads.taskset import Floats

# Two means differ if they do so by this share, and by this many standard errors.
LEAST_GAP, SIGNIFICANT = 0.1, 4.0


def into_cases(runs: Sequence[Evidence]) -> list[list[Evidence]]:
    """Runs are repeats if they have the same settings, and work that differs only by chance."""
    cases: list[list[Evidence]] = []
    identities = {run: (_settings(run), conditions(run).kinds) for run in runs}
    for run in runs:
        same = (own for own in cases if identities[own[0]] == identities[run])
        if case := next((own for own in same if _has_like_work(own[0], run)), None):
            case.append(run)
        else:
            cases.append([run])
    return cases


def conditions(run: Evidence) -> Conditions:
    return conditions_of(replace(run.case, replay=run.replay), run.seed)


def name_of(run: Evidence) -> str:
    tasks = counted(len(run.replay.tasks), "task")
    return f"{run.record.results.folder.name}: {describe(_settings(run))}, {tasks}"


def _settings(run: Evidence) -> dict[str, object]:
    row = run.record.row
    keys = ["policy", "dispatch", *run.record.results.manifest["swept"], "workers"]
    return {key: row[key] for key in keys if key in row}


def _has_like_work(first: Evidence, second: Evidence) -> bool:
    """A workflow is known by its kinds and its size, and a stream does not change by lasting."""
    own, other = first.replay.tasks, second.replay.tasks
    is_stream = own.arrival.min() < own.arrival.max()
    if not is_stream and _differ(np.array([len(own)]), np.array([len(other)])):
        return False
    samples = [[np.diff(t.arrival), t.flops, t.input_bytes + t.output_bytes] for t in (own, other)]
    return not any(map(_differ, *(s[:1] if first.is_execution else s for s in samples)))


def _differ(first: Floats, second: Floats) -> bool:
    if not (len(first) and len(second)):
        return False
    gap = abs(first.mean() - second.mean())
    error = hypot(*(values.std() / np.sqrt(len(values)) for values in (first, second)))
    return bool(gap > max(LEAST_GAP * min(first.mean(), second.mean()), SIGNIFICANT * error))
