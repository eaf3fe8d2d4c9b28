"""What became of each task and workflow of some stored runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from watsapi.core.contracts.task import COMPLETED
from watsapi.results import metrics
from watsapi.results.metrics import Columns


class StoredRuns(Protocol):
    """As much of `Results` as metrics are worked out from."""

    folder: Path
    manifest: dict[str, Any]

    @property
    def runs(self) -> pd.DataFrame: ...
    def tasks_of(self, run_ids: Sequence[int]) -> pd.DataFrame: ...
    def table(self, name: str, run_ids: Sequence[int] | None = None) -> pd.DataFrame: ...


def outcomes_of(results: StoredRuns, run_ids: Sequence[int]) -> pd.DataFrame:
    """Return a row for each task past the warm-up: the attempt that counts, with `response_s`."""
    tables = [
        pd.DataFrame(tasks).query(f"task >= {warmup}")
        for tasks, warmup in runs_of(results, run_ids)
    ]
    table = pd.concat(tables or [results.tasks_of([]).assign(done=False)], ignore_index=True)
    return table.assign(response_s=metrics.response_s(as_columns(table)))


def runs_of(results: StoredRuns, run_ids: Sequence[int]) -> Iterator[tuple[Columns, int]]:
    """Yield the outcomes of each run that has tasks, and how many of them are its warm-up."""
    runs = results.runs.set_index("run_id")
    scenario = results.manifest["scenario"]
    stated = (scenario.get("workloads") or [scenario.get("workload", {})])[0].get("warmup", 0)
    for run_id, attempts in results.tasks_of(run_ids).groupby("run_id"):
        known: Any = runs.filter(regex=r"^warmup_tasks$|\.warmup$").loc[[run_id]].iloc[0]
        yield outcomes_in(attempts), int(max(known.dropna(), default=stated))


def outcomes_in(attempts: pd.DataFrame) -> Columns:
    """Return the outcomes of one run. Where a log has no time of return, the finish stands in."""
    is_done = attempts["status"] == COMPLETED
    back = attempts["return_s"].fillna(attempts["finish_s"]).where(is_done)
    return metrics.outcomes(as_columns(attempts.assign(return_s=back)), is_done.to_numpy(bool))


def as_columns(table: pd.DataFrame) -> Columns:
    return {str(name): column.to_numpy() for name, column in table.items()}
