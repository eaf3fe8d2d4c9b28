"""The interval for a real run, from a simulation's errors on cases that were held out.

It is Student's prediction interval under a one-way random-effects model: each case has an error of
its own, and its runs vary round that. Errors are differences on the scale of `scaled`.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from watsapi.analysis.shares import is_share

LEVEL, LEAST_CASES = 0.9, 3
NORMAL_QUANTILE = float(special.ndtri((1 + LEVEL) / 2))
# Calibration writes its figures to four digits.
LEAST_HALF_WIDTH = 0.001
# An assumption: a doubling beyond what was seen adds an error as large as the known one, or this.
LEAST_ERROR_OF_A_DOUBLING = 0.1

# The simulated and the real values of one case's runs.
Pairs = tuple[Sequence[float], Sequence[float]]


def columns_of(metric: str) -> list[str]:
    """Return the names of the two ends of a metric's interval."""
    return [f"{metric}_low", f"{metric}_high"]


def scaled(metric: str, values: Any) -> Any:
    """Return the logarithm, or for a share, which may be 0, the arcsine of the square root."""
    with np.errstate(divide="ignore"):
        return np.arcsin(np.sqrt(np.clip(values, 0, 1))) if is_share(metric) else np.log(values)


def unscaled(metric: str, values: Any) -> Any:
    return np.sin(np.clip(values, 0, np.pi / 2)) ** 2 if is_share(metric) else np.exp(values)


def errors_of(metric: str, cases: Sequence[Pairs]) -> list[Any]:
    """Return each case's errors, real less simulated. A time of 0 has none."""
    with np.errstate(invalid="ignore"):
        errors = [scaled(metric, real) - scaled(metric, simulated) for simulated, real in cases]
    return [own[np.isfinite(own)] for own in errors if np.isfinite(own).any()]


class ErrorBar(NamedTuple):
    """A real run lies within `half_width` of the simulated value plus the `bias`."""

    metric: str
    bias: float
    half_width: float

    @classmethod
    def of(cls, metric: str, cases: Sequence[Pairs]) -> Self | None:
        """Estimate the bar from some held-out cases, or return None if they are too few.

        The degrees of freedom are Satterthwaite's.
        """
        errors = errors_of(metric, cases)
        if (count := len(errors)) < LEAST_CASES:
            return None
        means, runs = np.array([own.mean() for own in errors]), np.array(list(map(len, errors)))
        repeats = max(runs.sum() - count, 1)
        squares = sum(((own - own.mean()) ** 2).sum() for own in errors)
        between = means.var(ddof=1) * (1 + 1 / count)
        within = squares / repeats * (1 - (1 / runs).mean())  # The means hold the rest of it.
        if (variance := between + within) < 1e-30:
            return cls(metric, float(means.mean()), LEAST_HALF_WIDTH)
        freedom = variance**2 / (between**2 / (count - 1) + within**2 / repeats)
        quantile = special.stdtrit(freedom, (1 + LEVEL) / 2)
        return cls(
            metric,
            float(means.mean()),
            max(float(quantile * math.sqrt(variance)), LEAST_HALF_WIDTH),
        )

    def mirrored(self) -> Self:
        """Return the bar for a bias that may come again with either sign."""
        return self._replace(bias=0.0, half_width=self.half_width + abs(self.bias))

    def widened(self, doublings: float) -> Self:
        """Return the bar for a case that lies so far beyond what calibration saw."""
        more = math.sqrt(doublings) * max(self.half_width, LEAST_ERROR_OF_A_DOUBLING)
        return self._replace(half_width=math.hypot(self.half_width, more))

    def around(self, value: float) -> tuple[float, float]:
        """Return the interval's ends. It always holds the simulated value itself."""
        centre = scaled(self.metric, value) + self.bias
        low, high = unscaled(self.metric, centre + np.array([-1, 1]) * self.half_width)
        return float(np.minimum(low, value)), float(np.maximum(high, value))
