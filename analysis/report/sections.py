"""The sections that every report has. Each kind of scenario adds its own."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from watsapi.analysis.accuracy.errors import Accuracy, Errors, pooled
from watsapi.analysis.accuracy.ranking import TIES
from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.comparing.contrast_tables import case_by_case, legend, summaries
from watsapi.analysis.comparing.contrasts import Contrast, Contrasts
from watsapi.analysis.comparing.matching import cases_of
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.plots.accuracy import MOST_CASES, error_figure, phase_figure
from watsapi.analysis.plots.distribution import distribution_figure, tail_figure
from watsapi.analysis.plots.heat_map import heat_map
from watsapi.analysis.plots.load import load_figure
from watsapi.analysis.predictions.next_runs import TITLE, NextRun
from watsapi.analysis.report.metric_plots import metric_plots
from watsapi.analysis.report.page import Block, Folded, Notes, Plot, ReportSection, Subheading
from watsapi.analysis.report.predictions import predictions, what_to_run
from watsapi.analysis.text.grids import Grid
from watsapi.analysis.text.numbers import ABSENT, percent
from watsapi.errors import InputError
from watsapi.results.applications import application_columns

# Beside workflows, these would be taken for the workflows' own.
_OF_SINGLE_TASKS = re.compile(r"(success|completion|miss)_rate|missed\..+")


def sections(
    cases: Cases,
    accuracies: Sequence[Accuracy],
    contrasts: Contrasts,
    notes: Sequence[str],
    next_runs: Sequence[NextRun] = (),
) -> list[ReportSection]:
    """Return the sections after the conclusion. Those that do not apply are empty."""
    of_kind = {
        title: list(blocks) for title, blocks in cases.experiments[0].kind.sections(cases).items()
    }
    drawn = {b.figure.metric for own in of_kind.values() for b in own if isinstance(b, Plot)}
    content: dict[str, Iterable[Block]] = {
        "Predictions": predictions(cases),
        "Error of the simulation": _accuracy(accuracies),
        "Results": _overview(cases.experiments, notes),
        "Your metric": _own_metric(cases, drawn),
        **of_kind,
        "Two swept keys": _heat_map(cases),
        "Within runs": _within_runs(cases),
        "Scenario against scenario": _differences(contrasts.scenarios),
        "Policy against policy": _differences(contrasts.policies),
        TITLE: what_to_run(next_runs),
        "All cases": _tables(cases),
    }
    return [ReportSection(title, list(blocks)) for title, blocks in content.items()]


def _accuracy(accuracies: Sequence[Accuracy]) -> Iterator[Block]:
    if not accuracies:
        return
    yield _accuracy_grid(accuracies)
    yield (
        "An error is the simulated mean less that of the runs on nodes, as a share of the latter. "
        "The median and the worst are of absolute values. The spread is the standard deviation of "
        "a case's runs on nodes, as a share of their mean: a smaller error cannot be told from it."
        + (f" {TIES}" if any(a.same_ranking is not None for a in accuracies) else "")
    )
    for accuracy in accuracies:
        source = accuracy.real.source
        part = f" Only the {MOST_CASES} cases furthest off are drawn."
        yield Subheading(accuracy.title)
        yield from accuracy.statements
        if accuracy.notes:
            yield Notes(accuracy.notes)
        if accuracy.causes:
            yield accuracy.causes.grid(accuracy.names)
        caption = "The error in each case. Left of 0, the simulation is too fast."
        yield Plot(error_figure(accuracy), caption + part * (len(accuracy.cases) > MOST_CASES))
        if read := len(accuracy.phases.differences):
            caption = (
                "The difference in mean response time, by phase. Dispatch is the wait at the "
                "scheduler and queue the wait on the worker; both grow with any error in the "
                "tasks ahead."
            )
            yield Plot(phase_figure(accuracy), caption + part * (read > MOST_CASES))
            yield Folded(accuracy.phases.grid(source))
        yield Folded(accuracy.grid())
        if accuracy.same_ranking is not None:
            yield Folded(accuracy.ranking.grid(source))


def _accuracy_grid(accuracies: Sequence[Accuracy]) -> Grid:
    pairs: list[tuple[str, Errors]] = [(accuracy.title, accuracy) for accuracy in accuracies]
    if len(accuracies) > 1:
        pairs.append(("Overall", pooled(accuracies)))
    rows = [
        [title, metric.title, f"{len(errors.cases):,}", *(percent(v, "") for v in figures)]
        for title, errors in pairs
        for metric, figures in zip(errors.metrics, errors.summary.to_numpy(), strict=True)
    ]
    header = ["Pair", "Metric", "Cases", "Median error", "Worst error", "Spread"]
    return Grid("How far the simulation is off", header, rows, labels=2)


def _overview(experiments: Sequence[Experiment], notes: Sequence[str]) -> Iterator[Block]:
    rows = []
    for experiment in experiments:
        versions = experiment.results.manifest.get("versions", {})
        policies = ", ".join(map(str, experiment.runs["policy"].unique()))
        made_by = [str(versions.get(name) or ABSENT) for name in ("watsapi", "simgrid", "python")]
        rows.append([experiment.label, policies, str(len(experiment.finished)), *made_by])
    header = ["Results", "Policies", "Runs", "Watsapi", "SimGrid", "Python"]
    yield Grid("What is compared", header, rows, labels=2)
    yield "Figures are means across repetitions. Error bars and ± give 95 % intervals."
    if notes:
        yield Notes(notes)


def _own_metric(cases: Cases, drawn: set[str]) -> Iterator[Block]:
    """Plot the metric that the user chose, unless another section has `drawn` it."""
    if (metric := cases.experiments[0].metric) and metric not in drawn:
        yield from metric_plots(cases, {metric: "The metric that you chose to judge by."})


def _heat_map(cases: Cases) -> Iterator[Block]:
    swept = cases.axes(cases.table, cases.settings[2:])
    if len(swept) == 2 and cases.table[swept].notna().all(axis=None):
        for case in cases_of(cases.experiments[0])[:1]:
            yield Plot(heat_map(cases, swept[1], swept[0], case.metric), "The mean of each case.")


def _within_runs(cases: Cases) -> Iterator[Block]:
    captions = {
        distribution_figure: "A line that ends below 1 has tasks that never came back.",
        tail_figure: "The tail of the same times. What never came back counts as slower than all.",
        load_figure: "The number of tasks in each stage, in each case's first run.",
    }
    if cases.is_fog:
        captions = {
            distribution_figure: "All loops together. A line that ends below 1 lost some passes.",
            tail_figure: "The tail of the same delays. A lost pass counts as slower than all.",
        }
    for draw, caption in captions.items():
        with suppress(InputError):  # The records may be missing, which other sections say.
            yield Plot(draw(cases), caption)


def _differences(contrasts: Sequence[Contrast]) -> Iterator[Block]:
    if not contrasts:
        return
    yield from summaries("Differences", contrasts)
    yield legend(contrasts)
    yield from (Folded(case_by_case(contrast)) for contrast in contrasts)


def _tables(cases: Cases) -> Iterator[Block]:
    metrics = [name for name in cases.metrics if name not in ("makespan_s", "tasks", "completed")]
    if "workflows" in metrics:
        rates = application_columns(metrics, "tasks", "success_rate")
        metrics = [n for n in metrics if n not in rates and not _OF_SINGLE_TASKS.fullmatch(n)]
    for experiment in cases.experiments:
        yield cases.grid(experiment, ["makespan_s", "speedup", *metrics])
