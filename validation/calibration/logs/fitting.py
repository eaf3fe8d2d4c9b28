"""Fit the figures that logs do not show, so that a simulation of the logged runs matches them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from watsapi.validation.calibration.logs.model import Model
from watsapi.validation.calibration.logs.selection import LinearModel, Parameter, Subset
from watsapi.workloads.taskset import Floats

# Steps are large, since a schedule's times are only piecewise smooth. A wait that is not being
# fitted takes a leap, as a small one may never lie on the critical path.
STEP, LEAP = 0.02, 0.3
MOST_STEPS, MOST_SUBSETS = 8, 4

Values = Mapping[str, float]


class Candidate(NamedTuple):
    """The fitted `values` of a `subset` of the parameters, and the `linear` model near them."""

    values: dict[str, float]
    subset: Subset
    linear: LinearModel
    shortfall: float

    @property
    def held_out_error(self) -> float:
        return self.linear.held_out_error(self.subset) + self.shortfall

    @property
    def score(self) -> float:
        return self.held_out_error * self.linear.penalty(self.subset)

    def without(self, fold: int) -> "Candidate":
        rest = self.linear.without(fold)
        return self._replace(values=rest.solution(self.subset), linear=rest)


class Fitted:
    """The best of the candidates. Each is judged by its own linear model, which holds near it.

    `values` leaves out the figures that came out as stated. `alike` has each figure that was not
    fitted because another has the same effect, with that one.
    """

    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self._candidates = list(candidates)
        best = min(self._candidates, key=lambda own: own.score)
        pairs = zip(best.subset, best.values.items(), strict=True)
        kept = {index: item for index, item in pairs if best.linear.matters(index, item[1])}
        self.values, self.held_out_error = dict(kept.values()), best.held_out_error
        self.alike = dict(best.linear.alike(tuple(kept)))

    def values_without(self, fold: int) -> dict[str, float]:
        """Choose and fit the figures again, as if a part of the logs had not been there."""
        return Fitted(candidate.without(fold) for candidate in self._candidates).values


def fit(parameters: Sequence[Parameter], model: Model, start: Values) -> Fitted:
    """Take turns to propose a subset by the linear model, and to fit it on the simulator.

    Several makespans alone are far from linear, so there the runners-up are fitted too.
    """
    linear, tried = _linearised(parameters, model, start), dict[Subset, Candidate]()
    tries_more = model.has_only_makespans and model.are_cases_folds
    while len(tried) < MOST_SUBSETS:
        ranked = linear.ranked()[: None if tries_more else 1]
        if (subset := next((own for own in ranked if own not in tried), None)) is None:
            break
        values = _solve([parameters[index] for index in subset], model, linear.solution(subset))
        near = _linearised(parameters, model, values)
        tried[subset] = Candidate(values, subset, near, near.shortfall(subset))
        linear = min(tried.values(), key=lambda own: own.score).linear
    return Fitted(tried.values())


def _linearised(parameters: Sequence[Parameter], model: Model, at: Values) -> LinearModel:
    slopes = _slopes(parameters, model, at)
    return LinearModel(parameters, at, model.errors([at])[0], slopes, model.folds)


def _solve(parameters: Sequence[Parameter], model: Model, start: Values) -> dict[str, float]:
    def values(xs: Floats) -> dict[str, float]:
        return {p.name: p.value(x) for p, x in zip(parameters, xs, strict=True)}

    def errors(xs: Floats) -> Floats:
        return model.errors([values(xs)])[0]

    def slopes(xs: Floats) -> Floats:
        return _slopes(parameters, model, values(xs))

    if not parameters:
        return {}
    found = least_squares(
        errors,
        [p.x(start[p.name]) for p in parameters],
        slopes,
        bounds=(0, np.inf),
        method="dogbox",
        max_nfev=MOST_STEPS,
        ftol=1e-2,
        xtol=1e-3,
        gtol=1e-12,
    )
    return values(found.x)


def _slopes(parameters: Sequence[Parameter], model: Model, at: Values) -> Floats:
    xs = np.array([p.x(at.get(p.name, p.stated)) for p in parameters])
    steps = np.where([p.name in at for p in parameters], STEP * np.maximum(xs, 0.05), LEAP)
    moved = ({**at, p.name: p.value(x)} for p, x in zip(parameters, xs + steps, strict=True))
    base, *others = model.errors([at, *moved])
    return np.asarray((np.reshape(others, (len(steps), len(base))) - base).T / steps)
