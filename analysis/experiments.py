"""Results folders, checked and named so that they can be told apart."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from watsapi.analysis.predictions.error_bars import columns_of
from watsapi.analysis.shares import shares_done
from watsapi.core.fog.placer import HANDED_OVER
from watsapi.errors import InputError
from watsapi.kinds import KINDS, Kind
from watsapi.results.applications import application_columns, column_meant
from watsapi.results.layout import EVENTS, RUNS
from watsapi.results.reading import Results

ResultsLike = Results | str | os.PathLike[str]

EMULATED = "Emulated figures come from the local testbed, whose nodes share one computer."
# A log's runs get a note if their offered loads differ by more than this factor.
UNLIKE_LOADS = 1.5
# These columns tell the runs of a case apart, and are neither settings nor metrics.
RUN_NUMBERS = ("repetition", "seed", "run_id")

_TEXTS = ("status", "scenario", "source", "policy")
_OUTCOMES = ("tasks", "completed", "makespan_s")
_OPTIONAL = ("mean_response_s", "p95_response_s", "offered_load")
_ALWAYS_COLUMNS = (
    "policy",
    "scheduler.policy",
    "scheduler.dispatch",
    "workers",
    "moved",
    *RUN_NUMBERS,
)


@dataclass(frozen=True, eq=False)
class Experiment:
    """One results folder. It has a `tag` only if another has the same scenario and source.

    `metric` and `replay` are as given to `compare`. `notes` say how columns were worked out.
    """

    results: Results
    runs: pd.DataFrame
    scenario: str
    source: str
    swept: list[str]
    kind: Kind[Any, Any]
    tag: str = ""
    metric: str | None = None
    replay: bool | None = None
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """The name to show."""
        return f"{self.scenario} ({self.source}{', ' if self.tag else ''}{self.tag})"

    @property
    def folder(self) -> str:
        return str(self.results.folder)

    @property
    def settings(self) -> list[str]:
        """The columns whose values make a case. The last is its size."""
        return ["policy", "dispatch", *self.swept, self.kind.size]

    @property
    def judged_by(self) -> list[str]:
        """The metrics that matter most here, if these are not times of tasks."""
        names = [self.metric] if self.metric else self.results.manifest.get("judged_by", [])
        return [name for name in names if name in self.runs]

    @cached_property
    def rates_in_time(self) -> list[str]:
        """The success rates of the work that has deadlines, whichever metric was chosen."""
        names = list(self.results.manifest.get("judged_by", []))
        if self.is_fog:
            names += application_columns(self.results.runs, "fog", "success_rate")
        return [n for n in dict.fromkeys(names) if n.endswith("success_rate") and n in self.runs]

    @cached_property
    def shares(self) -> list[str]:
        """The columns that say what share of the work was done. Workflows count as wholes."""
        shares = shares_done(list(self.runs.columns))
        tables = self.configured("workloads") or [self.configured("workload") or {}]
        if shares[1:] and all(table.get("workflow") for table in tables):
            return shares[:1]
        return shares

    @property
    def shares_below_one(self) -> list[str]:
        """The columns of `shares` in which some run lost work."""
        return [name for name in self.shares if (self.finished[name] < 1).any()]

    @cached_property
    def predicted(self) -> list[str]:
        """The metrics whose runs have an interval for a real run, even an empty one."""
        names = map(str, self.runs if "predictions" in self.results.manifest else ())
        return [name for name in names if set(columns_of(name)) <= set(self.runs)]

    @property
    def is_fog(self) -> bool:
        return self.kind is KINDS["fog"]

    @property
    def is_imported(self) -> bool:
        """Whether its runs come from another system's log."""
        return "log" in self.results.manifest

    @cached_property
    def finished(self) -> pd.DataFrame:
        """The runs that did not fail."""
        return self.runs[self.runs["status"] == "completed"]

    def column(self, name: str) -> str:
        """Return the column that a user means, who may write `APP.metric` for either kind."""
        return column_meant(name, "fog" if self.is_fog else "tasks", list(self.runs.columns))

    @cached_property
    def by_application(self) -> pd.DataFrame:
        """Each run's metrics for each application, which takes reading all the records."""
        return self.results.by("application")

    def table(self, name: str, runs: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that some of its runs have in a table of the folder."""
        return self.results.table(name, runs["run_id"].tolist())

    def configured(self, dotted_key: str) -> Any:
        """Return a value of the resolved scenario, or None if the manifest does not hold it."""
        value: Any = self.results.manifest.get("scenario")
        for key in dotted_key.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value


def open_experiment(given: ResultsLike) -> Experiment:
    """Open a folder, and check that its runs have the columns that every analysis needs."""
    results = given if isinstance(given, Results) else Results(given)
    runs, path = results.runs.copy(), results.folder / RUNS
    remedy = "Restore the file, or run the experiment again."
    swept = [key for key in results.manifest.get("swept", []) if key not in _ALWAYS_COLUMNS]
    stated = results.manifest.get("scenario", {}).get("kind")
    kind = KINDS.get(stated, KINDS["tasks"])
    counts = (*RUN_NUMBERS, kind.size)
    optional = ["dispatch", *_OPTIONAL]
    if kind is KINDS["fog"] or (runs.get("status", pd.Series()) == "failed").all():
        optional += _OUTCOMES
    runs = runs.assign(**{name: np.nan for name in optional if name not in runs})
    if missing := [name for name in (*_TEXTS, *counts, *_OUTCOMES, *swept) if name not in runs]:
        raise InputError(f"{path}: has no column {', '.join(missing)}. {remedy}")
    if runs.empty:
        raise InputError(f"{path}: holds no runs. Run the command that made the folder again.")
    for name in (*counts, *_OUTCOMES, *_OPTIONAL):
        values = pd.to_numeric(runs[name], errors="coerce")
        wrong = ~np.isfinite(values) & (runs[name].notna() | (name in counts))
        if wrong.any():
            line = int(np.argmax(wrong)) + 2
            raise InputError(f"{path}, line {line}: {name} is not a number. {remedy}")
        runs[name] = values
    first = runs.iloc[0]
    opened = Experiment(results, runs, str(first["scenario"]), str(first["source"]), swept, kind)
    if opened.results.manifest.get("log") == "table":
        return _with_logged_work(opened)
    return _with_shares_of_passes(opened) if opened.is_fog else opened


def _with_logged_work(experiment: Experiment) -> Experiment:
    """Make the number of tasks a swept key if a log's runs do not have the stated number.

    Add a note if runs that form one case differ widely in load.
    """
    runs, key = experiment.runs, "workload.count"
    loads = runs.groupby(["workers", "tasks"])["offered_load"]
    if (loads.max() > UNLIKE_LOADS * loads.min()).any():
        note = (
            f"The runs of {experiment.label} differ widely in load, and are still averaged as one "
            "case. Import those of each rate as a log of its own."
        )
        experiment = replace(experiment, notes=(note,))
    stated = experiment.configured(key)
    if (
        stated is None
        or experiment.configured("workload.duration")
        or (runs["tasks"] == stated).all()
    ):
        return experiment
    return replace(experiment, runs=runs.assign(**{key: runs["tasks"]}), swept=[key])


def _with_shares_of_passes(experiment: Experiment) -> Experiment:
    """Where a folder has no count of lost passes, let its share of lost messages stand in."""
    runs = experiment.runs
    if experiment.finished.reindex(columns=["queue_growing"]).notna().all(axis=None):
        return experiment
    loops = application_columns(runs, "fog", "unfinished_loops").values()
    lost = runs.get("loss_rate", pd.Series(0.0, runs.index))
    known = runs.reindex(columns=[loop.column_for("completion_rate") for loop in loops])
    runs = runs.assign(**{str(name): share.fillna(1 - lost) for name, share in known.items()})
    note = (
        f"{experiment.label} is from an earlier release, so its completion rates are those of "
        "messages, and its success rates may be wrong. Run it again with --overwrite."
    )
    events = experiment.results.table(EVENTS)["event"]
    return replace(experiment, runs=runs, notes=(note,) * bool((events != HANDED_OVER).any()))


def open_experiments(given: Sequence[ResultsLike]) -> list[Experiment]:
    """Open each folder once, and tag those that would otherwise share a label."""
    opened = list({e.results.folder.resolve(): e for e in map(open_experiment, given)}.values())
    return [
        replace(one, tag=_tag(one, [e for e in opened if e is not one and e.label == one.label]))
        for one in opened
    ]


def _tag(experiment: Experiment, namesakes: list[Experiment]) -> str:
    """Return the shortest end of the folder's path that no namesake shares."""
    if not namesakes:
        return ""
    own, *others = (e.results.folder.resolve().parts for e in (experiment, *namesakes))
    length = 1
    while any(parts[-length:] == own[-length:] for parts in others):
        length += 1
    return "/".join(own[-length:])


def varying(table: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    """Return the columns that hold more than one value."""
    return [name for name in columns if table[name].nunique(dropna=False) > 1]


def split(
    table: pd.DataFrame, columns: Sequence[str]
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Yield each combination of the columns' values with its rows, in order of appearance."""
    if not columns:
        yield {}, table
        return
    for values, rows in table.groupby(list(columns), dropna=False, sort=False):
        yield dict(zip(columns, values, strict=True)), rows
