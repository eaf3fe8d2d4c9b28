"""Set results side by side: scenarios, policies, and simulation against real runs."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from watsapi.analysis.accuracy.errors import Accuracy, Errors, assess, pooled
from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.comparing.contrasts import Contrast, Contrasts
from watsapi.analysis.comparing.terminal import screen
from watsapi.analysis.display import EMULATED, Screen, counted, records
from watsapi.analysis.experiments import Experiment, ResultsLike, open_experiments, varying
from watsapi.errors import InputError, suggestion
from watsapi.results.layout import RUNS

if TYPE_CHECKING:
    from watsapi.analysis.report.page import ReportSection


class Comparison:
    """The cases of some results folders, and the differences between them."""

    def __init__(self, experiments: Sequence[Experiment]) -> None:
        self.experiments = experiments
        self.cases = Cases(experiments)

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
        notes = [note for experiment in self.experiments for note in _caveats(experiment)]
        notes += [*_recorded_notes(self.experiments), *self._assessment[1], *self.contrasts.notes]
        return list(dict.fromkeys(notes))

    def to_dict(self) -> dict[str, Any]:
        """Return the errors, the cases, the differences and the notes, ready for strict JSON."""
        overall = self.overall_accuracy
        return {
            "accuracy": [accuracy.to_dict() for accuracy in self.accuracy],
            "overall_accuracy": overall.to_dict() if overall else None,
            "cases": records(self.table),
            "scenarios": _rows(self.contrasts.scenarios),
            "policies": _rows(self.contrasts.policies),
            "notes": self.notes,
        }

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the plots, fits and tables as one HTML file that needs no other."""
        from watsapi.analysis.report.page import write_report

        names = dict.fromkeys(experiment.scenario for experiment in self.experiments)
        return write_report(Path(path), ", ".join(names), self._sections)

    def export(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report's figures as SVG and PDF, and its tables as CSV and LaTeX."""
        from watsapi.analysis.report.export import export

        return export(Path(folder), self._sections, self.table)

    @cached_property
    def _sections(self) -> list["ReportSection"]:
        from watsapi.analysis.report.sections import sections

        return sections(self.cases, self.accuracy, self.contrasts, self.notes)

    def figure(
        self,
        path: str | os.PathLike[str],
        x: str | None = None,
        y: str | None = None,
        by: str = "policy",
    ) -> Path:
        """Plot a metric against a column of runs.csv, in the format of the path's suffix.

        There is a line for each value of `by`, and for each value of any other setting that
        varies, so that unlike runs are never averaged. By default the makespan, or the metric that
        judges these results, is plotted against the workers or `moved`, or else a swept key.
        """
        from watsapi.analysis.plots.canvas import save
        from watsapi.analysis.plots.lines import metric_figure

        y = y or [*self.experiments[0].judged_by, "makespan_s"][0]
        swept = varying(self.table, [*self.experiments[0].swept, self.cases.size])
        return save(
            metric_figure(self.cases, x or [self.cases.size, *swept][-1], y, by), Path(path)
        )

    def __rich__(self) -> Screen:
        return screen(self.cases, self.accuracy, self.contrasts, self.notes)


def compare(
    *results: ResultsLike, metric: str | None = None, replay: bool | None = None
) -> Comparison:
    """Compare results folders. Of two scenarios or policies, the first is the baseline.

    `metric` is the column of runs.csv that they are judged by. Real runs are replayed to explain
    a simulation's error, unless `replay` is false. Only if it is true does that run your own code.
    """
    if not results:
        raise InputError("There is nothing to compare. Give at least one results folder.")
    experiments = [replace(e, metric=metric, replay=replay) for e in open_experiments(results)]
    for experiment in experiments if metric else ():
        if metric not in (known := experiment.runs.select_dtypes("number").columns):
            place, hint = experiment.results.folder / RUNS, suggestion(str(metric), known)
            raise InputError(f"{place}: has no metric {metric!r}. {hint}")
    if len({experiment.kind.size for experiment in experiments}) > 1:
        raise InputError("Fog results and task results have no metric in common. Give one kind.")
    if all(e.finished[[*e.judged_by, "makespan_s"]].isna().all(axis=None) for e in experiments):
        raise InputError(
            f"{experiments[0].results.folder / RUNS}: no run has a makespan, or all failed. "
            "Mend what its error column reports, then run the experiment again."
        )
    return Comparison(experiments)


def _rows(contrasts: list[Contrast]) -> list[dict[str, Any]]:
    return [
        {"subject": c.subject, "baseline": c.baseline, "within": c.within or None, **row}
        for c in contrasts
        for row in records(c.table)
    ]


def _caveats(experiment: Experiment) -> Iterator[str]:
    label, finished = experiment.label, experiment.finished
    if failed := len(experiment.runs) - len(finished):
        yield f"Left out of {label}: {counted(failed, 'run')} that failed."
    partial = int((finished["completed"] < finished["tasks"]).sum())
    if partial and not any(name.endswith("_rate") for name in experiment.judged_by):
        yield (
            f"{label} has {counted(partial, 'run')} with unfinished tasks. "
            "Times cover only the tasks that finished, so read them with the completion rate."
        )
    if "error" in finished and (shaken := int(finished["error"].notna().sum())):
        yield f"The means of {label} include {counted(shaken, 'run')} that got over a fault."


def _recorded_notes(experiments: Sequence[Experiment]) -> Iterator[str]:
    """Yield each of the manifests' notes once, after the names of the results that it is about."""
    about = defaultdict(list)
    for experiment in experiments:
        notes = [str(note) for note in experiment.results.manifest.get("notes", [])]
        if experiment.source == "emulated" and "emulated" not in " ".join(notes).lower():
            yield EMULATED
        for note in notes:
            about[note].append(experiment.label)
    for note, labels in about.items():
        yield f"On {' and '.join(labels)}. {note}"
