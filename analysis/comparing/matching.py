"""Find the cases that two sets of runs have in common."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from watsapi.analysis.display import setting
from watsapi.analysis.experiments import Experiment, split


@dataclass(frozen=True, eq=False)
class Case:
    """One combination of an experiment's settings, with its runs that did not fail."""

    settings: dict[str, Any]
    runs: pd.DataFrame
    judged_by: Sequence[str]

    @cached_property
    def metrics(self) -> Sequence[str]:
        """What judges the case. The makespan of a stream mostly tells when its last task came."""
        stream = self.runs["offered_load"].notna().any()
        return self.judged_by or ["mean_response_s" if stream else "makespan_s"]

    @property
    def metric(self) -> str:
        return self.metrics[0]

    @cached_property
    def tasks(self) -> float:
        """The number of tasks in a run."""
        return float(self.runs["tasks"].mean())

    @cached_property
    def scores(self) -> "pd.Series[float]":
        """The values of `metric`, by seed."""
        return self.values(self.metric)

    def values(self, column: str) -> "pd.Series[float]":
        """Return a column's known values, by seed."""
        return pd.Series(self.runs[column].to_numpy(float), index=self.runs["seed"]).dropna()


Match = tuple[Case, Case]


def cases_of(experiment: Experiment) -> list[Case]:
    """Return the cases that have a value to be judged by."""
    groups = split(experiment.finished, experiment.settings)
    cases = (Case(*group, experiment.judged_by) for group in groups)
    return [case for case in cases if any(not case.values(m).empty for m in case.metrics)]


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
    return list(
        alike(_facing(subject, baseline), _facing(baseline, subject), keys, any_size=any_size)
    )


def no_match(subject: Experiment, baseline: Experiment) -> str:
    """Say why two experiments are not compared."""
    return (
        f"{subject.label} and {baseline.label} are not set against each other: no case has the "
        "same policy, dispatch, workers, tasks and swept values in both."
    )


def _facing(own: Experiment, other: Experiment) -> list[Case]:
    """Where only `own` sweeps a key, keep its cases at the other's value, if it has any."""
    cases = cases_of(own)
    for key in own.swept:
        if key not in other.swept:
            fixed = setting(other.configured(key))
            cases = [case for case in cases if setting(case.settings[key]) == fixed] or cases
    return cases
