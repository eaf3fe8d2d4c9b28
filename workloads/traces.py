"""Read tasks from a user's CSV trace."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.scenario.limits import MAX_TASKS
from watsapi.tables import Table, read_table

MAX_VALUE = 1e18
NEEDS = ("cpu", "ram_bytes", "bandwidth_bytes_per_s", "storage_bytes")


def read_trace(path: Path, *, relative_deadlines: bool) -> dict[str, NDArray[Any]]:
    """Return the trace's columns in order of arrival. Empty cells are NaN; deadlines absolute."""
    table = read_table(
        path,
        ["arrival_s", "flops"],
        ["input_bytes", "output_bytes", "deadline_s", *NEEDS],
        ["kind"],
    )
    if len(table.lines) > MAX_TASKS:
        raise table.error(MAX_TASKS, f"is past the limit of {MAX_TASKS:,} tasks. Cut the trace.")
    columns = {name: np.array(values) for name, values in table.numbers.items()}
    for name, values in columns.items():
        _refuse(table, values < 0, f"{name} is negative. It should be 0 or more.")
        _refuse(table, values > MAX_VALUE, f"{name} is above the limit of {MAX_VALUE:g}.")
    _refuse(table, columns["flops"] == 0, "flops is 0. Give the task some work, or remove it.")
    if "deadline_s" in columns:
        if relative_deadlines:
            columns["deadline_s"] += columns["arrival_s"]
        _refuse(
            table,
            columns["deadline_s"] < columns["arrival_s"],
            "deadline_s is before arrival_s. Both count from the start of the run; "
            "if deadlines count from arrival, set relative_deadlines = true in [workload].",
        )
    columns |= {name: np.array(cells, dtype=object) for name, cells in table.texts.items()}
    order = np.argsort(columns["arrival_s"], kind="stable")
    return {name: values[order] for name, values in columns.items()}


def _refuse(table: Table, wrong: NDArray[np.bool_], problem: str) -> None:
    if wrong.any():
        raise table.error(int(wrong.argmax()), problem)
