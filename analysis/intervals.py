"""Means, differences and their 95 % intervals by Student's t. NaN where the data give none."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from watsapi.analysis.shares import is_share

CONFIDENCE = 0.95

# Smaller differences between two values, as a share of them, come from floating point.
_ROUNDING = 1e-9


def relative(value: float, baseline: float) -> float:
    """Return by what fraction of the baseline a value exceeds it."""
    return float((value - baseline) / baseline) if baseline else math.nan


def margin(standard_error: Any, freedom: Any) -> Any:
    """Return the half-width for a standard error, or for an array of them."""
    return standard_error * special.stdtrit(freedom, (1 + CONFIDENCE) / 2)


def margins_of(groups: Any) -> Any:
    """Return the half-width for each mean of a grouped table, with `ci95_` before its name."""
    return margin(groups.sem(), groups.count() - 1).add_prefix("ci95_")


def bounds(metric: str, mean: Any, half_width: Any) -> tuple[Any, Any]:
    """Return the ends of a mean's interval, or of an array of them. A share's stay within 0 and 1.

    Cutting an interval to the values that are possible leaves its confidence as it is.
    """
    low, high = mean - half_width, mean + half_width
    return (np.clip(low, 0, 1), np.clip(high, 0, 1)) if is_share(metric) else (low, high)


class Difference(NamedTuple):
    """The means of two samples, the half-width for their difference, and its two-sided p-value."""

    subject: float
    baseline: float
    margin: float
    p_value: float
    subject_runs: int
    baseline_runs: int

    @property
    def size(self) -> float:
        return self.subject - self.baseline

    @property
    def relative(self) -> float:
        return relative(self.subject, self.baseline)


def difference(first: NDArray[Any], second: NDArray[Any], *, is_paired: bool) -> Difference:
    """Test two samples by the paired t-test, which cancels the seeds' luck, or else by Welch's."""
    sizes = np.array([len(first), len(second)])
    means = [float(sample.mean()) if len(sample) else math.nan for sample in (first, second)]
    half_width = p_value = math.nan
    if sizes.min() > 1:
        samples = [first - second] if is_paired else [first, second]
        variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
        error, gap = math.sqrt(variances.sum()), abs(means[0] - means[1])
        if error <= (noise := _ROUNDING * max(map(abs, means))):
            half_width, p_value = 0.0, float(gap <= noise)
        else:
            freedom = error**4 / (variances**2 / (sizes[: len(samples)] - 1)).sum()
            half_width, p_value = margin(error, freedom), 2 * special.stdtr(freedom, -gap / error)
    return Difference(
        means[0], means[1], float(half_width), float(p_value), len(first), len(second)
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct some p-values for their number, by Holm's method. Those that are NaN do not count."""
    corrected = np.array(p_values, float)
    if (known := ~np.isnan(corrected)).sum() > 1:
        from statsmodels.stats.multitest import multipletests

        corrected[known] = multipletests(corrected[known], method="holm")[1]
    return [float(p) for p in corrected]
