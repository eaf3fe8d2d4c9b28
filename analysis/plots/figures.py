"""The one figure that a user asks for, with their own labels and limits."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.experiments import varying
from watsapi.analysis.plots.canvas import house_style, set_title
from watsapi.analysis.plots.heat_map import heat_map
from watsapi.analysis.plots.lines import metric_figure
from watsapi.analysis.plots.records import distribution_figure, load_figure
from watsapi.errors import InputError, suggestion

Limits = tuple[float | None, float | None] | None
KINDS = ("lines", "heat-map", "distribution", "load")


def draw(cases: Cases, kind: str, x: str | None, y: str | None, by: str) -> Figure:
    if kind not in KINDS:
        raise InputError(f"kind: there is no {kind!r}. {suggestion(kind, KINDS)}")
    if kind in ("distribution", "load"):
        return distribution_figure(cases) if kind == "distribution" else load_figure(cases)
    y = y or [*cases.experiments[0].judged_by, "makespan_s"][0]
    swept = varying(cases.table, cases.settings[2:])
    x = x or [cases.size, *varying(cases.table, ["policy"]), *swept][-1]
    if kind == "lines":
        return metric_figure(cases, x, y, by)
    others = [key for key in swept if key != x]
    return heat_map(cases, x, others[-1] if by == "policy" and others else by, y)


@house_style()
def relabel(
    figure: Figure,
    labels: Mapping[str, str | None],
    names: Mapping[str, str],
    xlim: Limits,
    ylim: Limits,
) -> None:
    """`names` replaces whole names of series, bars, rows and panels, or their parts."""
    panels = [a for a in figure.axes if a.get_visible() and a.get_label() != "<colorbar>"]
    _set_labels(figure, panels, labels)
    known: list[str] = []
    short = {old.rpartition(".py:")[2]: new for old, new in names.items()} | dict(names)

    def renamed(text: str) -> str:
        whole = text.replace("-\n", "-").replace("\n", " ")
        known.extend([whole, *whole.split(", ")])
        new = short.get(whole, ", ".join(short.get(part, part) for part in whole.split(", ")))
        return text if new == whole else new

    for axes in panels:
        for name, limits in ("x", xlim), ("y", ylim):
            if limits and limits[0] == 0 and getattr(axes, f"get_{name}scale")() == "log":
                axes.set(**{f"{name}scale": "linear"})
        axes.set(xlim=xlim or axes.get_xlim(), ylim=ylim or axes.get_ylim())
        set_title(axes, renamed(axes.get_title("left")))
        legend = axes.get_legend()
        for text in legend.get_texts() if legend else ():
            text.set_text(renamed(text.get_text()))
        for axis in axes.xaxis, axes.yaxis:
            if isinstance(axis.get_major_locator(), FixedLocator):
                ticks = [renamed(tick.get_text()) for tick in axis.get_ticklabels()]
                axis.set_ticklabels(ticks)
    for name in (name for name in names if not {name, name.rpartition(".py:")[2]} & {*known}):
        hint = suggestion(name, list(filter(None, known)))
        raise InputError(f"names: the figure has no series {name!r}. {hint}")


def _set_labels(figure: Figure, panels: Sequence[Axes], labels: Mapping[str, str | None]) -> None:
    """What tells panels apart stays, and the user's text then stands once for them all."""
    title, xlabel, ylabel = labels["title"], labels["xlabel"], labels["ylabel"]
    if title is not None and len(panels) > 1:
        figure.suptitle(title)
    elif title is not None:
        set_title(panels[0], title)
    if ylabel is not None and len({axes.get_ylabel() for axes in panels}) > 1:
        figure.supylabel(ylabel, size=9)
        ylabel = None
    for axes in panels:
        if xlabel is not None and axes.get_xlabel():
            axes.set_xlabel(xlabel)
        if ylabel is not None:
            axes.set_ylabel(ylabel)
