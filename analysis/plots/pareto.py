"""Two metrics against each other, with the cases that no other beats in both."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from watsapi.analysis.comparing.cases import Cases, check_metric, share_lost
from watsapi.analysis.comparing.judging import SHARE_GAP, direction
from watsapi.analysis.experiments import split, varying
from watsapi.analysis.plots.canvas import (
    POINT_LABEL,
    Drawing,
    house_style,
    line_style,
    new_plot,
    series_of,
    share_done,
)
from watsapi.analysis.plots.lines import MOST_LINES, reach
from watsapi.analysis.plots.scales import spell_units
from watsapi.analysis.text.headings import heading, heading_of
from watsapi.analysis.text.settings import describe, readable
from watsapi.errors import InputError, suggestion

MOST_NAMED = 24


def front(points: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Return the Pareto front, sorted by x. Less is better, unless more is known to be."""
    costs = np.transpose([points[name] * -(direction(name) or -1) for name in (x, y)])
    is_beaten = [((costs <= own).all(1) & (costs < own).any(1)).any() for own in costs]
    return points[~np.array(is_beaten, bool)].sort_values(x)


@house_style()
def pareto_figure(cases: Cases, x: str, y: str, by: str) -> Drawing:
    """Draw a point for each case, and the front through the best of them.

    A case that lost more work or missed more deadlines than others is never on the front.
    """
    check_metric("x", x, cases.metrics)
    check_metric("y", y, cases.metrics)
    if by not in cases.keys:
        raise InputError(f"by: there is no setting {by!r}. {suggestion(by, cases.keys)}")
    points = cases.once(cases.table).dropna(subset=[x, y])
    if points.empty:
        raise InputError(f"No run has both {x} and {y}. Choose other columns.")
    figure, axes = new_plot(4.2, in_column=2.6)
    share = share_lost(points, x) and share_lost(points, y)
    rates = cases.experiments[0].rates_in_time
    in_time = [name for name in rates if name in points and not {x, y} & {*rates, "miss_rate"}]
    groups = list(
        split(points, varying(points, list(dict.fromkeys(["scenario", "source", by]))) or [by])
    )
    swept = [key for key in cases.axes(points, cases.settings[2:]) if key != by]
    key = swept[0] if len(swept) == 1 and len(points) <= MOST_NAMED else None
    looks = series_of([settings for settings, _ in groups])
    for series, (settings, rows) in zip(looks, groups[:MOST_LINES], strict=False):
        look = line_style(series, linestyle="none", elinewidth=0.6, markersize=7)
        drawn = axes.errorbar(rows[x], rows[y], reach(rows, y), reach(rows, x), **look)
        timely = rows[in_time].min().min()
        done = share_done(
            rows[share].min() if share else 1, timely if timely < 1 - SHARE_GAP else 1
        )
        if key:
            _name_points(axes, rows.dropna(subset=[key]), x, y, key, look["color"])
        figure.entries.append((drawn.lines[0], describe(settings) + done))
    figure.add_omission(MOST_LINES, len(groups), "series")
    fair = points
    for name in filter(None, [share, *in_time]):
        fair = fair[fair[name] >= fair[name].max() - SHARE_GAP]
    if len(fair) < len(points):
        figure.add_note("Cases that did less of the work, or less in time, are off the front.")
    figure.add_omission(
        len(points), len(cases.once(cases.table)), "cases, those with both figures,"
    )
    best, steps = front(fair, x, y), "steps-pre" if direction(x) > 0 else "steps-post"
    look = {"color": "0.45", "linewidth": 1, "marker": ".", "zorder": 1}
    figure.entries.append((axes.plot(best[x], best[y], drawstyle=steps, **look)[0], "Pareto front"))
    axes.set(xlabel=heading(x), ylabel=heading(y))
    spell_units(axes.xaxis, x)
    spell_units(axes.yaxis, y)
    if key:
        axes.margins(0.1)
        figure.add_note(f"Beside a point: {heading_of(points[key], is_inner=True)}.")
    axes.grid()
    figure.add_legend()
    return figure


def _name_points(axes: Axes, points: pd.DataFrame, x: str, y: str, key: str, colour: str) -> None:
    """Give each point its value of a key. `layout.fit` moves the texts to where there is room."""
    line = {"arrowstyle": "-", "color": colour, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3}
    look: dict[str, Any] = {"size": 8, "ha": "center", "va": "center", "color": colour}
    look |= {"textcoords": "offset points", "label": POINT_LABEL, "in_layout": False}
    for point, text in zip(points[[x, y]].to_numpy(float), points[key].map(readable), strict=True):
        axes.annotate(text, tuple(point), (0, 10), arrowprops=line, **look)
