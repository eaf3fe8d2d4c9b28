"""Differences between like cases: scenario against scenario, and policy against policy."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import isnan, nan
from typing import Any

import pandas as pd

from watsapi.analysis.comparing.judging import SHARE_GAP, judges, share_to_show
from watsapi.analysis.comparing.matching import (
    Case,
    Match,
    alike,
    between,
    cases_of,
    matches,
    no_match,
)
from watsapi.analysis.comparing.verdict import Verdict, verdict_on
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.intervals import holm
from watsapi.analysis.predictions.intervals import lead_over_error
from watsapi.analysis.shares import AMOUNTS
from watsapi.analysis.text.headings import words
from watsapi.analysis.text.json_rows import records
from watsapi.analysis.text.numbers import percent

# The columns of a contrast's tables, which come after those of a case's settings.
FIGURES = [
    *("metric", "subject_mean", "baseline_mean", "difference", "ci95_difference", "relative"),
    *("p_value", "p_holm", "subject_runs", "baseline_runs"),
    *("share_done", "subject_done", "baseline_done", "uncertain"),
]


@dataclass(frozen=True, eq=False)
class Contrast:
    """A subject against its baseline, with a row of `table` for each case that both have.

    Where the share of work done judges a case, `times` has a like row for the time it replaced.
    """

    subject: str
    baseline: str
    within: str
    headings: tuple[str, str]
    table: pd.DataFrame
    times: pd.DataFrame

    @property
    def title(self) -> str:
        """What is compared with what."""
        return f"{self.subject} against {self.baseline}{' in ' if self.within else ''}{self.within}"

    @property
    def rows(self) -> pd.DataFrame:
        """The rows of `table`, and then those of `times`."""
        return pd.concat([self.table, self.times]) if len(self.times) else self.table


class Contrasts:
    """Every pair of scenarios and of policies that have a case in common, and who leads."""

    def __init__(self, experiments: Sequence[Experiment]) -> None:
        self.policies = [pair for experiment in experiments for pair in _policies(experiment)]
        self.verdicts: list[Verdict] = list(filter(None, map(verdict_on, experiments)))
        self.scenarios: list[Contrast] = []
        self.notes: list[str] = []
        for baseline, subject in combinations(experiments, 2):
            if subject.source != baseline.source:
                continue
            table, times = _differences(matched := matches(subject, baseline))
            self.notes += dict.fromkeys(note for match in matched for note in _less_done(*match))
            if table.empty:
                self.notes.append(no_match(subject, baseline))
                continue
            namesakes = subject.scenario == baseline.scenario
            first, second = (e.tag if namesakes else e.scenario for e in (subject, baseline))
            contrast = Contrast(subject.label, baseline.label, "", (first, second), table, times)
            self.scenarios.append(contrast)
        _correct([contrast.table for contrast in self.scenarios + self.policies])
        _correct([contrast.times for contrast in self.scenarios + self.policies])

    def to_dict(self) -> dict[str, list[dict[str, Any]]]:
        both = self.scenarios + self.policies
        return {
            "scenarios": [row for c in self.scenarios for row in _rows(c, c.table)],
            "policies": [row for c in self.policies for row in _rows(c, c.table)],
            "times": [row for c in both for row in _rows(c, c.times)],
            "verdicts": [verdict._asdict() for verdict in self.verdicts],
        }


def _rows(contrast: Contrast, table: pd.DataFrame) -> list[dict[str, Any]]:
    sides = {"subject": contrast.subject, "baseline": contrast.baseline}
    return [sides | {"within": contrast.within or None, **row} for row in records(table)]


def _correct(tables: Sequence[pd.DataFrame]) -> None:
    """Fill in `p_holm`, taking all the tables' rows as one family of tests."""
    tables = [table for table in tables if len(table)]
    corrected = iter(holm([p for table in tables for p in table["p_value"]]))
    for table in tables:
        table["p_holm"] = [next(corrected) for _ in range(len(table))]


def _less_done(subject: Case, baseline: Case) -> Iterator[str]:
    """Tell of a scenario that lost only a few tasks, but with them much of the work."""
    for first, second in (subject, baseline), (baseline, subject):
        if -SHARE_GAP <= between(first, second, "completion_rate").size < 0:
            for name in (n for n in AMOUNTS if between(first, second, n).relative < -SHARE_GAP):
                yield (
                    f"{first.experiment.label} lost few tasks, but large ones: it has "
                    f"{percent(-between(first, second, name).relative, '')} less {words(name)} "
                    f"than {second.experiment.label}. Its shorter times are no gain."
                )


def _policies(experiment: Experiment) -> Iterator[Contrast]:
    """Set each policy against the experiment's first."""
    by_policy = defaultdict(list)
    for case in cases_of(experiment):
        by_policy[case.settings["policy"]].append(case)
    policies = list(by_policy)
    keys = [key for key in experiment.settings if key != "policy"]
    for policy in policies[1:]:
        both = _differences(alike(by_policy[policy], by_policy[policies[0]], keys))
        table, times = (own.drop(columns="policy", errors="ignore") for own in both)
        if not table.empty:
            names = str(policy), str(policies[0])
            yield Contrast(*names, experiment.label, names, table, times)


def _differences(matched: Iterable[Match]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows of the metrics that judge, and of the times that those replaced."""
    judging, replaced = list[dict[str, Any]](), list[dict[str, Any]]()
    for subject, baseline in matched:
        metrics = judges(subject, baseline)
        for metric in dict.fromkeys([*metrics, *subject.metrics]):
            if metric in baseline.runs:
                (judging if metric in metrics else replaced).append(_row(subject, baseline, metric))
    return pd.DataFrame(judging), pd.DataFrame(replaced)


def _row(subject: Case, baseline: Case, metric: str) -> dict[str, Any]:
    found = between(subject, baseline, metric)
    share = share_to_show(subject, baseline, metric)
    is_predicted = metric in subject.experiment.predicted
    lead = lead_over_error(subject.runs, baseline.runs, metric) if is_predicted else nan
    figures = [
        *(metric, found.subject, found.baseline, found.size, found.margin, found.relative),
        *(found.p_value, nan, found.subject_runs, found.baseline_runs),
        *(share, *(between(subject, baseline, share)[:2] if share else (nan, nan))),
        None if isnan(lead) else lead < 1,
    ]
    return baseline.settings | subject.settings | dict(zip(FIGURES, figures, strict=True))
