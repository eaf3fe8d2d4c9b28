"""Line plots of a metric, with 95 % intervals, that stay readable in grey."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, NullLocator, StrMethodFormatter

from watsapi.analysis.comparing.cases import ORIGIN, Cases
from watsapi.analysis.display import class_names, describe, evenly, heading, setting
from watsapi.analysis.experiments import split, varying
from watsapi.analysis.intervals import margin
from watsapi.analysis.plots.canvas import (
    add_legend,
    add_omission,
    bar_style,
    house_style,
    line_style,
    new_figure,
    set_title,
    wrapped,
)
from watsapi.analysis.report.page import Plot
from watsapi.errors import InputError, suggestion

MOST_LINES, MOST_LABELLED_BARS = 24, 16

_GUIDE_DASHES = ((0, (7, 2)), (0, (1, 2)))
_WIDE_RANGE = 50
_NARROW_BAR = 0.06

Values: TypeAlias = "pd.Series[float]"


@dataclass(frozen=True, eq=False)
class Guide:
    """A line from theory, drawn in black without markers."""

    label: str
    x: Values
    y: Values


def metric_plots(cases: Cases, captions: dict[str, str]) -> Iterator[Plot]:
    """Plot each metric that the cases have, once for each scenario."""
    for metric, caption in captions.items():
        for rows, x, keys in cases.panels(metric):
            yield Plot(line_figure(rows, x, metric, keys), caption)


def metric_figure(cases: Cases, x: str, y: str, by: str) -> Figure:
    """Plot a metric against any column, with a line for each value of `by` and other settings."""
    columns = [str(name) for name in cases.runs.dropna(axis="columns", how="all")]
    for role, name, known in (("x", x, columns), ("by", by, columns)):
        if name not in known:
            raise InputError(f"{role}: {_lack(cases, name)} {suggestion(name, known)}")
    metrics = [*cases.metrics, "speedup"]
    if y not in metrics or y not in cases.table or cases.table[y].isna().all():
        others = [name for name in metrics if name != y]
        raise InputError(f"y: the runs have no metric {y!r}. {suggestion(y, others)}")

    keys = list(dict.fromkeys([by, *cases.keys, *([] if x in cases.metrics else [x])]))
    if {x, by} <= set(cases.table):
        points = cases.once(cases.table, but=[x])
        keys = list(
            dict.fromkeys([by, *cases.line_keys(points, x), *([] if x in cases.metrics else [x])])
        )
    elif y in cases.metrics:
        grouped = cases.once(cases.runs, but=[x]).groupby(keys, dropna=False, sort=False)
        values = grouped[[name for name in dict.fromkeys([x, y]) if name not in keys]]
        points = values.mean().join(margin(values.sem(), values.count() - 1).add_prefix("ci95_"))
        points = points.reset_index()
    else:
        raise InputError(f"y: {y} belongs to a whole case. Choose settings for x and by.")
    points = points.dropna(subset=[x, y])
    if points.empty:
        raise InputError(f"No run has both {x} and {y}. Choose other columns.")
    along = _along(points, keys, x, by)
    return line_figure(points, x, y, [key for key in keys if key not in along])


def _lack(cases: Cases, name: str) -> str:
    return (
        f"{name} is empty in every run." if name in cases.runs else f"there is no column {name!r}."
    )


def _along(points: pd.DataFrame, keys: list[str], x: str, by: str) -> list[str]:
    """Return the key that changes along a line, if any: x, or the setting behind it."""
    if x in keys:
        return [x]
    # An outcome such as the offered load follows a setting: take the one that moves it most.
    spread = {
        key: points.groupby(key, dropna=False)[x].mean().std()
        for key in varying(points, keys)
        if key not in (by, *ORIGIN)
    }
    return [max(spread, key=lambda key: spread[key])] if spread else []


@house_style()
def line_figure(
    points: pd.DataFrame, x: str, y: str, keys: Sequence[str], guides: Sequence[Guide] = ()
) -> Figure:
    """Draw a line for each combination of the keys, and name in the title those that are fixed."""
    figure = new_figure(3.8)
    axes = figure.subplots()
    if "policy" in points:
        points = points.assign(policy=points["policy"].map(class_names(points["policy"].unique())))
    changing = varying(points, keys)
    lines = list(split(points, changing))
    numeric = points[x].dtype.kind in "iuf"
    categories = [] if numeric else list(points[x].map(setting).unique())
    entries: list[tuple[Artist, str]] = []
    for index, (settings, rows) in enumerate(lines[:MOST_LINES]):
        margins = f"ci95_{y}"
        rows = rows.assign(**{margins: rows[margins].fillna(0) if margins in rows else 0.0})
        if numeric:
            rows, every = rows.sort_values(x), max(1, len(rows) // 25)
            bars = axes.errorbar(
                rows[x], rows[y], rows[margins], markevery=every, **line_style(index)
            )
            entries.append((bars.lines[0], describe(settings)))
        else:
            width = 0.7 / min(len(lines), MOST_LINES)
            places = rows[x].map(setting).map(categories.index) + width * (index + 0.5) - 0.35
            drawn = axes.bar(places, rows[y], width, yerr=rows[margins], **bar_style(index))
            if len(points) <= MOST_LABELLED_BARS:
                _label_bars(
                    axes, places, rows[y], rows[margins], points[y], width / len(categories)
                )
            entries.append((drawn[0], describe(settings)))
    if guides and not changing:
        entries = [(entries[0][0], str(points["source"].iloc[0]))]
    for guide, dashes in zip(guides, _GUIDE_DASHES, strict=False):
        (line,) = axes.plot(guide.x, guide.y, color="black", linestyle=dashes, lw=1, zorder=1.9)
        entries.append((line, guide.label))

    title = describe({key: points[key].iloc[0] for key in keys if key not in changing})
    add_omission(figure, MOST_LINES, len(lines), "series")
    set_title(axes, wrapped(title, 70))
    axes.set(xlabel=wrapped(heading(x), 70), ylabel=wrapped(heading(y), 45))
    _scale(axes, points[x], points[y], categories)
    if changing or guides:
        add_legend(axes, entries)
    return figure


def _label_bars(
    axes: Axes, places: Values, heights: Values, margins: Values, whole: Values, width: float
) -> None:
    """Write each height above its interval, upright if the bar's `width` of the axes is small."""
    spell, turn = evenly(whole.tolist()), 90 if width < _NARROW_BAR else 0
    tops = (heights + margins).clip(0, 1 if _is_share(whole) else None)
    for place, top, height in zip(places, tops, heights, strict=True):
        look: dict[str, Any] = {"ha": "center", "va": "bottom", "rotation": turn}
        axes.annotate(spell(height), (place, top), (0, 2), textcoords="offset points", **look)


def _is_share(values: Values) -> bool:
    return str(values.name).endswith(("_rate", "utilization")) and values.max() <= 1


def _scale(axes: Axes, x: Values, y: Values, names: list[str]) -> None:
    axes.grid(axis="y" if names else "both")
    if names:
        axes.set_xticks(range(len(names)), [wrapped(name, 18) for name in names])
        axes.set_xlim(-0.7, len(names) - 0.3)
        axes.tick_params(axis="x", labelrotation=90 if len(names) > 7 else 0)
    elif x.max() > _WIDE_RANGE * x.min() > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    elif not np.mod(x, 1).any():
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    is_wide = str(y.name).endswith("_delay_s") and y.max() > _WIDE_RANGE / 5 * y.min() > 0
    if is_wide and not names:  # A bar's length means nothing on a logarithmic axis.
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    elif y.min() >= 0:
        top = min(axes.dataLim.y1, 1) if _is_share(y) else axes.dataLim.y1
        axes.set_ylim(0, 1.08 * top or 1)
