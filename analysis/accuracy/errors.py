"""How far a simulation is from real runs of the same scenario."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from rich.console import Group

from watsapi.analysis.accuracy.causes import Causes
from watsapi.analysis.accuracy.metrics import Metric
from watsapi.analysis.accuracy.phases import Phases
from watsapi.analysis.accuracy.ranking import Ranking
from watsapi.analysis.experiments import Experiment, varying
from watsapi.analysis.predictions.intervals import (
    PERCENT,
    has_interval,
    span,
)
from watsapi.analysis.text.grids import Grid, Screen, literal
from watsapi.analysis.text.headings import amount, words
from watsapi.analysis.text.json_rows import records
from watsapi.analysis.text.numbers import number, percent, plus_minus
from watsapi.analysis.text.settings import describe
from watsapi.wording import counted

_FIGURES = ("median_makespan_error", "worst_makespan_error", "median_p95_error", "worst_p95_error")


@dataclass(frozen=True, eq=False)
class Errors:
    """The errors of some cases: simulated less real, as a fraction of real.

    The median and the worst are of absolute values, and NaN if no case has the metric. The first
    of `metrics` is what policies are judged by.
    """

    cases: pd.DataFrame
    metrics: Sequence[Metric]

    @property
    def median_makespan_error(self) -> float:
        return self.median_and_worst(Metric("makespan_s"))[0]

    @property
    def worst_makespan_error(self) -> float:
        return self.median_and_worst(Metric("makespan_s"))[1]

    @property
    def median_p95_error(self) -> float:
        return self.median_and_worst(Metric("p95_response_s"))[0]

    @property
    def worst_p95_error(self) -> float:
        return self.median_and_worst(Metric("p95_response_s"))[1]

    @property
    def figures(self) -> dict[str, float]:
        """The medians and the worst of the makespan and the 95th percentile, by name."""
        return {name: getattr(self, name) for name in _FIGURES}

    @property
    def summary(self) -> pd.DataFrame:
        """A row per metric, with its `median` and `worst` error and the real runs' `spread`.

        That is their standard deviation within a case as a share of their mean, at the median.
        """
        rows = {
            m.column: (*self.median_and_worst(m), self.cases[m.spread].dropna().median())
            for m in self.metrics
        }
        table = pd.DataFrame.from_dict(rows, "index", columns=["median", "worst", "spread"])
        return table.rename_axis("metric")

    @property
    def headline(self) -> list[str]:
        """A sentence for each metric."""
        sentences = [
            f"{metric.title} error: median {percent(median, '')}, worst {percent(worst, '')}."
            + ("" if math.isnan(spread) else f" The real runs vary by {percent(spread, '')}.")
            for metric, (median, worst, spread) in zip(
                self.metrics, self.summary.to_numpy(), strict=True
            )
        ]
        return [*sentences, *self.beyond_measure, *self.held]

    @property
    def beyond_measure(self) -> Iterator[str]:
        """A sentence for each rate that is 0 in real runs alone, and so has no relative error."""
        for metric in (metric for metric in self.metrics if metric.column.endswith("_rate")):
            simulated = self.cases[metric.mean("simulated")][self.cases[metric.mean("real")] == 0]
            if count := int((simulated > 0).sum()):
                yield (
                    f"Those errors leave out {counted(count, 'case')} with a real "
                    f"{words(metric.column)} of 0, where the simulation has up to "
                    f"{amount(metric.column, simulated.max())}."
                )

    @property
    def held(self) -> Iterator[str]:
        """A sentence for each metric that had intervals, on the real runs that lie within them."""
        for metric in (metric for metric in self.metrics if metric.held in self.cases):
            if runs := int(self.cases[metric.tried].sum()):
                yield (
                    f"The {PERCENT} intervals of the {words(metric.column)} hold "
                    f"{int(self.cases[metric.held].sum()):,} of {counted(runs, 'real run')}."
                )

    def count(self, metric: Metric) -> int:
        """Return the number of cases in which a metric has an error."""
        return int(self.cases[metric.error].count())

    def median_and_worst(self, metric: Metric) -> tuple[float, float]:
        errors = self.cases.get(metric.error, pd.Series(dtype=float)).abs().dropna()
        return float(errors.median()), float(errors.max())

    def to_dict(self) -> dict[str, Any]:
        """Return the figures, ready for strict JSON."""
        [figures] = records(pd.DataFrame([self.figures]))
        return figures | {"metrics": records(self.summary.reset_index())}


@dataclass(frozen=True, eq=False)
class Accuracy(Errors):
    """One simulated folder against one measured or emulated folder.

    `cases` has a row for each case that both have: its `settings`, each metric's error (such as
    `makespan_error` and `p95_error`), the means behind them, and each phase's difference.
    """

    simulated: Experiment
    real: Experiment
    settings: list[str]
    ranking: Ranking
    phases: Phases
    notes: list[str]
    causes: Causes | None

    @property
    def main_cause(self) -> str | None:
        """One of "speed", "decisions" and "model"; None if no replay finds any that matters."""
        return self.causes.main if self.causes else None

    @property
    def same_ranking(self) -> bool | None:
        """Whether no two policies are clearly in opposite orders; None with only one policy."""
        return self.ranking.same

    @property
    def main_phase(self) -> str | None:
        """The phase of a task that differs most; None if none differs, or none is on record."""
        return self.phases.main

    @property
    def title(self) -> str:
        """What is compared with what."""
        first, second = (
            f"{side.source} ({side.tag})" if side.tag else side.source
            for side in (self.simulated, self.real)
        )
        return f"{self.real.scenario}: {first} against {second}"

    @cached_property
    def names(self) -> "pd.Series[str]":
        """Each case's name, from the settings that tell it from the others."""
        changing = varying(self.cases, self.settings) or ["policy", self.settings[-1]]
        return pd.Series([describe(row) for row in self.cases[changing].to_dict("records")])

    def worst(self, count: int) -> list[int]:
        """Return the positions of the cases with the first metric's largest errors, in order."""
        errors = self.cases[self.metrics[0].error].abs().fillna(0)
        return sorted(errors.nlargest(count).index)

    def brief_grid(self, most: int) -> Grid:
        """Tabulate the first metric in the cases that are furthest off."""
        shown, first = self.worst(most), self.metrics[0]
        columns = [first.mean("simulated"), first.mean("real"), first.error, first.spread]
        rows = [
            [self.names[case], number(simulated), number(real), percent(error), percent(spread, "")]
            for case, simulated, real, error, spread in self.cases.loc[shown, columns].itertuples()
        ]
        case = "case" if len(shown) == len(self.cases) else f"case, the worst {len(shown)}"
        what, source = f"{first.title}{first.unit} by {case}", self.real.source.capitalize()
        header = [what, "Simulated", source, "Error", "Spread"]
        if has_interval(self.cases, first.column):
            header.insert(2, f"{PERCENT} interval")
            for row, figures in zip(rows, self.cases.loc[shown].to_dict("records"), strict=True):
                row.insert(2, span(figures, first.column))
        return Grid("", header, rows)

    def grid(self) -> Grid:
        """Tabulate every metric in every case."""
        columns = [("Case", list(self.names))]
        for metric in self.metrics:
            errors = 100 * self.cases[metric.error], 100 * self.cases[metric.margin]
            for side, source in ("simulated", "simulated"), ("real", self.real.source):
                means = list(map(number, self.cases[metric.mean(side)]))
                columns.append((f"{metric.title}, {source}{metric.unit}", means))
            columns.append(
                ("Error (%)", [plus_minus(e, m, 1) for e, m in zip(*errors, strict=True)])
            )
        header, cells = zip(*columns, strict=True)
        return Grid("Every case", list(header), [list(row) for row in zip(*cells, strict=True)])

    @property
    def statements(self) -> list[str]:
        """What is said of the ranking and, where there are tasks, of their phases and causes."""
        if self.causes:
            return [self.ranking.statement, *self.phases.finding, self.causes.statement]
        has_tasks = Metric("makespan_s") in self.metrics
        return [self.ranking.statement, *[self.phases.statement] * has_tasks]

    def to_dict(self) -> dict[str, Any]:
        """Return everything, ready for strict JSON."""
        return {
            "scenario": self.real.scenario,
            "source": self.real.source,
            "simulated_folder": self.simulated.folder,
            "real_folder": self.real.folder,
            **super().to_dict(),
            "same_ranking": self.same_ranking,
            "main_phase": self.main_phase,
            "main_cause": self.main_cause,
            "causes": records(self.causes.table.reset_index()) if self.causes else [],
            "statement": " ".join(self.statements),
            "notes": self.notes,
            "cases": records(self.cases),
            "ranking": records(self.ranking.table),
            "phases": records(self.phases.table.reset_index()),
        }

    def __rich__(self) -> Screen:
        sentences = [*self.headline, *(f"Note: {note}" for note in self.notes), *self.statements]
        title = literal(f"{self.title}, in {counted(len(self.cases), 'case')}", "bold")
        return Screen([Group(title, *map(literal, sentences))])


def pooled(accuracies: Sequence[Accuracy]) -> Errors:
    """Return the errors of one or more pairs' cases together."""
    cases = pd.concat([accuracy.cases for accuracy in accuracies], ignore_index=True)
    return Errors(cases, list(dict.fromkeys(m for each in accuracies for m in each.metrics)))
