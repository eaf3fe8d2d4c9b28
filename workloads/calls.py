"""Read the calls of functions from a table that counts them for each minute."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.scenario.limits import MAX_TASKS
from watsapi.scenario.schema import Scenario
from watsapi.tables.reading import read_table
from watsapi.workloads.functions import FUNCTION_ALIASES, HARMLESS_COLUMNS, Columns

MINUTE_S = 60.0


def calls_by_the_minute(scenario: Scenario, key: str) -> Columns:
    """Return a row for each call, which arrives at the start of its minute.

    `share` says how far into the minute a call comes if its function's calls are evenly spaced.
    """
    workload = scenario.workload_tables[key]
    (names, minutes, counts), _ = scenario.read(f"{key}.calls", str(workload.calls), read_counts)
    first, last = workload.window or (0.0, np.inf)
    if any(time % MINUTE_S for time in (*(workload.window or ()), workload.duration or 0)):
        name = "duration" if (workload.duration or 0) % MINUTE_S else "window"
        raise scenario.error(
            f"{key}.{name}", "the calls are counted by the minute. Give whole ones."
        )
    starts = MINUTE_S * minutes - first
    counts = counts * ((starts >= 0) & (starts < min(workload.duration or np.inf, last - first)))
    if not 0 < counts.sum() <= MAX_TASKS:
        problem = f"has {counts.sum():,} calls, and should have 1 to {MAX_TASKS:,}"
        raise scenario.error(f"{key}.calls", f"{problem}. Choose minutes with window or duration.")
    columns, rows = np.nonzero(counts.T)
    each = counts[rows, columns]
    turns = np.arange(each.sum()) - np.repeat(each.cumsum() - each, each)
    calls = {
        "arrival_s": starts[columns].repeat(each),
        "application": np.array(names, object)[rows].repeat(each),
        "flops": np.full(each.sum(), np.nan),
        "share": turns / each.repeat(each),
    }
    return {name: column[: workload.count] for name, column in calls.items()}


def read_counts(path: Path) -> tuple[tuple[list[str], NDArray[Any], NDArray[Any]], FileReport]:
    """Return the functions, the minutes from 0, and a row of counts for each function."""
    options: dict[str, Any] = {
        "aliases": FUNCTION_ALIASES,
        "named": ["function"],
        "harmless": HARMLESS_COLUMNS,
    }
    header = read_table(path, [], texts=["function"], **options).header
    if not (minutes := [name for name in header if re.fullmatch(r"\d+", name)]):
        raise InputError(
            f"{path}: has no minutes. Give it a column for each, named 1, 2 and so on."
        )
    table = read_table(path, [], minutes, texts=["function"], **options)
    counts = np.nan_to_num([table.numbers[minute] for minute in minutes]).T
    is_odd = ((counts < 0) | (counts != counts.round()) | (counts > MAX_TASKS)).any(axis=1)
    table.refuse(is_odd, f"a count should be a whole number from 0 to {MAX_TASKS:,}. Mend it.")
    table.refuse((not name for name in table.texts["function"]), "has no function. Name it.")
    numbers = np.array(minutes, int)
    if missing := sorted(set(range(1, min(numbers.max(), MAX_TASKS))) - set(numbers)):
        table.report.assume(
            f"{len(missing):,} of its minutes, from {missing[0]} on, have no column with their "
            "number, and so no calls."
        )
    table.report.counts |= {"functions": len(counts), "calls": int(counts.sum())}
    return (
        table.texts["function"],
        numbers - min(numbers.min(), 1),
        counts.astype(int),
    ), table.report
