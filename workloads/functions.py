"""Read a table of functions with their figures, and their calls as counts for each minute."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.core.functions import Function
from watsapi.core.units import FLOPS, SIZE, TIME, Dimension
from watsapi.errors import InputError, suggestion
from watsapi.file_reports import FileReport
from watsapi.scenario.containers import MOST_CONCURRENCY, Container
from watsapi.scenario.limits import MAX_TASKS
from watsapi.scenario.mapping import quantities
from watsapi.scenario.schema import Scenario
from watsapi.tables.reading import Table, read_table

Columns = dict[str, NDArray[Any]]
MINUTE_S = 60.0
_NAMES = dict.fromkeys(["application", "name", "hashfunction", "hash_function"], "function")
_OF_TASKS = {"flops": FLOPS, "runtime_s": TIME, "input_bytes": SIZE, "output_bytes": SIZE}
_OF_CONTAINERS = {"image_bytes": SIZE, "start_s": TIME, "ram_bytes": SIZE, "keep_alive_s": TIME}
# A column may go by its key's name too.
_AS_KEYS = {
    name.rpartition("_")[0]: name for name in {**_OF_TASKS, **_OF_CONTAINERS} if "_" in name
}
_ABOUT_OWNERS = "hash_?owner|hash_?app|trigger"


def with_functions(scenario: Scenario, key: str, calls: Columns) -> dict[str, Function]:
    """Return an application's functions, and fill their figures in where its `calls` have none."""
    workload = scenario.workload_tables[key]
    usual, names = workload.container or Container(), calls.get("application", np.array([""]))
    if not workload.functions:
        known = {name or workload.name or "" for name in set(names)}
        return {name: usual.function(name) for name in sorted(known) if workload.container}
    table, _ = scenario.read(f"{key}.functions", workload.functions, read_functions)
    listed = table.texts["function"]
    rows = _rows_of(scenario, key, names, listed)
    calls["application"], figures = np.array(listed, object)[rows], table.numbers
    if "runtime_s" in figures:
        timed = np.array(figures["runtime_s"]) * workload.reference_speed
        flops = np.array(figures.get("flops", timed))
        figures = figures | {"flops": np.where(np.isnan(flops), timed, flops).tolist()}
    for name in figures.keys() & {"flops", "input_bytes", "output_bytes"}:
        own = np.array(figures[name])[rows]
        calls[name] = np.where(np.isnan(calls.get(name, own)), own, calls.get(name, own))
    if workload.flops is None and (lacking := np.isnan(calls["flops"])).any():
        problem = "has no flops or runtime_s, and nor have its calls or [workload]. Give one."
        raise table.error(int(rows[lacking][0]), problem)

    def function(row: int) -> Function:
        given = {
            k: figures[c][row] for k, c in _AS_KEYS.items() if c in figures.keys() & _OF_CONTAINERS
        }
        given |= {"concurrency": figures["concurrency"][row]} if "concurrency" in figures else {}
        own = usual.model_copy(update={k: v for k, v in given.items() if v == v}).function(
            listed[row]
        )
        return own._replace(concurrency=int(own.concurrency))

    return {name: function(row) for row, name in enumerate(listed)}


def _rows_of(scenario: Scenario, key: str, names: Iterable[str], listed: list[str]) -> NDArray[Any]:
    workload = scenario.workload_tables[key]
    known = {name.casefold(): row for row, name in enumerate(listed)}
    known |= {name: row for row, name in enumerate(listed)}
    for name in dict.fromkeys(names):
        if name not in known and name.casefold() not in known:
            problem = (
                f"its function {name!r} is not in {workload.functions}. {suggestion(name, listed)}"
            )
            unnamed = "a call has no function. Give each one in a column named function."
            place = f"{key}.{'calls' if workload.calls else 'trace'}"
            raise scenario.error(place, problem if name else unnamed)
        known.setdefault(name, known.get(name.casefold(), 0))
    return np.array([known[name] for name in names], int)


def read_functions(path: Path) -> tuple[Table, FileReport]:
    dimensions: dict[str, Dimension | None] = {**_OF_TASKS, **_OF_CONTAINERS, "concurrency": None}
    texts, aliases = ["function", *dimensions], _NAMES | _AS_KEYS
    table = read_table(
        path, [], texts=texts, aliases=aliases, named=["function"], harmless=_ABOUT_OWNERS
    )
    names, seen = table.texts["function"], set[str]()
    for row, name in enumerate(names):
        if not name or name in seen:
            raise table.error(
                row, f"{name} has a row already. Keep one." if name else "has no name."
            )
        seen.add(name)
    for name in (name for name in dimensions if name in table.cells):
        table.numbers[name] = values = quantities(table, name, dimensions[name])
        table.refuse(
            (value < 0 or value > 1e18 for value in values), f"{name} should be 0 or more."
        )
    counts = table.numbers.get("concurrency", [])
    is_odd = (n == n and not (1 <= n <= MOST_CONCURRENCY and n == int(n)) for n in counts)
    table.refuse(is_odd, f"concurrency should be a whole number from 1 to {MOST_CONCURRENCY:,}.")
    if 0 < np.nanmax([0, *table.numbers.get("ram_bytes", [])]) < 1e5:
        table.report.assume("ram is read as bytes, but looks like MB. If so, write it like 256MB.")
    table.report.counts["functions"] = len(names)
    return table, table.report


def calls_by_the_minute(scenario: Scenario, key: str) -> Columns:
    """Return a row for each call. It has the start of its minute, and its `share` of the way on."""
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
    options: dict[str, Any] = {"aliases": _NAMES, "named": ["function"], "harmless": _ABOUT_OWNERS}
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
