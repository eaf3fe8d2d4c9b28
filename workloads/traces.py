"""Read tasks from a user's trace."""

from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.core.units import TIME
from watsapi.errors import InputError, suggestion
from watsapi.scenario.clock import EPOCH_S, NO_ZONE, Span, Zeros, start_of
from watsapi.scenario.limits import MAX_TASKS
from watsapi.scenario.mapping import exactly, quantities, read_mapped
from watsapi.scenario.schema import Scenario
from watsapi.scenario.workload import Workload
from watsapi.tables.reading import Table
from watsapi.workloads.limits import check_limit
from watsapi.workloads.swf import is_swf, read_swf
from watsapi.workloads.taskset import Floats

NEEDS = ("cpu", "ram_bytes", "bandwidth_bytes_per_s", "storage_bytes")
# Spreadsheets count the days since 1900. These are the years 1990 to 2060.
SPREADSHEET_DAYS = 32_874, 58_441

# A trace may have columns of these names that mean something else, so they must be asked for.
_MAPPED_ONLY = ("priority", "cores")
# Warnings go by this key in every application, so those about a shared trace are shown once.
_KEY = "workload.trace"


def read_trace(scenario: Scenario, key: str, zeros: Zeros) -> dict[str, NDArray[Any]]:
    """Return the columns of the tasks that the workload takes, in order of arrival.

    Times count from the start of the run. Empty cells are NaN, or "" for kinds.
    """
    workload = scenario.workload_tables[key]
    table = _table(scenario, key)
    if len(table.lines) > MAX_TASKS and not workload.window:
        raise table.error(MAX_TASKS, f"is past the limit of {MAX_TASKS:,} tasks. Cut the trace.")
    if (workload.count or 0) > len(table.lines):
        raise scenario.error(f"{key}.count", f"the trace has only {len(table.lines)}. Lower it.")
    columns = _checked_columns(table)
    has_no_unit = ":" not in (name := workload.columns.get("arrival_s", ":"))
    if has_no_unit and (np.digitize(columns["arrival_s"], SPREADSHEET_DAYS) == 1).all():
        doubt = f"{name} is read as seconds, but looks like a spreadsheet's dates"
        table.report.assume(f'{doubt}. Map it as "{name}:d" if so, and else as "{name}:s".')
    is_relative = workload.relative_deadlines or "deadline" in workload.columns
    start = start_of(_span(table, columns["arrival_s"], workload), zeros, table.report)
    columns |= _times(table, columns, start, relative=is_relative)
    columns |= {name: np.array(cells, object) for name, cells in table.texts.items()}
    first, last = workload.window or (0.0, np.inf)
    columns |= {name: columns[name] - first for name in {"arrival_s", "deadline_s"} & {*columns}}
    arrivals = columns["arrival_s"]
    wanted = (arrivals >= 0) & (arrivals < min(workload.duration or np.inf, last - first))
    if workload.window and wanted.sum() < (workload.count or 1):
        span = f"from {arrivals.min() + first:g} to {arrivals.max() + first:g} s"
        span += ", as clock times count from the first arrival" * (first >= EPOCH_S)
        problem = f"holds only {wanted.sum()} tasks. Widen it: the trace's arrivals go {span}."
        raise scenario.error(f"{key}.window", problem)
    if (
        "application" in columns
        and (scenario.workloads or workload.name)
        and not workload.functions
    ):
        wanted &= _of_application(scenario, table, str(workload.name))
        del columns["application"]
    taken = np.argsort(columns["arrival_s"], kind="stable")
    taken = taken[wanted[taken]][: workload.count]
    if (
        workload.flops is None
        and not workload.functions
        and (empty := taken[np.isnan(columns["flops"][taken])]).size
    ):
        name = "flops" if "flops" in table.cells else "runtime_s"
        problem = f"{name} is empty, and [workload] has no flops to fill it with. Give one of them."
        raise table.error(int(empty.min()), problem)
    table.report.counts["tasks"] = len(taken)
    if len(taken) < len(table.lines):
        keys = "count, duration, window and application"
        table.report.assume(f"the workload's {keys} choose among the rows.", warn=False)
    scenario.note(_KEY, table.report)
    return {column: values[taken] for column, values in columns.items()}


