"""How far a simulation is from real runs of the same scenario."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from rich.console import Group

from watsapi.analysis.accuracy.phases import Phases, no_phases, read_phases
from watsapi.analysis.accuracy.ranking import Ranking, rank
from watsapi.analysis.comparing.matching import Match, matches, no_match
from watsapi.analysis.display import (
    Grid,
    Screen,
    counted,
    describe,
    literal,
    number,
    percent,
    plus_minus,
    records,
)
from watsapi.analysis.experiments import Experiment, varying
from watsapi.analysis.intervals import difference_margin, relative
from watsapi.errors import InputError

_METRICS = {"makespan": "makespan_s", "p95": "p95_response_s"}
_FIGURES = ("median_makespan_error", "worst_makespan_error", "median_p95_error", "worst_p95_error")


@dataclass(frozen=True, eq=False)
class Errors:
    """The errors of some cases: simulated less real, as a fraction of real.

    The median and the worst are of absolute values, and NaN if no case has the metric.
    """

    cases: pd.DataFrame

    @property
    def median_makespan_error(self) -> float:
        return float(self.cases["makespan_error"].abs().median())

    @property
    def worst_makespan_error(self) -> float:
        return float(self.cases["makespan_error"].abs().max())

    @property
    def median_p95_error(self) -> float:
        return float(self.cases["p95_error"].abs().median())

    @property
    def worst_p95_error(self) -> float:
        return float(self.cases["p95_error"].abs().max())

    @property
    def figures(self) -> dict[str, float]:
        """The medians and the worst, by name."""
        return {name: getattr(self, name) for name in _FIGURES}

    @property
    def headline(self) -> list[str]:
        """A sentence for each metric."""
        a, b, c, d = (percent(value, "") for value in self.figures.values())
        return [
            f"Makespan error: median {a}, worst {b}.",
            f"95th-percentile response time error: median {c}, worst {d}.",
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the figures, ready for strict JSON."""
        return records(pd.DataFrame([self.figures]))[0]


@dataclass(frozen=True, eq=False)
class Accuracy(Errors):
    """One simulated folder against one measured or emulated folder.

    `cases` has a row for each case that both have: its `settings`, `makespan_error`, `p95_error`,
    the means behind them, and each phase's difference.
    """

    simulated: Experiment
    real: Experiment
    settings: list[str]
    ranking: Ranking
    phases: Phases
    notes: list[str]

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
        changing = varying(self.cases, self.settings) or ["policy", "workers"]
        return pd.Series([describe(row) for row in self.cases[changing].to_dict("records")])

    def worst(self, count: int) -> list[int]:
        """Return the positions of the cases with the largest makespan errors, in order."""
        errors = self.cases["makespan_error"].abs().fillna(0)
        return sorted(errors.nlargest(count).index)

    def brief_grid(self, most: int) -> Grid:
        """Tabulate the errors of the cases that are furthest off."""
        shown = self.worst(most)
        rows = [
            [
                name,
                number(row["simulated_makespan_s"]),
                number(row["real_makespan_s"]),
                percent(row["makespan_error"]),
                percent(row["p95_error"]),
            ]
            for name, row in zip(
                self.names[shown], self.cases.loc[shown].to_dict("records"), strict=True
            )
        ]
        case = "case" if len(shown) == len(self.cases) else f"case, the worst {len(shown)}"
        header = [f"Makespan (s) by {case}", "Simulated", self.real.source.capitalize()]
        return Grid("", [*header, "Error", "95th error"], rows)

    def grid(self) -> Grid:
        """Tabulate both metrics in every case."""
        columns = [("Case", list(self.names))]
        for short, title in (("makespan", "Makespan"), ("p95", "95th percentile")):
            errors = 100 * self.cases[f"{short}_error"], 100 * self.cases[f"ci95_{short}_error"]
            columns += [
                (f"{title}, {source} (s)", list(map(number, self.cases[f"{side}_{short}_s"])))
                for side, source in (("simulated", "simulated"), ("real", self.real.source))
            ]
            columns.append(("Error (%)", list(map(plus_minus, errors[0].round(1), errors[1]))))
        header, cells = zip(*columns, strict=True)
        return Grid("Every case", list(header), [list(row) for row in zip(*cells, strict=True)])

    def to_dict(self) -> dict[str, Any]:
        """Return everything, ready for strict JSON."""
        return {
            "scenario": self.real.scenario,
            "source": self.real.source,
            "simulated_folder": str(self.simulated.results.folder),
            "real_folder": str(self.real.results.folder),
            **super().to_dict(),
            "same_ranking": self.same_ranking,
            "main_phase": self.main_phase,
            "statement": f"{self.ranking.statement} {self.phases.statement}",
            "notes": self.notes,
            "cases": records(self.cases),
            "ranking": records(self.ranking.table),
            "phases": records(self.phases.table.reset_index()),
        }

    def __rich__(self) -> Screen:
        sentences = [*self.headline, self.ranking.statement, self.phases.statement]
        sentences += [f"Note: {note}" for note in self.notes]
        title = literal(f"{self.title}, in {counted(len(self.cases), 'case')}", "bold")
        return Screen([Group(title, *map(literal, sentences))])


