"""Each metric of tasks, workflows and passes, defined once as a function of their records.

The columns of runs.csv, `Results.by` and the figures all come from here.
"""

from collections.abc import Mapping
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.core.contracts.task import GRACE_S
from watsapi.core.fog.dataflow import UNDER_WAY

Columns = Mapping[str, NDArray[Any]]
Metrics = dict[str, float]

# A queue is growing if it has gained so many entries, and has grown by these factors.
LEAST_GAIN, GROWTH_SINCE_FIRST_HALF, GROWTH_SINCE_THIRD_QUARTER = 2, 1.25, 1.1
LEAST_ARRIVALS, _SAMPLES = 20, 400


def judging_time(*, is_stream: bool) -> str:
    """Name the time that judges tasks. A stream's makespan mostly tells when its last task came."""
    return "mean_response_s" if is_stream else "makespan_s"


def rows(columns: Columns, which: NDArray[Any]) -> Columns:
    """Select by a mask or by positions. If that takes all rows, the columns are not copied."""
    count = len(next(iter(columns.values()), ()))
    is_mask = which.dtype == bool
    if len(which) == count and (which if is_mask else which == np.arange(count)).all():
        return dict(columns)
    return {name: column[which] for name, column in columns.items()}


def counting_attempts(task: NDArray[Any], is_done: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the row that counts for each task: its first completed attempt, or else its last.

    The attempts must be in order of task and attempt. A workflow's task can complete and then be
    run again, for a file that was lost, and still counts as done.
    """
    last = np.flatnonzero(np.diff(task, append=-1))
    done = np.flatnonzero(is_done)
    first_done = done[np.diff(task[done], prepend=-1) != 0]
    last[np.searchsorted(last, first_done)] = first_done
    return last


def outcomes(attempts: Columns, is_done: NDArray[np.bool_]) -> Columns:
    """Return a row for each task, with its attempt's columns and whether it is `done`.

    A task that was split has those of the part that came back last, with its whole work and data.
    """
    chosen = counting_attempts(attempts["task"], is_done)
    share = np.nan_to_num(attempts["share"].astype(float), nan=1) if "share" in attempts else 1
    if not np.any(is_part := share < 1):
        return rows({**attempts, "done": is_done}, chosen)
    parts = np.flatnonzero(is_part & is_done)
    parts = parts[np.argsort(attempts["return_s"][parts], kind="stable")]
    places = np.searchsorted(attempts["task"][chosen], attempts["task"][parts])
    chosen[places] = parts
    whole = dict(rows({**attempts, "done": is_done}, chosen))
    for name in "flops", "input_bytes", "output_bytes":
        whole[name] = whole[name] / np.asarray(share)[chosen]
        whole[name][places] = np.bincount(places, attempts[name][parts])[places]
    return whole


def workflow_outcomes(tasks: Columns, workflow: NDArray[Any]) -> Columns:
    """Return a row for each workflow, as for one large task. Other columns are its first task's.

    `workflow` has the number of each task's workflow, or -1.
    """
    tasks = rows({**tasks, "workflow": workflow}, workflow >= 0)
    firsts = np.flatnonzero(np.diff(tasks["workflow"], prepend=-1))
    return {
        **rows(tasks, firsts),
        "done": np.logical_and.reduceat(tasks["done"], firsts),
        "return_s": np.maximum.reduceat(tasks["return_s"], firsts),
    }


def response_s(outcomes: Columns) -> NDArray[Any]:
    """Return the time from arrival until the result was back, which is NaN if it never was."""
    return np.asarray(outcomes["return_s"] - outcomes["arrival_s"])


def is_late(outcomes: Columns) -> NDArray[np.bool_]:
    return np.asarray(outcomes["return_s"] > outcomes["deadline_s"] + GRACE_S)


def of_tasks(outcomes: Columns) -> Metrics:
    """Measure some tasks. Those of a warm-up are left out beforehand."""
    response = response_s(outcomes)
    return {
        "mean_response_s": mean(response),
        "p95_response_s": percentile(response, 95),
        "p99_response_s": percentile(response, 99),
        "completion_rate": mean(outcomes["done"]),
        "success_rate": mean(outcomes["done"] & ~is_late(outcomes)),
    }


def of_workflows(outcomes: Columns) -> Metrics:
    """Measure some workflows. Without deadlines their success rate is their completion rate."""
    figures = of_tasks(outcomes)
    metrics = {
        "workflow_success_rate": figures["success_rate"],
        "workflow_makespan_s": figures["mean_response_s"],
    }
    if not np.isnan(outcomes["deadline_s"]).all():
        metrics["workflow_completion_rate"] = figures["completion_rate"]
    return metrics


def of_passes(finished: Columns, unfinished: Columns, end: float) -> Metrics:
    """Measure the passes round a loop, from rows of loops.parquet and of unfinished.parquet.

    A pass that is under way at the `end` of the run counts neither way, but once it is past its
    deadline it has missed that.
    """
    delays, weights = finished["delay_s"], unfinished["weight"]
    is_open = unfinished["status"] == UNDER_WAY
    is_overdue = is_open & (end - unfinished["start_s"] > unfinished["deadline_s"] + GRACE_S)
    ended = len(delays) + weights[~is_open].sum()
    due = ended + weights[is_overdue].sum()
    in_time = (~(delays > finished["deadline_s"] + GRACE_S)).sum()
    return {
        "delay_s": mean(delays),
        "p95_delay_s": percentile(delays, 95),
        "unfinished_loops": int(is_open.sum()),
        "completion_rate": float(len(delays) / ended) if ended else nan,
        "success_rate": float(in_time / due) if due else nan,
    }


def is_growing(joins: NDArray[Any], leaves: NDArray[Any], start: float, end: float) -> bool:
    """Tell whether a queue was still growing at the `end`, from when its entries joined and left.

    A stable queue keeps coming back to its earlier lengths. A growing one stays clearly above its
    mean of the first half throughout the last quarter, and has risen since the third quarter too.
    """
    times = np.linspace(start, end, _SAMPLES, endpoint=False)
    joined, left = (np.searchsorted(np.sort(own), times, "right") for own in (joins, leaves))
    first, second, third, last = np.split(joined - left, 4)
    early = (first.mean() + second.mean()) / 2
    return bool(
        last.min() >= max(early + LEAST_GAIN, early * GROWTH_SINCE_FIRST_HALF)
        and last.mean() > third.mean() * GROWTH_SINCE_THIRD_QUARTER
    )


def mean(values: NDArray[Any]) -> float:
    """Return the mean of the values that are known, or NaN if none is."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else nan


def percentile(values: NDArray[Any], percent: float) -> float:
    known = values[~np.isnan(values)]
    return float(np.percentile(known, percent)) if known.size else nan


def cold_start_rate(tasks: Columns) -> float:
    """Return the share of the tasks that waited for a container to start, of those that started."""
    cold = np.asarray(tasks["cold"], float)
    return mean(cold[~np.isnan(cold) & ~np.isnan(np.fmin(tasks["start_s"], tasks["finish_s"]))])


def of_containers(lives: Columns, window: float) -> Metrics:
    """Return how many there were, and the memory that idle ones held, on average over a window."""
    seconds = window or np.nan
    return {
        "mean_containers": float((lives["end_s"] - lives["created_s"]).sum() / seconds),
        "idle_memory_bytes": float(lives["idle_s"] @ lives["ram_bytes"] / seconds),
    }
