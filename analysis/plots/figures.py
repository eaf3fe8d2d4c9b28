"""The one figure that a user asks for, with their own labels and limits."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.text import Text

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.experiments import varying
from watsapi.analysis.plots.canvas import house_style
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
    """`names` replaces whole entries of the legend and names of bars, or their parts."""
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    if labels["title"] is not None:
        panels[0].set_title(labels["title"], loc="left")
    known: list[str] = []

    def renamed(text: Text) -> str:
        whole = text.get_text().replace("-\n", "-").replace("\n", " ")
        known.extend([whole, *whole.split(", ")])
        parts = (
            [short.get(whole)] if whole in short else [short.get(p, p) for p in whole.split(", ")]
        )
        return text.get_text() if parts == whole.split(", ") else ", ".join(map(str, parts))

    short = {old.rpartition(".py:")[2]: new for old, new in names.items()} | dict(names)
    for axes in panels:
        axes.set(**{k: v for k, v in labels.items() if v is not None and k != "title"})
        for name, limits in ("x", xlim), ("y", ylim):
            if limits and limits[0] == 0 and getattr(axes, f"get_{name}scale")() == "log":
                axes.set(**{f"{name}scale": "linear"})
        axes.set(xlim=xlim or axes.get_xlim(), ylim=ylim or axes.get_ylim())
        legend = axes.get_legend()
        for text in legend.get_texts() if legend else ():
            text.set_text(renamed(text))
        ticks = axes.get_xticklabels()
        if (new := list(map(renamed, ticks))) != [tick.get_text() for tick in ticks]:
            axes.set_xticks(axes.get_xticks(), new)
    for name in (name for name in names if not {name, name.rpartition(".py:")[2]} & {*known}):
        raise InputError(f"names: the figure has no series {name!r}. {suggestion(name, known)}")
