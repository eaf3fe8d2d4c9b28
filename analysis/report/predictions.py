"""The sections on a calibrated simulation's intervals, and on the real runs that it asks for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.comparing.matching import cases_of, matches
from watsapi.analysis.plots.predictions import prediction_figure
from watsapi.analysis.predictions.intervals import NAME, has_interval
from watsapi.analysis.predictions.next_runs import NextRun
from watsapi.analysis.report.page import Block, Notes, Plot


def predictions(cases: Cases) -> Iterator[Block]:
    for experiment in (e for e in cases.experiments if e.predicted):
        real = defaultdict(list)
        for other in cases.experiments:
            if other.scenario == experiment.scenario and other.source != "simulated":
                for case, match in matches(experiment, other):
                    real[case.runs["run_id"].iloc[0]].append(match)
        rows = [(case, real[case.runs["run_id"].iloc[0]]) for case in cases_of(experiment)]
        rows.sort(key=lambda row: not row[1])
        for metric in rows[0][0].metrics if rows else ():
            if has_interval(experiment.runs, metric):
                caption = (
                    f"The predictions of {experiment.label}, each with its {NAME}. That comes "
                    "from the errors on cases that calibration held out."
                )
                yield Plot(prediction_figure(rows, metric), caption)


def what_to_run(next_runs: Sequence[NextRun]) -> Iterator[Block]:
    if next_runs:
        yield "These real runs would tell most about the predictions."
        yield Notes([f"{run.reason} Run: {run.command}" for run in next_runs])
