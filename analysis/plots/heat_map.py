"""A metric over two swept keys."""

import math
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.display import class_names, describe, evenly, heading, setting
from watsapi.analysis.experiments import split, varying
from watsapi.analysis.plots.canvas import (
    WIDTH_INCHES,
    add_omission,
    house_style,
    new_figure,
    wrapped,
)
from watsapi.errors import InputError, suggestion

MOST_PANELS, MOST_LABELLED_CELLS = 9, 64


@house_style()
def heat_map(cases: Cases, x: str, y: str, metric: str) -> Figure:
    """Draw a panel for each value of the other settings, on one scale of colours."""
    swept = varying(cases.table, cases.settings)
    if x == y or not {x, y} <= set(swept):
        given = ", ".join(swept) or "none"
        raise InputError(f"x and by: a heat map needs two keys that vary. Here those are: {given}.")
    if metric not in cases.metrics:
        raise InputError(
            f"y: the runs have no metric {metric!r}. {suggestion(metric, cases.metrics)}"
        )
    rows = cases.once(cases.table, but=[x, y])
    rows = rows.assign(policy=rows["policy"].map(class_names(rows["policy"].unique())))
    groups = list(split(rows, varying(rows, [key for key in cases.line_keys(rows, x) if key != y])))
    shown = groups[:MOST_PANELS]
    columns = min(len(shown), 3)
    lines = math.ceil(len(shown) / columns)
    figure = new_figure(0.6 + 2.9 * lines, min(WIDTH_INCHES, 1.5 + 4 * columns))
    panels = figure.subplots(lines, columns, squeeze=False).ravel()
    low, high, spell = rows[metric].min(), rows[metric].max(), evenly(rows[metric].tolist())
    for axes, (settings, own) in zip(panels, shown, strict=False):
        cells = own.pivot(index=y, columns=x, values=metric)
        cells = cells.reindex(index=_in_order(own[y]), columns=_in_order(own[x]))
        image = axes.imshow(cells, "viridis", vmin=low, vmax=high, origin="lower", aspect="auto")
        for row, values in enumerate(cells.to_numpy() if cells.size <= MOST_LABELLED_CELLS else ()):
            for column, value in enumerate(values):
                ink = "white" if value < (low + high) / 2 else "black"
                axes.text(column, row, spell(value), ha="center", va="center", color=ink, size=8)
        axes.set_xticks(range(len(cells.columns)), map(setting, cells.columns))
        axes.set_yticks(range(len(cells.index)), map(setting, cells.index))
        axes.set(xlabel=heading(x), ylabel=heading(y))
        axes.set_title(wrapped(describe(settings), 34), loc="left")
    for axes in panels[len(shown) :]:
        axes.set_visible(False)
    figure.colorbar(image, ax=panels.tolist(), label=heading(metric))
    add_omission(figure, len(shown), len(groups), "panels")
    return figure


def _in_order(values: "pd.Series[Any]") -> list[Any]:
    """Numbers rise. Words, and quantities such as "5ms", keep the sweep's order."""
    return sorted(values.unique()) if values.dtype.kind in "iuf" else list(values.unique())
