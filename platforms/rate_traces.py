"""Read a radio's measured rate over time: a table, or a trace of the emulator Mahimahi."""

from pathlib import Path

import numpy as np

from watsapi.core.steps import Steps
from watsapi.core.units import BANDWIDTH
from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.files import read_text, suffix_of
from watsapi.platforms.devices.radio import RateTrace
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.clock import Zeros
from watsapi.scenario.mapping import parse_numbers, quantities
from watsapi.tables.reading import read_table

PACKET_BYTES = 1500
LONGEST_MAHIMAHI_MS = 86_400_000
_IF_RATES = "If the lines are rates, make a table of time_s and bandwidth."


def rate_trace(scenario: AnyScenario, key: str, file: str, zeros: Zeros, step: float) -> RateTrace:
    """Read a file of either format. Mahimahi's packets are counted every `step` seconds."""
    if is_mahimahi(scenario.path(key, file)):
        times = np.array(scenario.read(key, file, read_mahimahi)[0]) / 1000
        period = float(times[-1])
        edges = np.append(np.arange(0, period - 1e-9, step), period)
        # A packet that leaves at some millisecond was sent in the time up to it.
        packets = np.diff(np.searchsorted(times, edges[1:] + 1e-9), prepend=0)
        rates = PACKET_BYTES * packets / np.diff(edges)
        changes = np.flatnonzero(np.diff(rates, prepend=-1))
        return RateTrace(Steps(file, edges[changes].tolist(), rates[changes].tolist()), period)
    rows = scenario.read_in_run_time(key, file, read_rates, zeros)
    return RateTrace(Steps(file, [0.0, *(time for time, _ in rows[1:])], [r for _, r in rows]))


def is_mahimahi(path: Path) -> bool:
    """Tell Mahimahi's trace, which begins with a number, from a table, which has a header."""
    if path.is_dir() or suffix_of(path) in (".xlsx", ".ods", ".parquet"):
        return False
    return read_text(path).lstrip().partition("\n")[0].strip().isdecimal()


def read_mahimahi(path: Path) -> tuple[list[int], FileReport]:
    """Return the milliseconds at which one packet can leave. The last ends the period."""
    times: list[int] = []
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if line and not (line.isdecimal() and max(times[-1:], default=0) <= int(line)):
            problem = "is not a whole number of milliseconds, at or after the line before"
            raise InputError(f"{path}, line {number}: {line!r:.40} {problem}. Mend it. {_IF_RATES}")
        times += [int(line)] if line else []
    if not 0 < times[-1] <= LONGEST_MAHIMAHI_MS:
        raise InputError(f"{path}: ends at {times[-1]:,} ms. Let it last from 1 ms to a day.")
    report = FileReport(path, "Mahimahi", {"packets": len(times)})
    clause = f"each line carries {PACKET_BYTES} bytes, and the trace repeats after {times[-1]} ms."
    report.assume(clause, warn=False)
    if times[0] >= 1000 or len(times) * 1000 < times[-1]:
        report.assume(
            "the lines are read as Mahimahi's milliseconds, as there is no header. That comes to "
            f"{PACKET_BYTES * 1000 * len(times) / times[-1]:.3g} bytes a second. {_IF_RATES}"
        )
    return times, report


def read_rates(path: Path) -> tuple[list[tuple[float, float]], FileReport]:
    """Return (time, bytes a second) rows. A rate may have a unit, as in 5Mbps."""
    names = ["time_s", "bandwidth"]
    table = read_table(path, [], texts=names, named=names)
    for name in names:
        table.refuse((not cell for cell in table.cells[name]), f"{name} is empty. Fill it in.")
    parse_numbers(table, ["time_s"])
    times, rates = table.numbers["time_s"], quantities(table, "bandwidth", BANDWIDTH)
    table.refuse((rate < 0 for rate in rates), "bandwidth is below 0. Give 0 or more.")
    table.refuse(np.diff([0, *times]) < 0, "the time goes back. Sort the rows, from 0 up.")
    if not rates[-1]:
        raise table.error(len(rates) - 1, "the last rate holds for ever, and is 0. Add a row.")
    if any(
        cell[-1].isdigit() and rate
        for cell, rate in zip(table.cells["bandwidth"], rates, strict=True)
    ):
        clause = "rates without a unit are bytes a second. For bits, write them like 5Mbps."
        table.report.assume(clause, warn=max(rates) < 1000)
    return list(zip(times, rates, strict=True)), table.report
