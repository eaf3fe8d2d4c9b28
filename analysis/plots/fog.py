"""Plots of a fog: its tree, where its modules run, and its delays over time."""

import math

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from watsapi.analysis.display import counted, duration, number
from watsapi.analysis.plots.canvas import WIDTH_INCHES, add_legend, house_style, line_style, wrapped

MOST_LEAVES = 30
MOST_MODULES = 12
TIME_SLICES = 130

_BARS = [("#6fa8d6", ""), ("#17405f", ""), ("#f2c14e", "////")]


@house_style()
def topology_figure(links: pd.DataFrame, title: str) -> Figure:
    """Draw the tree from left to right, with each cloudlet's devices as one leaf."""
    links = links.assign(carried=links["up_bytes"] + links["down_bytes"])
    on_device = links["kind"] == "device"
    devices = links[on_device].groupby("parent", sort=False)
    leaves = devices.agg(node=("node", "size"), latency_s=("latency_s", "mean"))
    leaves = leaves.assign(carried=devices["carried"].sum()).reset_index()
    leaves["label"] = [counted(count, "device") for count in leaves["node"]]
    nodes = links[~on_device].assign(label=links["node"])
    branches = pd.concat([nodes, leaves.assign(node=None)]).to_dict("records")
    root = next(name for name in links["parent"] if name not in set(links["node"]))
    figure = Figure()
    axes = figure.subplots()
    rows: list[int] = []

    def draw(name: object, label: str, depth: int) -> float:
        below = [branch for branch in branches if branch["parent"] == name]
        drawn = [
            (branch, draw(branch["node"], branch["label"], depth + 1))
            for branch in below
            if len(rows) < MOST_LEAVES
        ]
        if not drawn:
            rows.append(depth)
        y = float(np.mean([y for _, y in drawn])) if drawn else len(rows)
        for branch, to in drawn:
            axes.plot([depth, depth + 0.3, depth + 1], [y, to, to], color="0.4", linewidth=1)
            text = f"{duration(branch['latency_s'])}\n{number(branch['carried'] / 1e6)} MB"
            axes.text(depth + 0.56, to, text, ha="center", va="center", size=8, linespacing=1.7)
        box = {"boxstyle": "round", "facecolor": "#e9edf1", "edgecolor": "0.4"}
        axes.text(depth, y, wrapped(label, 14), ha="center", va="center", bbox=box)
        return y

    draw(root, root, 0)
    part = f" (the first {MOST_LEAVES} branches)" if len(rows) >= MOST_LEAVES else ""
    figure.set_size_inches(WIDTH_INCHES, 0.7 + 0.55 * len(rows))
    axes.set_title(wrapped(title + part, 90), loc="left")
    axes.set(xlim=(-0.3, max(rows) + 0.3), ylim=(len(rows) + 0.5, 0.5))
    axes.set_axis_off()
    return figure


@house_style()
def placement_figure(counts: pd.DataFrame, title: str) -> Figure:
    """Stack each module's instances by place. `counts` is indexed by module and users moved."""
    modules = counts.index.unique("module")[:MOST_MODULES]
    moved = counts.index.unique("moved")
    columns = min(len(modules), 5)
    lines = math.ceil(len(modules) / columns)
    figure = Figure(figsize=(WIDTH_INCHES, 1.0 + 1.6 * lines))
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
def delay_figure(passes: pd.DataFrame, title: str) -> Figure:
    """Draw a line for each value of `case`, from rows with end_s and delay_s."""
    figure = Figure(figsize=(WIDTH_INCHES, 3.8))
    axes = figure.subplots()
    width = passes["end_s"].max() / TIME_SLICES
    entries: list[tuple[Artist, str]] = []
    for index, (name, rows) in enumerate(passes.groupby("case", sort=False)):
        means = rows.groupby(rows["end_s"] // width)[["end_s", "delay_s"]].mean()
        [line] = axes.plot(means["end_s"], means["delay_s"], markevery=0.1, **line_style(index))
        entries.append((line, str(name)))
    axes.set_title(wrapped(title, 70), loc="left")
    axes.set(xlabel="Time since the run began (s)", ylabel="Loop delay (s)", yscale="log")
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    if passes["delay_s"].max() > 10 * passes["delay_s"].min():
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set_xlim(0)
    axes.grid()
    add_legend(axes, entries)
    return figure
