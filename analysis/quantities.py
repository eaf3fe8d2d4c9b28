"""The values of swept keys as numbers, also where they were typed with units, as in "5ms"."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from watsapi.core.units import DIMENSIONS

# The unit of each key's bare numbers, by a pattern for the key.
_UNITS = {
    r"(.*\.)?(latency|deadline|duration|overhead|delay|dwell|timeout)": "s",
    r"(.*\.)?((move_)?every|notice_after|horizon|sleep_after|boot_time|keep_alive|start)": "s",
    r".*\.bandwidth": "bytes/s",
    r".*_power": "W",
    r"(nodes|cloud|gateways|cloudlets|users)\.(.*\.)?speed": "flop/s",
    r"mobility\.speed": "m/s",
    r"radio\.range": "m",
    r"workloads?\.(.*\.)?rate": "1/s",
    r"workloads?\.(.*\.)?flops": "flop",
    r"workloads?\.(.*\.)?(input|output)": "bytes",
}


def key_unit(key: str) -> str:
    """Return the unit of a key's bare numbers, if it is known. A policy's parameters have none."""
    units = (unit for pattern, unit in _UNITS.items() if re.fullmatch(pattern, key))
    return "" if ".params." in key else next(units, "")


def in_numbers(values: "pd.Series[Any]") -> "tuple[pd.Series[Any], str]":
    """Return a swept key's values and their unit. Quantities such as "5ms" become numbers.

    Values stay as they are if their unit is unclear, as "2m" may be minutes or metres.
    """
    known = key_unit(str(values.name))
    if values.dtype.kind in "iuf":
        return values, known
    readings = []
    for unit in [known] if known else DIMENSIONS:
        with suppress(KeyError, ValueError):
            dimension = DIMENSIONS[unit.replace("flop/s", "flop")]
            readings.append((values.map(dimension.parse, na_action="ignore"), unit))
    return readings[0] if len(readings) == 1 else (values, "")


def in_order(rows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Sort rows so that the numbers and quantities of some swept keys rise.

    Words, such as policies, keep their order. So does the sweep's nesting, in which the key that
    changes least often comes first.
    """
    ranks = pd.DataFrame({key: _ranks(rows[key]) for key in keys})
    if all(ranks[key].dropna().drop_duplicates().is_monotonic_increasing for key in ranks):
        return rows
    changes = ranks.drop_duplicates().diff().ne(0).sum()
    nesting = list(changes.sort_values(kind="stable").index)
    return rows.iloc[ranks.sort_values(nesting, kind="stable").index]


def _ranks(values: "pd.Series[Any]") -> NDArray[np.float64]:
    """Number the values from the least up, or words in the order in which they first appear.

    The first policy is the baseline, so policies count as words even if they are called "5s".
    """
    codes, distinct = pd.factorize(values)
    numbers, _ = in_numbers(pd.Series(distinct, name=values.name))
    is_numeric = numbers.dtype.kind in "iuf" and values.name != "policy"
    places = numbers.rank(method="first") if is_numeric else np.arange(len(distinct))
    return np.append(places, np.nan)[codes]  # A missing value has the code -1.
