"""Plots of one run's devices: their charge, when they were connected, and where they went."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.patches import Circle

from watsapi.analysis.plots.canvas import Drawing, house_style, line_style, new_plot
from watsapi.analysis.text.numbers import time_unit
from watsapi.analysis.text.settings import natural_order

MOST_LINES = 10
MOST_ROWS = 30


@house_style()
def charge_figure(events: pd.DataFrame, title: str) -> Drawing:
    """Draw the charge of the devices that lost the most, and in grey that of the others."""
    figure, axes = new_plot(3.6, in_column=2.2, title=title)
    unit, seconds = time_unit(events["time_s"].max())
    devices = events.groupby("worker")
    fall = (devices["charge"].first() - devices["charge"].last()).sort_values(ascending=False)
    for index, name in enumerate(fall.index):
        own, named = devices.get_group(name), index < MOST_LINES
        look = line_style(index) if named else {"color": "0.8", "linewidth": 0.6, "zorder": 1}
        [line] = axes.plot(own["time_s"] / seconds, 100 * own["charge"], markevery=0.2, **look)
        if index <= MOST_LINES:
            figure.entries.append(
                (line, str(name) if named else f"{len(fall) - MOST_LINES} others")
            )
    axes.set(xlabel=f"Time since the run began ({unit})", ylabel="Charge (%)")
    axes.grid()
    figure.add_legend()
    return figure


@house_style()
def connection_figure(events: pd.DataFrame, title: str) -> Drawing:
    """Draw a bar for each time that a device was connected."""
    names = sorted(events["worker"].unique(), key=natural_order)[:MOST_ROWS]
    figure, axes = new_plot(1.2 + 0.17 * len(names), in_column=0.8 + 0.12 * len(names), title=title)
    unit, seconds = time_unit(events["time_s"].max())
    marks: dict[str, Artist] = {}
    for row, name in enumerate(names):
        own = events[events["worker"] == name]
        spans = [(start / seconds, (end - start) / seconds) for start, end in _connections(own)]
        marks["connected"] = axes.broken_barh(spans, (row - 0.35, 0.7), color="#6fa8d6")
        for time in own.loc[own["event"] == "depleted", "time_s"]:
            [marks["battery empty"]] = axes.plot(time / seconds, row, "kx", clip_on=False)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=f"Time since the run began ({unit})", ylim=(len(names) - 0.5, -0.5))
    axes.set_xlim(0, events["time_s"].max() / seconds or 1)
    axes.grid(axis="x")
    figure.entries = [(artist, label) for label, artist in marks.items()]
    figure.add_legend()
    return figure


@house_style()
def track_figure(tracks: pd.DataFrame, radius: float, title: str) -> Drawing:
    """Draw where devices went, with a marker where each began."""
    figure, axes = new_plot(5.5, in_column=3.1, title=title)
    for index, name in enumerate(sorted(tracks["worker"].unique(), key=natural_order)[:MOST_LINES]):
        own = tracks[tracks["worker"] == name]
        look = line_style(index, linewidth=0.8, markersize=8)
        figure.entries.append((axes.plot(own["x_m"], own["y_m"], markevery=[0], **look)[0], name))
    figure.entries.append((axes.plot(0, 0, "k*", markersize=10)[0], "access point"))
    figure.entries.append(
        (axes.add_patch(Circle((0, 0), radius, fill=False)), f"range, {radius:g} m")
    )
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal", adjustable="datalim")
    figure.add_legend()
    return figure


def _connections(events: pd.DataFrame) -> Iterator[tuple[float, float]]:
    since = None
    for time, event in zip(events["time_s"], events["event"], strict=True):
        if event == "joined":
            since = time
        elif event != "charge" and since is not None:
            yield since, time
            since = None
