"""Plots of a fog's network and of the load on its nodes."""

from typing import Any

import networkx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from watsapi.analysis.plots.canvas import Drawing, house_style, line_style, new_plot
from watsapi.analysis.text.numbers import brief, duration
from watsapi.wording import counted

MOST_BRANCHES = 40
MOST_LABELS = 40
MOST_NODES = 15

_COLUMN_POINTS = (180, 110)
_SIDES = [(0, 1), (0, -1), (1, 0), (-1, 0), (0.7, 1), (-0.7, 1), (0.7, -1), (-0.7, -1)]


@house_style()
def tree_figure(links: pd.DataFrame, starts: "pd.Series[int]", title: str) -> Drawing:
    """Draw the tree with a row for each node, with the devices that `starts` counts as leaves."""
    links = links.assign(carried=links["up_bytes"] + links["down_bytes"])
    on_device = links["kind"] == "device"
    devices = links[on_device].groupby("parent", sort=False)
    leaves = devices.agg(node=("node", "size"), latency_s=("latency_s", "mean"))
    leaves = leaves.assign(carried=devices["carried"].sum()).reset_index()
    leaves["label"] = [counted(starts.get(name, 0), "device") for name in leaves["parent"]]
    nodes = links[~on_device].assign(label=links["node"])
    branches = pd.concat([nodes, leaves.assign(node=None)]).to_dict("records")
    root = next(name for name in links["parent"] if name not in set(links["node"]))
    rows: list[tuple[int, int, str, str]] = [(0, 0, root, "")]

    def descend(name: object, above: int) -> None:
        for branch in (branch for branch in branches if branch["parent"] == name):
            link = f"{duration(branch['latency_s'])}, {brief(branch['carried'] / 1e6)} MB"
            rows.append((rows[above][0] + 1, above, branch["label"], link))
            if len(rows) < MOST_BRANCHES:
                descend(branch["node"], len(rows) - 1)

    descend(root, 0)
    del rows[MOST_BRANCHES:]
    figure, axes = new_plot(0.5 + 0.24 * len(rows), in_column=0.4 + 0.17 * len(rows), title=title)
    width = max(12, 2 * max(row[0] for row in rows))
    for y, (depth, above, label, link) in enumerate(rows):
        if depth:
            axes.plot([depth - 1, depth - 1, depth], [above, y, y], color="0.4", linewidth=0.8)
            axes.axhline(y - 0.5, color="0.93", linewidth=0.6, zorder=0)
        axes.plot(depth, y, "o", color="#17405f", markersize=4)
        figure.bounds[axes.text(depth + 0.4, y, label, va="center")] = 0.62 * width - depth
        axes.text(width, y, link, ha="right", va="center", size=8)
    figure.add_omission(len(rows) - 1, len(branches), "branches")
    axes.set(xlim=(-0.3, width), ylim=(len(rows) - 0.5, -0.5))
    axes.set_axis_off()
    return figure


@house_style()
def graph_figure(links: pd.DataFrame, nodes: pd.DataFrame, title: str) -> Drawing:
    """Draw the sites where they lie, or else by a layout. A square has the cloud."""
    links = links[links["kind"] == "site"]
    sites = nodes[nodes["kind"] != "device"].groupby("site")[["x", "y", "utilization"]].max()
    graph = networkx.Graph(zip(links["node"], links["parent"], strict=True))
    graph.add_nodes_from(sites.index)
    known = {site: (x, y) for site, x, y in sites[["x", "y"]].dropna().itertuples()}
    places = _places(graph, known)
    figure, axes = new_plot(5, in_column=2.7, title=title)
    carried = links["up_bytes"] + links["down_bytes"]
    for *ends, size in zip(links["node"], links["parent"], carried, strict=True):
        width = 0.5 + 5 * size / max(carried.max(), 1)
        axes.plot(*np.transpose([places[end] for end in ends]), c="0.6", lw=width, zorder=1)
    clouds = set(nodes.loc[nodes["kind"] == "cloud", "site"])
    for marker, own in ("o", [s for s in graph if s not in clouds]), ("s", list(clouds)):
        x, y = np.reshape([places[site] for site in own], (-1, 2)).T
        load = sites["utilization"].reindex(own).fillna(0)
        dots = axes.scatter(x, y, 60, load, marker=marker, cmap="YlOrRd", vmin=0, vmax=1, ec="0.2")
    if len(graph) <= MOST_LABELS:
        _name_sites(axes, places)
    figure.colorbar(dots, label="Utilisation (0 to 1)", location="bottom", shrink=0.6, aspect=30)
    if carried.any():
        figure.add_note(f"The widest link carried {brief(carried.max() / 1e6)} MB.")
    axes.set(xmargin=0.12, ymargin=0.12, aspect="equal", adjustable="datalim")
    axes.set_axis_off()
    return figure


def _name_sites(axes: Axes, places: dict[str, Any]) -> None:
    """Put each name on the side of its site where it covers least, at the size of a column."""
    spots = np.array(list(places.values()), dtype=float)
    spots *= 1 / (max(np.ptp(spots, axis=0) / _COLUMN_POINTS) or 1)
    taken = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in spots]
    within = Bbox.union(taken).padded(18)

    def covered(box: Bbox) -> float:
        shared = (Bbox.intersection(box, other) for other in taken)
        is_outside = not (within.containsx(box.x0) and within.containsx(box.x1))
        return sum(part.width * part.height for part in shared if part) + 100 * is_outside

    for (site, place), spot in zip(places.items(), spots, strict=True):
        half = np.array([1.8 * len(site), 3.5])
        offsets = [(half + 5) * side for side in _SIDES]
        boxes = [Bbox([spot + offset - half, spot + offset + half]) for offset in offsets]
        best = int(np.argmin(list(map(covered, boxes))))
        taken.append(boxes[best])
        look: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center"}
        axes.annotate(site, place, tuple(offsets[best]), size=7, **look)


def _places(graph: "networkx.Graph[str]", known: dict[str, Any]) -> dict[str, Any]:
    """Keep the positions that are known, if most are, and lay the other sites out among them."""
    if len(known) == len(graph):
        return known
    extent = np.ptp(list(known.values()), axis=0).max() if 2 * len(known) > len(graph) else 0
    if not extent:
        return dict(networkx.spring_layout(graph, seed=0))
    corner = np.min(list(known.values()), axis=0)
    scaled = {site: (np.array(at) - corner) / extent for site, at in known.items()}
    spread = networkx.spring_layout(graph, 0.1, scaled, list(scaled), seed=0)
    return {site: at * extent + corner for site, at in spread.items()}


@house_style()
def utilization_figure(nodes: pd.DataFrame) -> Drawing:
    """Draw a row for each of the busiest nodes, with a mark for each value of `case`."""
    table = nodes.pivot_table("utilization", "node", "case", sort=False)
    table = table[table.any(axis="columns")]
    table = table.loc[table.max(axis="columns").nlargest(MOST_NODES).index]
    figure, axes = new_plot(0.8 + 0.24 * len(table), in_column=0.6 + 0.16 * len(table))
    figure.entries = [
        (axes.plot(table[case], range(len(table)), **line_style(i, linestyle="none"))[0], str(case))
        for i, case in enumerate(table)
    ]
    axes.set_yticks(range(len(table)), list(table.index))
    axes.set(xlabel="Utilisation (0 to 1)", xlim=(-0.02, 1.02), ylim=(len(table) - 0.5, -0.5))
    axes.grid()
    figure.add_legend()
    return figure
