"""An application's metrics that runs.csv lacks, worked out from the records when asked for."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from watsapi.analysis.experiments import Experiment
from watsapi.results.applications import COUNTS, application_column, could_be_asked


def with_application_metrics(experiment: Experiment, names: Iterable[str]) -> Experiment:
    """Add a column for each `APP.metric` among the names that only the records have.

    The application's share of work done comes with it. Other names are passed over, and if there
    is nothing to add, the experiment itself comes back.
    """
    runs, kind = experiment.runs, "fog" if experiment.is_fog else "tasks"
    added: dict[str, pd.Series[float]] = {}
    for name in names:
        if not could_be_asked(name, kind) or experiment.column(name) in runs:
            continue
        owner, _, metric = name.rpartition(".")
        rows = _rows_of(experiment, owner)
        if metric not in rows or rows[metric].isna().all():
            continue
        values = rows.set_index("run_id")
        if metric in COUNTS:
            added[name] = runs["run_id"].map(values[metric]).fillna(0)
            continue
        if experiment.is_fog and owner != (application := rows["application"].iloc[0]):
            owner = f"{application}_{rows['loop'].iloc[0]}"
        for own in metric, "completion_rate":
            if (column := application_column(kind, owner, own)) not in runs:
                added[column] = runs["run_id"].map(values[own])
    return replace(experiment, runs=runs.assign(**added)) if added else experiment


def _rows_of(experiment: Experiment, owner: str) -> pd.DataFrame:
    """Return the rows of `APP`, which in a fog means its first loop, or those of `APP.LOOP`."""
    rows = experiment.by_application
    if not experiment.is_fog or rows.empty:
        return rows[rows["application"] == owner]
    is_meant = [
        owner == f"{app}.{loop}"
        # Only later loops have their name in a column of runs.csv.
        or (
            owner == app
            and application_column("fog", app, "delay_s", loop) not in experiment.results.runs
        )
        for app, loop in zip(rows["application"], rows["loop"], strict=True)
    ]
    return rows.loc[is_meant]
