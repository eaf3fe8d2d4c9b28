"""The values of swept keys as numbers, also where they were typed with units, as in "5ms"."""

import re
from contextlib import suppress
from typing import Any

import pandas as pd

from watsapi.core.units import DIMENSIONS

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
    """Return a swept key's values and their unit. Quantities such as "5ms" become numbers."""
    known = key_unit(str(values.name))
    if values.dtype.kind in "iuf":
        return values, known
    readings = []
    for unit in [known] if known else DIMENSIONS:
        with suppress(KeyError, ValueError):
            readings.append((values.map(DIMENSIONS[unit.replace("flop/s", "flop")].parse), unit))
    return readings[0] if len(readings) == 1 else (values, "")
