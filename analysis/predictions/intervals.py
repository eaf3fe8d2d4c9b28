"""Read the intervals of a case's simulated runs, and judge leads and real runs by them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from watsapi.analysis.predictions.error_bars import (
    LEVEL,
    NORMAL_QUANTILE,
    columns_of,
    scaled,
    unscaled,
)
from watsapi.analysis.text.numbers import ABSENT, number

PERCENT = f"{100 * LEVEL:g} %"
NAME = f"{PERCENT} interval for a real run"


def _ends(runs: pd.DataFrame, metric: str) -> Any:
    """Return the scaled ends, with a row for each run that has them."""
    ends = scaled(metric, runs.reindex(columns=columns_of(metric)).to_numpy(float))
    return ends[np.isfinite(ends).all(axis=1)]


def interval_of(runs: pd.DataFrame, metric: str) -> tuple[float, float]:
    """Return a case's interval, or NaN if it has none.

    Each run's interval holds for that run's own tasks, so the spread between runs is added.
    """
    if not len(ends := _ends(runs, metric)):
        return math.nan, math.nan
    centres = ends.mean(axis=1)
    spread = NORMAL_QUANTILE * centres.std(ddof=1) if len(centres) > 1 else 0.0
    half_width = math.hypot(np.diff(ends).mean() / 2, spread)
    low, high = unscaled(metric, centres.mean() + np.array([-half_width, half_width]))
    mean = runs[metric].mean()
    return float(min(low, mean)), float(max(high, mean))


def intervals_by_group(
    groups: Iterable[tuple[Any, pd.DataFrame]], metrics: list[str]
) -> pd.DataFrame:
    """Return the ends of some metrics' intervals, with a row for each group of runs."""
    own = groups if metrics else ()
    rows = [[end for metric in metrics for end in interval_of(runs, metric)] for _, runs in own]
    return pd.DataFrame(rows, columns=[name for m in metrics for name in columns_of(m)])


def has_interval(rows: pd.DataFrame, metric: str) -> bool:
    return bool(rows.reindex(columns=columns_of(metric)).notna().any(axis=None))


def count_held(simulated: pd.DataFrame, real: pd.DataFrame, metric: str) -> tuple[int, int]:
    """Return how many of a case's real runs lie in its interval, and how many could."""
    low, high = interval_of(simulated, metric)
    values = real[metric].dropna() if low <= high else pd.Series(dtype=float)
    return int(values.between(low * (1 - 1e-9), high * (1 + 1e-9)).sum()), len(values)


def lead_over_error(first: pd.DataFrame, second: pd.DataFrame, metric: str) -> float:
    """Return the gap between two cases, as a multiple of what the model's error could make of it.

    Below 1 the lead is uncertain. The two errors count as independent. Without intervals it is NaN.
    """
    ends = [_ends(runs, metric) for runs in (first, second)]
    if not all(map(len, ends)):
        return math.nan
    error = math.hypot(*(np.diff(own).mean() / 2 for own in ends))
    gap = abs(scaled(metric, first[metric].mean()) - scaled(metric, second[metric].mean()))
    return float(gap / error) if error else math.inf


def span(row: Mapping[Any, Any], metric: str) -> str:
    """Write the interval that a row has for a metric."""
    low, high = (row.get(name, math.nan) for name in columns_of(metric))
    return ABSENT if pd.isna(low) else f"{number(low)} to {number(high)}"
