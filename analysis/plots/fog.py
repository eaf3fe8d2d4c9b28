"""Plots of a fog: where its modules run, and its delays over time."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.ticker import MaxNLocator

from watsapi.analysis.plots.canvas import (
    Drawing,
    house_style,
    line_style,
    new_panels,
    new_plot,
    share_done,
    stack_bars,
)
from watsapi.analysis.plots.scales import set_log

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
def placement_figure(counts: pd.DataFrame, title: str) -> Drawing:
    """Stack each module's instances by place. `counts` is indexed by module and users moved."""
    modules = counts.index.unique("module")[:MOST_MODULES]
    moved = counts.index.unique("moved")
    figure, panels = new_panels(len(modules), 1.5, 2.0, in_column=1.4)
    for axes, module in zip(panels, modules, strict=True):
        own = pd.DataFrame(counts.loc[module])
        figure.entries = stack_bars(axes, own.index, own, _BARS)
        axes.set_title(str(module), loc="left")
        axes.set(xlabel="Users moved", ylabel="Instances")
        axes.set_xlim(moved.min() - 0.7, moved.max() + 0.7)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(4, integer=True))
    figure.suptitle(title, x=0.01, ha="left", fontsize=10)
    figure.add_omission(len(modules), len(counts.index.unique("module")), "modules")
    figure.add_legend()
    return figure


@house_style()
def delay_figure(
    passes: pd.DataFrame, events: pd.DataFrame, done: Mapping[str, float], title: str
) -> Drawing:
    """Draw the events, and a line for each `case` of the passes that finished.

    `done` has each case, with the share of its passes that those are.
    """
    figure, axes = new_plot(3.8, in_column=2.3, title=title)
    width = passes["end_s"].max() / TIME_SLICES
    for index, (name, share) in enumerate(done.items()):
        rows = passes[passes["case"] == name]
        slices = (rows["end_s"] // width).clip(upper=TIME_SLICES - 1)
        means = rows.groupby(slices)[["end_s", "delay_s"]].mean()
        [line] = axes.plot(means["end_s"], means["delay_s"], markevery=0.1, **line_style(index))
        figure.entries.append((line, name + share_done(share)))
        moves = events.loc[(events["case"] == name) & (events["event"] == "migrated"), "time_s"]
        look = line_style(index, linestyle="none", markersize=4, clip_on=False)
        height = [1.0 - 0.025 * index] * moves.nunique()
        axes.plot(moves.unique(), height, transform=axes.get_xaxis_transform(), **look)
    for event, (label, look) in _EVENTS.items():
        times = events.loc[events["event"] == event, "time_s"].unique()[:TIME_SLICES]
        lines = [axes.axvline(time, linewidth=0.8, zorder=0, **look) for time in times]
        figure.entries += [(line, label) for line in lines[:1]]
    axes.set(xlabel="Time since the run began (s)", ylabel="Loop delay (s)")
    set_log(axes, "y")
    axes.set_xlim(0)
    axes.grid()
    figure.add_legend()
    return figure