def pooled(accuracies: Sequence[Accuracy]) -> Errors:
    """Return the errors of one or more pairs' cases together."""
    return Errors(pd.concat([accuracy.cases for accuracy in accuracies], ignore_index=True))


def assess(experiments: Sequence[Experiment]) -> tuple[list[Accuracy], list[str]]:
    """Judge each simulation by each real folder of its scenario, and say which cannot be."""
    found = {
        (simulated, real): _same_size(matches(simulated, real))
        for simulated in experiments
        for real in experiments
        if simulated.scenario == real.scenario and simulated.source == "simulated" != real.source
    }
    partnered = {side for pair, matched in found.items() if matched for side in pair}
    for pair in found:
        if partnered.isdisjoint(pair) and all(
            side.runs["dispatch"].nunique() == 1 for side in pair
        ):
            found[pair] = _same_size(matches(*pair, ignored="dispatch"))
    return (
        [_accuracy(*pair, matched) for pair, matched in found.items() if matched],
        [no_match(*pair) for pair, matched in found.items() if not matched],
    )


def _same_size(matched: list[Match]) -> list[Match]:
    """Makespans compare only over equally many tasks, even if those arrive over time."""
    return [(simulated, real) for simulated, real in matched if simulated.tasks == real.tasks]


def _accuracy(simulated: Experiment, real: Experiment, matched: list[Match]) -> Accuracy:
    notes = list(_caveats(real, matched))
    try:
        phases = read_phases(simulated, real, matched)
    except InputError as error:
        phases = no_phases()
        notes.append(str(error))
    if phases.sampled:
        notes.append("The phases come from a sample of the runs, as there are so many tasks.")
    settings = pd.DataFrame([first.settings | second.settings for first, second in matched])
    cases = settings.join(pd.DataFrame(map(_errors, matched)))
    cases = cases.join(phases.differences.add_suffix("_difference_s"))
    return Accuracy(cases, simulated, real, list(settings.columns), rank(matched), phases, notes)


def _errors(match: Match) -> dict[str, float]:
    row: dict[str, float] = {}
    for short, column in _METRICS.items():
        simulated, real = (case.values(column) for case in match)
        first, second = simulated.mean(), real.mean()
        row |= {
            f"{short}_error": relative(first, second),
            f"ci95_{short}_error": relative(second + difference_margin(simulated, real), second),
            f"simulated_{short}_s": first,
            f"real_{short}_s": second,
        }
    return row


def _caveats(real: Experiment, matched: list[Match]) -> Iterator[str]:
    first, second = (str(case.settings["dispatch"]) for case in matched[0])
    if first != second:
        yield (
            f"The simulation used {first} dispatch and the {real.source} runs {second}, "
            "so the errors include the difference between the two modes."
        )
    total = len(real.runs.drop_duplicates(real.settings))
    if missed := total - len({case for _, case in matched}):
        yield (
            f"Not judged: {missed:,} of the {counted(total, f'{real.source} case')}, "
            "for want of finished runs on both sides."
        )
    if unpaired := sum(set(a.runs["seed"]) != set(b.runs["seed"]) for a, b in matched):
        yield (
            f"The two sides ran on different seeds in {counted(unpaired, 'case')}, "
            "so chance in the workload or the policy is part of the error."
        )
