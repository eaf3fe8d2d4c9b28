"""What a report says of runs of workflows."""

from collections.abc import Iterator

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.display import describe
from watsapi.analysis.experiments import split
from watsapi.analysis.plots.lines import metric_plots
from watsapi.analysis.plots.workflows import MOST_TASKS, workflow_figure
from watsapi.analysis.report.page import Block, Plot
from watsapi.results.layout import DEPENDENCIES

MOST_CHARTS = 4
METRICS = ["workflow_makespan_s", "planned_makespan_s", "critical_path_ratio", "bytes_moved"]


def workflows(cases: Cases) -> Iterator[Block]:
    captions = {"workflow_makespan_s": "From a workflow's arrival until its last output is back."}
    if any("workflow_success_rate" in experiment.judged_by for experiment in cases.experiments):
        captions["workflow_success_rate"] = "The share of workflows that were done in time."
    yield from metric_plots(cases, captions)
    for experiment in cases.experiments:
        yield cases.grid(experiment, METRICS)
        runs = experiment.finished.dropna(subset="makespan_s")
        for _, own in list(split(runs, ["policy"]))[:MOST_CHARTS]:
            run = own.head(1)
            ids, settings = run["run_id"].tolist(), run.iloc[0][experiment.settings].to_dict()
            figure, is_part = workflow_figure(
                experiment.results.tasks_of(ids),
                experiment.results.table(DEPENDENCIES, ids),
                f"{experiment.label}: {describe(settings)}",
            )
            yield Plot(
                figure,
                f"Run {ids[0]}. A line goes from a parent's end to when its child had all inputs. "
                "The critical path leads back from the last task, through each latest parent."
                + f" Only it and the first {MOST_TASKS} tasks are drawn."
                * is_part,
            )
