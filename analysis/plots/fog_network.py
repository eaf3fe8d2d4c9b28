"""Plots of a fog's network and of the load on its nodes."""

from typing import Any

import networkx
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from watsapi.analysis.display import counted, duration, number
from watsapi.analysis.plots.canvas import (
    WIDTH_INCHES,
    add_legend,
    house_style,
    line_style,
    new_figure,
    wrapped,
)

MOST_LEAVES = 30
MOST_LABELS = 40
MOST_NODES = 15


@house_style()
def tree_figure(links: pd.DataFrame, starts: "pd.Series[int]", title: str) -> Figure:
    """Draw the tree from left to right, with the devices that `starts` counts as leaves."""
    links = links.assign(carried=links["up_bytes"] + links["down_bytes"])
    on_device = links["kind"] == "device"
    devices = links[on_device].groupby("parent", sort=False)
    leaves = devices.agg(node=("node", "size"), latency_s=("latency_s", "mean"))
    leaves = leaves.assign(carried=devices["carried"].sum()).reset_index()
    leaves["label"] = [counted(starts.get(name, 0), "device") for name in leaves["parent"]]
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
def graph_figure(links: pd.DataFrame, nodes: pd.DataFrame, title: str) -> Figure:
    """Draw the sites where they lie, or else by a layout. A square has the cloud."""
    links = links[links["kind"] == "site"]
    sites = nodes[nodes["kind"] != "device"].groupby("site")[["x", "y", "utilization"]].max()
    graph = networkx.Graph(zip(links["node"], links["parent"], strict=True))
    graph.add_nodes_from(sites.index)
    known = {site: (x, y) for site, x, y in sites[["x", "y"]].dropna().itertuples()}
    places: Any = known if len(known) == len(graph) else networkx.spring_layout(graph, seed=0)
    figure = new_figure(5)
    axes = figure.subplots()
    carried = links["up_bytes"] + links["down_bytes"]
    for *ends, size in zip(links["node"], links["parent"], carried, strict=True):
        width = 0.5 + 5 * size / max(carried.max(), 1)
        axes.plot(*np.transpose([places[end] for end in ends]), c="0.6", lw=width, zorder=1)
    clouds = set(nodes.loc[nodes["kind"] == "cloud", "site"])
    for marker, own in ("o", [s for s in graph if s not in clouds]), ("s", list(clouds)):
        x, y = np.reshape([places[site] for site in own], (-1, 2)).T
        load = sites["utilization"].reindex(own).fillna(0)
        dots = axes.scatter(x, y, 130, load, marker=marker, cmap="YlOrRd", vmin=0, vmax=1, ec="0.2")
    for site in graph if len(graph) <= MOST_LABELS else ():
        axes.annotate(
            wrapped(site, 16), places[site], (0, 9), textcoords="offset points", ha="center"
        )
    figure.colorbar(dots, label="Utilisation (0 to 1)", shrink=0.7)
    widest = f". The widest link carried {number(carried.max() / 1e6)} MB." * bool(carried.any())
    axes.set_title(wrapped(title + widest, 90), loc="left")
    axes.margins(0.1)
    axes.set_axis_off()
    return figure


@house_style()
def utilization_figure(nodes: pd.DataFrame) -> Figure:
    """Draw a row for each of the busiest nodes, with a mark for each value of `case`."""
    table = nodes.pivot_table("utilization", "node", "case", sort=False)
    table = table[table.any(axis="columns")]
    table = table.loc[table.max(axis="columns").nlargest(MOST_NODES).index]
    figure = new_figure(0.8 + 0.24 * len(table))
    axes = figure.subplots()
    entries: list[tuple[Artist, str]] = [
        (axes.plot(table[case], range(len(table)), **line_style(i, linestyle="none"))[0], str(case))
        for i, case in enumerate(table)
    ]
    axes.set_yticks(range(len(table)), [wrapped(name, 30) for name in table.index])
    axes.set(xlabel="Utilisation (0 to 1)", xlim=(-0.02, 1.02), ylim=(len(table) - 0.5, -0.5))
    axes.grid()
    add_legend(axes, entries)
    return figure
