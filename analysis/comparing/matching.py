"""Find the cases that two sets of runs have in common, and the runs of them to compare."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from watsapi.analysis.experiments import Experiment, split
from watsapi.analysis.intervals import Difference, difference
from watsapi.analysis.quantities import in_order
from watsapi.analysis.text.settings import setting
from watsapi.results.leaves import leaves
from watsapi.results.metrics import judging_time


@dataclass(frozen=True, eq=False)
class Case:
    """One combination of an experiment's settings, with its runs that did not fail."""

    settings: dict[str, Any]
    runs: pd.DataFrame
    experiment: Experiment

    @cached_property
    def metrics(self) -> Sequence[str]:
        """The metrics that judge the case against another that did as much of its work."""
        return self.experiment.judged_by or [self.time]

    @property
    def metric(self) -> str:
        return self.metrics[0]

    @cached_property
    def time(self) -> str:
        """The column that says how quickly the case did its work."""
        if "workflow_makespan_s" in self.runs:
            return "workflow_makespan_s"
        return judging_time(is_stream=bool(self.runs["offered_load"].notna().any()))

    @cached_property
    def tasks(self) -> float:
        """The number of tasks in a run."""
        return float(self.runs["tasks"].mean())

    @cached_property
    def seeds(self) -> list[int]:
        return self.runs["seed"].tolist()

    def values(self, column: str) -> NDArray[Any]:
        """Return a column's value in each run, which is NaN where there is none."""
        if column not in self.runs:
            return np.full(len(self.runs), np.nan)
        return self.runs[column].to_numpy(float)


Match = tuple[Case, Case]


def cases_of(experiment: Experiment) -> list[Case]:
    """Return the cases that can be judged, by a metric or by their share of the work done."""
    runs = in_order(experiment.finished, experiment.settings)
    cases = (Case(*group, experiment) for group in split(runs, experiment.settings))
    return [
        case
        for case in cases
        if any(not np.isnan(case.values(m)).all() for m in (*case.metrics, *experiment.shares))
    ]


def samples(subject: Case, baseline: Case, column: str) -> tuple[NDArray[Any], NDArray[Any], bool]:
    """Return the values of two cases that can be compared, and whether they are paired.

    Cases that share seeds are compared on those where both have a value. Others are compared
    whole, as is an imported log, whose runs were not made from its seeds.
    """
    first, second = subject.values(column), baseline.values(column)
    _, here, there = np.intersect1d(subject.seeds, baseline.seeds, return_indices=True)
    if not len(here) or not all(
        len(set(case.seeds)) == len(case.seeds) and not case.experiment.is_imported
        for case in (subject, baseline)
    ):
        return first[~np.isnan(first)], second[~np.isnan(second)], False
    known = ~np.isnan(first[here] + second[there])
    return first[here][known], second[there][known], True


def on_shared_seeds(subject: Case, baseline: Case) -> Match:
    """Return two cases with only the runs that `samples` takes."""
    first, second, _ = samples(subject, baseline, "run_id")
    return (
        replace(subject, runs=subject.runs[subject.runs["run_id"].isin(first)]),
        replace(baseline, runs=baseline.runs[baseline.runs["run_id"].isin(second)]),
    )


def between(subject: Case, baseline: Case, column: str) -> Difference:
    """Return how two cases differ in a metric."""
    first, second, is_paired = samples(subject, baseline, column)
    return difference(first, second, is_paired=is_paired)


def alike(
    subjects: list[Case], baselines: list[Case], keys: Sequence[str], *, any_size: bool = False
) -> Iterator[Match]:
    """Pair the cases that agree in some settings and, if they are batches, in their size."""

    def identity(case: Case) -> tuple[object, ...]:
        size = case.tasks if case.metric == "makespan_s" and not any_size else None
        return (size, *(setting(case.settings[key]) for key in keys))

    found = defaultdict(list)
    for baseline in baselines:
        found[identity(baseline)].append(baseline)
    for subject in subjects:
        yield from ((subject, baseline) for baseline in found[identity(subject)])


def matches(
    subject: Experiment, baseline: Experiment, ignored: str = "", *, any_size: bool = False
) -> list[Match]:
    """Pair two experiments' cases on every setting that both have, except an ignored one."""
    keys = [key for key in subject.settings if key in baseline.settings and key != ignored]
    subjects, baselines = _facing(subject, baseline), _facing(baseline, subject)
    return list(alike(subjects, baselines, keys, any_size=any_size))


def no_match(subject: Experiment, baseline: Experiment) -> str:
    """Say why two experiments are not compared."""
    return (
        f"{subject.label} and {baseline.label} are not set against each other: no case has the "
        "same policy, dispatch, workers, tasks and swept values in both."
    )


def _facing(own: Experiment, other: Experiment) -> list[Case]:
    """Return the cases of `own` to set against `other`.

    Where only `own` sweeps a key, those are its cases at the other's value, if it has any.
    """
    cases = cases_of(own)
    for key in own.swept:
        if key not in other.swept:
            fixed = {setting(other.configured(key)), *_steps_like(own, key, other)}
            cases = [case for case in cases if setting(case.settings[key]) in fixed] or cases
    return cases


def _steps_like(own: Experiment, key: str, other: Experiment) -> Iterator[str]:
    """Yield the values of a swept key, as runs.csv has them, that resolve as the other's scenario.

    That finds "5ms" for 0.005, and the keys of named nodes and sites.
    """
    theirs = dict(leaves(other.results.manifest.get("scenario", {})))
    changed = own.results.manifest.get("swept_as", {}).get(key, {})
    known = {name: values for name, values in changed.items() if name in theirs}
    for step, value in enumerate(own.configured("sweep.keys")[key] if known else ()):
        if all(values[step] == theirs[name] for name, values in known.items()):
            yield json.dumps(value) if isinstance(value, dict | list) else setting(value)
