"""Read a table of functions, with the figures of their calls and their containers."""

from collections.abc import Iterable
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.core.functions import Function
from watsapi.core.units import FLOPS, SIZE, TIME, Dimension
from watsapi.errors import suggestion
from watsapi.file_reports import FileReport
from watsapi.scenario.containers import MOST_CONCURRENCY, Container
from watsapi.scenario.mapping import quantities
from watsapi.scenario.schema import Scenario
from watsapi.tables.names import Names
from watsapi.tables.reading import Table, read_table
from watsapi.workloads.limits import check_limit

Columns = dict[str, NDArray[Any]]
FUNCTION_ALIASES = dict.fromkeys(
    ["application", "name", "hashfunction", "hash_function"], "function"
)
_OF_TASKS = {"flops": FLOPS, "runtime_s": TIME, "input_bytes": SIZE, "output_bytes": SIZE}
_OF_CONTAINERS = {"image_bytes": SIZE, "start_s": TIME, "ram_bytes": SIZE, "keep_alive_s": TIME}
# A column may go by its key's name too.
_AS_KEYS = {
    name.rpartition("_")[0]: name for name in {**_OF_TASKS, **_OF_CONTAINERS} if "_" in name
}
# Azure's traces have these columns, which cannot change a result.
HARMLESS_COLUMNS = "hash_?owner|hash_?app|trigger"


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
        own = usual.model_copy(update={k: v for k, v in given.items() if not isnan(v)}).function(
            listed[row]
        )
        return own._replace(concurrency=int(own.concurrency))

    return {name: function(row) for row, name in enumerate(listed)}


def _rows_of(scenario: Scenario, key: str, names: Iterable[str], listed: list[str]) -> NDArray[Any]:
    """Return, for the function of each call, its row among the `listed` ones."""
    workload = scenario.workload_tables[key]
    known, rows = Names(listed), {name: row for row, name in enumerate(listed)}
    for name in dict.fromkeys(names):
        if (meant := known.meant_by(name)) is None:
            problem = (
                f"its function {name!r} is not in {workload.functions}. {suggestion(name, listed)}"
            )
            unnamed = "a call has no function. Give each one in a column named function."
            place = f"{key}.{'calls' if workload.calls else 'trace'}"
            raise scenario.error(place, problem if name else unnamed)
        rows[name] = rows[meant]
    return np.array([rows[name] for name in names], int)


def read_functions(path: Path) -> tuple[Table, FileReport]:
    dimensions: dict[str, Dimension | None] = {**_OF_TASKS, **_OF_CONTAINERS, "concurrency": None}
    texts, aliases = ["function", *dimensions], FUNCTION_ALIASES | _AS_KEYS
    table = read_table(
        path, [], texts=texts, aliases=aliases, named=["function"], harmless=HARMLESS_COLUMNS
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
        table.refuse((value < 0 for value in values), f"{name} should be 0 or more.")
        check_limit(table, name, values)
    counts = table.numbers.get("concurrency", [])
    is_odd = (not isnan(n) and not (1 <= n <= MOST_CONCURRENCY and n == int(n)) for n in counts)
    table.refuse(is_odd, f"concurrency should be a whole number from 1 to {MOST_CONCURRENCY:,}.")
    for key in ("image", "ram"):
        if _looks_like_megabytes(table, _AS_KEYS[key]):
            doubt = f"{key} without a unit is read as bytes, but looks like MB"
            table.report.assume(f"{doubt}. If so, write it like 256MB.")
    table.report.counts["functions"] = len(names)
    return table, table.report


def _looks_like_megabytes(table: Table, name: str) -> bool:
    """Tell whether those of a column's sizes that have no unit are all too small to be bytes."""
    sizes = zip(table.cells.get(name, []), table.numbers.get(name, []), strict=True)
    return 0 < max((size for cell, size in sizes if cell[-1:].isdigit()), default=0) < 1e5
