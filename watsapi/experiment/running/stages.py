"""Make a plan's runs in stages, until its means are as precise as it asks."""

import math
import statistics
from collections.abc import Iterator, Mapping
from typing import Any

from watsapi.errors import warn
from watsapi.experiment.planning.plan import AnyCase, Plan
from watsapi.results.metrics import judging_time

FIRST_REPETITIONS = 5
GROWTH = 1.5

Rows = Mapping[int, Mapping[str, Any]]


def stages(plan: Plan[AnyCase], rows: Rows) -> Iterator[int]:
    """Yield how many runs should exist next. `rows` must have them before the next is asked for.

    Stages are fixed and look at their own runs alone, so a resumed sweep stops at the same one.
    """
    wanted, most = plan.scenario.sweep.precision, len(plan.seeds)
    repetitions = min(FIRST_REPETITIONS, most) if wanted else most
    while True:
        yield repetitions * len(plan.cases)
        if not wanted or (worst := max(_widths(plan, rows, repetitions), default=0)) <= wanted:
            return
        if repetitions == most:
            warn(
                f"After {most} repetitions an interval is still ± {worst:.2%} of its mean, where "
                f"{wanted:.2%} was asked for. Allow more with --repetitions."
            )
            return
        repetitions = min(math.ceil(repetitions * GROWTH), most)


def _widths(plan: Plan[AnyCase], rows: Rows, repetitions: int) -> Iterator[float]:
    """Yield each interval's half-width over its mean, for the metrics that judge each case."""
    from watsapi.analysis.intervals import margin

    cases = len(plan.cases)
    for index, case in enumerate(plan.cases):
        own = [rows[run_id] for run_id in range(index, repetitions * cases, cases)]
        own = [row for row in own if row["status"] == "completed"]
        stream = any(not math.isnan(row.get("offered_load", math.nan)) for row in own)
        for metric in case.judged_by or [judging_time(is_stream=stream)]:
            values = [row[metric] for row in own if not math.isnan(row.get(metric, math.nan))]
            if len(values) == 1:
                yield math.inf
            elif any(values):
                error = statistics.stdev(values) / math.sqrt(len(values))
                yield float(margin(error, len(values) - 1)) / statistics.fmean(values)