def span_of_trace(scenario: Scenario, key: str) -> Span:
    table = _table(scenario, key)
    return _span(table, np.array(table.numbers["arrival_s"]), scenario.workload_tables[key])


def _span(table: Table, arrivals: Floats, workload: Workload) -> Span:
    """Return the stretch of time that a trace covers.

    A first arrival in clock time is read as a decimal, since a float holds a Unix time only to 0.2
    µs.
    """
    first, last = (
        Decimal(str(np.nan_to_num(pick.reduce(arrivals)))) for pick in (np.fmin, np.fmax)
    )
    if first >= EPOCH_S:
        first = min(exactly(cell) for cell in table.cells["arrival_s"] if cell)
    window, lacks_zone = (workload.window or [0.0])[0], NO_ZONE in table.report.assumed
    return Span(str(table.path), table.path.name, first, last, window, lacks_zone=lacks_zone)


def _mapped(scenario: Scenario, key: str, path: Path) -> Table:
    """Read a trace that is a table, under our names for its columns."""
    workload = scenario.workload_tables[key]
    labels = ["kind", *["origin"] * bool(workload.origin)]
    labels += ["application"] * bool(
        workload.origin or scenario.workloads or workload.has_containers
    )
    labels += ["function"] * workload.has_containers
    numbers = ["arrival_s", "flops", "input_bytes", "output_bytes", "deadline_s", *NEEDS]
    if {"deadline", "deadline_s"} <= workload.columns.keys():
        raise scenario.error(f"{key}.columns", "has deadline and deadline_s. Keep one.")
    table = read_mapped(
        path,
        {"deadline_s" if n == "deadline" else n: c for n, c in workload.columns.items()},
        ["arrival_s"],
        [
            *numbers,
            *(name for name in ("runtime_s", *_MAPPED_ONLY) if name in workload.columns),
        ],
        labels,
        ["deadline", "runtime_s", *_MAPPED_ONLY],
    )
    _leave_out_unmapped(table, workload)
    if "function" in table.texts:
        table.texts["application"] = table.texts.pop("function")
    if workload.has_containers and not table.cells.keys() & {"flops", "runtime_s"}:
        table.numbers["flops"], table.cells["flops"] = [np.nan] * len(table.lines), []
    return table


def _table(scenario: Scenario, key: str) -> Table:
    """Read a trace in either format. If it has only runtimes, work out flops from those."""
    workload = scenario.workload_tables[key]
    path = scenario.path(f"{key}.trace", str(workload.trace))
    if is_swf(path):
        if workload.columns:
            raise scenario.error(f"{key}.columns", "an SWF log has fixed columns. Remove this key.")
        table = read_swf(path, memory_matters=any(group.resources.ram for group in scenario.nodes))
        table.numbers["cores"] = table.numbers["cpu"]
        if not any(group.resources.cpu for group in scenario.nodes):
            del table.numbers["cpu"]
    else:
        table = _mapped(scenario, key, path)
    if "runtime_s" in workload.columns:
        table.report.leave_out("flops", sum(map(bool, table.cells.get("flops", ()))))
    if "flops" not in table.numbers or "runtime_s" in workload.columns:
        if "runtime_s" not in table.cells:
            raise InputError(
                f"{path}: has no column flops. Its header must name that or runtime_s, unless "
                "workload.columns gives its name for one."
            )
        if "runtime_s" not in table.numbers:
            table.refuse_repeated(["runtime_s"])
            table.parse_all(["runtime_s"])
        table.numbers["flops"] = [s * workload.reference_speed for s in table.numbers["runtime_s"]]
        speed = f"{workload.reference_speed:g} flop/s, the workload's reference_speed"
        table.report.assume(f"runtimes are taken to be at {speed}.", warn=False)
    elif cells := list(filter(None, table.cells.get("runtime_s", ()))):
        clause = "the column runtime_s is ignored, as flops gives the work. Keep one of them."
        table.report.leave_out("runtime_s", len(cells), clause)
    return table


def _leave_out_unmapped(table: Table, workload: Workload) -> None:
    for name in (name for name in _MAPPED_ONLY if name not in workload.columns):
        remedy = f'To use it, write columns = {{ {name} = "{name}" }}.'
        count = sum(map(bool, table.cells.pop(name, ())))
        table.report.leave_out(name, count, f"the column {name} is ignored. {remedy}")


