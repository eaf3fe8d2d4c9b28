"""Choose which figures to fit, by how well they predict the parts of the logs that are held out.

Cross-validation would take thousands of simulations. It therefore works on a linear model of the
errors near one point, where each fit is one non-negative least squares problem.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from math import prod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from watsapi.workloads.taskset import Floats

# The positions of some parameters, in order.
Subset = tuple[int, ...]

# A parameter is told apart if this share of its effect is unlike that of the fitted ones.
LEAST_OWN_EFFECT = 0.02
# Errors below this share of a makespan are as good as none.
NEGLIGIBLE = 1e-5
# Each size of subset is grown from so many of the best that are one smaller.
BEAM, MOST_OPTIONAL = 3, 6
# These only settle ties: for the earlier of two parameters, and for a value near the stated one.
LATER, PULL_TO_STATED = 1.02, 1e-6


class Parameter(NamedTuple):
    """A figure that can be fitted. Its fit begins at `first`.

    With a `scale` it is a time of about that size, and without one it is a rate. It is fitted only
    if that divides the held-out squared error by `least_gain`, or always if that is None.
    """

    name: str
    stated: float
    first: float
    scale: float | None = None
    least_gain: float | None = None

    @property
    def is_optional(self) -> bool:
        return self.least_gain is not None

    def value(self, x: float) -> float:
        """Return the figure at `x`, the coordinate in which simulated times are near linear."""
        return float(x * self.scale if self.scale else self.first / max(x, 1e-6))

    def x(self, value: float) -> float:
        return value / self.scale if self.scale else self.first / value


class Folds(NamedTuple):
    """The parts of the logs that are held out in turn.

    `of_rows` has the part that each error belongs to. A squared error below `floor` is within the
    logs' resolution.
    """

    of_rows: NDArray[np.int64]
    floor: float


class LinearModel:
    """The `errors` of the logs at the `point`, and their `slopes` along each parameter there."""

    def __init__(
        self,
        parameters: Sequence[Parameter],
        point: Mapping[str, float],
        errors: Floats,
        slopes: Floats,
        folds: Folds,
    ) -> None:
        self.parameters, self._point, self._folds = parameters, point, folds
        self._errors, self._slopes = errors, slopes
        self._stated = np.array([p.x(p.stated) for p in parameters])
        at = np.array([p.x(point.get(p.name, p.stated)) for p in parameters])
        table = np.column_stack([slopes, errors - slopes @ at])
        # The triangle of a fold's rows gives the same squared errors as the rows themselves.
        own = (table[folds.of_rows == fold] for fold in np.unique(folds.of_rows))
        self._parts = [np.linalg.qr(rows).R for rows in own]
        self._acting = np.flatnonzero(np.linalg.norm(slopes, axis=0) > 1e-7).tolist()
        self.held_out_error = cache(self._held_out_error)

    def without(self, fold: int) -> Self:
        rows = self._folds.of_rows != fold
        folds = self._folds._replace(of_rows=self._folds.of_rows[rows])
        parts = self._errors[rows], self._slopes[rows], folds
        return type(self)(self.parameters, self._point, *parts)

    def ranked(self) -> list[Subset]:
        """Return the best few subsets of each size, from the lowest `score` up."""
        optional = [index for index in self._acting if self.parameters[index].is_optional]
        level = [tuple(i for i, p in enumerate(self.parameters) if not p.is_optional)]
        found = list(level)
        # No more figures can be fitted than there are errors, once one of those is held out.
        for _ in range(min(len(optional), MOST_OPTIONAL, max(len(self._errors) - 1, 1))):
            pairs = ((own, index) for own in level for index in optional if index not in own)
            grown = {tuple(sorted([*own, i])) for own, i in pairs if not self._mimics(own, i)}
            level = sorted(sorted(grown), key=self.score)[:BEAM]
            found += level
        return sorted(found, key=self.score)

    def score(self, subset: Subset) -> float:
        return self.held_out_error(subset) * self.penalty(subset)

    def penalty(self, subset: Subset) -> float:
        """Return the gain that a subset's optional figures must bring together."""
        optional = [(i, p.least_gain) for i, p in enumerate(self.parameters) if p.least_gain]
        return prod(gain * LATER**rank for rank, (i, gain) in enumerate(optional) if i in subset)

    def shortfall(self, subset: Subset) -> float:
        """Return by how much a fold's squared error at the point exceeds what this model promises.

        Where the point is the subset's best fit, that is an error of this model, and no gain.
        """
        promised = np.vstack(self._parts) @ np.append(self._solve(subset, self._parts), 1)
        return max(float(self._errors @ self._errors - promised @ promised), 0) / len(self._parts)

    def solution(self, subset: Subset) -> dict[str, float]:
        xs = self._solve(subset, self._parts)
        return {self.parameters[i].name: self.parameters[i].value(xs[i]) for i in subset}

    def alike(self, subset: Subset) -> Iterator[tuple[str, str]]:
        """Yield each parameter whose effect the subset can mimic, with the one most like it."""
        for index in (index for index in self._acting if subset and index not in subset):
            if closest := self._mimics(subset, index):
                yield self.parameters[index].name, closest

    def matters(self, index: int, value: float) -> bool:
        """Tell whether a figure must be fitted, or is far enough from the stated one to show."""
        parameter = self.parameters[index]
        effect = (parameter.x(value) - self._stated[index]) * self._slopes[:, index]
        return not parameter.is_optional or bool(np.linalg.norm(effect) > NEGLIGIBLE)

    def _mimics(self, subset: Subset, index: int) -> str | None:
        """If a subset can have a parameter's effect, name the member that has most of it."""
        fitted, effect = self._slopes[:, list(subset)], self._slopes[:, index]
        weights = np.linalg.lstsq(fitted, effect, rcond=None)[0]
        if np.linalg.norm(effect - fitted @ weights) >= LEAST_OWN_EFFECT * np.linalg.norm(effect):
            return None
        closest = np.argmax(np.abs(weights) * np.linalg.norm(fitted, axis=0))
        return self.parameters[subset[closest]].name

    def _held_out_error(self, subset: Subset) -> float:
        """Return the mean squared error of each fold under the others' fit, or a lone fold's."""
        errors = []
        for part in self._parts:
            others = [other for other in self._parts if other is not part]
            errors.append(np.sum((part @ np.append(self._solve(subset, others or [part]), 1)) ** 2))
        return float(np.mean(errors)) + self._folds.floor

    def _solve(self, subset: Subset, parts: Sequence[Floats]) -> Floats:
        xs, free, table = self._stated.copy(), list(subset), np.vstack(parts)
        if free:
            xs[free] = 0
            pull = PULL_TO_STATED * np.eye(len(free))
            wanted = [*-table @ np.append(xs, 1), *pull @ self._stated[free]]
            xs[free] = nnls(np.vstack([table[:, free], pull]), wanted, maxiter=1000)[0]
        return xs
