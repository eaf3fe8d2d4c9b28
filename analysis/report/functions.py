"""What a report says of functions and their containers."""

from collections.abc import Iterator

from watsapi.analysis.comparing.cases import Cases, title_of
from watsapi.analysis.experiments import split, varying
from watsapi.analysis.functions import (
    by_function,
    container_metrics,
    first_with_containers,
    function_grid,
)
from watsapi.analysis.plots.containers import containers_figure
from watsapi.analysis.plots.functions import functions_figure
from watsapi.analysis.plots.pareto import pareto_figure
from watsapi.analysis.plots.phases import response_figure
from watsapi.analysis.report.metric_plots import metric_plots
from watsapi.analysis.report.page import Block, Folded, Plot
from watsapi.errors import InputError

MOST_TABLES = 4
_CAPTIONS = {
    "cold_start_rate": "The share of calls that waited for a container to start.",
    "mean_containers": "The containers that were starting or ready, on average over a run.",
    "idle_memory_bytes": "The memory of containers that had no call, on average over a run.",
}


def functions(cases: Cases) -> Iterator[Block]:
    if not (metrics := container_metrics(cases.runs)):
        return
    yield from (cases.grid(e, metrics) for e in cases.experiments if container_metrics(e.finished))
    if varying(cases.table.dropna(subset=metrics), cases.settings):
        yield from metric_plots(cases, {name: _CAPTIONS[name] for name in metrics})
        if metrics[0] == "cold_start_rate":
            caption = "What fewer cold starts cost. No case beats those on the front in both."
            yield Plot(pareto_figure(cases, metrics[-1], metrics[0], "policy"), caption)
    try:
        yield from _within_runs(cases)
    except InputError as error:
        yield f"Not all the figures of single runs are drawn. {error}"


def _within_runs(cases: Cases) -> Iterator[Block]:
    yield Plot(containers_figure(cases), "Means over slices of each case's first run.")
    yield Plot(functions_figure(cases), "The busiest functions in each case's first run.")
    for experiment in cases.experiments:
        for _, own in list(split(experiment.finished, ["policy"]))[:MOST_TABLES]:
            if len(run := first_with_containers(own)):
                title = f"By function, in run {run['run_id'].iloc[0]}: {title_of(experiment, run)}"
                yield Folded(function_grid(by_function(experiment.results, run), title))
    if not cases.is_fog:
        caption = (
            "The phases of a response in each case's first run. Pull is the wait for an image, "
            "start the wait for a container to start, and queue any other wait on the worker."
        )
        yield Plot(response_figure(cases), caption)
