"""Read EdgeDewSim's node, job, battery and CPU files, into SI units."""

from dataclasses import dataclass
from pathlib import Path

from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.scenario.limits import MAX_NODES, MAX_TASKS
from watsapi.tables.records import Record, read_records

FULL_LEVEL = 10_000_000
# Battery files fill in straight lines between their measurements, to the millisecond.
STRAIGHT_WITHIN_S = 0.002

Series = list[tuple[float, float]]


@dataclass(frozen=True)
class DewNode:
    """A row of the node file.

    `joules` is None for a node on mains. `charge` is None where the battery file gives the charge
    to start with.
    """

    name: str
    flops: float
    joules: float | None
    charge: float | None
    row: Record


def read_nodes(path: Path) -> tuple[list[DewNode], FileReport]:
    """Return the nodes in the order in which EdgeDewSim goes through them, which settles ties."""
    report = FileReport(path, "EdgeDewSim nodes")
    rows = _rows(report, MAX_NODES, "nodes")
    nodes = {row.cells[0]: _node(row) for row in rows}
    report.leave_out("nodes that a later row replaces", len(rows) - len(nodes))
    report.counts = {"nodes": len(nodes)}
    buckets = 16
    while len(nodes) > buckets * 0.75:
        buckets *= 2
    return sorted(nodes.values(), key=lambda node: _java_hash(node.name) % buckets), report


def read_jobs(path: Path) -> tuple[list[tuple[float, float, float, float]], FileReport]:
    """Return (arrival, flops, input bytes, output bytes) rows."""
    jobs, report = [], FileReport(path, "EdgeDewSim jobs")
    for row in _rows(report, MAX_TASKS, "jobs"):
        if row.text(1).upper() == "END_JOB_BURST":  # Only schedulers that we lack wait for it.
            continue
        sized = bool(row.text(3) or row.text(4))
        sizes = (row.number(3, "input"), row.number(4, "output")) if sized else (0.0, 0.0)
        flops = row.number(1, "ops")
        jobs.append((row.number(2, "the arrival") / 1000, flops, *sizes))
    report.counts = {"tasks": len(jobs)}
    return jobs, report


def read_discharge(path: Path) -> tuple[Series, FileReport]:
    """Return the corners of a battery file's curve, as (seconds, charge)."""
    points: Series = []
    report = FileReport(path, "EdgeDewSim battery")
    for row in _events(report, {"NEW_BATTERY_STATE_NODE": 4, "LEFT_NODE": 2}):
        kind = row.cells[0].upper()
        charge = 0.0 if kind == "LEFT_NODE" else row.number(3, "the level") / FULL_LEVEL
        time = row.number(1, "the time") / 1000
        if charge > 1 or (points and (charge > points[-1][1] or time < points[-1][0])):
            raise row.error(f"levels should fall from at most {FULL_LEVEL}, as time goes on.")
        if not points or charge < points[-1][1]:
            points.append((time, charge))
        if kind == "LEFT_NODE":
            break
    if len(points) < 2:
        raise InputError(
            f"{path}: has no falling NEW_BATTERY_STATE_NODE rows. Give a battery file."
        )
    bends = zip(points, points[1:], points[2:], strict=False)
    return [points[0], *(b for a, b, c in bends if not _is_between(a, b, c)), points[-1]], report


def read_cpu(path: Path) -> tuple[Series, FileReport]:
    """Return the steps of a CPU file, as (seconds, share in use)."""
    report = FileReport(path, "EdgeDewSim CPU")
    if not (rows := _events(report, {"NEW_CPU_STATE_NODE": 4})):
        raise InputError(f"{path}: has no NEW_CPU_STATE_NODE rows. Give a CPU file.")
    for row in rows:
        if row.number(3, "the usage") > 1:
            raise row.error("the usage is above 1. Write a fraction.")
    steps = ((row.number(1, "the time") / 1000, row.number(3, "the usage")) for row in rows)
    return sorted(steps), report


def _events(report: FileReport, columns: dict[str, int]) -> list[Record]:
    """Return the rows whose kind is in `columns`, which says how many cells each kind has.

    ADD_NODE rows need no warning, as every device is there from the start of a run.
    """
    rows = []
    for row in read_records(report.path):
        if (kind := row.cells[0].upper()) in columns:
            rows.append(row)
            _account_for_cells(report, row, columns[kind])
        elif kind != "ADD_NODE" and row.text(1):
            report.leave_out(f"rows of {row.cells[0][:40]}")
    report.counts = {"rows": len(rows)}
    return rows


def _account_for_cells(report: FileReport, row: Record, columns: int) -> None:
    for place, cell in enumerate(row.cells[columns:], columns + 1):
        report.leave_out(f"column {place}", bool(cell))


def _rows(report: FileReport, most: int, what: str) -> list[Record]:
    """Return the rows of a node or job file, which have up to five cells.

    A title or a header is skipped. It is known by having no number past its first cell.
    """
    path = report.path
    rows = read_records(path)
    while rows and not any(cell[:1].isdigit() for cell in rows[0].cells[1:]):
        report.leave_out("first rows without a number", bool(rows.pop(0).text(1)))
    for row in rows:
        _account_for_cells(report, row, 5)
    if not rows:
        raise InputError(f"{path}: lists no {what}. Its rows should be separated by semicolons.")
    if len(rows) > most:
        raise rows[most].error(f"is past the limit of {most:,} {what}. Cut the file.")
    return rows


def _node(row: Record) -> DewNode:
    name, flops = row.cells[0], row.number(1, "flops")
    if "inf" in (row.text(3).casefold(), row.text(4).casefold()):
        return DewNode(name, flops, None, None, row)
    if (fourth := row.number(3, "the charge")) > 100:  # Older files have joules here.
        return DewNode(name, flops, fourth, None, row)
    return DewNode(name, flops, row.number(4, "the capacity in joules"), fourth / 100 or None, row)


def _is_between(a: tuple[float, float], b: tuple[float, float], c: tuple[float, float]) -> bool:
    on_line = a[0] + (c[0] - a[0]) * (b[1] - a[1]) / (c[1] - a[1])
    return abs(b[0] - on_line) < STRAIGHT_WITHIN_S


def _java_hash(text: str) -> int:
    """Return the number by which a Java HashMap places a string."""
    code = 0
    for character in text:
        code = (31 * code + ord(character)) % 2**32
    return code ^ (code >> 16)
