"""Differences, and half-widths of 95 % intervals by Student's t. NaN where the data give none."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from watsapi.analysis.shares import is_share

CONFIDENCE = 0.95


def relative(value: float, baseline: float) -> float:
    """Return by what fraction of the baseline a value exceeds it."""
    return float((value - baseline) / baseline) if baseline else math.nan


def margin(standard_error: Any, freedom: Any) -> Any:
    """Return the half-width for a standard error, or for an array of them."""
    return standard_error * special.stdtrit(freedom, (1 + CONFIDENCE) / 2)


def bounds(metric: str, mean: Any, half_width: Any) -> tuple[Any, Any]:
    """Return the ends of a mean's interval, or of an array of them. A share's stay within 0 and 1.

    Cutting an interval to the values that are possible leaves its confidence as it is.
    """
    low, high = mean - half_width, mean + half_width
    return (np.clip(low, 0, 1), np.clip(high, 0, 1)) if is_share(metric) else (low, high)


def difference_margin(first: "pd.Series[float]", second: "pd.Series[float]") -> float:
    """Return the half-width for the difference of two means, from values indexed by seed.

    Runs on the same seeds are paired, which cancels the luck of the workload. Others get
    Welch's interval.
    """
    sizes = np.array([len(first), len(second)])
    if sizes.min() < 2:
        return math.nan
    if sizes[0] == sizes[1] and first.index.is_unique and set(first.index) == set(second.index):
        return float(margin((first - second).std() / math.sqrt(sizes[0]), sizes[0] - 1))
    shares = np.array([first.var(), second.var()], dtype=float) / sizes
    if not shares.any():
        return 0.0
    freedom = shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum()
    return float(margin(math.sqrt(shares.sum()), freedom))
