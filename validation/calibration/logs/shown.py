"""The figures that recorded runs show directly, and what they leave open."""

from collections.abc import Iterator, Sequence
from math import inf, sqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import linregress

from watsapi.analysis.text.numbers import duration
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.logs.containers import ContainerFit
from watsapi.validation.calibration.logs.evidence import Evidence
from watsapi.validation.calibration.speeds import noise, speeds, speeds_by_node

LEAST_SAMPLES = 3
# A figure that chance alone could show counts if it is this many standard errors above 0.
SIGNIFICANT = 4.0
# A clock is coarse if its step is this share of a task's mean time.
COARSE = 0.05


class Shown:
    """The figures that can be read off some runs without simulating them.

    `figures` has the speeds, the noise and those of the `containers`. `gaps` has the overheads that
    idle cores suggest. `fixed` has, by the key of a group's overhead, the time that a task takes
    there whatever its flops.
    """

    def __init__(self, stated: Scenario, cases: Sequence[Sequence[Evidence]]) -> None:
        runs = {run: number for number, case in enumerate(cases) for run in case}
        self._stated, self._runs = stated, list(runs)
        self._sweeps_speeds = any(key.endswith(".speed") for run in runs for key in run.swept)
        parts = (run.timings.assign(run_id=id, case=runs[run]) for id, run in enumerate(runs))
        self._timings = timings = pd.concat(parts, ignore_index=True)
        self.is_coarse = bool(timings["tick"].max() >= COARSE * timings["seconds"].mean())
        self._are_executions = all(run.is_execution for run in runs)
        self.has_times = self._are_executions or bool((timings["flops"] > 0).any())
        fixed = _fixed_times(timings)
        by_group = (fixed.reindex(group.names).mean() for group in stated.nodes)
        self.fixed = {f"nodes.{i}.overhead": float(s) for i, s in enumerate(by_group) if s > 0}
        self._speeds = self._figures(timings["seconds"] - timings["node"].map(fixed).astype(float))
        self.containers = ContainerFit(stated, self._runs)
        self.figures = self._speeds | self.containers.figures
        gaps, self.gaps = pd.concat(map(_idle_gaps, runs)), dict[str, float]()
        for index, group in enumerate(stated.nodes):
            if len(own := gaps.loc[gaps["node"].isin(group.names), "seconds"]) >= LEAST_SAMPLES:
                typical = own.mean() if self.is_coarse else own.median()
                self.gaps[f"nodes.{index}.overhead"] = round(float(typical), 9)

    def _figures(self, seconds: "pd.Series[float]") -> dict[str, Any]:
        stated = self._stated
        if self._are_executions:
            groups = (index for index, group in enumerate(stated.nodes) if group.speed)
            return {f"nodes.{index}.speed": stated.workload.reference_speed for index in groups}
        timings = self._timings.assign(seconds=seconds).query("flops > 0")
        timings = timings[timings.groupby("node")["seconds"].transform("sum") > 0]
        if timings.empty or self._sweeps_speeds:
            return {}
        paced = _towards_stated(stated, timings) if (seconds <= 0).any() else timings
        return speeds(stated, paced) | _own_noise(timings)

    def notes(self) -> Iterator[str]:
        stated, timings = self._stated, self._timings
        if self._are_executions:
            yield "WfFormat has runtimes and no flops, so nodes have the reference speed."
        elif self._sweeps_speeds:
            yield "The runs sweep a speed, so speeds and their spread stay as stated."
        elif self._speeds:
            names = {name for group in stated.nodes if group.speed for name in group.names}
            for name in sorted(names - set(timings["node"][timings["seconds"] > 0]))[:3]:
                yield f"{name} has no timed task, so its speed follows the others'."
        yield from self._lacks()
        yield from self.containers.notes

    def _lacks(self) -> Iterator[str]:
        stated, runs, timings = self._stated, self._runs, self._timings
        if any(run.record.attempts["flops"].isna().any() for run in runs):
            yield "A log has no flops, so speeds are relative to the scenario's tasks."
        if any(run.lacks("flops") for run in runs):
            yield "Only what those tasks' own spread leaves unexplained counts as noise."
        if any(run.lacks("input_bytes") or run.lacks("output_bytes") for run in runs):
            yield "A log lacks data sizes that the scenario draws, so transfers fit only roughly."
        if any(run.lacks("arrival_s") for run in runs):
            yield "A log lacks the arrival_s that the scenario draws, so its waits are not fitted."
        if any(run.hides_waits for run in runs):
            yield "A replay lacks the containers that a policy of yours set, so no wait is fitted."
        if any(group.background for group in stated.nodes):
            yield "These speeds include any background load. Remove that key."
        if self.is_coarse:
            total, tick = timings["seconds"].sum(), timings["tick"].max()
            error = tick / 2 * sqrt(len(timings)) / total if total else inf
            yield (
                f"A log's times have a resolution of {duration(tick)}, which is coarse for tasks "
                f"of {duration(timings['seconds'].mean())}. "
                + (
                    f"Speeds may be off by {100 * error:.0f} % or more, and finer figures are lost."
                    if total
                    else "Speeds therefore stay as stated."
                )
            )


