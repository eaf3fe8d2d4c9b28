"""Round trips over time, in a panel for each pair of sites."""

import math

import pandas as pd
from matplotlib.axes import Axes

from watsapi.analysis.experiments import split
from watsapi.analysis.plots.canvas import Drawing, house_style, wrapped
from watsapi.analysis.probes.round_trips import PAIR, answered, pair_name
from watsapi.analysis.text.numbers import time_unit

MOST_PANELS = 18

_MOST_POINTS = 100
_COLOUR = "#0072b2"


@house_style()
def round_trip_figure(samples: pd.DataFrame, source: str) -> tuple[Drawing, str]:
    """Draw the samples, of which there is at least one, and return the figure with a caption."""
    rows = answered(samples)
    pairs = list(split(rows, PAIR))
    shown = pairs[:MOST_PANELS]
    unit, seconds = time_unit(rows["time_s"].max())
    columns = len(shown) if len(shown) < 3 else 2 if len(shown) == 4 else 3
    lines = math.ceil(len(shown) / columns)
    figure = Drawing(0.8 + 1.9 * lines)
    for index, (pair, own) in enumerate(shown):
        axes = figure.add_subplot(lines, columns, index + 1)
        axes.set_title(wrapped(pair_name(pair), 96 // columns), loc="left")
        _draw(axes, own["time_s"] / seconds, own["round_trip_s"] * 1000)
        axes.set_xlim(0, rows["time_s"].max() / seconds or 1)
    figure.supxlabel(f"Time since the first sample ({unit})", fontsize="medium")
    figure.supylabel(f"Round trip (ms), {source}", fontsize="medium")
    caption = "Round trips over time. Each panel has its own vertical scale."
    if any(len(own) > _MOST_POINTS for _, own in shown):
        caption += (
            f" Where a pair has more than {_MOST_POINTS} samples, each point is the median of a "
            "slice of time, and the band spans its 5th to 95th percentile."
        )
    if len(shown) < len(pairs):
        caption += f" Only the first {len(shown)} of {len(pairs)} pairs are drawn."
    return figure, caption


def _draw(axes: Axes, times: "pd.Series[float]", trips: "pd.Series[float]") -> None:
    slices = times if len(times) <= _MOST_POINTS else pd.cut(times, _MOST_POINTS, labels=False)
    middles, grouped = times.groupby(slices).mean(), trips.groupby(slices)
    low, high = grouped.quantile(0.05), grouped.quantile(0.95)
    axes.fill_between(middles, low, high, color=_COLOUR, alpha=0.25, linewidth=0)
    axes.plot(middles, grouped.median(), ".-", color=_COLOUR, linewidth=0.8, markersize=2.5)
    axes.set_ylim(0, 1.1 * high.max() or 1)
    axes.grid()
