"""Cold starts, containers and idle memory, function by function."""

import numpy as np

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.functions import METRICS, NO_CONTAINERS, busiest, by_function, with_others
from watsapi.analysis.plots.canvas import Drawing, bar_style, house_style
from watsapi.analysis.plots.records import records_by
from watsapi.analysis.plots.scales import spell_units
from watsapi.errors import InputError

_LABELS = ("Cold starts\n(share of calls)", "Containers,\non average", "Idle\nmemory")


@house_style()
def functions_figure(cases: Cases, by: str = "policy") -> Drawing:
    """Draw each case's first run. The last bars are the mean of the functions that have none."""
    figure = Drawing(5)
    found = records_by(cases, by, by_function, figure, within=(), metric="mean_containers")
    if not (tables := [(name, rows) for name, rows in found if len(rows)]):
        raise InputError(NO_CONTAINERS)
    names = busiest([rows for _, rows in tables])
    shown = {
        metric: label
        for metric, label in zip(METRICS, _LABELS, strict=True)
        if any(rows[metric].any() for _, rows in tables)
    }
    figure.set_figheight(1 + 1.3 * len(shown))
    figure.column_height = 0.7 + 0.8 * len(shown)
    panels = figure.subplots(len(shown), sharex=True, squeeze=False).ravel()
    width, has_others = 0.8 / len(tables), False
    for index, (name, rows) in enumerate(tables):
        own = with_others(rows, names)
        own[METRICS[1:]] = own[METRICS[1:]].div(own["functions"], axis="index")
        places = np.arange(len(own)) + width * (index + 0.5) - 0.4
        for axes, metric in zip(panels, shown, strict=True):
            bars = axes.bar(places, own[metric], width, **bar_style(figure.series[name]))
        figure.entries.append((bars[0], name))
        has_others |= len(own) > len(names)
    for axes, (metric, label) in zip(panels, shown.items(), strict=True):
        axes.set(ylabel=label, ylim=(0, None))
        axes.grid(axis="y")
        spell_units(axes.yaxis, metric)
    if has_others:
        others = len({name for _, rows in tables for name in rows["application"]}) - len(names)
        names.append(f"mean of {others:,} others")
    panels[-1].set_xticks(range(len(names)), names)
    xlabel = "Module" if cases.is_fog else "Function, from the most calls down"
    panels[-1].set(xlabel=xlabel, xlim=(-0.6, len(names) - 0.4))
    figure.add_legend()
    return figure
