"""Read a log in the Standard Workload Format of the Parallel Workloads Archive."""

from collections.abc import Callable
from pathlib import Path

from watsapi.errors import InputError
from watsapi.tables import Table, table_text

FIELDS = 18
SUBMIT, RUNTIME, PROCESSORS, REQUESTED_PROCESSORS = 1, 3, 4, 7


def is_swf(path: Path) -> bool:
    return ".swf" in map(str.lower, path.suffixes[-2:])


def read_swf(path: Path, warn: Callable[[str], None]) -> Table:
    """Return each job's `arrival_s`, `runtime_s` and, as `cpu`, its processors."""
    table, unknown = Table(path, ",", [], []), 0
    table.cells.update(arrival_s=[], runtime_s=[], cpu=[])
    for line, text in enumerate(table_text(path).split("\n"), 1):
        if not (cells := text.partition(";")[0].split()):
            continue
        if len(cells) < FIELDS:
            problem = f"has {len(cells)} fields, and a job has {FIELDS}. Mend or remove it."
            raise InputError(f"{path}, line {line}: {problem}")
        if any(cells[field].startswith("-") for field in (SUBMIT, RUNTIME)):
            unknown += 1
            continue
        counts = (cells[field] for field in (PROCESSORS, REQUESTED_PROCESSORS))
        processors = next((count for count in counts if count[0] not in "-0"), "1")
        table.lines.append(line)
        for name, cell in zip(
            table.cells, (cells[SUBMIT], cells[RUNTIME], processors), strict=True
        ):
            table.cells[name].append(cell)
    if not table.lines:
        raise InputError(f"{path}: has no job with a submit time and a runtime. Give another log.")
    if unknown:
        warn(f"{unknown:,} jobs of {path.name} have no submit time or runtime, and are left out.")
    table.parse_all(list(table.cells))
    return table
