"""What a report says of runs of workflows."""

from collections.abc import Iterator

import pandas as pd

from watsapi.analysis.comparing.cases import Cases, title_of
from watsapi.analysis.comparing.terminal import OF_WORKFLOWS
from watsapi.analysis.experiments import split
from watsapi.analysis.plots.workflows import workflow_figure
from watsapi.analysis.report.metric_plots import metric_plots
from watsapi.analysis.report.page import Block, Plot
from watsapi.results.applications import application_columns
from watsapi.results.layout import DEPENDENCIES, PAUSES
from watsapi.results.outcomes import runs_of

MOST_CHARTS, MOST_APPLICATIONS = 4, 8
_SUCCESS = "workflow_success_rate"


def workflows(cases: Cases) -> Iterator[Block]:
    captions = {}
    rates = list(application_columns(cases.metrics, "tasks", _SUCCESS))
    is_judged = any(_SUCCESS in experiment.judged_by for experiment in cases.experiments)
    if is_judged or (cases.table.get(_SUCCESS, pd.Series()) < 1).any():
        captions[_SUCCESS] = "The share of workflows that were done, by their deadline if any."
        captions |= dict.fromkeys(rates[:MOST_APPLICATIONS], "The same for one application.")
    captions["workflow_makespan_s"] = "From a workflow's arrival until its last output is back."
    yield from metric_plots(cases, captions)
    for experiment in cases.experiments:
        yield cases.grid(experiment, OF_WORKFLOWS)
        if _SUCCESS in captions:
            yield cases.grid(experiment, [_SUCCESS, *rates])
        runs = experiment.finished.query("completed > 0")
        for _, own in list(split(runs, ["policy"]))[:MOST_CHARTS]:
            ids = own["run_id"].head(1).tolist()
            # The warm-up kept workers busy too, so it is drawn.
            [(outcomes, _)] = runs_of(experiment.results, ids)
            edges = experiment.results.table(DEPENDENCIES, ids)
            pauses = experiment.results.table(PAUSES, ids)
            yield Plot(
                workflow_figure(pd.DataFrame(outcomes), edges, title_of(experiment, own), pauses),
                f"Run {ids[0]}. A line goes from a parent's end to when its child had all inputs. "
                "The critical path leads back from the last task, through each latest parent.",
            )
