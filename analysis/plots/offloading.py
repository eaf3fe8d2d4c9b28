"""Plots of an offloading study: shares of the tasks, and a map of access points and tracks."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from watsapi.analysis.display import describe, heading, setting
from watsapi.analysis.experiments import split
from watsapi.analysis.plots.canvas import house_style, new_figure, wrapped

MOST_PANELS, MOST_LABELS, MOST_TRACKS = 12, 30, 8
_COLOURS = ["#17405f", "#6fa8d6", "#f2c14e", "#c8553d", "#8fb996", "#dddddd"]
_LOOKS = list(zip(_COLOURS, ["", "", "////", "....", "xxxx", ""], strict=True))


@house_style()
def shares_figure(cases: pd.DataFrame, x: str, keys: list[str], parts: Mapping[str, str]) -> Figure:
    """Stack some columns, by their labels in `parts`, with a panel for each setting of the keys."""
    panels = list(split(cases, keys))[:MOST_PANELS]
    columns = min(len(panels), 3)
    lines = math.ceil(len(panels) / columns)
    figure = new_figure(1.1 + 1.9 * lines)
    grid = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel()
    bars = {}
    for axes, (settings, rows) in zip(grid, panels, strict=False):
        places, bottoms = np.arange(len(rows)), np.zeros(len(rows))
        for index, (column, label) in enumerate(parts.items()):
            (colour, hatch), heights = (
                _LOOKS[index % len(_LOOKS)],
                rows[column].fillna(0).to_numpy(),
            )
            look = {"color": colour, "hatch": hatch, "edgecolor": "#333333", "linewidth": 0.4}
            bars[label] = axes.bar(places, heights, bottom=bottoms, **look)
            bottoms = bottoms + heights
        labels = [wrapped(setting(value), 16) for value in rows[x]]
        axes.set_xticks(places, labels, rotation=90 * (sum(map(len, labels)) * columns > 60))
        axes.set_title(wrapped(describe(settings), 28), loc="left", fontsize=9)
    for axes in grid[len(panels) :]:
        axes.set_visible(False)
    grid[0].set_ylim(0, min(1.0, 1.05 * cases[list(parts)].sum(axis="columns").max()) or 1)
    figure.supxlabel(heading(x), fontsize="medium")
    figure.supylabel("Share of tasks", fontsize="medium")
    figure.legend(bars.values(), bars, loc="outside upper right", ncols=len(bars))
    return figure


@house_style()
def map_figure(points: pd.DataFrame, tracks: pd.DataFrame, title: str) -> Figure:
    """Draw each access point, with its range where devices have tracks."""
    figure = new_figure(4.6)
    axes = figure.subplots()
    for point in points.to_dict("records"):
        at = point["x_m"], point["y_m"]
        if len(tracks):
            axes.add_patch(Circle(at, point["range_m"], color="#6fa8d6", alpha=0.12, linewidth=0))
        if len(points) <= MOST_LABELS:
            axes.annotate(
                wrapped(point["site"], 20),
                at,
                (0, 6),
                textcoords="offset points",
                ha="center",
                size=8,
            )
    axes.plot(points["x_m"], points["y_m"], "^", color="#17405f", zorder=3)
    for _, track in list(tracks.groupby("worker", sort=False))[:MOST_TRACKS]:
        axes.plot(track["x_m"], track["y_m"], linewidth=1, marker="o", markersize=4, markevery=[0])
    axes.set_title(wrapped(title, 80), loc="left")
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    return figure
