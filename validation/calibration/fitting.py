"""Fit the figures that logs do not show, so that a simulation of the logged runs matches them."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Floats = NDArray[np.float64]
# Returns the simulated less the logged times, for some values of the parameters.
Residuals = Callable[[Mapping[str, float]], Floats]

STEP = 0.02
MOST_STEPS = 20
# A parameter is told apart if this share of its effect is unlike that of all those before it.
LEAST_OWN_EFFECT = 0.02
# An optional one is kept if the squared error would be this many times as large without it.
LEAST_GAIN = 3.0


class Parameter(NamedTuple):
    """A time that is typically `scale`, or else a rate. Its fit begins at `first`."""

    name: str
    stated: float
    first: float
    scale: float | None = None
    is_optional: bool = True

    def value(self, x: float) -> float:
        """Simulated times are close to linear in `x`."""
        return float(x * self.scale if self.scale else self.first / max(x, 1e-6))

    def x(self, value: float) -> float:
        return value / self.scale if self.scale else self.first / value


class Fitted(NamedTuple):
    """`alike` has, for each parameter that could not be told apart, the one most like it."""

    values: dict[str, float]
    alike: dict[str, str]
    error: float


def fit(parameters: Sequence[Parameter], residuals: Residuals) -> Fitted:
    """Of parameters with the same effect, only the first is fitted. The rest stay as stated."""
    start = {p.name: p.first for p in parameters}
    effects = _jacobian(parameters, start, residuals)
    free: list[int] = []
    alike = {}
    for index, parameter in enumerate(parameters):
        effect, earlier = effects[:, index], effects[:, free]
        if np.linalg.norm(effect) < 1e-7:
            continue
        weights = np.linalg.lstsq(earlier, effect, rcond=None)[0]
        if np.linalg.norm(effect - earlier @ weights) > LEAST_OWN_EFFECT * np.linalg.norm(effect):
            free.append(index)
        else:
            closest = np.argmax(np.abs(weights) * np.linalg.norm(earlier, axis=0))
            alike[parameter.name] = parameters[free[closest]].name
    chosen = [parameters[index] for index in free]
    while chosen:
        start, errors, effects = _solve(chosen, start, residuals)
        shifts = np.array([p.x(start[p.name]) - p.x(p.stated) for p in chosen])
        gains = shifts**2 / np.maximum(np.diag(np.linalg.pinv(effects.T @ effects)), 1e-300)
        gains[~effects.any(axis=0)] = 0.0
        gains[[not p.is_optional for p in chosen]] = np.inf
        if gains.min() > (LEAST_GAIN - 1) * (errors @ errors) + 1e-10:
            return Fitted(start, alike, float(np.sqrt(np.mean(errors**2))))
        del chosen[gains.argmin()]
    return Fitted({}, alike, float(np.sqrt(np.mean(residuals({}) ** 2))))


def _solve(
    parameters: Sequence[Parameter], start: Mapping[str, float], residuals: Residuals
) -> tuple[dict[str, float], Floats, Floats]:
    def values(xs: Floats) -> dict[str, float]:
        return {p.name: p.value(x) for p, x in zip(parameters, xs, strict=True)}

    def errors(xs: Floats) -> Floats:
        return residuals(values(xs))

    def slopes(xs: Floats) -> Floats:
        return _jacobian(parameters, values(xs), residuals)

    found = least_squares(
        errors,
        [p.x(start[p.name]) for p in parameters],
        slopes,
        bounds=(0, np.inf),
        method="dogbox",
        max_nfev=MOST_STEPS,
        ftol=1e-4,
        xtol=1e-4,
        gtol=1e-12,
    )
    return values(found.x), found.fun, np.asarray(found.jac)


def _jacobian(
    parameters: Sequence[Parameter], at: Mapping[str, float], residuals: Residuals
) -> Floats:
    """The steps are large, since a schedule's times are only piecewise smooth."""
    base, columns = residuals(at), []
    for parameter in parameters:
        x = parameter.x(at[parameter.name])
        step = STEP * max(x, 0.05)
        columns.append((residuals({**at, parameter.name: parameter.value(x + step)}) - base) / step)
    return np.column_stack(columns)
