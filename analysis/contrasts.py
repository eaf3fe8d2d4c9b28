"""Differences between cases that are alike in all but their scenario, policy or source."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

import pandas as pd

from watsapi.analysis.display import (
    Grid,
    describe,
    heading,
    number,
    percent,
    plus_minus,
    setting,
)
from watsapi.analysis.experiments import Experiment, split, varying
from watsapi.analysis.intervals import difference_margin

_FIGURES = ["metric", "subject_s", "baseline_s", "difference_s", "ci95_difference_s", "relative"]


@dataclass(frozen=True, eq=False)
class _Case:
    settings: dict[str, Any]
    metric: str
    batch_size: float | None
    values: "pd.Series[float]"


@dataclass(frozen=True, eq=False)
class Contrast:
    """A subject against its baseline, with a row of `table` for each case that both have."""

    subject: str
    baseline: str
    within: str
    headings: tuple[str, str]
    table: pd.DataFrame

    @property
    def title(self) -> str:
        """What is compared with what."""
        return f"{self.subject} against {self.baseline}{' in ' if self.within else ''}{self.within}"

    def grid(self) -> Grid:
        """Tabulate the difference case by case."""
        settings = [str(name) for name in self.table if name not in _FIGURES]
        changing = varying(self.table, settings) or ["workers"]
        metrics = list(self.table["metric"].unique())
        rows = [
            [
                describe({key: row[key] for key in changing})
                + (f": {heading(row['metric'])}" if len(metrics) > 1 else ""),
                number(row["subject_s"]),
                number(row["baseline_s"]),
                plus_minus(row["difference_s"], row["ci95_difference_s"]),
                percent(row["relative"]),
            ]
            for row in self.table.to_dict("records")
        ]
        title = f"{self.title}: {' or '.join(map(heading, metrics)).lower()}"
        return Grid(title, ["Case", *self.headings, "Difference", "Relative"], rows)


def summary(title: str, contrasts: Sequence[Contrast]) -> Grid:
    """Tabulate contrasts, a line each."""
    rows = []
    for contrast in contrasts:
        table = contrast.table
        relative = table["relative"]
        clear = (table["difference_s"].abs() > table["ci95_difference_s"]) & (relative.abs() > 1e-9)
        rows.append(
            [
                contrast.title,
                *(percent(value) for value in (relative.mean(), relative.min(), relative.max())),
                f"{clear.sum()} of {len(table)}",
            ]
        )
    return Grid(title, ["Pair", "Mean", "Least", "Most", "Clear"], rows)


class Contrasts:
    """Every pair of scenarios, of policies and of sources that have a case in common."""

    def __init__(self, experiments: Sequence[Experiment]) -> None:
        self._cases = {experiment: list(_cases(experiment)) for experiment in experiments}
        self.notes: list[str] = []
        self.policies = [pair for experiment in experiments for pair in self._policies(experiment)]
        self.scenarios = self._between(
            [(b, a) for a, b in combinations(experiments, 2) if a.source == b.source]
        )
        self.sources = self._between(
            [
                (a, b)
                for a, b in permutations(experiments, 2)
                if a.scenario == b.scenario and a.source == "simulated" != b.source
            ]
        )

    def _policies(self, experiment: Experiment) -> Iterator[Contrast]:
        """Set each policy against the experiment's first."""
        by_policy = defaultdict(list)
        for case in self._cases[experiment]:
            by_policy[case.settings["policy"]].append(case)
        policies = list(by_policy)
        keys = [key for key in experiment.settings if key != "policy"]
        for policy in policies[1:]:
            table = _differences(by_policy[policy], by_policy[policies[0]], keys, omit="policy")
            if not table.empty:
                names = str(policy), str(policies[0])
                yield Contrast(*names, experiment.label, names, table)

    def _between(self, pairs: list[tuple[Experiment, Experiment]]) -> list[Contrast]:
        contrasts = []
        for subject, baseline in pairs:
            table = _differences(
                _at_fixed_values(self._cases[subject], subject, baseline),
                _at_fixed_values(self._cases[baseline], baseline, subject),
                [key for key in subject.settings if key in baseline.settings],
            )
            if table.empty:
                self.notes.append(
                    f"{subject.label} and {baseline.label} are not set against each other: no "
                    "case has the same policy, dispatch, workers, tasks and swept values in both."
                )
            else:
                headings = next(
                    names
                    for names in zip(_names(subject), _names(baseline), strict=True)
                    if names[0] != names[1]
                )
                contrasts.append(Contrast(subject.label, baseline.label, "", headings, table))
        return contrasts


def _names(experiment: Experiment) -> tuple[str, str, str]:
    return experiment.source, experiment.scenario, experiment.tag


def _cases(experiment: Experiment) -> Iterator[_Case]:
    """Yield each case with the metric that judges it."""
    for settings, runs in split(experiment.finished, experiment.settings):
        # The makespan of a stream mostly tells when its last task arrived.
        stream = runs["offered_load"].notna().any()
        metric = "mean_response_s" if stream else "makespan_s"
        values = pd.Series(runs[metric].to_numpy(float), index=runs["seed"]).dropna()
        if not values.empty:
            yield _Case(settings, metric, None if stream else runs["tasks"].mean(), values)


def _at_fixed_values(cases: list[_Case], own: Experiment, other: Experiment) -> list[_Case]:
    """Where only `own` sweeps a key, keep its cases at the other's value, if it has any."""
    for key in own.swept:
        if key not in other.swept:
            fixed = setting(other.configured(key))
            cases = [case for case in cases if setting(case.settings[key]) == fixed] or cases
    return cases


def _differences(
    subjects: list[_Case], baselines: list[_Case], keys: list[str], omit: str = ""
) -> pd.DataFrame:
    def identity(case: _Case) -> tuple[object, ...]:
        return (case.metric, case.batch_size, *(setting(case.settings[key]) for key in keys))

    alike = defaultdict(list)
    for baseline in baselines:
        alike[identity(baseline)].append(baseline)
    rows = []
    for subject in subjects:
        for baseline in alike[identity(subject)]:
            first, second = subject.values.mean(), baseline.values.mean()
            half = difference_margin(subject.values, baseline.values)
            relative = (first - second) / second if second else math.nan
            figures = [subject.metric, first, second, first - second, half, relative]
            settings = baseline.settings | subject.settings
            settings.pop(omit, None)
            rows.append(settings | dict(zip(_FIGURES, figures, strict=True)))
    return pd.DataFrame(rows)
