"""Fit the figures that logs do not show, so that a simulation of the logged runs matches them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from watsapi.validation.calibration.logs.model import Model
from watsapi.validation.calibration.logs.selection import Floats, LinearModel, Parameter, Subset

STEP = 0.02
MOST_STEPS, MOST_SUBSETS = 8, 4

Values = Mapping[str, float]


class Fitted(NamedTuple):
    """The `values` of a `subset` of the parameters, and the `linear` model of the errors there."""

    values: dict[str, float]
    subset: Subset
    linear: LinearModel

    @property
    def held_out_error(self) -> float:
        return self.linear.held_out_error(self.subset)

    def values_without(self, fold: int) -> dict[str, float]:
        """Choose and fit the figures again, as if a part of the logs had not been there."""
        rest = self.linear.without(fold)
        return rest.solution(rest.best())


def fit(parameters: Sequence[Parameter], model: Model, start: Values) -> Fitted:
    """Take turns to choose a subset on the linear model, and to fit it on the simulator."""
    linear, tried = _linearised(parameters, model, start), dict[Subset, Fitted]()
    while len(tried) < MOST_SUBSETS and (subset := linear.best()) not in tried:
        values = _solve([parameters[index] for index in subset], model, linear.solution(subset))
        linear = _linearised(parameters, model, values)
        tried[subset] = Fitted(values, subset, linear)
    return min(tried.values(), key=lambda found: found.linear.score(found.subset))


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
    """The steps are large, since a schedule's times are only piecewise smooth."""
    xs = np.array([p.x(at.get(p.name, p.stated)) for p in parameters])
    steps = STEP * np.maximum(xs, 0.05)
    moved = ({**at, p.name: p.value(x)} for p, x in zip(parameters, xs + steps, strict=True))
    base, *others = model.errors([at, *moved])
    return np.asarray((np.reshape(others, (len(steps), len(base))) - base).T / steps)
