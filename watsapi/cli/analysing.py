"""Commands that read results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import watsapi
from watsapi.cli.options import Json, pair
from watsapi.cli.printing import show
from watsapi.errors import InputError
from watsapi.files import replacing

commands = Typer()
Scale = Annotated[str | None, Option(metavar="log|linear", help="The scale of that axis.")]


@commands.command()
def fit(
    results: Annotated[Path, Argument(help="A results folder, or a CSV.")],
    intersite_results: Annotated[
        Path | None, Argument(help="The same across sites, to tell t1 from t2.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fit the overhead model to makespans."""
    show(watsapi.fit(results, intersite_results), as_json=as_json)


@commands.command()
def compare(
    results: Annotated[list[Path], Argument(help="Results folders; the first is the baseline.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")] = None,
    export: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Write its figures as SVG and PDF, its tables as CSV and LaTeX."
        ),
    ] = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help="Draw one plot, as PDF, SVG or PNG.")
    ] = None,
    x: Annotated[str | None, Option(metavar="KEY", help="The plot's horizontal axis.")] = None,
    y: Annotated[str | None, Option(metavar="METRIC", help="Its vertical axis.")] = None,
    by: Annotated[str, Option(metavar="KEY", help="What gets a line of its own.")] = "policy",
    kind: Annotated[
        str,
        Option(
            metavar="NAME",
            help="The plot: lines, heat-map, pareto, distribution, tail, load, phases, power, "
            "energy, containers or functions.",
        ),
    ] = "lines",
    xscale: Scale = None,
    yscale: Scale = None,
    size: Annotated[
        str | None,
        Option(
            "--size",
            metavar="SIZE",
            help="Of --figure and --export: column, page, or inches as in 3.5x2.4.",
        ),
    ] = None,
    names: Annotated[
        list[str] | None,
        Option("--name", metavar="OLD=NEW", help="Rename a policy, key or column. Repeatable."),
    ] = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="Write one LaTeX table.")] = None,
    columns: Annotated[str, Option(metavar="A,B", help="The table's columns.")] = "",
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="Judge by a column, APP.metric or file.py:function."),
    ] = None,
    replay: Annotated[
        bool | None,
        Option(help="Replay real runs with your own policy's code too, or not at all."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare scenarios, policies, and simulated against real runs."""
    if (xscale or yscale) and not figure:
        raise InputError("--xscale and --yscale are those of one plot. Add --figure FILE.")
    if size and not (figure or export):
        raise InputError("--size is that of figures in files. Add --figure FILE or --export DIR.")
    renamed = dict(pair("--name", t, "OLD=NEW, as in round-robin=Baseline") for t in names or [])
    comparison = watsapi.compare(*results, metric=metric, replay=replay, names=renamed)
    if figure:
        comparison.figure(figure, x, y, by, kind=kind, xscale=xscale, yscale=yscale, size=size)
    if table:
        text = comparison.latex(columns.replace(",", " ").split())
        with replacing(table) as draft:
            draft.write_text(text, encoding="utf-8")
    written = [path for path in (figure, table) if path]
    written += [comparison.report(out)] if out else []
    written += [comparison.export(export, size)] if export else []
    show(comparison, as_json=as_json, written=written)
    if comparison.next_runs and not as_json:
        print("\nThese real runs would tell most:")
        for reason, command in comparison.next_runs:  # Printed plainly, each stays on one line.
            print(f"{reason}\n  {command}")
