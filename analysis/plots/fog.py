"""Plots of a fog: where its modules run, and its delays over time."""

import math
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from watsapi.analysis.plots.canvas import (
    add_legend,
    house_style,
    line_style,
    new_figure,
    wrapped,
)

MOST_MODULES = 12
TIME_SLICES = 130

_EVENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "handed_over": ("a user moved", {"color": "0.8"}),
    "failed": ("a failure", {"color": "#b00020"}),
    "depleted": ("a battery ran out", {"color": "#b00020", "linestyle": "-."}),
    "repaired": ("a repair", {"color": "#b00020", "linestyle": ":"}),
}
_BARS = [("#6fa8d6", ""), ("#17405f", ""), ("#f2c14e", "////")]


@house_style()
def placement_figure(counts: pd.DataFrame, title: str) -> Figure:
    """Stack each module's instances by place. `counts` is indexed by module and users moved."""
    modules = counts.index.unique("module")[:MOST_MODULES]
    moved = counts.index.unique("moved")
    columns = min(len(modules), 5)
    lines = math.ceil(len(modules) / columns)
    figure = new_figure(1.0 + 1.6 * lines)
    panels = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel()
    bars = {}
    for axes, module in zip(panels, modules, strict=False):
        own = pd.DataFrame(counts.loc[module])
        bottoms = own.cumsum(axis="columns") - own
        for place, (colour, hatch) in zip(own, _BARS, strict=True):
            look = {"color": colour, "hatch": hatch, "edgecolor": "#333333", "linewidth": 0.4}
            bars[place] = axes.bar(own.index, own[place], bottom=bottoms[place], **look)
        axes.set_title(wrapped(str(module), 26), loc="left", fontsize=9)
        axes.set_xlim(moved.min() - 0.7, moved.max() + 0.7)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(4, integer=True))
    for axes in panels[len(modules) :]:
        axes.set_visible(False)
    figure.suptitle(wrapped(title, 60), x=0.01, ha="left", fontsize=10)
    figure.supxlabel("Users moved", fontsize="medium")
    figure.supylabel("Instances", fontsize="medium")
    figure.legend(bars.values(), map(str, bars), loc="outside upper right", ncols=len(bars))
    return figure


@house_style()
def delay_figure(passes: pd.DataFrame, events: pd.DataFrame, title: str) -> Figure:
    """Draw a line for each value of `case`, from rows with end_s and delay_s, and the events."""
    figure = new_figure(3.8)
    axes = figure.subplots()
    width = passes["end_s"].max() / TIME_SLICES
    entries: list[tuple[Artist, str]] = []
    for index, (name, rows) in enumerate(passes.groupby("case", sort=False)):
        means = rows.groupby((rows["end_s"] // width).clip(upper=TIME_SLICES - 1))[
            ["end_s", "delay_s"]
        ].mean()
        [line] = axes.plot(means["end_s"], means["delay_s"], markevery=0.1, **line_style(index))
        entries.append((line, str(name)))
        moves = events.loc[(events["case"] == name) & (events["event"] == "migrated"), "time_s"]
        look = line_style(index, linestyle="none", markersize=4, clip_on=False)
        height = [1.0 - 0.025 * index] * moves.nunique()
        axes.plot(moves.unique(), height, transform=axes.get_xaxis_transform(), **look)
    for event, (label, look) in _EVENTS.items():
        times = events.loc[events["event"] == event, "time_s"].unique()[:TIME_SLICES]
        lines = [axes.axvline(time, linewidth=0.8, zorder=0, **look) for time in times]
        entries += [(line, label) for line in lines[:1]]
    axes.set_title(wrapped(title, 70), loc="left")
    axes.set(xlabel="Time since the run began (s)", ylabel="Loop delay (s)", yscale="log")
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    if passes["delay_s"].max() > 10 * passes["delay_s"].min():
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set_xlim(0)
    axes.grid()
    add_legend(axes, entries)
    return figure
