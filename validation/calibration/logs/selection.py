"""Choose which figures to fit, by how well they predict the parts of the logs that are held out.

Cross-validation would take thousands of simulations. It therefore works on a linear model of the
errors near one point, where each fit is one non-negative least squares problem.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

Floats = NDArray[np.float64]
# The positions of some parameters, in order.
Subset = tuple[int, ...]

# A parameter is told apart if this share of its effect is unlike that of the fitted ones.
LEAST_OWN_EFFECT = 0.02
# Each size of subset is grown from so many of the best that are one smaller.
BEAM, MOST_OPTIONAL = 3, 6
# These only settle ties: for the earlier of two parameters, and for a value near the stated one.
LATER, PULL_TO_STATED = 1.02, 1e-6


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


class Folds(NamedTuple):
    """`of_rows` has the part of the logs that each error belongs to.

    A further figure must divide the held-out squared error by `least_gain`. A squared error below
    `floor` is within the logs' resolution.
    """

    of_rows: NDArray[np.int64]
    least_gain: float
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

    def best(self) -> Subset:
        """Return the subset with the lowest `score`."""
        optional = [index for index in self._acting if self.parameters[index].is_optional]
        level = [tuple(i for i, p in enumerate(self.parameters) if not p.is_optional)]
        found = level[0]
        for _ in range(min(len(optional), MOST_OPTIONAL)):
            grown = {tuple(sorted([*own, i])) for own in level for i in optional if i not in own}
            level = sorted(sorted(grown), key=self.score)[:BEAM]
            found = min(found, level[0], key=self.score)
        return found

    def score(self, subset: Subset) -> float:
        """Return the held-out error, with the gain that each optional figure must bring."""
        optional = [index for index, p in enumerate(self.parameters) if p.is_optional]
        ranks = [rank for rank, index in enumerate(optional) if index in subset]
        penalty = self._folds.least_gain ** len(ranks) * LATER ** sum(ranks)
        return float(self.held_out_error(subset) * penalty)

    def solution(self, subset: Subset) -> dict[str, float]:
        xs = self._solve(subset, self._parts)
        return {self.parameters[i].name: self.parameters[i].value(xs[i]) for i in subset}

    def alike(self, subset: Subset) -> Iterator[tuple[str, str]]:
        """Yield each parameter whose effect the subset can mimic, with the one most like it."""
        fitted = self._slopes[:, list(subset)]
        for index in (index for index in self._acting if subset and index not in subset):
            effect = self._slopes[:, index]
            weights = np.linalg.lstsq(fitted, effect, rcond=None)[0]
            own = np.linalg.norm(effect - fitted @ weights) / np.linalg.norm(effect)
            if own <= LEAST_OWN_EFFECT:
                closest = subset[np.argmax(np.abs(weights) * np.linalg.norm(fitted, axis=0))]
                yield self.parameters[index].name, self.parameters[closest].name

    def _held_out_error(self, subset: Subset) -> float:
        """Return the mean squared error of each fold under the others' fit, or a lone fold's."""
        errors = []
        for part in self._parts:
            xs = self._solve(
                subset, [other for other in self._parts if other is not part] or [part]
            )
            errors.append(np.sum((part @ np.append(xs, 1)) ** 2))
        return float(np.mean(errors)) + self._folds.floor

    def _solve(self, subset: Subset, parts: Sequence[Floats]) -> Floats:
        xs, free, table = self._stated.copy(), list(subset), np.vstack(parts)
        if free:
            xs[free] = 0
            pull = PULL_TO_STATED * np.eye(len(free))
            wanted = [*-table @ np.append(xs, 1), *pull @ self._stated[free]]
            xs[free] = nnls(np.vstack([table[:, free], pull]), wanted, maxiter=1000)[0]
        return xs
