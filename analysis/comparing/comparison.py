"""Set results side by side: scenarios, policies, and simulation against real runs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from watsapi.analysis.accuracy.assessing import assess
from watsapi.analysis.accuracy.errors import Accuracy, Errors, pooled
from watsapi.analysis.application_metrics import with_application_metrics
from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.comparing.contrasts import Contrasts
from watsapi.analysis.comparing.names import Names
from watsapi.analysis.comparing.notes import notes_on
from watsapi.analysis.comparing.opening import open_to_compare
from watsapi.analysis.comparing.terminal import screen
from watsapi.analysis.experiments import Experiment, ResultsLike
from watsapi.analysis.own_metrics import Function
from watsapi.analysis.predictions.next_runs import NextRun, next_runs
from watsapi.analysis.text.grids import Screen
from watsapi.analysis.text.json_rows import records

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from watsapi.analysis.plots.figures import Limits
    from watsapi.analysis.plots.layout import Size, SizeLike
    from watsapi.analysis.report.page import ReportSection


class Comparison:
    """The cases of some results folders, and the differences between them."""

    def __init__(
        self, experiments: Sequence[Experiment], names: Mapping[str, str] | None = None
    ) -> None:
        self.experiments = experiments
        self.cases = Cases(experiments)
        self._given_names = dict(names or {})
        self._drawn: dict[Size, list[ReportSection]] = {}
        if names:
            self._names.check()

    @property
    def table(self) -> pd.DataFrame:
        """A row per case, with each metric's mean and, under `ci95_…`, its 95 % half-width."""
        return self.cases.table

    @cached_property
    def contrasts(self) -> Contrasts:
        """The differences between like cases."""
        return Contrasts(self.experiments)

    @cached_property
    def _assessment(self) -> tuple[list[Accuracy], list[str]]:
        return assess(self.experiments)

    @property
    def accuracy(self) -> list[Accuracy]:
        """How far each simulated folder is from each measured or emulated one of its scenario."""
        return self._assessment[0]

    @property
    def overall_accuracy(self) -> Errors | None:
        """The median and worst errors over all the cases of `accuracy`, if it has any."""
        return pooled(self.accuracy) if self.accuracy else None

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        notes = [*notes_on(self.experiments), *self._assessment[1], *self.contrasts.notes]
        return list(dict.fromkeys(notes))

    @cached_property
    def next_runs(self) -> list[NextRun]:
        """The `reason` and the `command` for the few real runs that would tell most."""
        return list(next_runs(self.experiments))

    def to_dict(self) -> dict[str, Any]:
        """Return the errors, the cases, the differences and the notes, ready for strict JSON."""
        overall = self.overall_accuracy
        return {
            "accuracy": [accuracy.to_dict() for accuracy in self.accuracy],
            "overall_accuracy": overall.to_dict() if overall else None,
            "cases": records(self.table),
            **self.contrasts.to_dict(),
            "notes": self.notes,
            "next_runs": [run._asdict() for run in self.next_runs],
        }

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the plots, fits and tables as one HTML file that needs no other."""
        from watsapi.analysis.report.page import write_report

        names = dict.fromkeys(self._names(experiment.scenario) for experiment in self.experiments)
        return write_report(Path(path), ", ".join(names), self._sections(None))

    def export(self, folder: str | os.PathLike[str], size: "SizeLike" = None) -> Path:
        """Write the report's figures as SVG and PDF, and its tables as CSV and LaTeX.

        `size` is that of each figure, as for `figure`.
        """
        from watsapi.analysis.report.export import export

        return export(Path(folder), self._sections(size), self.table)

    @cached_property
    def _names(self) -> Names:
        return Names(self._cases_with(self._given_names), self._given_names)

    def _cases_with(self, names: Iterable[str | None]) -> Cases:
        """Return the cases, with a column for each `APP.metric` among some names."""
        asked = [str(name) for name in names if name]
        wider = [with_application_metrics(experiment, asked) for experiment in self.experiments]
        return self.cases if wider == list(self.experiments) else Cases(wider)

    def _sections(self, size: "SizeLike") -> list["ReportSection"]:
        from watsapi.analysis.plots.layout import read_size
        from watsapi.analysis.report.conclusion import conclusion
        from watsapi.analysis.report.page import ReportSection
        from watsapi.analysis.report.presenting import presented
        from watsapi.analysis.report.sections import sections

        if (inches := read_size(size)) not in self._drawn:
            named = list(map(self._names.in_experiment, self.experiments))
            others = sections(self.cases, self.accuracy, self.contrasts, self.notes, self.next_runs)
            self._drawn[inches] = [
                ReportSection("Conclusion", [conclusion(named, self.accuracy)]),
                *presented(others, self._names, inches),
            ]
        return self._drawn[inches]

    def figure(
        self,
        path: str | os.PathLike[str] | None = None,
        x: str | None = None,
        y: str | None = None,
        by: str = "policy",
        *,
        kind: str = "lines",
        title: str | None = None,
        xlabel: str | None = None,
        ylabel: str | None = None,
        names: Mapping[str, str] | None = None,
        xlim: "Limits" = None,
        ylim: "Limits" = None,
        xscale: str | None = None,
        yscale: str | None = None,
        size: "SizeLike" = None,
    ) -> "Path | Figure":
        """Return matplotlib's figure, or write it to `path` in the format of its suffix.

        "lines" plots the metric `y` against `x`, with a line for each value of `by` and of any
        other setting that varies. A "heat-map" has `y` over `x` and `by`. "distribution" shows the
        response times, "tail" their slowest part, and "load" the tasks in each stage over time.
        "power" has power, speed and charge over time, and "energy" what the joules went into.
        "phases" stacks what a response went into. "containers" has containers and calls over time,
        and "functions" the cold starts, containers and idle memory of the busiest functions.
        "pareto" plots the metrics `x` and `y` against each other, with their Pareto front.
        `names` adds to those given to `compare`. A scale is "linear" or "log". `size` is "column",
        "page", a width in inches, or a width and a height.
        """
        from watsapi.analysis.plots.canvas import save
        from watsapi.analysis.plots.figures import draw, set_axis, set_labels
        from watsapi.analysis.plots.layout import fit, read_size, rename

        inches, given = read_size(size), {**self._given_names, **(names or {})}
        shown = Names(self._cases_with([x, y, *given]), given)
        figure = draw(self._cases_with([x, y]), kind, x, y, by)
        rename(figure, shown)
        shown.check()
        set_labels(figure, title, xlabel, ylabel)
        set_axis(figure, "x", xscale, xlim)
        set_axis(figure, "y", yscale, ylim)
        fit(figure, inches)
        return figure if path is None else save(figure, Path(path))

    def latex(self, columns: Sequence[str] = (), decimals: int | None = None) -> str:
        """Return a table of some columns of the cases, by default those of the terminal."""
        from watsapi.analysis.report.latex import chosen_grid, latex_of

        first = self.experiments[0]
        usual = [name for name in first.kind.headline(first) if name in self.table]
        asked = [columns] if isinstance(columns, str) else list(columns)
        cases = self._cases_with(asked)
        chosen = list(map(cases.column, asked))
        return latex_of(self._names.in_grid(chosen_grid(cases, chosen or usual, decimals)))

    def __rich__(self) -> Screen:
        return screen(self.cases, self.accuracy, self.contrasts, self.notes)


def compare(
    *results: ResultsLike,
    metric: str | Function | None = None,
    replay: bool | None = None,
    names: Mapping[str, str] | None = None,
) -> Comparison:
    """Compare results folders. Of two scenarios or policies, the first is the baseline.

    They are judged by `metric`: a column of runs.csv, a value that a policy recorded, or a function
    of one run's tasks. Real runs are replayed to explain a simulation's error, unless `replay` is
    false. Only if it is true does that run your own policy's code. `names` renames policies,
    scenarios, columns and swept keys in figures, LaTeX tables, the report and its export.
    Wherever a metric is asked for, `APP.metric` is any that `Results.by("application")` has.
    """
    return Comparison(open_to_compare(results, metric, replay), names)
