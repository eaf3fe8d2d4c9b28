"""Line plots of a metric, with 95 % intervals, that stay readable in grey."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator, MultipleLocator, PercentFormatter

from watsapi.analysis.comparing.cases import (
    ORIGIN,
    Cases,
    check_metric,
    share_late,
    share_lost,
    to_show,
)
from watsapi.analysis.experiments import split, varying
from watsapi.analysis.intervals import bounds, margins_of
from watsapi.analysis.plots.canvas import (
    BAR_LABEL,
    INTERVAL_STYLE,
    Drawing,
    Series,
    bar_style,
    house_style,
    line_style,
    series_of,
)
from watsapi.analysis.plots.scales import set_log, spell_units
from watsapi.analysis.predictions.error_bars import columns_of
from watsapi.analysis.predictions.intervals import NAME, has_interval, intervals_by_group
from watsapi.analysis.quantities import in_numbers
from watsapi.analysis.shares import rate_in_time, shares_done
from watsapi.analysis.text.headings import heading
from watsapi.analysis.text.numbers import ABSENT, brief, whole_percent
from watsapi.analysis.text.settings import describe, readable
from watsapi.errors import InputError, suggestion
from watsapi.results.applications import application_metric
from watsapi.wording import counted

MOST_LINES, MOST_LABELLED_BARS = 24, 16
SHARE_PANEL = "<share of the work done>"

_GUIDE_DASHES = ((0, (7, 2)), (0, (1, 2)))
_WIDE_RANGE = 50

Values: TypeAlias = "pd.Series[float]"


@dataclass(frozen=True, eq=False)
class Guide:
    """A line from theory, drawn in black without markers."""

    label: str
    x: Values
    y: Values


def metric_figure(cases: Cases, x: str, y: str, by: str) -> Drawing:
    """Plot a metric against any column, with a line for each value of `by` and other settings."""
    columns = [str(name) for name in cases.runs.dropna(axis="columns", how="all")]
    for role, name in ("x", x), ("by", by):
        if name not in columns:
            is_empty = name in cases.runs
            lack = f"{name} is empty in every run." if is_empty else f"there is no column {name!r}."
            raise InputError(f"{role}: {lack} {suggestion(name, columns)}")
    known = cases.table.filter([*cases.metrics, "speedup"]).dropna(axis="columns", how="all")
    check_metric("y", y, list(known.columns))

    x_as_key = [] if x in cases.metrics else [x]
    if {x, by} <= set(cases.table):
        points = cases.once(cases.table, but=[x])
        keys = list(dict.fromkeys([by, *cases.line_keys(points, x), *x_as_key]))
    elif y in cases.metrics:
        keys = list(dict.fromkeys([by, *cases.keys, *x_as_key]))
        grouped = cases.once(cases.runs, but=[x]).groupby(keys, dropna=False, sort=False)
        shares = shares_done(cases.metrics)
        rates = [name for name in map(rate_in_time, shares) if name in cases.metrics]
        wanted = dict.fromkeys([x, y, *shares, *rates])
        values = grouped[[name for name in wanted if name not in keys]]
        points = values.mean().join(margins_of(values))
        points = points.reset_index().join(intervals_by_group(grouped, cases.predicted))
    else:
        raise InputError(f"y: {y} belongs to a whole case. Choose settings for x and by.")
    points = to_show(points.dropna(subset=[x]), y)
    if points[y].isna().all():
        raise InputError(f"No run has both {x} and {y}. Choose other columns.")
    along = _along(points, keys, x, by)
    along += [key for moving in along for key in cases.followers(points, moving)]
    return line_figure(points, x, y, [key for key in keys if key not in along])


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
) -> Drawing:
    """Draw a line for each combination of the keys, or bars if `x` has words.

    If any point lost some of its work, a panel below has the share that each did. If work was late
    and the points differ in their success rate, another has that.
    """
    values, unit = in_numbers(points[x])
    points = points.assign(**{x: values})
    share, rate = share_lost(points, y), share_late(points, y)
    shares = {name: what for name, what in ((share, "done"), (rate, "in time")) if name}
    figure = Drawing(3.8 + 0.9 * len(shares), in_column=2.2 + 0.8 * len(shares))
    figure.metric, ratios = y, [2.6, *[1] * len(shares)]
    panels = figure.subplots(len(ratios), sharex=True, height_ratios=ratios, squeeze=False).ravel()
    axes, changing = panels[0], varying(points, keys)
    lines = list(split(points, changing))
    names = [] if points[x].dtype.kind in "iuf" else list(points[x].map(readable).unique())
    series = series_of([settings for settings, _ in lines])
    for index, (settings, rows) in enumerate(lines[:MOST_LINES]):
        drawn = []
        for panel, metric in zip(panels, [y, *shares], strict=True):
            if names:
                width = 0.7 / min(len(lines), MOST_LINES)
                places = rows[x].map(readable).map(names.index) + width * (index + 0.5) - 0.35
                drawn.append(_bars(panel, rows, metric, places, width, series[index]))
                if len(points) <= MOST_LABELLED_BARS:
                    spell = brief if metric == y else whole_percent
                    _label_bars(panel, places, rows, metric, spell)
            else:
                drawn.append(_line(panel, rows.sort_values(x), x, metric, series[index]))
        figure.entries.append((drawn[0], describe(settings)))
    _add_guides(figure, points, y, guides, is_alone=not changing)

    named = [key for key in keys if key in (*ORIGIN, "policy") and key not in changing]
    axes.set_title(describe({key: points[key].iloc[0] for key in named}), loc="left")
    if not names and unit != "s" and values.max() >= 10_000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel=heading(x) + f" ({unit})" * bool(unit), ylabel=heading(y))
    figure.add_omission(MOST_LINES, len(lines), "series")
    _scale(axes, points[x], points[y], names)
    for above, below, (name, what) in zip(panels, panels[1:], shares.items(), strict=False):
        _label_shares(above, below, f"{_work_in(name)} {what}", has_bars=bool(names))
    if share and (missing := int(points[y].isna().sum())):
        figure.add_note(f"There is no value for {counted(missing, 'case')} that lost the work.")
    if changing or len(figure.entries) > 1:
        figure.add_legend()
    return figure


def _add_guides(
    figure: Drawing, points: pd.DataFrame, y: str, guides: Sequence[Guide], *, is_alone: bool
) -> None:
    """Draw the lines from theory, and add them and any interval for a real run to the legend."""
    entries: list[tuple[Artist, str]] = []
    for guide, dashes in zip(guides, _GUIDE_DASHES, strict=False):
        look: dict[str, Any] = {"color": "black", "linestyle": dashes, "lw": 1, "zorder": 1.9}
        entries.append((figure.axes[0].plot(guide.x, guide.y, **look)[0], guide.label))
    if has_interval(points, y):
        entries.append((Patch(**INTERVAL_STYLE), NAME))
    if entries and is_alone:
        figure.entries = [(figure.entries[0][0], str(points["source"].iloc[0]))]
    figure.entries += entries


def reach(rows: pd.DataFrame, metric: str) -> np.ndarray:
    """Return how far each interval reaches below and above its mean."""
    means = rows[metric].astype(float)
    low, high = bounds(metric, means, rows.get(f"ci95_{metric}", 0.0))
    return np.asarray(np.fmax([means - low, high - means], 0), dtype=float)


def _bars(
    axes: Axes, rows: pd.DataFrame, metric: str, places: Values, width: float, series: Series
) -> Artist:
    bars = axes.bar(places, rows[metric], width, yerr=reach(rows, metric), **bar_style(series))
    if has_interval(rows, metric):
        low, high = (rows[name] for name in columns_of(metric))
        axes.bar(places, high - low, width / 3, low, zorder=1.5, **INTERVAL_STYLE)
    return bars.patches[0]


def _line(axes: Axes, rows: pd.DataFrame, x: str, metric: str, series: Series) -> Artist:
    look = line_style(series, markevery=max(1, len(rows) // 25))
    if has_interval(rows, metric):
        low, high = (rows[name] for name in columns_of(metric))
        axes.fill_between(rows[x], low, high, alpha=0.15, linewidth=0, color=look["color"])
        axes.vlines(rows[x], low, high, alpha=0.25, linewidth=5, color=look["color"])
    return axes.errorbar(rows[x], rows[metric], reach(rows, metric), **look).lines[0]


def _label_bars(
    axes: Axes, places: Values, rows: pd.DataFrame, metric: str, spell: Callable[[float], str]
) -> None:
    """Write each height above its interval."""
    tops = rows[metric] + reach(rows, metric)[1]
    tops = np.fmax(tops, rows.get(columns_of(metric)[1], 0.0)).fillna(0)
    look: dict[str, Any] = {"ha": "center", "va": "bottom", "size": 8, "label": BAR_LABEL}
    for place, top, height in zip(places, tops, rows[metric], strict=True):
        text = ABSENT if pd.isna(height) else spell(height)
        axes.annotate(text, (place, top), (0, 2), textcoords="offset points", **look)


def _work_in(share: str) -> str:
    """Name what a share counts."""
    own = application_metric(share)
    what = "workflows" if (own.metric if own else share).startswith("workflow") else "tasks"
    return f"{own.application}: {'passes' if own.kind == 'fog' else what}" if own else what.title()


def _label_shares(above: Axes, axes: Axes, label: str, *, has_bars: bool) -> None:
    axes.set(label=SHARE_PANEL, xlabel=above.get_xlabel(), ylabel=label)
    axes.set_ylim((0, 1.08) if has_bars else (-0.1, 1.1))
    axes.yaxis.set_major_locator(MultipleLocator(0.5))
    axes.yaxis.set_major_formatter(PercentFormatter(1, symbol=" %"))
    axes.grid(axis="y" if has_bars else "both")
    above.xaxis.label.set_visible(False)


def _scale(axes: Axes, x: Values, y: Values, names: list[str]) -> None:
    axes.grid(axis="y" if names else "both")
    spell_units(axes.yaxis, str(y.name))
    if names:
        axes.set_xticks(range(len(names)), names)
        axes.set_xlim(-0.6, len(names) - 0.4)
    elif x.max() > _WIDE_RANGE * x.min() > 0:
        set_log(axes, "x")
    elif not np.mod(x, 1).any():
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    is_wide = str(y.name).endswith("_delay_s") and y.max() > _WIDE_RANGE / 5 * y.min() > 0
    if is_wide and not names:  # A bar's length means nothing on a logarithmic axis.
        set_log(axes, "y")
    elif y.min() >= 0:
        axes.set_ylim(0, 1.08 * axes.dataLim.y1 or 1)
