"""Tell when a recorded workflow's tasks started, from stamps that may not be those of the run."""

from collections.abc import Sequence
from math import nan

import numpy as np
import pandas as pd

from watsapi.core.contracts.task import Step
from watsapi.file_reports import FileReport
from watsapi.wording import counted
from watsapi.workloads.taskset import Floats

# A program that writes a file stamps its tasks less than so many seconds apart.
WRITING_TIME = 1e-3


def starts_of(
    stamps: Sequence[str | None],
    steps: Sequence[Step],
    runtimes: Floats,
    makespan: float,
    report: FileReport,
) -> Floats:
    """Return the seconds from the first start to each task's, or NaN where that is not known.

    WfCommons stamps a task that has no start with the time of writing, and some files give every
    task the date of the whole run. Stamps that the run contradicts are therefore left out.
    """

    def leave_out(count: int, problem: str) -> None:
        clause = f"`start_s` stays empty for {counted(count, 'task')} whose `executedAt` {problem}."
        report.leave_out("task.executedAt", count, clause)

    dates = pd.to_datetime(
        pd.Series([stamp or "" for stamp in stamps]), errors="coerce", utc=True, format="ISO8601"
    )
    leave_out(sum(map(bool, stamps)) - int(dates.count()), "is not an ISO 8601 date")
    starts: Floats = np.array((dates - dates.min()).dt.total_seconds(), float)
    resolution = float((dates.dropna().dt.microsecond == 0).all())
    late = starts + runtimes > 1.1 * makespan + resolution
    starts = np.where(late, nan, starts)
    leave_out(int(late.sum()), "lies too late for the run's makespan")
    known = int(np.isfinite(starts).sum())
    if known and (
        _are_bunched(starts, runtimes, makespan, known)
        or _precede_parents(starts, steps, runtimes / 2 - resolution)
    ):
        leave_out(known, "seems to date the file or the whole run, and not the task's start")
        return np.full(len(starts), nan)
    return starts


def _are_bunched(starts: Floats, runtimes: Floats, makespan: float, known: int) -> bool:
    """Tell whether all the stamps mark one moment, and so cannot be the tasks' starts.

    They do if they span under 1 % of the makespan, and either lie closer than real starts can or
    have every task end long before the run did.
    """
    spread, end = np.nanmax(starts), np.nanmax(starts + runtimes)
    is_tight = spread < known * WRITING_TIME
    return bool(spread < makespan / 100 and (is_tight or end < makespan * 2 / 3))


def _precede_parents(starts: Floats, steps: Sequence[Step], least: Floats) -> bool:
    """Tell whether, on most edges, the child starts sooner after its parent than the `least`."""
    spare = [
        starts[child] - starts[parent] - least[parent]
        for child, step in enumerate(steps)
        for parent in step.parents
        if least[parent] > 0
    ]
    return bool(sum(time < 0 for time in spare) > sum(time >= 0 for time in spare))
