"""Set results side by side: scenarios, policies, and simulation against real runs."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Group, RenderableType

from watsapi.analysis.cases import Cases
from watsapi.analysis.contrasts import Contrast, Contrasts, summary
from watsapi.analysis.display import counted, literal, records
from watsapi.analysis.experiments import Experiment, ResultsLike, open_experiments
from watsapi.errors import InputError
from watsapi.results.layout import RUNS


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

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        notes = [note for experiment in self.experiments for note in _caveats(experiment)]
        return list(dict.fromkeys([*notes, *self.contrasts.notes]))

    def to_dict(self) -> dict[str, Any]:
        """Return the cases, the differences and the notes, ready for strict JSON."""
        return {
            "cases": records(self.table),
            "scenarios": _rows(self.contrasts.scenarios),
            "policies": _rows(self.contrasts.policies),
            "sources": _rows(self.contrasts.sources),
            "notes": self.notes,
        }

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the plots, fits and tables as one HTML file that needs no other."""
        from watsapi.analysis.report import write_report
        from watsapi.analysis.sections import sections

        names = dict.fromkeys(experiment.scenario for experiment in self.experiments)
        content = sections(self.cases, self.contrasts, self.notes)
        return write_report(Path(path), ", ".join(names), content)

    def figure(
        self,
        path: str | os.PathLike[str],
        x: str = "workers",
        y: str = "makespan_s",
        by: str = "policy",
    ) -> Path:
        """Plot a metric against a column of runs.csv, in the format of the path's suffix.

        There is a line for each value of `by`, and for each value of any other setting that
        varies, so that unlike runs are never averaged.
        """
        from watsapi.analysis.canvas import save
        from watsapi.analysis.plots import metric_figure

        return save(metric_figure(self.cases, x, y, by), Path(path))

    def __rich__(self) -> Group:
        parts: list[RenderableType] = []
        for experiment in self.experiments:
            stream = experiment.runs["offered_load"].notna().any()
            metrics = ["mean_response_s", "p95_response_s"] if stream else ["makespan_s", "speedup"]
            rates = experiment.finished.filter(["completion_rate", "success_rate"])
            shortfalls = [str(name) for name in rates if (rates[name] < 1).any()]
            parts.append(self.cases.grid(experiment, metrics + shortfalls[-1:]))
        parts += [contrast.grid() for contrast in self.contrasts.sources]
        kinds = {
            "Error of the simulation": self.contrasts.sources,
            "Scenario against scenario": self.contrasts.scenarios,
            "Policy against policy": self.contrasts.policies,
        }
        parts += [summary(title, contrasts) for title, contrasts in kinds.items() if contrasts]
        legend = "± gives a 95 % interval across repetitions."
        if any(kinds.values()):
            legend += (
                " Pairs compare makespans, or mean response times if tasks arrive over time. "
                "A difference is clear if its interval excludes 0."
            )
        return Group(*parts, literal(legend, "dim"), *(literal(f"Note: {n}") for n in self.notes))


def compare(*results: ResultsLike) -> Comparison:
    """Compare results folders. Of two scenarios or policies, the first is the baseline."""
    if not results:
        raise InputError("There is nothing to compare. Give at least one results folder.")
    experiments = open_experiments(results)
    if all(experiment.finished["makespan_s"].isna().all() for experiment in experiments):
        raise InputError(
            f"{experiments[0].results.folder / RUNS}: no run has a makespan. "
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
    if experiment.source == "emulated":
        yield "Emulated runs come from the local testbed, whose nodes share one computer."
    if failed := len(experiment.runs) - len(finished):
        yield f"Left out of {label}: {counted(failed, 'run')} that failed."
    if partial := int((finished["completed"] < finished["tasks"]).sum()):
        yield (
            f"{label} has {counted(partial, 'run')} with unfinished tasks. "
            "Times cover only the tasks that finished, so read them with the completion rate."
        )
    for note in experiment.results.manifest.get("notes", []):
        yield f"{label}: {note}"
