"""Split the gap between simulated and real response times into the phases of a task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from watsapi.analysis.comparing.matching import Case, Match, on_shared_seeds
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.text.grids import Grid
from watsapi.analysis.text.numbers import duration, number
from watsapi.results.outcomes import outcomes_of

# Each of these runs from one of the times to the next.
_SPANS = ["dispatch", "transfer", "queue", "compute", "return"]
TIMES = ["arrival_s", "dispatch_s", "delivered_s", "start_s", "finish_s", "return_s"]
# The phases of a cold start, by their columns. They are taken out of the queue.
COLD = {"pull": "pull_s", "start": "cold_start_s"}
PHASES = [*_SPANS[:2], *COLD, *_SPANS[2:]]
MOST_TASKS = 500_000

_WAITS = ["dispatch", "queue"]
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True, eq=False)
class Phases:
    """Mean seconds per completed task, with a column per phase and a row per case that was read.

    Rows are indexed by the case's position among the matches. If `sampled`, some runs were skipped.
    """

    simulated: pd.DataFrame
    real: pd.DataFrame
    sampled: bool = False

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Simulated less real. A row adds up to the case's difference in mean response time."""
        return (self.simulated - self.real).dropna()

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per phase, of means over cases. Opposite errors do not cancel in `absolute_s`."""
        known = self.differences.index
        columns = {
            "simulated_s": self.simulated.loc[known].mean(),
            "real_s": self.real.loc[known].mean(),
            "difference_s": self.differences.mean(),
            "absolute_s": self.differences.abs().mean(),
        }
        return pd.DataFrame(columns).rename_axis("phase")

    @property
    def main(self) -> str | None:
        """The phase that differs most; None if none differs, or if there are no tasks to read."""
        return self._largest(list(self.table.index))

    @property
    def finding(self) -> list[str]:
        """Where the difference shows, if it does."""
        return [f"The phase that differs most is {self._describe(self.main)}."] if self.main else []

    @property
    def statement(self) -> str:
        """Where the difference shows, and what that does and does not say of its cause."""
        if self.differences.empty:
            return "There are no records of tasks to compare phase by phase."
        if self.main is None:
            return "No phase of a task differs."
        [found] = self.finding
        if self.main not in _WAITS:
            return found
        own = self._largest([name for name in self.table.index if name not in _WAITS])
        if own is None:
            return (
                f"{found} Transfer, compute and return agree, so look at the scheduler's "
                "overhead and choices."
            )
        return (
            f"{found} That is a wait, which inherits the errors of the tasks ahead: the cause "
            f"may be the scheduler's overhead or choices, or {self._describe(own)}."
        )

    def grid(self, real_source: str) -> Grid:
        """Tabulate the phases and their sum."""
        rows = [[str(name), *map(number, 1000 * row)] for name, row in self.table.iterrows()]
        total = self.table.sum()
        total["absolute_s"] = self.differences.sum(axis="columns").abs().mean()
        header = ["Phase", "Simulated", real_source.capitalize(), "Difference", "Absolute"]
        rows.append(["response time", *map(number, 1000 * total)])
        return Grid("Mean time per task in ms, averaged over the cases", header, rows)

    def _largest(self, names: list[str]) -> str | None:
        gaps = self.table.loc[names, "absolute_s"]
        # A wait can multiply a gap by the number of tasks, so each phase is its own yardstick.
        gaps = gaps[gaps > (_NEGLIGIBLE * self.table.loc[names, "real_s"]).clip(lower=1e-9)]
        return None if gaps.empty else str(gaps.idxmax())

    def _describe(self, name: str) -> str:
        gaps = self.differences[name]
        signed, absolute = gaps.mean(), gaps.abs().mean()
        if abs(signed) < absolute / 2:
            return (
                f"{name} ({duration(absolute)} a task, too long in some cases, too short in others)"
            )
        return f"{name} ({duration(abs(signed))} a task too {'long' if signed > 0 else 'short'})"


def read_phases(simulated: Experiment, real: Experiment, matches: Sequence[Match]) -> Phases:
    """Read the matched runs' tasks. Beyond `MOST_TASKS` a side, skip repetitions, then cases."""
    sizes = np.array([match[0].tasks for match in matches])
    counts = np.array([[len(case.runs) for case in match] for match in matches])
    sampled = bool((sizes @ counts).max() > MOST_TASKS)
    most_runs = max(1, int(MOST_TASKS // sizes.sum())) if sampled else int(counts.max())
    # Drawn at random, as a fixed stride can fall in step with the sweep.
    share = min(1, MOST_TASKS / max(sizes.sum(), 1))
    order = np.random.default_rng(0).permutation(len(matches))
    chosen = sorted(order[: math.ceil(share * len(matches))].tolist())
    paired = {index: on_shared_seeds(*matches[index]) for index in chosen}
    first, second = (
        _means(experiment, {index: match[side] for index, match in paired.items()}, most_runs)
        for side, experiment in enumerate((simulated, real))
    )
    cold = [side[list(COLD)] for side in (first, second)]
    are_known = all(side.notna().any(axis=None) for side in cold)
    if not (are_known and any(side.any(axis=None) for side in cold)):
        first, second = _without_cold_starts(first), _without_cold_starts(second)
    return Phases(first, second, sampled)


def phases_of(tasks: pd.DataFrame) -> pd.DataFrame:
    """Return the seconds of each phase, for the tasks that have all their times.

    A row adds up to the response time. Its pull and start are NaN if they are not on record.
    """
    tasks = tasks.dropna(subset=TIMES)
    spans = pd.DataFrame(np.diff(tasks[TIMES].to_numpy(float)), tasks.index, _SPANS)
    spans[list(COLD)] = tasks[list(COLD.values())].to_numpy(float)
    return spans.assign(queue=spans["queue"] - spans[list(COLD)].sum(axis="columns"))[PHASES]


def _without_cold_starts(means: pd.DataFrame) -> pd.DataFrame:
    return means.assign(queue=means["queue"] + means[list(COLD)].sum(axis="columns"))[_SPANS]


def no_phases() -> Phases:
    """Return the phases of folders whose tasks cannot be read."""
    empty = pd.DataFrame(columns=_SPANS, dtype=float)
    return Phases(empty, empty)


def _means(experiment: Experiment, cases: dict[int, Case], most_runs: int) -> pd.DataFrame:
    """Average as `mean_response_s` does: past the warm-up, within each run, then across runs."""
    runs = pd.DataFrame(
        [
            (index, run_id)
            for index, case in cases.items()
            for run_id in case.runs.sort_values("seed")["run_id"].head(most_runs)
        ],
        columns=["case", "run_id"],
    )
    tasks = outcomes_of(experiment.results, runs["run_id"].unique().tolist())
    per_run = phases_of(tasks).groupby(tasks["run_id"]).mean()
    return runs.join(per_run, on="run_id").groupby("case")[PHASES].mean()
