"""The columns of runs.csv that sum up a run's tasks, in all and by application, tier and cause."""

from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.core.contracts import task
from watsapi.results import metrics
from watsapi.results.applications import application_column
from watsapi.results.metrics import Columns, Metrics
from watsapi.scenario.workload import Workload

CAUSES = {
    "rejected": [task.REJECTED, task.REFUSED, task.CANCELLED],
    "moved": [task.HANDED_OVER, task.ORIGIN_LEFT],
    "origin_down": [task.ORIGIN_DOWN],
    "unscheduled": [task.UNSCHEDULED],
}
_PER_APPLICATION = ("success_rate", "mean_response_s")


def warmup_of(workload: Workload, arrivals: NDArray[Any]) -> int:
    """Return how many of the first tasks stay out of rates and response times."""
    return max(workload.warmup, int((arrivals < workload.warmup_time).sum()))


def summarize(tasks: Columns, *, warmup: int, capacity: float) -> Metrics:
    """Measure a run from its tasks' outcomes. `capacity` is the flop/s of all the workers.

    The first `warmup` tasks count towards totals and the makespan, but not towards rates and
    response times.
    """
    work, done = tasks["flops"] * tasks.get("cores", 1), metrics.rows(tasks, tasks["done"])
    giga_ops, last_finish = float(work[tasks["done"]].sum()) / 1e9, _latest(done["finish_s"])
    return {
        "tasks": len(tasks["task"]),
        "completed": len(done["task"]),
        "makespan_s": _latest(done["return_s"]),
        **metrics.of_tasks(metrics.rows(tasks, tasks["task"] >= warmup)),
        "offered_load": work_rate(tasks["arrival_s"], work) / capacity,
        "giga_ops": giga_ops if len(tasks["task"]) else nan,
        "gips": giga_ops / last_finish if last_finish else nan,
        **_queue(tasks),
    }


def completed_bytes(tasks: Columns) -> Metrics:
    """Return the inputs and outputs of the completed tasks, if any task has some."""
    sizes = tasks["input_bytes"] + tasks["output_bytes"]
    return {"completed_bytes": int(sizes[tasks["done"]].sum())} if sizes.any() else {}


def by_application(measured: Columns, names: Sequence[str]) -> Metrics:
    figures: Metrics = {}
    for position, name in enumerate(names):
        summary = metrics.of_tasks(metrics.rows(measured, measured["application"] == position))
        figures |= {
            application_column("tasks", name, own): summary[own] for own in _PER_APPLICATION
        }
    return figures


def tier_shares(measured: Columns, attempts: Columns, tiers: Sequence[str]) -> Metrics:
    """Return the share of the tasks that went to each tier. A split task counts by its parts."""
    is_split = measured["done"] & (measured["share"] < 1)
    is_part = np.isin(attempts["task"], measured["task"][is_split]) & (attempts["return_s"] >= 0)
    places = np.append(measured["tier"][~is_split], attempts["tier"][is_part])
    weights = np.append(np.ones((~is_split).sum()), attempts["share"][is_part])
    count = len(is_split) or nan
    return {
        f"tier.{name}": float(weights[places == n].sum() / count) for n, name in enumerate(tiers)
    }


def shares(measured: Columns) -> Metrics:
    """Return the shares of the tasks that missed in each way."""
    status = np.array(task.STATUSES)[measured["status"]]
    missed = {name: np.isin(status, statuses) for name, statuses in CAUSES.items()}
    is_dropped = status == task.EXPIRED
    missed["lost"] = ~np.any([measured["done"], is_dropped, *missed.values()], axis=0)
    missed["late"] = metrics.is_late(measured) | is_dropped
    return {
        "miss_rate": metrics.mean(np.any([*missed.values()], axis=0)),
        **{f"missed.{name}": metrics.mean(which) for name, which in missed.items()},
    }


def _queue(tasks: Columns) -> Metrics:
    """Judge a stream's queue: the tasks that have arrived, and neither compute nor have ended."""
    arrivals = tasks["arrival_s"]
    if len(np.unique(arrivals)) < metrics.LEAST_ARRIVALS or np.isnan(arrivals).any():
        return {}
    ran = ~np.isnan(tasks["start_s"] + tasks["finish_s"])
    ends = np.where(tasks["done"], tasks["return_s"], tasks["end_s"])
    is_held = tasks["status"] == task.STATUSES.index(task.UNSCHEDULED)
    ends = np.where(np.isnan(ends) & ~is_held, arrivals, ends)  # A rejection has no time.
    joins = np.append(arrivals, tasks["finish_s"][ran])
    computing = tasks["start_s"] + tasks.get("paused_s", 0)  # Its pauses count as waits.
    leaves = np.append(computing[ran], ends)
    return {"queue_growing": int(metrics.is_growing(joins, leaves, arrivals.min(), arrivals.max()))}


def _latest(times: NDArray[Any]) -> float:
    return float(times.max()) if times.size else nan


def work_rate(arrivals: NDArray[Any], flops: NDArray[Any]) -> float:
    """Return the flops that arrive per second; NaN when they all arrive at once."""
    span = float(np.ptp(arrivals)) if arrivals.size else 0.0
    return float(flops.mean()) * (len(arrivals) - 1) / span if span else nan
