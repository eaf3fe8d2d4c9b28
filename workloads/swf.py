"""Read a log in the Standard Workload Format 2.2 of the Parallel Workloads Archive."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby
from pathlib import Path

from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.tables.reading import Table
from watsapi.tables.records import Record
from watsapi.tables.text import table_text

FIELDS = 18
JOB, SUBMIT, RUNTIME, PROCESSORS, MEMORY = 0, 1, 3, 4, 6
REQUESTED_PROCESSORS, REQUESTED_MEMORY, STATUS, PRECEDING_JOB = 7, 9, 10, 16
# A job that was interrupted has a line for each part, perhaps after one that sums them up.
PART, LAST_PARTS, CANCELLED = "2", ("3", "4"), "5"

# These describe the machine and the log. The scenario has its own machine.
_HEADERS = frozenset(
    """Version Computer Installation Acknowledge Information Conversion MaxJobs MaxRecords
    Preemption UnixStartTime TimeZone TimeZoneString StartTime EndTime MaxNodes MaxProcs MaxRuntime
    MaxMemory AllowOveruse MaxQueues Queues Queue MaxPartitions Partitions Partition Note
    Copyright""".split()  # noqa: SIM905
)


def is_swf(path: Path) -> bool:
    return ".swf" in map(str.lower, path.suffixes[-2:])


def read_swf(path: Path, *, memory_matters: bool) -> Table:
    """Return each job's `arrival_s`, `runtime_s` and, as `cpu`, its processors.

    A job's wait, user, queue and partition tell what another scheduler did, and are harmless.
    """
    report, text = FileReport(path, "SWF"), table_text(path)
    report.account_for(re.findall(r"(?m)^; ?([A-Z]\w+):\s", text), _HEADERS, "header")
    table, unknown, cancelled = Table(path, ",", [], report), 0, 0
    table.cells.update(arrival_s=[], runtime_s=[], cpu=[])
    for job in _jobs(path, text, report):
        cells = job.cells
        if cells[STATUS] == CANCELLED and not _known(cells, RUNTIME):
            cancelled += 1
        elif any(cells[field].startswith("-") for field in (SUBMIT, RUNTIME)):
            unknown += 1
        else:
            table.lines.append(job.line)
            table.cells["arrival_s"].append(cells[SUBMIT])
            table.cells["runtime_s"].append(cells[RUNTIME])
            table.cells["cpu"].append(_known(cells, PROCESSORS, REQUESTED_PROCESSORS) or "1")
            unused = {
                "job.preceding job": _known(cells, PRECEDING_JOB),
                "job.memory": memory_matters and _known(cells, MEMORY, REQUESTED_MEMORY),
            }
            report.ignored.update(name for name, is_there in unused.items() if is_there)
            report.ignored.update(f"job.field {n + 1}" for n in range(FIELDS, len(cells)))
    if not table.lines:
        raise InputError(f"{path}: has no job with a submit time and a runtime. Give another log.")
    report.leave_out(
        "jobs without times",
        unknown,
        f"{unknown:,} jobs have no submit time or runtime, and are left out.",
    )
    report.leave_out(
        "cancelled jobs",
        cancelled,
        f"{cancelled:,} jobs were cancelled before they began, and are left out.",
    )
    report.counts["jobs"] = len(table.lines)
    table.parse_all(list(table.cells))
    return table


def _known(cells: list[str], *fields: int) -> str:
    """Return the first of some fields that is above 0. The format writes -1 for what is unknown."""
    return next((cells[f] for f in fields if cells[f][0] != "-" and cells[f].strip("0.")), "")


def _jobs(path: Path, text: str, report: FileReport) -> Iterator[Record]:
    """Yield a line for each job: its summary, or else its first part with the runtime of all."""
    joined = 0
    for _, group in groupby(_lines(path, text), key=lambda line: line.cells[JOB]):
        lines = list(group)
        parts = [line for line in lines if line.cells[STATUS] in (PART, *LAST_PARTS)]
        joined += bool(parts)
        if len(parts) < len(lines):
            yield from (line for line in lines if line not in parts)
        else:
            known = [part for part in parts if not part.cells[RUNTIME].startswith("-")]
            seconds = sum(Decimal(str(part.number(RUNTIME, "the runtime"))) for part in known)
            parts[0].cells[RUNTIME] = str(seconds) if known else "-1"
            yield parts[0]
    if joined:
        report.assume(f"{joined:,} jobs that ran in several parts each run in one.", warn=False)


def _lines(path: Path, text: str) -> Iterator[Record]:
    for number, line in enumerate(text.split("\n"), 1):
        if cells := line.partition(";")[0].split():
            record = Record(path, number, cells)
            if len(cells) < FIELDS:
                problem = f"has {len(cells)} fields, and a job has {FIELDS}. Mend or remove it."
                raise record.error(problem)
            yield record
