"""Read a log that has a row for each task."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from watsapi.errors import InputError, MissingColumnError, suggestion
from watsapi.file_reports import FileReport
from watsapi.importers.logs.calls import APPLICATION, COLD, applications_in, cold_in
from watsapi.scenario.limits import MAX_TASKS
from watsapi.scenario.mapping import read_mapped
from watsapi.tables.names import Names
from watsapi.tables.reading import Table
from watsapi.workloads.generation import TaskSource
from watsapi.workloads.limits import MAX_FIGURE

TIMES = ["arrival_s", "dispatch_s", "delivered_s", "start_s", "finish_s", "return_s"]
SIZES = ["flops", "input_bytes", "output_bytes"]
# A run whose first time is later than this, and than its own length, was timed by a clock.
CLOCK_S = 3600.0


def read_log(
    path: Path, columns: Mapping[str, str], workers: Sequence[str], source: TaskSource
) -> tuple[list[pd.DataFrame], FileReport]:
    """Return each run's tasks in order of arrival, with times from the run's start."""
    response = ["response_s"] * ("response_s" in columns)
    required = ["worker"] * (len(workers) > 1) + ["arrival_s" if response else "finish_s"]
    texts = ["worker", "run", "task", *COLD, *APPLICATION]
    try:
        table = read_mapped(path, columns, required, [*TIMES, *SIZES, *response], texts)
    except MissingColumnError as error:
        raise InputError(f"{error} Name yours as in --column finish_s=End:ms.") from None
    if len(table.lines) > MAX_TASKS:
        raise table.error(MAX_TASKS, f"is past the limit of {MAX_TASKS:,} tasks. Cut the log.")
    rows = pd.DataFrame(
        {"run": "", "task": "", "worker": workers[0], **table.texts, **table.numbers}
    )
    if response:
        table.refuse(rows["response_s"] < 0, "response_s should be 0 or more. Mend it.")
        ends = rows["arrival_s"] + rows["response_s"]
        rows["return_s" if "finish_s" in rows else "finish_s"] = ends
    rows = rows.reindex(columns=["run", "task", "worker", *TIMES, *SIZES])
    rows["worker"] = _workers(table, rows, workers)
    _check(table, rows)
    rows["cold"] = cold_in(table, columns)
    rows["application"] = applications_in(table, columns, source)
    report = table.report
    if "worker" not in table.texts:
        report.assume(f"there is no worker, so all tasks are taken to have run on {workers[0]}.")
    runs = [_from_its_start(run) for _, run in rows.groupby("run", sort=False)]
    report.counts |= {"runs": len(runs), "tasks": len(rows)}
    if any(is_shifted for _, is_shifted in runs):
        report.assume("there are clock times, so each run is taken to begin at its earliest.")
    if rows["return_s"].isna().all():
        report.assume("there is no return_s, so makespans and responses end at finish_s.")
    elif (unreturned := rows["return_s"].isna() & rows["finish_s"].notna()).any():
        report.assume(
            f"{_some(table, unreturned)} have a finish_s but no return_s, and count as completed. "
            "If a result was lost, empty its finish_s too."
        )
    if (unnamed := rows["run"] == "").any() and not unnamed.all():
        report.assume(
            f"{_some(table, unnamed)} have no run, and are taken for one more run. "
            "Fill the cells in if they belong to another."
        )
    if unfinished := int(rows["finish_s"].isna().sum()):
        report.assume(f"{unfinished:,} of the tasks have no finish_s, and count as not completed.")
    return [_in_order(run) for run, _ in runs], report


def _some(table: Table, chosen: "pd.Series[bool]") -> str:
    return f"{chosen.sum():,} of the rows, first on line {table.lines[int(np.argmax(chosen))]},"


def _workers(table: Table, rows: pd.DataFrame, workers: Sequence[str]) -> "pd.Series[str]":
    found = rows["worker"].map(Names(workers).meant_by)
    for row in rows.index[found.isna() & ((rows["worker"] != "") | rows["finish_s"].notna())]:
        cell = table.texts["worker"][row]
        raise table.error(
            row,
            f"the scenario has no worker {cell!r}. {suggestion(cell, workers)} "
            "Add it to [[nodes]], or rename it in the log.",
        )
    return found


def _check(table: Table, rows: pd.DataFrame) -> None:
    for name in [*TIMES, *SIZES]:
        is_in_range = rows[name].fillna(0).between(0, MAX_FIGURE)
        table.refuse(~is_in_range, f"{name} should be from 0 to {MAX_FIGURE:g}. Mend it.")
    for earlier, later in combinations(TIMES, 2):
        table.refuse(
            rows[later] < rows[earlier],
            f"{later} is before {earlier}. Put all times on one clock and in one unit, or leave "
            "one of the two columns out.",
        )
    table.refuse(
        rows.duplicated(["run", "task"]) & (rows["task"] != ""),
        "this task has a row already. Keep its last attempt, or add a run column.",
    )
    table.refuse(
        rows.groupby("run")["finish_s"].transform("count") == 0,
        "no task of this run has a finish_s. Fill in those that finished, or remove the run.",
    )


def _from_its_start(run: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    first, last = run[TIMES].min().min(), run[TIMES].max().max()
    if first <= max(CLOCK_S, last - first):
        return run, False
    return run.assign(**{name: (run[name] - first).round(6) for name in TIMES}), True


def _in_order(run: pd.DataFrame) -> pd.DataFrame:
    run = run.assign(number=pd.to_numeric(run["task"], errors="coerce"))
    run = run.sort_values(["arrival_s", "number", *TIMES[1:]], ignore_index=True)
    return run.assign(name=run["task"].where(run["task"] != ""), task=run.index)
