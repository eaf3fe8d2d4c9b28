"""Differences between cases that are alike in all but their scenario or their policy."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from watsapi.analysis.comparing.matching import Match, alike, cases_of, matches, no_match
from watsapi.analysis.display import (
    ABSENT,
    Grid,
    describe,
    heading,
    number,
    percent,
    plus_minus,
    records,
)
from watsapi.analysis.experiments import Experiment, varying
from watsapi.analysis.intervals import difference_margin, relative

NEGLIGIBLE = 0.001
LEGEND = (
    "Percentages are of the second of each pair. A difference is clear if it is at least "
    f"{percent(NEGLIGIBLE, '')} and its interval, which needs repetitions, excludes 0."
)

_FIGURES = ["metric", "subject_mean", "baseline_mean", "difference", "ci95_difference", "relative"]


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
        changing = varying(self.table, settings) or settings[-1:]
        metrics = list(self.table["metric"].unique())
        rows = [
            [
                describe({key: row[key] for key in changing})
                + (f": {heading(row['metric'])}" if len(metrics) > 1 else ""),
                number(row["subject_mean"]),
                number(row["baseline_mean"]),
                plus_minus(row["difference"], row["ci95_difference"]),
                percent(row["relative"]),
            ]
            for row in self.table.to_dict("records")
        ]
        title = f"{self.title}: {' or '.join(map(heading, metrics)).lower()}"
        return Grid(title, ["Case", *self.headings, "Difference", "Relative"], rows)


def summaries(title: str, contrasts: Sequence[Contrast]) -> Iterator[Grid]:
    """Tabulate each metric that the contrasts compare, with a line for each contrast."""
    by_metric = defaultdict(list)
    for contrast in contrasts:
        for metric, table in contrast.table.groupby("metric", sort=False):
            by_metric[str(metric)].append((contrast.title, table))
    for metric, pairs in by_metric.items():
        if all(len(table) == 1 for _, table in pairs):
            header, cells = ["Difference", "Relative"], _one_case
        else:
            header, cells = ["Mean", "Least", "Most"], _many_cases
        rows = [[pair, *cells(table), _how_many_are_clear(table)] for pair, table in pairs]
        yield Grid(f"{title}: {heading(metric)}", ["Pair", *header, "Clear"], rows)


def _one_case(table: pd.DataFrame) -> list[str]:
    case = table.iloc[0]
    return [plus_minus(case["difference"], case["ci95_difference"]), percent(case["relative"])]


def _many_cases(table: pd.DataFrame) -> list[str]:
    return [percent(share) for share in table["relative"].agg(["mean", "min", "max"])]


def _how_many_are_clear(table: pd.DataFrame) -> str:
    margins = table["ci95_difference"]
    clear = (table["difference"].abs() > margins) & ~(table["relative"].abs() < NEGLIGIBLE)
    return f"{clear.sum()} of {margins.count()}" if margins.count() else ABSENT


class Contrasts:
    """Every pair of scenarios and of policies that have a case in common."""

    def __init__(self, experiments: Sequence[Experiment]) -> None:
        self.policies = [pair for experiment in experiments for pair in _policies(experiment)]
        self.scenarios: list[Contrast] = []
        self.notes: list[str] = []
        for baseline, subject in combinations(experiments, 2):
            if subject.source != baseline.source:
                continue
            table = _differences(matches(subject, baseline))
            if table.empty:
                self.notes.append(no_match(subject, baseline))
                continue
            namesakes = subject.scenario == baseline.scenario
            first, second = (e.tag if namesakes else e.scenario for e in (subject, baseline))
            contrast = Contrast(subject.label, baseline.label, "", (first, second), table)
            self.scenarios.append(contrast)

    def to_dict(self) -> dict[str, list[dict[str, object]]]:
        return {"scenarios": _rows(self.scenarios), "policies": _rows(self.policies)}


def _rows(contrasts: list[Contrast]) -> list[dict[str, object]]:
    return [
        {"subject": c.subject, "baseline": c.baseline, "within": c.within or None, **row}
        for c in contrasts
        for row in records(c.table)
    ]


def _policies(experiment: Experiment) -> Iterator[Contrast]:
    """Set each policy against the experiment's first."""
    by_policy = defaultdict(list)
    for case in cases_of(experiment):
        by_policy[case.settings["policy"]].append(case)
    policies = list(by_policy)
    keys = [key for key in experiment.settings if key != "policy"]
    for policy in policies[1:]:
        table = _differences(alike(by_policy[policy], by_policy[policies[0]], keys))
        if not table.empty:
            names = str(policy), str(policies[0])
            yield Contrast(*names, experiment.label, names, table.drop(columns="policy"))


def _differences(matched: Iterable[Match]) -> pd.DataFrame:
    rows = []
    for subject, baseline in matched:
        for metric in subject.metrics:
            if metric in baseline.runs and baseline.runs[metric].notna().any():
                values = subject.values(metric), baseline.values(metric)
                first, second = (side.mean() for side in values)
                half = difference_margin(*values)
                figures = [metric, first, second, first - second, half, relative(first, second)]
                named = dict(zip(_FIGURES, figures, strict=True))
                rows.append(baseline.settings | subject.settings | named)
    return pd.DataFrame(rows)
