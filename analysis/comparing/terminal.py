"""What a terminal shows of a comparison: its summaries, and the cases while they are few."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType

from watsapi.analysis.accuracy.errors import Accuracy, pooled
from watsapi.analysis.accuracy.ranking import TIES
from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.comparing.contrast_tables import legend, summaries
from watsapi.analysis.comparing.contrasts import Contrasts
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.functions import container_metrics
from watsapi.analysis.text.grids import Grid, Screen, literal
from watsapi.analysis.text.headings import heading
from watsapi.analysis.text.numbers import number
from watsapi.results.applications import application_columns
from watsapi.wording import counted

OF_WORKFLOWS = ["workflow_makespan_s", "planned_makespan_s", "critical_path_ratio", "bytes_moved"]

_MOST_ERRORS = 8
_MOST_CASES = 30
_BESIDE = {
    "completion_rate": ["makespan_s", "gips", "energy_j"],
    "success_rate": ["mean_response_s", "utilization", "cost"],
}


def screen(
    cases: Cases, accuracies: Sequence[Accuracy], contrasts: Contrasts, notes: Sequence[str]
) -> Screen:
    """Lay out a comparison, with the error of the simulation first."""
    judged = {side for accuracy in accuracies for side in (accuracy.simulated, accuracy.real)}
    kinds = {
        "Scenario against scenario": contrasts.scenarios,
        "Policy against policy": contrasts.policies,
    }
    hints = ["± gives a 95 % interval."] if len(judged) < len(cases.experiments) else []
    if any(accuracy.same_ranking is not None for accuracy in accuracies):
        hints.append(TIES)
    if any(kinds.values()):
        hints.append(legend([*contrasts.scenarios, *contrasts.policies]))
    hints.append("The report (--out) and --json have the details.")
    return Screen(
        [
            *_errors(accuracies),
            *_folders(cases, [e for e in cases.experiments if e not in judged]),
            *(grid for title, pairs in kinds.items() for grid in summaries(title, pairs)),
            *(literal(verdict.statement) for verdict in contrasts.verdicts),
            Group(*(literal(f"Note: {note}") for note in notes), literal(" ".join(hints), "dim")),
        ]
    )


def _errors(accuracies: Sequence[Accuracy]) -> Iterator[RenderableType]:
    if len(accuracies) > 1:
        overall = pooled(accuracies)
        title = f"Error of the simulation overall, in {counted(len(overall.cases), 'case')}"
        yield Group(literal(title, "bold"), *map(literal, overall.headline))
    for accuracy in accuracies:
        yield accuracy
        yield accuracy.brief_grid(_MOST_ERRORS)


def _folders(cases: Cases, experiments: Sequence[Experiment]) -> list[Grid]:
    """Tabulate each folder's cases or, if they are many, the range of its metrics."""
    headlines = {experiment: experiment.kind.headline(experiment) for experiment in experiments}
    grids = [cases.grid(experiment, metrics) for experiment, metrics in headlines.items()]
    if sum(len(grid.rows) for grid in grids) <= _MOST_CASES:
        return grids
    rows = []
    for experiment, metrics in headlines.items():
        own = cases.of(experiment)
        for index, name in enumerate(name for name in metrics if name in own):
            label = "" if index else f"{experiment.label}, {counted(len(own), 'case')}"
            figures = own[name].agg(["min", "median", "max"])
            rows.append([label, heading(name), *map(number, figures)])
    return [Grid("Range over the cases", ["Results", "Metric", "Least", "Median", "Most"], rows, 2)]


def fog_metrics(experiment: Experiment) -> list[str]:
    """Return the metrics that a table of a fog's cases shows unless others are asked for."""
    runs, lost = experiment.finished, experiment.shares_below_one
    if not lost and runs.filter(["loss_rate"]).any(axis=None):
        lost = ["loss_rate"]
    is_growing = runs.filter(["queue_growing"]).any(axis=None)
    backlogs = application_columns(runs, "fog", "unfinished_loops") if is_growing else {}
    usage = ["network_bytes", *container_metrics(runs), *_bills(experiment)]
    return list(
        dict.fromkeys([*experiment.judged_by, *lost, *_late(experiment), *backlogs, *usage])
    )


def task_metrics(experiment: Experiment) -> list[str]:
    """Return the metrics that a table of task runs shows unless others are asked for."""
    judges, is_stream = experiment.judged_by, experiment.runs["offered_load"].notna().any()
    if "workflows" in experiment.runs:
        beside = OF_WORKFLOWS
    elif "origin_energy_j" in experiment.runs:
        beside = ["mean_response_s", "origin_energy_j"]
    elif judges:
        beside = _BESIDE.get(judges[0], [])
    else:
        beside = ["mean_response_s", "p95_response_s"] if is_stream else ["makespan_s", "speedup"]
    usage = [*container_metrics(experiment.finished), *_bills(experiment)]
    shares = [*experiment.shares_below_one, *_late(experiment)]
    return list(dict.fromkeys([*judges, *shares, *beside, *usage]))


def _late(experiment: Experiment) -> list[str]:
    """Return the success rates that a metric of the user's choice must be read with."""
    rates = experiment.rates_in_time if experiment.metric else []
    return [name for name in rates if (experiment.finished[name] < 1).any()]


def _bills(experiment: Experiment) -> list[str]:
    """Return energy and money where a study is about them, beside any missed deadlines."""
    runs = experiment.finished
    bills = [name for name in ("energy_j", "carbon_g", "cost") if name in runs]
    has_parts = runs.filter(regex="_cost$|^carbon_g$").columns.size
    if not (has_parts or experiment.configured("horizon") or experiment.metric in bills):
        return []
    is_late = "success_rate" in runs and (runs["success_rate"] < runs["completion_rate"]).any()
    return bills + ["success_rate"] * bool(is_late)
