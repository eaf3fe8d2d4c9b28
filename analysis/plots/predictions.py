"""Plot each case's prediction with its interval, and the real runs beside it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from watsapi.analysis.comparing.matching import Case
from watsapi.analysis.experiments import varying
from watsapi.analysis.plots.accuracy import MOST_CASES, case_axes
from watsapi.analysis.plots.canvas import INTERVAL_STYLE, Drawing, house_style, line_style
from watsapi.analysis.predictions.intervals import NAME, interval_of
from watsapi.analysis.text.headings import heading
from watsapi.analysis.text.settings import describe


@house_style()
def prediction_figure(cases: Sequence[tuple[Case, Sequence[Case]]], metric: str) -> Drawing:
    """Draw a row for each simulated case, which comes with the real cases that match it."""
    shown, experiment = cases[:MOST_CASES], cases[0][0].experiment
    keys = varying(experiment.runs, experiment.settings) or ["policy"]
    names = [describe({key: case.settings[key] for key in keys}) for case, _ in shown]
    figure, axes = case_axes(pd.Series(names))
    places = np.arange(len(shown))
    low, high = np.transpose([interval_of(case.runs, metric) for case, _ in shown])
    bars = axes.barh(places, high - low, 0.6, low, **INTERVAL_STYLE)
    means = [case.runs[metric].mean() for case, _ in shown]
    (marks,) = axes.plot(means, places, "|", color="black", markersize=9, markeredgewidth=1.5)
    figure.entries += [(marks, "simulated"), (bars[0], NAME)]
    real = [(place, other) for place, (_, others) in enumerate(shown) for other in others]
    for index, source in enumerate(dict.fromkeys(case.experiment.source for _, case in real), 1):
        own = [(v, p) for p, c in real if c.experiment.source == source for v in c.values(metric)]
        (dots,) = axes.plot(*np.transpose(own), **line_style(index, linestyle="none", markersize=4))
        figure.entries.append((dots, f"{source} run"))
    axes.set(xlabel=heading(metric), xlim=(0, 1.05 * axes.dataLim.x1))
    figure.add_omission(len(shown), len(cases), "cases")
    figure.add_legend()
    return figure
