"""Containers against the calls that they served, over the time of a run."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.functions import NO_CONTAINERS, first_with_containers, with_names
from watsapi.analysis.plots.canvas import WIDTH_INCHES, Drawing, house_style, new_panels
from watsapi.analysis.plots.load import POINTS, mean_between
from watsapi.analysis.plots.records import records_by
from watsapi.analysis.text.numbers import duration, time_unit
from watsapi.errors import InputError
from watsapi.results.layout import CONTAINERS
from watsapi.results.outcomes import outcomes_in
from watsapi.results.reading import Results
from watsapi.wording import counted

MOST_PARTS = 4
_WITHIN = ("application", "worker")
_SPANS = {
    "ready": ("ready_s", "end_s"),
    "alive": ("created_s", "end_s"),
    "calls": ("arrival_s", "finish_s"),
}
# The usual number of calls is one that this share of the slices stays within.
_USUAL = 0.9
_COLD = "#b3003c"
# The marks of cold starts stand on this share of a panel's height, above all the rest.
_MARKS_FROM = 0.86


@house_style()
def containers_figure(cases: Cases, by: str = "policy") -> Drawing:
    """Draw a panel for each case's first run, with means over slices of its time."""
    notes, read = Drawing(1), partial(_first_run, by=by, kept=[])
    found = records_by(cases, by, read, notes, within=_WITHIN, metric="mean_containers")
    if not (runs := [(name, rows) for name, rows in found if len(rows)]):
        raise InputError(NO_CONTAINERS)
    width = WIDTH_INCHES / (1 if len(runs) <= 3 else 2)
    height = 2.8 if len(runs) == 1 else 1.9
    figure, panels = new_panels(len(runs), width, height, 0.7 * height, share_y=by not in _WITHIN)
    figure.notes = notes.notes
    end = max(rows[["end_s", "finish_s"]].max().max() for _, rows in runs)
    edges, (unit, seconds) = np.linspace(0, end, POINTS + 1), time_unit(end)
    colds = [np.histogram(rows["cold_s"].dropna(), edges)[0] for _, rows in runs]
    most = int(np.max(colds))
    levels = [_levels(rows, edges) for _, rows in runs]
    per = _calls_per_step(levels)
    levels = [own.assign(calls=own["calls"] / per) for own in levels]
    entries: dict[str, Artist] = {}
    for axes, (name, _), own, cold in zip(panels, runs, levels, colds, strict=True):
        entries |= _draw_levels(axes, own, edges / seconds, per)
        _mark_cold_starts(axes, (edges[1:] + edges[:-1]) / 2 / seconds, cold / max(most, 1))
        top = _top([own] if by in _WITHIN else levels)
        if (peak := own["calls"].max()) > top:
            name = f"{name} (up to {per * peak:,.0f} calls)"
        axes.set_title(name, loc="left")
        axes.set(xlabel=f"Time since the run began ({unit})", xlim=(0, end / seconds))
        axes.set_ylabel("Containers" if cases.is_fog else "Containers, calls")
        axes.set_ylim(0, top / (_MARKS_FROM - 0.03))
        axes.grid()
    if most:
        label = f"cold starts (tallest: {most:,} in {duration(edges[1])})"
        entries[label] = Line2D([], [], color=_COLD, marker="|", linestyle="none")
    figure.entries = [(artist, label) for label, artist in entries.items()]
    figure.add_legend()
    return figure


def _levels(rows: pd.DataFrame, edges: np.ndarray) -> pd.DataFrame:
    """Return the means in each slice. Containers are `alive` while they start, too."""
    return pd.DataFrame(
        {name: mean_between(rows[a], rows[b], edges) for name, (a, b) in _SPANS.items()}
    )


def _calls_per_step(levels: Sequence[pd.DataFrame]) -> int:
    """Return the power of ten by which calls usually outnumber containers, which may serve many."""
    ratios = [own["calls"].quantile(_USUAL) / (own["alive"].max() or 1) for own in levels]
    return int(10 ** round(np.log10(max(min(ratios), 1))))


def _top(levels: Sequence[pd.DataFrame]) -> float:
    """Return the highest level to show. A backlog of calls must not flatten the containers."""
    containers, calls = (max(own[name].max() for own in levels) for name in ("alive", "calls"))
    usual = min(own["calls"].quantile(_USUAL) for own in levels)
    return float(max(1, containers, min(calls, 1.5 * max(containers, usual))))


def _draw_levels(axes: Axes, levels: pd.DataFrame, x: np.ndarray, per: int) -> dict[str, Artist]:
    """Stack the starting containers on the ready ones, and draw the calls as a line."""
    ready, alive, calls = (levels[name].to_numpy() for name in _SPANS)
    drawn: dict[str, Artist] = {
        "containers ready": axes.stairs(ready, x, fill=True, color="#a9cbe8", lw=0),
        "containers starting": axes.stairs(
            alive, x, baseline=ready, fill=True, color="#e07b00", lw=0
        ),
    }
    if calls.any():
        label = "calls under way" + f" ÷ {per:,}" * (per > 1)
        (drawn[label],) = axes.plot(x, np.append(calls, calls[-1]), "k", lw=0.8, ds="steps-post")
    return drawn


def _mark_cold_starts(axes: Axes, times: np.ndarray, sizes: np.ndarray) -> None:
    """Draw a tick for each slice that has any. A single one among thousands still shows."""
    tops = _MARKS_FROM + (1 - _MARKS_FROM) * sizes[sizes > 0].clip(min=0.1)
    marks = LineCollection(
        [[(x, _MARKS_FROM), (x, top)] for x, top in zip(times[sizes > 0], tops, strict=True)],
        color=_COLD,
        linewidth=1,
        transform=axes.get_xaxis_transform(),
    )
    axes.add_collection(marks, autolim=False)


def _first_run(results: Results, runs: pd.DataFrame, by: str, kept: list[str]) -> pd.DataFrame:
    """Return a row for each container and each call, with only its own times.

    To split by function or worker, the first case that is read chooses the few that are `kept`
    apart, so that all cases have the same panels.
    """
    run = first_with_containers(runs)
    ids = run["run_id"].tolist()
    lives = with_names(results.table(CONTAINERS, ids))[[*_WITHIN, "created_s", "ready_s", "end_s"]]
    rows = lives.assign(ready_s=np.fmin(lives["ready_s"], lives["end_s"]))
    if (run["tasks"] > 0).any():
        tasks = with_names(pd.DataFrame(outcomes_in(results.tasks_of(ids))))
        tasks = tasks[tasks["application"].isin(lives["application"].unique())]
        calls = tasks[[*_WITHIN, "arrival_s"]].assign(
            finish_s=tasks["finish_s"].fillna(tasks["end_s"]).fillna(tasks["arrival_s"]),
            cold_s=tasks["delivered_s"].where(tasks["cold"].eq(True)),
        )
        rows = pd.concat([rows, calls], ignore_index=True)
    if by in _WITHIN and len(counts := rows[by].value_counts()) > MOST_PARTS:
        kept += [] if kept else list(counts.index[: MOST_PARTS - 1])
        others = counted(len(counts.drop(kept, errors="ignore")), "other")
        rows[by] = rows[by].astype(object).where(rows[by].isin(kept), f"the {others}")
    return rows.reindex(columns=[*lives, "arrival_s", "finish_s", "cold_s"])
