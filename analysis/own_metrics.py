"""A user's function of a run's records, or a recorded value, as one more column of the runs."""

import runpy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from watsapi.analysis.application_metrics import with_application_metrics
from watsapi.analysis.experiments import Experiment
from watsapi.errors import InputError, suggestion
from watsapi.results.layout import RUNS
from watsapi.usercode.tracebacks import user_traceback

Function = Callable[[pd.DataFrame], Any]
RUNS_READ_AT_ONCE = 200


def judged_by(experiment: Experiment, metric: str | Function) -> Experiment:
    """Return the experiment as judged by a metric, which is added to its runs if they lack it.

    `metric` is a column, `APP.metric`, a recorded value, a function, or `file.py:function`.
    """
    if isinstance(metric, str) and ".py:" not in metric:
        experiment = with_application_metrics(experiment, [metric])
        metric = experiment.column(metric)
        is_column = metric in experiment.runs.select_dtypes("number")
        return replace(experiment, metric=metric) if is_column else _recorded(experiment, metric)
    if not (isinstance(metric, str) or callable(metric)):
        raise InputError("metric: give one function or one column. Compare once for each metric.")
    function = _loaded(metric) if isinstance(metric, str) else metric
    name = getattr(function, "__name__", "").replace("<lambda>", "") or "own_metric"
    if name in experiment.runs:
        raise InputError(f"metric: the runs have a column {name} already. Rename the function.")
    finished, values = experiment.finished, {}
    for first in range(0, len(finished), RUNS_READ_AT_ONCE):
        some = finished.iloc[first : first + RUNS_READ_AT_ONCE]
        for run_id, records in experiment.table(experiment.kind.records, some).groupby("run_id"):
            values[run_id] = _value(function, name, records.reset_index(drop=True))
    runs = experiment.runs.assign(**{name: experiment.runs["run_id"].map(values).astype(float)})
    return replace(experiment, runs=runs, metric=name)


def _recorded(experiment: Experiment, name: str) -> Experiment:
    """Take the mean of the values that a run's policy recorded under a name."""
    rows = experiment.results.recorded
    values = rows.drop(columns=["run_id", "scheduler", "time_s"])
    if name not in values or name in experiment.runs:
        known = [*experiment.runs.select_dtypes("number"), *values]
        hint = suggestion(name, [str(other) for other in known if other != name])
        raise InputError(f"{experiment.results.folder / RUNS}: has no metric {name!r}. {hint}")
    try:
        means = values[name].astype(float).groupby(rows["run_id"]).mean()
    except (TypeError, ValueError):
        raise InputError(f"metric: not all values recorded as {name!r} are numbers.") from None
    runs = experiment.runs.assign(**{name: experiment.runs["run_id"].map(means)})
    note = f"{name} is the mean of the values that a run's policy recorded under that name."
    return replace(experiment, runs=runs, metric=name, notes=(*experiment.notes, note))


def _loaded(given: str) -> Function:
    file, _, name = given.rpartition(":")
    try:
        names = runpy.run_path(file)
    except Exception as error:
        raise InputError(f"metric: {file} does not load.\n{user_traceback(error)}") from None
    functions: dict[str, Function] = {key: value for key, value in names.items() if callable(value)}
    if name not in functions:
        raise InputError(f"metric: {file} has no function {name!r}. {suggestion(name, functions)}")
    return functions[name]


def _value(function: Function, name: str, records: pd.DataFrame) -> float:
    try:
        value = function(records)
    except Exception as error:
        raise InputError(f"metric: {name} fails on a run.\n{user_traceback(error)}") from None
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(
            f"metric: {name} gave a {type(value).__name__}. Return one number."
        ) from None
