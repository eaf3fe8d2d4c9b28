"""Plots of a simulation's errors: per case, and per phase of a task."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from watsapi.analysis.accuracy.errors import Accuracy
from watsapi.analysis.plots.canvas import Drawing, house_style, line_style, new_plot
from watsapi.analysis.plots.phases import LOOKS

MOST_CASES, MOST_METRICS = 24, 6


@house_style()
def error_figure(accuracy: Accuracy) -> Drawing:
    """Draw each metric's error, for the cases furthest off."""
    shown, metrics = accuracy.worst(MOST_CASES), accuracy.metrics[:MOST_METRICS]
    figure, axes = case_axes(accuracy.names[shown])
    for index, metric in enumerate(metrics):
        drawn = axes.errorbar(
            100 * accuracy.cases.loc[shown, metric.error],
            np.arange(len(shown)) + 0.6 * ((index + 0.5) / len(metrics) - 0.5),
            xerr=100 * accuracy.cases.loc[shown, metric.margin].fillna(0),
            **line_style(index, linestyle="none", linewidth=0.8, markersize=4.5),
        )
        figure.entries.append((drawn.lines[0], metric.title))
    axes.set_xlabel(f"Simulated less {accuracy.real.source} (% of {accuracy.real.source})")
    figure.add_legend()
    return figure


@house_style()
def phase_figure(accuracy: Accuracy) -> Drawing:
    """Stack each phase's difference to the left or right of 0, and mark their sum."""
    differences = 1000 * accuracy.phases.differences
    largest = differences.abs().sum(axis="columns").nlargest(MOST_CASES).index
    differences = differences.loc[sorted(largest)]
    figure, axes = case_axes(accuracy.names[differences.index])
    axes.use_sticky_edges = False
    places = np.arange(len(differences))
    left, right = np.zeros(len(places)), np.zeros(len(places))
    for name in differences.columns:
        gaps, (colour, _) = differences[name].to_numpy(), LOOKS[name]
        bars = axes.barh(places, gaps, 0.65, np.where(gaps < 0, left, right), color=colour)
        left, right = left + gaps.clip(max=0), right + gaps.clip(min=0)
        figure.entries.append((bars[0], name))
    (sums,) = axes.plot(left + right, places, "D", color="black", markersize=4)
    axes.set_xlabel(f"Simulated less {accuracy.real.source} (ms per task)")
    figure.entries.append((sums, "their sum: response time"))
    figure.add_legend()
    return figure


def case_axes(names: "pd.Series[str]") -> tuple[Drawing, Axes]:
    """Return a figure with a row for each case, and a line at no error."""
    labels = list(names)
    figure, axes = new_plot(0.8 + 0.26 * len(labels), in_column=0.6 + 0.24 * len(labels))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.grid(axis="x")
    return figure, axes
