"""The outcomes of each run's tasks, by application, tier, origin or any other column."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import pandas as pd

from watsapi.errors import InputError, suggestion
from watsapi.results.layout import ORIGINS, TABLES, TASKS

if TYPE_CHECKING:
    from watsapi.results.reading import Results


def break_down(results: "Results", column: str) -> pd.DataFrame:
    """Each task counts once, by its last attempt. The warm-up is left out, as in runs.csv."""
    known = [name for name, kind in TABLES[TASKS].items() if kind == "string"]
    if column not in known:
        raise InputError(f"by: there is no column {column!r}. {suggestion(column, known)}")
    rows = [_of_run(results, run, column) for run in results.runs.to_dict("records")]
    table = pd.concat(rows, ignore_index=True)
    return table.merge(results.table(ORIGINS), how="left") if column == "origin" else table


def _of_run(results: "Results", run: dict[Hashable, Any], column: str) -> pd.DataFrame:
    tasks = results.tasks_of([run["run_id"]]).drop_duplicates("task", keep="last")
    stated = results.manifest["scenario"].get("workload", {}).get("warmup", 0)
    tasks = tasks[~(tasks["task"] < run.get("warmup_tasks", stated))]
    done = tasks["return_s"].notna()
    figures = tasks.assign(
        done=done,
        in_time=done & ~(tasks["return_s"] > tasks["deadline_s"]),
        response=tasks["return_s"] - tasks["arrival_s"],
    )
    summed = figures.groupby(["run_id", column], dropna=False, sort=False).agg(
        tasks=("task", "size"),
        completion_rate=("done", "mean"),
        success_rate=("in_time", "mean"),
        mean_response_s=("response", "mean"),
        p95_response_s=("response", lambda seconds: seconds.quantile(0.95)),
    )
    return pd.DataFrame(summed.reset_index()).assign(policy=run["policy"])
