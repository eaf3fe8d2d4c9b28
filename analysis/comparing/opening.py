"""Open the results folders that are to be compared, and refuse those that cannot be."""

from collections.abc import Sequence
from dataclasses import replace

from watsapi.analysis.experiments import Experiment, ResultsLike, open_experiments
from watsapi.analysis.own_metrics import Function, judged_by
from watsapi.errors import InputError
from watsapi.results.layout import RUNS


def open_to_compare(
    results: Sequence[ResultsLike], metric: str | Function | None, replay: bool | None
) -> list[Experiment]:
    if not results:
        raise InputError("There is nothing to compare. Give at least one results folder.")
    experiments = [replace(e, replay=replay) for e in open_experiments(results)]
    experiments = [judged_by(e, metric) if metric else e for e in experiments]
    if len({experiment.kind for experiment in experiments}) > 1:
        raise InputError("Fog results and task results have no metric in common. Give one kind.")
    if all(len(e.finished) and (e.finished["tasks"] == 0).all() for e in experiments):
        raise InputError(
            f"{experiments[0].results.folder / RUNS}: no task arrived in any run. Raise the "
            "workload's rate or duration, and run the experiment again."
        )
    if all(
        e.finished[[*e.judged_by, *e.shares, "makespan_s"]].isna().all(axis=None)
        for e in experiments
    ):
        raise InputError(
            f"{experiments[0].results.folder / RUNS}: no run has a makespan, or all failed. "
            "See its tasks and error columns, mend the cause, and run the experiment again."
        )
    return experiments
