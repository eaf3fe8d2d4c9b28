"""Plots of an offloading study: shares of the tasks, and a map of access points and tracks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.patches import Circle

from watsapi.analysis.experiments import split
from watsapi.analysis.plots.canvas import Drawing, house_style, new_panels, new_plot, stack_bars
from watsapi.analysis.quantities import in_order
from watsapi.analysis.text.headings import heading_of
from watsapi.analysis.text.settings import describe, readable

MOST_PANELS, MOST_LABELS, MOST_TRACKS = 12, 30, 8
_FEW_BARS = 4
_COLOURS = ["#17405f", "#6fa8d6", "#f2c14e", "#c8553d", "#8fb996", "#dddddd"]
_LOOKS = list(zip(_COLOURS, ["", "", "////", "....", "xxxx", ""], strict=True))
# Devices leave the range where others come in, so that mark is taller than a cross.
_MARKS: dict[str, dict[str, Any]] = {
    "hand-over": {"marker": "x", "color": "k", "ms": 5, "zorder": 5},
    "leaves the range": {"marker": "|", "color": "#c8553d", "ms": 18, "mew": 1.5, "zorder": 4},
}


@house_style()
def shares_figure(
    cases: pd.DataFrame, x: str, keys: list[str], parts: Mapping[str, str]
) -> Drawing:
    """Stack some columns, by their labels in `parts`, with a panel for each setting of the keys."""
    panels = list(split(cases, keys))
    width = 1.5 if cases[x].nunique() <= _FEW_BARS else 2.8
    figure, grid = new_panels(min(len(panels), MOST_PANELS), width, 2.4, in_column=1.5)
    for axes, (settings, own) in zip(grid, panels, strict=False):
        rows = in_order(own, [x])
        places, shares = np.arange(len(rows)), rows[list(parts)].rename(columns=parts).fillna(0)
        figure.entries = stack_bars(axes, places, shares, _LOOKS)
        axes.set_xticks(places, map(readable, rows[x]))
        axes.set_title(describe(settings), loc="left")
        axes.set(xlabel=heading_of(cases[x]), ylabel="Share of tasks")
    grid[0].set_ylim(0, min(1.0, 1.05 * cases[list(parts)].sum(axis="columns").max()) or 1)
    figure.add_omission(len(grid), len(panels), "panels")
    figure.add_legend()
    return figure


@house_style()
def map_figure(points: pd.DataFrame, tracks: pd.DataFrame, title: str) -> Drawing:
    """Draw each access point, and where devices have tracks its range and their hand-overs."""
    figure, axes = new_plot(4.6, in_column=3.0, title=title)
    for point in points.to_dict("records"):
        at = point["x_m"], point["y_m"]
        if len(tracks):
            axes.add_patch(Circle(at, point["range_m"], color="#6fa8d6", alpha=0.12, linewidth=0))
        if len(points) <= MOST_LABELS:
            axes.annotate(
                point["site"],
                at,
                (0, 6),
                textcoords="offset points",
                ha="center",
                size=8,
            )
    [mark] = axes.plot(points["x_m"], points["y_m"], "^", color="#17405f", zorder=3)
    marks: dict[str, Artist] = {"access point": mark}
    if len(tracks):
        marks["its range"] = axes.patches[0]
    for _, track in list(tracks.groupby("worker", sort=False))[:MOST_TRACKS]:
        axes.plot(track["x_m"], track["y_m"], linewidth=1, marker="o", markersize=4, markevery=[0])
        sites = track["site"].dropna()
        changes = {
            "hand-over": sites.index[1:][sites.to_numpy()[1:] != sites.to_numpy()[:-1]],
            "leaves the range": track.index[track["site"].isna() & track["site"].shift().notna()],
        }
        for label, rows in changes.items():
            if len(own := track.loc[rows]):
                [marks[label]] = axes.plot(own["x_m"], own["y_m"], linestyle="", **_MARKS[label])
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal", adjustable="datalim")
    figure.entries = [(artist, label) for label, artist in marks.items()]
    figure.add_legend()
    return figure