def _towards_stated(stated: Scenario, timings: pd.DataFrame) -> pd.DataFrame:
    """Return each node's totals, moved up to a standard error of rounding towards its own speed.

    That matters where tasks are shorter than a tick, and so only some of them show.
    """
    speed = speeds_by_node(stated)
    rows = []
    for node, own in timings.groupby("node"):
        flops, seconds = own["flops"].sum(), own["seconds"].sum()
        spread = (own["seconds"] - own["flops"] * seconds / flops).std(ddof=0)
        error = min(spread, own["tick"].max() / 2) * sqrt(len(own))
        expected = flops / (speed[str(node)] or inf) or seconds
        rows.append((node, flops, np.clip(expected, seconds - error, seconds + error)))
    return pd.DataFrame(rows, columns=["node", "flops", "seconds"])


def _own_noise(timings: pd.DataFrame) -> dict[str, float]:
    """Return the noise, less the spread that comes from unknown flops or from a coarse clock.

    A time between two ticks is rounded with a variance of tick² / 6, and of tick² / 4 at most.
    """
    found, work = noise(timings), (timings["work_cv"] ** 2).mean()
    by_node = timings.groupby("node")
    paces = by_node["seconds"].transform("sum") / by_node["flops"].transform("sum")
    expected = paces * timings["flops"]
    ticks = ((timings["tick"] / expected) ** 2).mean()
    squares = (timings["seconds"] / expected - 1) ** 2
    chance = SIGNIFICANT * squares.std(ddof=0) / sqrt(len(squares)) * bool(work or ticks > 1e-4)
    if (variance := found.pop("noise.task") ** 2) > work + ticks / 4 + chance:
        found["noise.task"] = sqrt((variance - work - ticks / 6) / (1 + work))
    elif ticks < COARSE**2:
        found["noise.task"] = 0.0
    runs = max(timings["run_id"].nunique() - 1, 1)
    unsure = (work + ticks / 4) / timings.groupby(["node", "run_id"]).size().mean()
    if found["noise.run"] ** 2 < SIGNIFICANT * sqrt(2 / runs) * unsure:
        found["noise.run"] = 0.0
    return {key: round(value, 4) for key, value in found.items()}


def _fixed_times(timings: pd.DataFrame) -> "pd.Series[float]":
    """Return, by node, the part of a computing time that does not grow with the flops."""
    found = dict.fromkeys(timings["node"], 0.0)
    for node, own in timings[timings["work_cv"] == 0].groupby("node"):
        if len(own) > 2 * LEAST_SAMPLES and own["flops"].nunique() >= LEAST_SAMPLES:
            line = linregress(own["flops"], own["seconds"])
            least = SIGNIFICANT * line.intercept_stderr + 1e-6 * own["seconds"].mean()
            found[node] = line.intercept * (line.intercept > least and line.slope > 0)
    return pd.Series(found, dtype=float)


def _idle_gaps(run: Evidence) -> pd.DataFrame:
    """Return, with its node, how long a core stood idle before each task that had been sent.

    A cold task waited for its container, and so may any task whose policy sets the containers.
    """
    record, case, replay = run.record, run.case, run.replay
    rows = record.attempts.dropna(subset=["start_s", "finish_s"]).sort_values("start_s")
    is_pushed = replay.decisions and replay.decisions[0].ahead == inf
    is_pushed = is_pushed and not case.scenario.has_workflows and record.row["dispatch"] == "eager"
    is_pushed = is_pushed and not run.lacks("arrival_s")
    gaps = [pd.DataFrame({"node": [], "seconds": []})]
    for node in (node for node in case.deployment.workers if node.sharing == "queue"):
        own = rows[rows["worker"] == node.name]
        freed = pd.Series(np.sort(own["finish_s"]), own.index).shift(node.cores)
        sent = own["dispatch_s"].fillna(pd.Series(replay.tasks.arrival[own["task"]], own.index))
        is_there = (sent <= own["start_s"].shift(node.cores)) & (
            own["dispatch_s"].notna() | bool(is_pushed)
        )
        gap = own["start_s"] - np.fmax(freed, own["delivered_s"])
        gap = gap[(own["delivered_s"].notna() | is_there) & own["cold"].ne(1) & (not run.is_scaled)]
        gaps.append(pd.DataFrame({"node": node.name, "seconds": gap.dropna().clip(lower=0)}))
    return pd.concat(gaps)
