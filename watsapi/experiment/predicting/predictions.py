"""The intervals of a plan's simulated runs, and what their user should know of them."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from watsapi.analysis.predictions.error_bars import LEAST_CASES, ErrorBar, columns_of, errors_of
from watsapi.analysis.shares import is_share
from watsapi.experiment.planning.plan import AnyCase, Plan, Run
from watsapi.experiment.predicting.conditions import KINDS_OF_WORK, WELL_OUTSIDE, WORDS, distances
from watsapi.kinds import KINDS
from watsapi.results.metrics import judging_time
from watsapi.scenario.calibration import Calibration, Quantity

# A rate that lies so far from those of the held-out runs counts as a doubling.
RATE_OF_A_DOUBLING = 0.1
MOST_KINDS_NAMED = 4
_DOUBT = "Trust those predictions less. Their intervals, if any, are wider."
_ONE_DRAW = (
    "The scenario has noise, so each prediction is one random draw, and its interval moves with "
    "it. Simulate several repetitions, whose spread compare adds to the interval."
)


def metrics_to_predict(case: AnyCase, metrics: Mapping[str, Any]) -> list[str]:
    """Return the makespan, and what judges a run with these metrics."""
    is_stream = not math.isnan(metrics.get("offered_load", math.nan))
    time = judging_time(is_stream=is_stream and "workflows" not in metrics)
    wanted = dict.fromkeys([*case.judged_by, time, "makespan_s"])
    return [name for name in wanted if name in metrics]


def error_bar(calibration: Calibration, metric: str) -> ErrorBar | None:
    """Return a metric's error bar, if there are enough held-out cases.

    A testbed's held-out runs are made in one sitting, so an error that they share may be a drift.
    Their bar is therefore mirrored.
    """
    bar = ErrorBar.of(metric, calibration.pairs(metric))
    return bar.mirrored() if bar and not calibration.cases else bar


def statement(calibration: Calibration, metric: str) -> str:
    """Say how wide a metric's interval is, or how many more cases would give it one."""
    count = len(errors_of(metric, calibration.pairs(metric)))
    if bar := error_bar(calibration, metric):
        value, unit = (0.5, "points") if is_share(metric) else (1.0, "%")
        below, above = (100 * abs(end - value) for end in bar.around(value))
        return (
            f"By {count} held-out cases, the 90 % interval for a real run's {metric} goes from "
            f"{below:.1f} {unit} below the simulated one to {above:.1f} {unit} above it"
            f"{', for a rate near 0.5' * is_share(metric)}."
        )
    has_any = any(error_bar(calibration, case.metric) for case in calibration.held_out)
    metric = metric if has_any else ""
    more = LEAST_CASES - (count if calibration.held_out else min(calibration.cases, 1))
    return (
        f"There is no interval for {metric or 'a real run'}, as that takes {LEAST_CASES} held-out "
        f"cases. Calibrate with real runs of {more} more case{'s' * (more > 1)}, such as another "
        "policy, workflow or number of workers. Repeats of a case do not count."
    )


class Predictions:
    """Warns of a plan's cases that lie beyond what its `calibration` saw, and widens their bars.

    `stated` has the arguments with which `validate` runs the scenario as it was before calibration.
    """

    def __init__(self, plan: Plan[AnyCase], calibration: Calibration, stated: list[str]) -> None:
        self._plan, self._calibration, self._stated = plan, calibration, stated
        self._bar = cache(partial(error_bar, calibration))
        self._beyond: list[tuple[float, str]] = []
        self._statements: dict[str, str] = {}
        self._widenings: list[float] = []
        outside: defaultdict[Quantity, list[float]] = defaultdict(list)
        unseen: list[frozenset[str]] = []
        for case in plan.cases:
            conditions = KINDS[plan.scenario.kind].conditions(case, plan.seeds[0])
            own = dict(distances(conditions, calibration))
            for name in (name for name in own if own[name] > WELL_OUTSIDE):
                outside[name].append(conditions.quantities[name])
            far = {WORDS[name]: doublings for name, doublings in own.items() if doublings > 0.1}
            if new := conditions.kinds - set(calibration.kinds):
                unseen.append(new)
                far[KINDS_OF_WORK] = 1.0
            self._widenings.append(sum(d for d in far.values() if d > WELL_OUTSIDE))
            self._beyond.append((sum(far.values()), max(far, key=far.__getitem__, default="")))
        for name, values in outside.items():
            seen = _between(*calibration.seen[name])
            problem = f"the {WORDS[name]} is {_between(min(values), max(values))}"
            self._warn(f"{problem}{self._in(len(values))}, and calibration saw only {seen}.")
        noise = plan.scenario.noise
        if (noise.task or noise.run) and len(plan.seeds) == 1:
            plan.notes.append(_ONE_DRAW)
        if unseen:
            kinds = sorted(frozenset().union(*unseen))
            names = ", ".join(kinds[:MOST_KINDS_NAMED]) + ", …" * bool(kinds[MOST_KINDS_NAMED:])
            where = self._in(len(unseen))
            self._warn(f"there are {KINDS_OF_WORK}{where} that calibration never saw: {names}.")

    def to_dict(self) -> dict[str, Any]:
        """Return what the manifest keeps.

        `beyond` has each case's doublings, and the quantity in which it lies furthest out.
        """
        statements = list(dict.fromkeys(self._statements.values()))
        return {"beyond": self._beyond, "statements": statements, "scenario": self._stated}

    def columns(self, run: Run[AnyCase], metrics: Mapping[str, Any]) -> dict[str, float]:
        """Return the ends of a run's intervals, which are NaN where there is none."""
        found: dict[str, float] = {}
        for metric in metrics_to_predict(run.case, metrics):
            if metric not in self._statements:
                self._statements[metric] = statement(self._calibration, metric)
                self._plan.notes[:] = dict.fromkeys([*self._plan.notes, self._statements[metric]])
            value, ends = metrics[metric], (math.nan, math.nan)
            if (bar := self._bar(metric)) and not math.isnan(value):
                doublings = self._widenings[run.id % len(self._widenings)]
                ends = bar.widened(doublings + self._beyond_the_rates(metric, value)).around(value)
                if is_share(metric):  # A rate moves by whole tasks.
                    step = 1 / max(metrics.get("tasks") or metrics.get("messages", 1), 1)
                    ends = min(ends[0], max(value - step, 0)), max(ends[1], min(value + step, 1))
            found |= zip(columns_of(metric), ends, strict=True)
        return found

    def _beyond_the_rates(self, metric: str, value: float) -> float:
        """Return by how many doublings a rate lies outside those of the held-out runs.

        Runs in which every task was in time say little of one in which many are late.
        """
        if not is_share(metric):
            return 0.0
        rates = [rate for simulated, _ in self._calibration.pairs(metric) for rate in simulated]
        doublings = max(min(rates) - value, value - max(rates)) / RATE_OF_A_DOUBLING
        if doublings <= WELL_OUTSIDE:
            return 0.0
        seen = _between(min(rates), max(rates))
        self._warn(f"some runs have a {metric} far from the {seen} that calibration saw.")
        return doublings

    def _in(self, count: int) -> str:
        total = len(self._plan.cases)
        return f" in {count:,} of the {total:,} cases" if total > 1 else ""

    def _warn(self, problem: str) -> None:
        self._plan.scenario.warn("calibration", f"{problem} {_DOUBT}")


def _between(least: float, most: float) -> str:
    ends = (f"{end:,.0f}" if 1000 <= end < 1e6 else f"{end:.3g}" for end in (least, most))
    return " to ".join(dict.fromkeys(ends))