def _of_application(scenario: Scenario, table: Table, name: str) -> NDArray[np.bool_]:
    """Tell which rows are an application's own, as several may name the same trace."""
    known = [str(workload.name) for workload in scenario.workload_tables.values()]
    names = {
        str(workload.name).casefold()
        for key, workload in scenario.workload_tables.items()
        if workload.trace and scenario.path(f"{key}.trace", workload.trace) == table.path
    }
    cells = table.texts["application"]
    for row, cell in enumerate(cells):
        if cell.casefold() not in names and (cell or len(names) > 1):
            hint = suggestion(cell, [n for n in known if n.casefold() in names])
            raise table.error(row, f"no application that has this trace is {cell!r}. {hint}")
    return np.array([cell.casefold() in ("", name.casefold()) for cell in cells])


def _checked_columns(table: Table) -> dict[str, NDArray[Any]]:
    columns = {name: np.array(values) for name, values in table.numbers.items()}
    blank = np.ones(len(table.lines), bool)
    for name, values in columns.items():
        if name != "priority":
            table.refuse(values < 0, f"{name} is negative. It should be 0 or more.")
        check_limit(table, name, values)
        blank &= np.isnan(values)
    if "kind" in table.texts:
        blank &= np.array(table.texts["kind"], object) == ""
    table.refuse(blank, "has no arrival_s and no flops. Fill them in, or remove the row.")
    return columns


def _times(
    table: Table, columns: dict[str, Floats], start: Decimal, *, relative: bool
) -> dict[str, Floats]:
    """Return the arrivals, and any deadlines, in seconds since the `start` of the run."""
    arrivals, empty = columns["arrival_s"], np.isnan(columns["arrival_s"])
    absolute = "deadline_s" in columns and not relative
    if absolute:
        table.refuse(
            columns["deadline_s"] < np.where(empty, float(start), arrivals),
            "deadline_s is before arrival_s. Both are times on the same clock; "
            "if deadlines count from arrival, set relative_deadlines = true in [workload].",
        )
    clocked = ["arrival_s", "deadline_s"] if absolute else ["arrival_s"]
    times = {name: columns[name] for name in clocked}
    if start:
        times = {
            name: np.array([float(exactly(c) - start) if c else np.nan for c in table.cells[name]])
            for name in clocked
        }
    if empty.any():
        table.report.assume(
            f"{empty.sum()} of the rows have no arrival_s, first on line "
            f"{table.lines[empty.argmax()]}. Those tasks arrive at the start of the run. "
            "Fill the cells in, or remove rows that are not tasks."
        )
        times["arrival_s"] = np.nan_to_num(times["arrival_s"])
    allowed = _deadline_column(table)
    if not absolute and (allowed := columns.get("deadline_s", allowed)) is not None:
        times["deadline_s"] = times["arrival_s"] + allowed
    return times


def _deadline_column(table: Table) -> Floats | None:
    """Read `deadline` as the key of that name. A column that holds something else is ignored."""
    if "deadline" not in table.cells:
        return None
    column, count = "the column deadline", sum(map(bool, table.cells["deadline"]))
    warn = partial(table.report.leave_out, "deadline", count)
    if "deadline_s" in table.cells:
        warn(f"{column} is ignored, as deadline_s gives the deadlines. Keep one of them.")
        return None
    if table.header.count("deadline") > 1:
        warn(f"{column} is ignored, as two columns have that name. Keep one of them.")
        return None
    try:
        seconds = _durations(table, "deadline")
    except InputError as error:
        why = str(error).removeprefix(f"{table.path}, ")
        warn(f"{column} is ignored, as it does not hold times from arrival. See {why}")
        return None
    if (seconds >= EPOCH_S).any():
        table.report.assume(
            f"{column} counts from arrival, but holds {np.nanmax(seconds):g} s. "
            "If these are clock times, name the column deadline_s."
        )
    return seconds


def _durations(table: Table, name: str) -> Floats:
    """Read a column whose cells are seconds, or have a unit as in `500ms`."""
    seconds = np.array(quantities(table, name, TIME))
    table.refuse(seconds < 0, f"{name} is negative. Leave the cell empty, or write 0 or more.")
    check_limit(table, name, seconds)
    return seconds
