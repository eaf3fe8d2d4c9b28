"""Name a scenario's dotted keys, their values, and the cases that those make, in plain words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from watsapi.analysis.text.numbers import with_prefix
from watsapi.wording import counted

_PARAMETER = re.compile(r"^(schedulers?(\.[^.]+)?|placement|variants(\.\D[^.]*)?)\.params\.")
# An entry of these lists goes by its name alone, as in "car count". Others add what they are.
# So does one whose name is a single letter, as in "node s count".
_NAMED_ALONE = ("nodes", "users", "cloudlets", "gateways", "workloads", "applications", "modules")
_LISTS = (*_NAMED_ALONE, "sites", "links", "schedulers", "failures", "edges", "loops", "variants")
_OF_WORKLOADS = {
    "rate": "arrival rate",
    "count": "workload size",
    "flops": "work per task",
    "input": "input size",
    "output": "output size",
}
_SELF_EXPLAINING = ("scenario", "source", "tag", "policy")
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
            what = step.removesuffix("s")
            alone = [name] if name[1:] else [what, name]
            words += alone if step in _NAMED_ALONE else [name, what]
    return re.sub(r"\bpreempt$", "pre-emption", " ".join(words).replace("_", " "))


def setting(value: Any) -> str:
    """Write a setting's value as it is typed, and as cases are matched by.

    A whole number has no decimals, though a column with gaps holds it as a float.
    """
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def readable(value: Any) -> str:
    """Write a setting's value for a reader, who gets 250M for 250000000. No digit is lost."""
    if isinstance(value, bool | np.bool_):
        return "on" if value else "off"
    return (isinstance(value, Real) and with_prefix(float(value))) or setting(value)


def describe(settings: Mapping[Any, Any]) -> str:
    """Name a case by its settings, skipping those that it does not have."""
    words = []
    for key, value in settings.items():
        if pd.isna(value) or value == "":
            continue
        if key == "workers":
            words.append(counted(int(value), "worker"))
        elif key == "moved":
            words.append(f"{counted(int(value), 'user') if value else 'no users'} moved")
        elif key == "dispatch":
            words.append(f"{value} dispatch")
        elif key in _SELF_EXPLAINING:
            words.append(setting(value))
        else:
            words.append(f"{key_words(key)} {readable(value)}")
    return ", ".join(words)


def natural_order(name: str) -> str:
    """Return a key under which node-2 sorts before node-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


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
