"""Plots of the records within runs: how response times are spread, and load over time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.display import class_names, describe
from watsapi.analysis.experiments import split, varying
from watsapi.analysis.plots.canvas import (
    add_legend,
    add_omission,
    house_style,
    line_style,
    new_figure,
)
from watsapi.analysis.plots.lines import MOST_LINES
from watsapi.errors import InputError

MOST_CASES, MOST_RUNS, POINTS = 8, 5, 200
_LONG_TAIL = 100
# A task is in each of these from one of its times until another.
_STAGES = {
    "Tasks at the\nscheduler": ("arrival_s", "dispatch_s"),
    "Tasks queued\non workers": ("delivered_s", "start_s"),
    "Tasks\nrunning": ("start_s", "finish_s"),
}


@house_style()
def distribution_figure(cases: Cases) -> Figure:
    """Draw the share of tasks, or of a fog's loops, that were done within each time."""
    figure = new_figure(3.8)
    axes, entries = figure.subplots(), list[tuple[Artist, str]]()
    is_fog = cases.size == "moved"
    for name, rows in _records(cases, MOST_RUNS, figure):
        if not is_fog:
            rows = rows[rows["task"] >= rows["warmup"]]
            rows = rows.sort_values("return_s").drop_duplicates(["run_id", "task"])
        seconds = rows["delay_s"] if is_fog else rows["return_s"] - rows["arrival_s"]
        if seconds.notna().any():
            shares = np.linspace(0, 1, POINTS)
            look = line_style(len(entries), markevery=0.1)
            [line] = axes.plot(seconds.quantile(shares), shares * seconds.notna().mean(), **look)
            entries.append((line, name))
    if not entries:
        raise InputError(
            "kind: no run has both the arrival and the return of a task. Choose another."
        )
    what = ("Loop delay", "finished loops") if is_fog else ("Response time", "tasks")
    axes.set(xlabel=f"{what[0]} (s)", ylabel=f"Share of {what[1]} done by then", ylim=(0, 1.02))
    drawn = np.concatenate([line.get_xdata() for line in axes.lines])
    if drawn.max() > _LONG_TAIL * np.median(drawn) > 0:
        axes.set_xscale("log")
    else:
        axes.set_xlim(0)
    axes.grid()
    add_legend(axes, entries)
    return figure


@house_style()
def load_figure(cases: Cases) -> Figure:
    """Draw the mean number of tasks in each stage, over slices of each case's first run."""
    if cases.size == "moved":
        raise InputError("kind: a fog has no tasks. Its report shows delay over time.")
    figure = new_figure(5)
    panels, entries = figure.subplots(len(_STAGES), sharex=True), list[tuple[Artist, str]]()
    for name, rows in _records(cases, 1, figure):
        if not (end := rows[["end_s", "finish_s"]].max().max()) > 0:
            continue
        edges, look = np.linspace(0, end, POINTS + 1), line_style(len(entries), markevery=0.1)
        for axes, (first, last) in zip(panels, _STAGES.values(), strict=True):
            own = rows[rows["attempt"] == 0] if first == "arrival_s" else rows
            ends = own[last].fillna(own["end_s"]).fillna(end).where(own[first].notna())
            if own[first].isna().all() or own[last].isna().all():
                continue  # An imported log may lack these times.
            seconds = _time_since(own[first], edges) - _time_since(ends, edges)
            points = (edges[1:] + edges[:-1]) / 2, np.diff(seconds) / np.diff(edges)
            axes.plot(*points, **look)
        entries.append((Line2D([], [], **look), name))
    for axes, stage in zip(panels, _STAGES, strict=True):
        axes.set(ylabel=stage, ylim=(0, max(1, 1.08 * axes.dataLim.y1)))
        axes.grid()
    panels[-1].set(xlabel="Time since the run began (s)", xlim=(0, None))
    add_legend(panels[0], entries)
    return figure


def _time_since(times: "pd.Series[float]", edges: np.ndarray) -> np.ndarray:
    """Sum, at each edge, the seconds since each of the times before it."""
    ordered = np.sort(times.dropna())
    passed = np.searchsorted(ordered, edges)
    return np.asarray(passed * edges - np.cumsum([0, *ordered])[passed])


def _records(cases: Cases, runs_each: int, figure: Figure) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the names and the records of a few cases of each policy, spread over the sweep."""
    runs = cases.once(cases.runs)
    runs = runs.assign(policy=runs["policy"].map(class_names(runs["policy"].unique())))
    changing = varying(runs, cases.keys) or ["policy"]
    policies = [list(split(own, ["folder", *changing])) for _, own in split(runs, ["policy"])]
    count = sum(map(len, policies))
    each = MOST_CASES if count <= MOST_CASES else max(1, MOST_CASES // len(policies))
    chosen = [
        groups[index]
        for groups in policies
        for index in np.unique(np.linspace(0, len(groups) - 1, each).round().astype(int))
    ][:MOST_LINES]
    add_omission(figure, len(chosen), count, "cases")
    for settings, own in chosen:
        folder = settings.pop("folder")
        experiment = next(e for e in cases.experiments if str(e.results.folder) == folder)
        rows = experiment.results.table(
            experiment.kind.records, own["run_id"].head(runs_each).tolist()
        )
        stated = settings.get("workload.warmup", experiment.configured("workload.warmup") or 0)
        warmups = own.set_index("run_id").get("warmup_tasks", pd.Series(dtype=float))
        yield describe(settings), rows.assign(warmup=rows["run_id"].map(warmups).fillna(stated))
