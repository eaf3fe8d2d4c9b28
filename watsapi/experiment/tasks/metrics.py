"""The figures that sum up one run."""

from collections.abc import Mapping, Sequence
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = Mapping[str, NDArray[Any]]


def summarize(attempts: Columns, *, warmup: int, capacity: float) -> dict[str, float]:
    """Measure a run from its attempts, which have the columns of tasks.parquet.

    Tasks with ids below `warmup` count towards totals and the makespan, but not towards rates
    and response times. `capacity` is the flop/s of all the workers' cores together.
    """
    first = attempts["attempt"] == 0
    done = ~np.isnan(attempts["return_s"])
    done[done] = np.diff(attempts["task"][done], prepend=-1) != 0  # Some are made twice.
    measured = attempts["task"] >= warmup
    response = (attempts["return_s"] - attempts["arrival_s"])[done & measured]
    in_time = done & measured & ~(attempts["return_s"] > attempts["deadline_s"])
    arrivals = int((first & measured).sum())
    giga_ops = float(attempts["flops"][done].sum()) / 1e9
    last_finish = float(attempts["finish_s"][done].max()) if done.any() else nan
    return {
        "tasks": int(first.sum()),
        "completed": int(done.sum()),
        "makespan_s": float(attempts["return_s"][done].max()) if done.any() else nan,
        "mean_response_s": float(response.mean()) if response.size else nan,
        "p95_response_s": float(np.percentile(response, 95)) if response.size else nan,
        "completion_rate": response.size / arrivals if arrivals else nan,
        "success_rate": int(in_time.sum()) / arrivals if arrivals else nan,
        "offered_load": _work_rate(attempts["arrival_s"][first], attempts["flops"][first])
        / capacity,
        "giga_ops": giga_ops,
        "gips": giga_ops / last_finish if last_finish else nan,
    }


def busy_seconds(
    attempts: Columns, cores: Sequence[int], overheads: Sequence[float]
) -> NDArray[Any]:
    """Return how long each worker's cores were busy in all, with overheads and lost work."""
    ran = ~np.isnan(attempts["start_s"])
    ends = np.fmin(attempts["finish_s"], attempts["end_s"])
    starts = attempts["start_s"][ran] - np.array(overheads)[attempts["worker"][ran]]
    times = np.concatenate([ends[ran], starts])
    workers = np.tile(attempts["worker"][ran], 2)
    order = np.lexsort((times, workers))
    running = np.repeat([-1, 1], ran.sum())[order].cumsum()
    in_use = np.minimum(running, np.array(cores)[workers[order]])[:-1]
    return np.bincount(workers[order][:-1], in_use * np.diff(times[order]), len(cores))


def _work_rate(arrivals: NDArray[Any], flops: NDArray[Any]) -> float:
    """Return the flops that arrive per second; NaN when they all arrive at once."""
    span = float(np.ptp(arrivals))
    return float(flops.mean()) * (len(arrivals) - 1) / span if span else nan
