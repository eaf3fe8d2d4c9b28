"""Statistics of round-trip samples, per pair of sites and per period of time."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from watsapi.analysis.text.numbers import time_unit

PAIR = ["from_site", "to_site"]
MOST_PERIODS = 6

_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 100, 200, 500, 1000)


def pair_name(sites: Mapping[Any, Any]) -> str:
    """Name a pair of sites."""
    origin, target = (sites[key] for key in PAIR)
    return f"within {origin}" if origin == target else f"{origin} to {target}"


def answered(samples: pd.DataFrame) -> pd.DataFrame:
    """Return the samples that have a round trip, those within sites first, timed from the first."""
    rows = samples.reindex(columns=["time_s", *PAIR, "round_trip_s"]).dropna(ignore_index=True)
    rows = rows.astype({"time_s": float, "round_trip_s": float, **dict.fromkeys(PAIR, str)})
    between = rows["from_site"] != rows["to_site"]
    rows = rows.assign(time_s=rows["time_s"] - rows["time_s"].min(), between=between)
    return rows.sort_values("between", kind="stable")


def by_pair(samples: pd.DataFrame) -> pd.DataFrame:
    """Return a row of statistics for each pair of sites."""
    trips = answered(samples).groupby(PAIR, sort=False)["round_trip_s"]
    table = trips.agg(samples="count", mean_s="mean", deviation_s="std", median_s="median")
    percentiles = {"p95_s": trips.quantile(0.95), "p99_s": trips.quantile(0.99)}
    return pd.DataFrame(table).assign(**percentiles).reset_index()


def by_period(samples: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each pair of sites in each of a few periods of a round length."""
    rows = answered(samples)
    span = rows["time_s"].to_numpy().max(initial=0)
    _, unit = time_unit(span)
    length = next((s * unit for s in _STEPS if span < MOST_PERIODS * s * unit), span)
    index = rows["time_s"] // length
    rows = rows.assign(from_s=(index * length).round(6), to_s=((index + 1) * length).round(6))
    trips = rows.groupby([*PAIR, "from_s", "to_s"], sort=False)["round_trip_s"]
    return trips.agg(samples="count", mean_s="mean", deviation_s="std").reset_index()
