"""The figures that recorded runs show directly."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import linregress

from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.recorded import RecordedRun
from watsapi.experiment.tasks.replay import Replay

LEAST_SAMPLES = 3
# A fixed part of computing times counts if it is this many standard errors above 0.
SIGNIFICANT = 4.0


class Evidence(NamedTuple):
    """A recorded run, as a case of the scenario that is being calibrated."""

    record: RecordedRun
    case: TaskCase
    replay: Replay


def fixed_times(timings: pd.DataFrame) -> "pd.Series[float]":
    """Return, by node, the part of a computing time that does not grow with the flops."""
    found = dict.fromkeys(timings["node"], 0.0)
    for node, own in timings.groupby("node"):
        if len(own) > 2 * LEAST_SAMPLES and own["flops"].nunique() >= LEAST_SAMPLES:
            line = linregress(own["flops"], own["seconds"])
            least = SIGNIFICANT * line.intercept_stderr + 1e-6 * own["seconds"].mean()
            found[node] = line.intercept * (line.intercept > least and line.slope > 0)
    return pd.Series(found, dtype=float)


def idle_gaps(evidence: Evidence) -> pd.DataFrame:
    """Return, with its node, how long a core stood idle before each task that was surely there."""
    record, case, replay = evidence
    rows = record.attempts.dropna(subset=["start_s", "finish_s"]).sort_values("start_s")
    is_pushed = replay.decisions and replay.decisions[0].ahead == inf
    is_pushed = is_pushed and not case.scenario.has_workflows and record.row["dispatch"] == "eager"
    gaps = [pd.DataFrame({"node": [], "seconds": []})]
    for node in (node for node in case.deployment.workers if node.sharing == "queue"):
        own = rows[rows["worker"] == node.name]
        freed = pd.Series(np.sort(own["finish_s"]), own.index).shift(node.cores)
        sent = own["dispatch_s"].fillna(pd.Series(replay.tasks.arrival[own["task"]], own.index))
        is_there = (sent <= own["start_s"].shift(node.cores)) & (
            own["dispatch_s"].notna() | bool(is_pushed)
        )
        gap = own["start_s"] - np.fmax(freed, own["delivered_s"])
        gap = gap[own["delivered_s"].notna() | is_there]
        gaps.append(pd.DataFrame({"node": node.name, "seconds": gap.dropna().clip(lower=0)}))
    return pd.concat(gaps)


def rough_speeds(evidence: Sequence[Evidence]) -> Mapping[str, float]:
    """Without start times, guess from the pace at which each node finished its tasks."""
    rows = pd.concat(
        record.attempts.assign(flops=replay.tasks.flops[: len(record.attempts)], run=run)
        for run, (record, _, replay) in enumerate(evidence)
    ).dropna(subset="finish_s")
    by_run = rows.groupby(["worker", "run"]).agg(flops=("flops", "sum"), end=("finish_s", "max"))
    totals = by_run.groupby("worker").sum()
    cores = {node.name: node.cores for _, case, _ in evidence for node in case.deployment.workers}
    return {
        str(n): flops / end / cores[str(n)] for n, flops, end in totals.itertuples() if flops * end
    }


def fastest_rate(evidence: Sequence[Evidence]) -> float:
    """Return the highest rate of any transfer that was timed, or 0. It had the least company."""
    rates = [0.0]
    for record, case, replay in evidence:
        rows, tasks = record.attempts, replay.tasks
        specs = [spec for scheduler in case.deployment.schedulers for spec in scheduler.workers]
        latency = rows["worker"].map({spec.name: spec.latency for spec in specs}).astype(float)
        for size, first, last in (
            (tasks.input_bytes, "dispatch_s", "delivered_s"),
            (tasks.output_bytes, "finish_s", "return_s"),
        ):
            seconds = rows[last] - rows[first] - latency
            rates += (size[: len(rows)] / seconds)[seconds > latency].tolist()
    return 0.0 if evidence[0].case.scenario.has_workflows else max(rates)
