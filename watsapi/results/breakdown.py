"""Each run's metrics by application, tier, origin or any other column of its records."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from watsapi.core.units import TIME
from watsapi.errors import InputError, suggestion
from watsapi.results import metrics
from watsapi.results.applications import application_columns
from watsapi.results.layout import CONTAINERS, LOOPS, ORIGINS, TABLES, TASKS, UNFINISHED
from watsapi.results.metrics import Columns
from watsapi.results.outcomes import StoredRuns, as_columns, runs_of

# All the tasks of a workflow have the same value in these.
_OF_A_WHOLE_WORKFLOW = ("application", "origin", "scheduler")
_RUNS_READ_AT_ONCE = 50


def break_down(results: StoredRuns, column: str) -> pd.DataFrame:
    """Return a row for each run and value. The metrics are defined as in runs.csv."""
    is_fog = results.manifest["scenario"].get("kind") == "fog"
    known = [n for n, kind in TABLES[LOOPS if is_fog else TASKS].items() if kind == "string"]
    if column not in known:
        raise InputError(f"by: there is no column {column!r}. {suggestion(column, known)}")
    ids, sum_up = results.runs["run_id"].tolist(), _of_passes if is_fog else _of_tasks
    rows = [
        row
        for first in range(0, len(ids), _RUNS_READ_AT_ONCE)
        for row in sum_up(results, ids[first : first + _RUNS_READ_AT_ONCE], column)
    ]
    table = pd.DataFrame(rows or {"run_id": [], column: []})
    table = table.sort_values("run_id", kind="stable").merge(results.runs[["run_id", "policy"]])
    return table.merge(results.table(ORIGINS), how="left") if column == "origin" else table


def _of_tasks(results: StoredRuns, run_ids: list[int], column: str) -> Iterator[dict[str, Any]]:
    lives, runs = results.table(CONTAINERS, run_ids), results.runs.set_index("run_id")
    hosted = dict(iter(lives.groupby(["run_id", column]))) if column in lives else {}
    for tasks, warmup in runs_of(results, run_ids):
        for value, own in _grouped(tasks, column):
            measured = metrics.rows(own, own["task"] >= warmup)
            if not (count := len(measured["task"])):
                continue
            row = {"run_id": own["run_id"][0], column: value, "tasks": count}
            row |= metrics.of_tasks(measured)
            if "cold_start_rate" in runs:
                row["cold_start_rate"] = metrics.cold_start_rate(measured)
            if (
                own_lives := hosted.get((row["run_id"], value if isinstance(value, str) else ""))
            ) is not None:
                row |= metrics.of_containers(as_columns(own_lives), runs["window_s"][row["run_id"]])
            numbers = np.nan_to_num(own["workflow"].astype(float), nan=-1)
            if column in _OF_A_WHOLE_WORKFLOW and (numbers >= 0).any():
                workflows = metrics.workflow_outcomes(own, numbers)
                workflows = metrics.rows(workflows, workflows["task"] >= warmup)
                row |= {"workflows": len(workflows["task"]), **metrics.of_workflows(workflows)}
            yield row


def _grouped(tasks: Columns, column: str) -> Iterator[tuple[Any, Columns]]:
    positions = pd.Series(np.arange(len(tasks[column])))
    for value, own in positions.groupby(tasks[column], dropna=False, sort=False):
        yield value, metrics.rows(tasks, own.to_numpy())


def _of_passes(results: StoredRuns, run_ids: list[int], column: str) -> Iterator[dict[str, Any]]:
    """Yield a fog's rows. Loops are never mixed, so each is about one loop of one application."""
    runs, keys = results.runs.set_index("run_id"), ["run_id", column, "application", "loop"]
    shares = list(application_columns(runs, "fog", "completion_rate"))
    if not runs.loc[run_ids, shares].notna().any(axis=None):
        raise InputError(
            f"{results.folder}: has no record of the passes that were lost, as it has no loops or "
            "is from an earlier release. Run it again with --overwrite."
        )
    if "duration" not in runs:
        runs["duration"] = results.manifest["scenario"]["duration"]
    keys = list(dict.fromkeys(keys))
    passes = pd.concat([results.table(LOOPS, run_ids), results.table(UNFINISHED, run_ids)])
    passes = passes.astype(dict.fromkeys(["delay_s", "deadline_s", "start_s", "weight"], float))
    for values, own in passes.groupby(keys, sort=False):
        end = TIME.parse(str(runs["duration"][own["run_id"].iloc[0]]))
        finished, unfinished = own[own["status"].isna()], own[own["status"].notna()]
        figures = metrics.of_passes(as_columns(finished), as_columns(unfinished), end)
        yield dict(zip(keys, values, strict=True)) | {"passes": len(finished)} | figures
