"""Plain words for a scenario's dotted keys, and short names for the files that it refers to."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pandas as pd

from watsapi.core.units import DIMENSIONS

_PARAMETER = re.compile(r"^(schedulers?(\.[^.]+)?|placement|variants(\.\D[^.]*)?)\.params\.")
# An entry of these lists goes by its name alone, as in "car count". Others add what they are.
_NAMED_ALONE = ("nodes", "users", "cloudlets", "gateways", "workloads", "applications", "modules")
_LISTS = (*_NAMED_ALONE, "sites", "links", "schedulers", "failures", "edges", "loops", "variants")
_OF_WORKLOADS = {
    "rate": "arrival rate",
    "count": "workload size",
    "flops": "work per task",
    "input": "input size",
    "output": "output size",
}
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
_SUFFIXES = "py|npz|csv|tsv|txt|json|xml|dax|gml|graphml|gpx|parquet|xlsx|swf|toml|j2|gz|zip"
_FILE = re.compile(
    rf"(?P<folder>[^+]*/)?(?P<stem>[^+/]+?)(?:\.(?:{_SUFFIXES}))+(?::(?P<member>[\w.]+))?(?=\+|$)",
    re.IGNORECASE,
)


def key_words(key: str) -> str:
    """Say a key in lower-case words: `nodes.car.count` is "car count"."""
    steps = _PARAMETER.sub("", key).split(".")
    if steps[0] in ("workload", "workloads") and steps[1:]:
        steps = [_OF_WORKLOADS.get(step, step) for step in steps]
        steps = steps[1:] if len(steps) == 2 or steps[0] == "workload" else steps
    words: list[str] = []
    while steps:
        step, *steps = steps
        if step not in _LISTS or not steps:
            words.append(step)
        elif len(steps) == 1 or steps[0].isdecimal() or steps[0] in _LISTS:
            words.append(step.removesuffix("s"))
        else:
            name, *steps = steps
            words += [name] if step in _NAMED_ALONE else [name, step.removesuffix("s")]
    return " ".join(words).replace("_", " ")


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


def short_names(values: Iterable[str]) -> dict[str, str]:
    """Name `file.py:Class` by its class, a file by its stem, and a table by its words.

    Values that would then be alike keep their file's stem, and then its folder too.
    """
    names = {value: _shortened(value, 0) for value in values}
    for detail in 1, 2, 3:
        counts = Counter(names.values())
        names |= {value: _shortened(value, detail) for value in names if counts[names[value]] > 1}
    return names


def _shortened(value: str, detail: int) -> str:
    def name(file: re.Match[str]) -> str:
        place = (file["folder"] or "") * (detail > 1) + file["stem"]
        return (
            f"{file['member']} ({place})" if file["member"] and detail else file["member"] or place
        )

    if detail > 2:
        return value
    if re.fullmatch(r'\{".*\}', value):  # runs.csv holds a swept table as JSON.
        texts = re.sub(r'"([^"]*)":?', lambda text: _FILE.sub(name, text[1]), value)
        return re.sub(r"[{}]|\bdist ", "", texts).replace("_", " ")
    return _FILE.sub(name, value)
