"""The runs that an overhead model can be fitted to, from a results folder or a CSV."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from watsapi.analysis.experiments import Experiment, ResultsLike, open_experiment, split
from watsapi.errors import InputError
from watsapi.results.layout import MANIFEST, RUNS
from watsapi.results.reading import Results
from watsapi.tables.reading import read_table
from watsapi.wording import counted

# What else a run gave, and how it was made, cannot change a fit.
_OUTCOMES = ".*_(s|j|rate|version)|run|repetition|seed|error|giga_ops|gips|utilization|cost|speedup"
_CSV_SETTINGS = ("scenario", "source", "policy", "dispatch")
_LARGEST = 1e15
_ALIKE = 1.05  # Measured speeds of equal nodes differ a little.


@dataclass(frozen=True, eq=False)
class Sample:
    """Runs that differ only in their workers, tasks and repetition."""

    name: str
    settings: dict[str, Any]
    runs: pd.DataFrame
    from_csv: bool
    notes: list[str]


def read_samples(given: ResultsLike | Experiment) -> list[Sample]:
    """Split the usable runs into samples. The one nearest to the models' premises comes first."""
    if isinstance(given, Experiment):
        return _from_experiment(given)
    path = given.folder if isinstance(given, Results) else Path(given)
    if path.name == RUNS and path.with_name(MANIFEST).is_file():
        return _from_experiment(open_experiment(path.parent))
    return _from_experiment(open_experiment(given)) if path.is_dir() else _from_csv(path)


def _from_experiment(experiment: Experiment) -> list[Sample]:
    name = experiment.label
    if experiment.is_fog:
        raise InputError(f"{experiment.folder}: a fog has no makespan. Use `watsapi compare`.")
    if "workflows" in experiment.runs:
        raise InputError(f"{experiment.folder}: the models are for independent tasks.")
    # The number of tasks is a variable of the models, so its values belong in one sample.
    swept = [key for key in experiment.swept if key != "workload.count"]
    runs, notes = _usable(experiment.runs, experiment.folder, name)
    nodes = experiment.configured("nodes") or []
    speeds = pd.Series([node.get("speed") for node in nodes]).explode().astype(float)
    if speeds.max() > _ALIKE * speeds.min() or any(node.get("cores", 1) != 1 for node in nodes):
        notes.append(
            f"{name} has nodes of several speeds or cores. The models assume equal workers "
            "with one core, so their parameters are only rough averages."
        )
    return _samples(name, runs, ["policy", "dispatch", *swept], False, notes)


def _from_csv(path: Path) -> list[Sample]:
    table = read_table(
        path,
        required=("workers", "tasks", "makespan_s"),
        optional=("completed", "offered_load"),
        texts=("status", *_CSV_SETTINGS),
        harmless=_OUTCOMES,
    )
    for column in ("workers", "tasks", "makespan_s"):
        kind = "a time above 0" if column == "makespan_s" else "a whole number, 1 or more"
        for row, value in enumerate(table.numbers[column]):
            if value > _LARGEST:
                raise table.error(row, f"{column} is {value:g}. The limit is {_LARGEST:g}.")
            if value <= 0 or (column != "makespan_s" and not value.is_integer()):
                raise table.error(row, f"{column} is {value:g}. Write {kind}, or remove the row.")
    defaults = {"completed": math.nan, "offered_load": math.nan, "status": "completed"}
    runs = pd.DataFrame({**defaults, **table.numbers, **table.texts})
    settings = [column for column in _CSV_SETTINGS if column in runs]
    runs["repetition"] = runs.groupby([*settings, "workers", "tasks"]).cumcount()
    runs, notes = _usable(runs, str(path), path.name)
    notes += [f"In {path.name}, {sentence}" for sentence in table.report.warnings()]
    return _samples(path.name, runs, settings, True, notes)


def _usable(runs: pd.DataFrame, place: str, name: str) -> tuple[pd.DataFrame, list[str]]:
    """Drop the runs whose makespan is not that of a whole batch, and say why."""
    timed = (runs[["workers", "tasks", "makespan_s"]] > 0).all(axis="columns")
    reasons = {
        "that failed": runs["status"].str.casefold() == "failed",
        "with unfinished tasks": (runs["completed"] < runs["tasks"]) | ~timed,
        "whose tasks arrive over time": runs["offered_load"].notna(),
    }
    kept = pd.Series(True, index=runs.index)
    dropped = []
    for reason, applies in reasons.items():
        if count := int((kept & applies).sum()):
            dropped.append(f"{counted(count, 'run')} {reason}")
        kept &= ~applies
    listed = " and ".join(dropped)
    if not kept.any():
        raise InputError(
            f"{place}: has nothing to fit, only {listed}. The models need runs that finish "
            'a whole batch (workload.arrival = "batch").'
        )
    return runs[kept], [f"Left out of {name}: {listed}."] if dropped else []


def _samples(
    name: str, runs: pd.DataFrame, settings: list[str], from_csv: bool, notes: list[str]
) -> list[Sample]:
    samples = [
        Sample(name, values, rows, from_csv, notes) for values, rows in split(runs, settings)
    ]
    return sorted(
        samples,
        key=lambda sample: (
            sample.settings.get("dispatch") != "rounds",
            sample.settings.get("policy") != "round-robin",
        ),
    )
