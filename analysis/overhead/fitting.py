"""Estimate a task's time and the scheduler's overheads from makespans."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd
from rich.console import Group

from watsapi.analysis.experiments import Experiment, ResultsLike, varying
from watsapi.analysis.overhead.models import PARAMETERS, Equation, ModelFit, ModelName, Observations
from watsapi.analysis.overhead.samples import Sample, read_samples
from watsapi.analysis.text.grids import Grid, Screen, literal
from watsapi.analysis.text.numbers import number, percent, plus_minus
from watsapi.analysis.text.settings import describe
from watsapi.errors import InputError

_POOR_FIT = 0.1
_TITLES = {"paper": "the paper's equation", "overlapped": "the overlapped model"}
_SYMBOLS = dict(zip(PARAMETERS, ("s", "t1", "t2"), strict=True))
_ONE_BRANCH = {
    "workers": "In the overlapped model the workers are the bottleneck at every point, so its "
    "overhead rests only on the stagger of the first tasks. Add runs with more workers.",
    "scheduler": "In the overlapped model the scheduler is the bottleneck at every point, so the "
    "runs say little or nothing of a task's time. Add runs with fewer workers or longer tasks.",
}


@dataclass(frozen=True, eq=False)
class Fit:
    """Both models, fitted to one group of runs.

    `single_time_s`, `t1_s`, `t2_s` and `r_squared` are those of `best`. If the results hold
    several policies, dispatch modes or swept values, `others` has a fit for each further group.
    """

    name: str
    group: str
    paper: ModelFit
    overlapped: ModelFit
    notes: list[str]
    others: tuple["Fit", ...] = ()

    @property
    def best(self) -> ModelFit:
        """The model that fits better, and the paper's on a tie."""
        return self.overlapped if self.overlapped.beats(self.paper) else self.paper

    @property
    def supported(self) -> Literal["paper", "overlapped", "both", "neither"]:
        """Which of the models describe the runs."""
        if self.best.relative_error > _POOR_FIT:
            return "neither"
        tied = self.best is self.paper and not self.paper.beats(self.overlapped)
        return "both" if tied else self.best.equation.name

    @property
    def single_time_s(self) -> float | None:
        """One task's time on one worker."""
        return self.best.single_time_s

    @property
    def t1_s(self) -> float | None:
        """The overhead per task within a site, or all of it if there is one set of runs."""
        return self.best.t1_s

    @property
    def t2_s(self) -> float | None:
        """The further overhead per task between sites."""
        return self.best.t2_s

    @property
    def r_squared(self) -> float:
        """The share of the variance among mean makespans that the model explains."""
        return self.best.r_squared

    @property
    def statement(self) -> str:
        """The verdict and its figures, in words."""
        verdict = {
            "paper": "The runs support the paper's equation: overhead adds to computing.",
            "overlapped": "The runs support the overlapped model: the scheduler sends tasks "
            "while the workers compute.",
            "both": "The runs cannot tell the two models apart, so the paper's is reported.",
            "neither": "Neither model describes these runs, so do not rely on the figures.",
        }[self.supported]
        best = self.best
        figures = ", ".join(
            f"{symbol} is undetermined"
            if getattr(best, name) is None
            else f"{symbol} = {_estimate(best, name)} s"
            for name, symbol in _SYMBOLS.items()
        )
        return (
            f"{verdict} By {_TITLES[best.equation.name]}, {figures}, and the mean makespans "
            f"are typically missed by {percent(best.relative_error, '')}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return everything, ready for strict JSON."""
        best = self.best.to_dict()
        return {
            **{key: best[key] for key in (*PARAMETERS, "r_squared", "intervals")},
            "model": self.best.equation.name,
            "supported": self.supported,
            "statement": self.statement,
            "name": self.name,
            "group": self.group,
            "notes": self.notes,
            "models": {"paper": self.paper.to_dict(), "overlapped": self.overlapped.to_dict()},
            "others": [other.to_dict() for other in self.others],
        }

    def grids(self) -> list[Grid]:
        """Return the tables of parameters, of residuals and, if there are any, of other groups."""
        models = (self.paper, self.overlapped)
        columns = ["Task time s (s)", "t1 (s)", "t2 (s)", "R²"]
        grids = [
            Grid(
                "Parameters, with 95 % intervals",
                ["Model", *columns],
                [[model.equation.name, *_figures(model)] for model in models],
            ),
            self._residual_grid(),
        ]
        if self.others:
            rows = [[f.group, f.supported, *_figures(f.best)] for f in self.others]
            grids.append(Grid("Other groups", ["Group", "Supports", *columns], rows, labels=2))
        return grids

    def _residual_grid(self) -> Grid:
        points = self.paper.residuals
        two_sets = bool(points["intersite"].any())
        sets = points["intersite"].map({False: "intrasite", True: "intersite"})
        columns = {"Set": sets} if two_sets else {}
        for name in "workers", "tasks", "runs":
            columns[name.capitalize()] = points[name].map(str)
        columns["Makespan (s)"] = points["makespan_s"].map(number)
        for model in (self.paper, self.overlapped):
            shares = model.residuals["residual_s"] / points["makespan_s"]
            columns[model.equation.name.capitalize()] = shares.map(percent)
        rows = [list(row) for row in zip(*columns.values(), strict=True)]
        return Grid("Residuals: mean makespan less the model's", list(columns), rows, int(two_sets))

    def __rich__(self) -> Screen:
        title = literal(": ".join(filter(None, [self.name, self.group])), "bold")
        equations = Group(
            *(literal(f"{m.equation.name:<12}{m.equation}") for m in (self.paper, self.overlapped)),
            literal(f"{'':<12}for N tasks on n workers, with o = t1 + t2", "dim"),
        )
        notes = Group(*(literal(f"Note: {note}") for note in self.notes))
        return Screen([Group(title, literal(self.statement)), equations, *self.grids(), notes])


def fit(
    results: ResultsLike | Experiment, intersite: ResultsLike | Experiment | None = None
) -> Fit:
    """Fit the paper's equation and the overlapped model to a results folder or a CSV.

    With `intersite`, `results` are taken as the same work within one site, which separates t1
    from t2. Runs that differ in policy, dispatch or a swept key are never pooled.
    """
    if intersite is None:
        groups = [[sample] for sample in read_samples(results)]
    else:
        groups = _paired(read_samples(results), read_samples(intersite))
    fits, refusals = [], []
    for samples in groups:
        try:
            fits.append(_fit_group(samples))
        except InputError as error:
            refusals.append(error)
    if not fits:
        raise refusals[0]
    first, *others = fits
    notes = list(first.notes)
    if len(groups) > 1:
        notes.append(
            f"The runs form {len(groups)} groups by their settings, which were fitted apart. "
            f"The main figures are for {first.group}."
        )
    if refusals:
        notes.append(f"There are too few points to fit {len(refusals)} of the groups.")
    return replace(first, notes=notes, others=tuple(others))


def _paired(intrasite: list[Sample], intersite: list[Sample]) -> list[list[Sample]]:
    """Pair the samples whose settings agree, or failing that the first of each side."""
    pairs = [[near, far] for near in intrasite for far in intersite if not _clashes(near, far)]
    pairs = pairs or [[intrasite[0], intersite[0]]]
    paired = {sample for pair in pairs for sample in pair}
    if alone := [s for s in (*intrasite, *intersite) if s not in paired]:
        listed = "; ".join(f"{sample.name}, {describe(sample.settings)}" for sample in alone)
        note = f"Left out for want of like runs in the other set: {listed}."
        pairs = [[replace(near, notes=[*near.notes, note]), far] for near, far in pairs]
    return pairs


def _clashes(near: Sample, far: Sample) -> list[str]:
    shared = [key for key in near.settings if key in far.settings and key != "scenario"]
    return varying(pd.DataFrame([near.settings, far.settings]), shared)


def _fit_group(samples: list[Sample]) -> Fit:
    name = " with ".join(sample.name for sample in samples)
    observed = Observations([sample.runs for sample in samples])
    if not observed.determine(Equation("paper")):
        raise InputError(
            f"{name}: has too few distinct points to tell a task's time from the overhead. "
            "Give runs of several tasks on three or more worker counts, as with --workers 1,2,5."
        )
    from_csv = all(sample.from_csv for sample in samples)
    paper, overlapped = (_fit_model(observed, m, from_csv) for m in ("paper", "overlapped"))
    group = " with ".join(dict.fromkeys(filter(None, (describe(s.settings) for s in samples))))
    result = Fit(name, group, paper, overlapped, [])
    notes = [
        *(note for sample in samples for note in sample.notes),
        *_design_notes(samples, observed),
        *_estimate_notes(result),
    ]
    return replace(result, notes=list(dict.fromkeys(notes)))


def _fit_model(observed: Observations, name: ModelName, from_csv: bool) -> ModelFit:
    """Fit with whole rounds, and for a CSV also with N/n, from which it may have been computed."""
    whole = observed.fit(Equation(name))
    uneven = (observed.points["tasks"] % observed.points["workers"]).any()
    if not (from_csv and uneven and observed.freedom):
        return whole
    plain = observed.fit(Equation(name, whole_rounds=False))
    return plain if plain.relative_error < whole.relative_error - 1e-9 else whole


def _design_notes(samples: list[Sample], observed: Observations) -> Iterator[str]:
    """Say what this choice of runs cannot reveal."""
    if len(samples) == 1:
        yield (
            "One set of runs gives only the sum t1 + t2, shown as t1 with t2 = 0. "
            "Fit intrasite and intersite runs together to separate them."
        )
    else:
        yield "t2 is the second set's extra overhead, given the same s and t1 in both."
        if clashes := _clashes(*samples):
            yield f"The sets also differ in {', '.join(clashes)}, which t2 takes up."
        if len({s.runs["source"].iloc[0] for s in samples if "source" in s.runs}) > 1:
            yield "The sets come from different sources, so t2 takes up that gap too."
    if observed.points["workers"].nunique() == 1:
        yield (
            "With one worker count, computing and overhead both grow in step with the tasks: "
            "their total is reliable, but not its split. Add other worker counts."
        )
    if not observed.freedom:
        yield (
            "There are only as many points as parameters, so a perfect fit proves nothing. "
            "Add a worker count."
        )


def _estimate_notes(result: Fit) -> Iterator[str]:
    """Say which figures to distrust."""
    best = result.best
    if not best.equation.whole_rounds:
        yield (
            "The makespans follow N/n more closely than whole rounds, ⌈N/n⌉, so N/n was used. "
            "That is usual for values computed from the paper's equation, or for unequal tasks."
        )
    if result.overlapped.limited_by and result.supported != "paper":
        yield _ONE_BRANCH[result.overlapped.limited_by]
    for name, symbol in _SYMBOLS.items():
        value, half = getattr(best, name), best.margins[name]
        if value is None or value >= 0:
            continue
        if half is not None and value + half >= 0:
            yield f"{symbol} is negative but its interval holds 0: it is too small to see."
        else:
            cause = "the sets may be swapped" if symbol == "t2" else "the model misses something"
            yield f"{symbol} is negative, which no time can be: {cause}."


def _estimate(model: ModelFit, name: str) -> str:
    return plus_minus(getattr(model, name), model.margins[name])


def _figures(model: ModelFit) -> list[str]:
    return [*(_estimate(model, name) for name in PARAMETERS), f"{model.r_squared:.4f}"]
