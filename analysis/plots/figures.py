"""The one figure that a user asks for, with their own labels, scales and limits."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.experiments import varying
from watsapi.analysis.plots.canvas import Drawing, house_style
from watsapi.analysis.plots.containers import containers_figure
from watsapi.analysis.plots.distribution import distribution_figure, tail_figure
from watsapi.analysis.plots.functions import functions_figure
from watsapi.analysis.plots.heat_map import heat_map
from watsapi.analysis.plots.lines import SHARE_PANEL, metric_figure
from watsapi.analysis.plots.load import load_figure
from watsapi.analysis.plots.pareto import pareto_figure
from watsapi.analysis.plots.phases import response_figure
from watsapi.analysis.plots.power import energy_figure, power_figure
from watsapi.analysis.plots.scales import Side, set_scale
from watsapi.errors import InputError, suggestion

Limits = tuple[float | None, float | None] | None
_OF_RECORDS = {"distribution": distribution_figure, "tail": tail_figure, "load": load_figure}
_OF_RECORDS |= {"power": power_figure, "energy": energy_figure, "phases": response_figure}
_OF_RECORDS |= {"containers": containers_figure, "functions": functions_figure}
KINDS = ("lines", "heat-map", "pareto", *_OF_RECORDS)


def draw(cases: Cases, kind: str, x: str | None, y: str | None, by: str) -> Drawing:
    if kind not in KINDS:
        raise InputError(f"kind: there is no {kind!r}. {suggestion(kind, KINDS)}")
    if kind in _OF_RECORDS:
        return _OF_RECORDS[kind](cases, by)
    x, y = x and cases.column(x), y and cases.column(y)
    y = y or [*cases.experiments[0].judged_by, "makespan_s"][0]
    if kind == "pareto":
        return pareto_figure(cases, x or "energy_j", y, by)
    swept = cases.axes(cases.table, cases.settings[2:])
    x = x or [cases.size, *varying(cases.table, ["policy"]), *swept][-1]
    if kind == "lines":
        return metric_figure(cases, x, y, by)
    others = [key for key in swept if key not in (x, *cases.tied_to(x))]
    return heat_map(cases, x, others[-1] if by == "policy" and others else by, y)


@house_style()
def set_axis(figure: Drawing, side: Side, scale: str | None, limits: Limits) -> None:
    """Give one axis of each panel the user's scale and limits.

    An axis that is logarithmic unasked becomes linear if its limits begin at 0.
    """
    if limits and any(limit is not None and limit <= 0 for limit in limits):
        if scale == "log":
            raise InputError(f"{side}lim: a logarithmic axis has no 0. Give limits above it.")
        scale = scale or "linear"
    for axes in _panels(figure):
        if scale:
            set_scale(figure, axes, side, scale)
        if limits:
            axes.set(**{f"{side}lim": limits})


@house_style()
def set_labels(figure: Drawing, title: str | None, xlabel: str | None, ylabel: str | None) -> None:
    """Give a figure the user's title and labels.

    Those that tell panels apart stay, and the user's text then stands once for all panels.
    """
    panels = _panels(figure)
    if title is not None and len(panels) > 1:
        figure.suptitle(title)
    elif title is not None:
        panels[0].set_title(title, loc="left")
    if ylabel is not None and len({axes.get_ylabel() for axes in panels}) > 1:
        figure.supylabel(ylabel, size=9)
    elif ylabel is not None:
        for axes in panels:
            axes.set_ylabel(ylabel)
    for axes in figure.axes:
        if xlabel is not None and axes.get_xlabel():
            axes.set_xlabel(xlabel)


def _panels(figure: Drawing) -> Sequence[Axes]:
    return [axes for axes in figure.axes if axes.get_label() not in ("<colorbar>", SHARE_PANEL)]
