"""Read what was measured on a device: its discharge curves and its background load."""

from bisect import bisect
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from watsapi.core.battery import Points
from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.scenario.mapping import read_steps
from watsapi.tables.reading import Table, read_table

# A device that is fully loaded to the end would hold its task for ever.
MOST_LAST_LOAD = 0.999


@dataclass(frozen=True)
class Load:
    """The share of the CPU that others use, from each of `times` on. The first time is 0."""

    times: list[float]
    shares: list[float]

    def finish(self, start: float, seconds: float) -> float:
        """Return when work that would take `seconds` on a free CPU is done."""
        if seconds <= 0:
            return start
        step = bisect(self.times, start) - 1
        while step + 1 < len(self.times):
            done = (self.times[step + 1] - start) * (1 - self.shares[step])
            if done >= seconds:
                break
            step, start, seconds = step + 1, self.times[step + 1], seconds - done
        return start + seconds / (1 - self.shares[step])

    def spare(self, start: float, end: float) -> float:
        """Return the seconds of a free CPU that the time from `start` to `end` is worth."""
        steps = range(bisect(self.times, start) - 1, bisect(self.times, end))
        edges = pairwise([start, *(self.times[step] for step in steps[1:]), end])
        return sum((b - a) * (1 - self.shares[s]) for s, (a, b) in zip(steps, edges, strict=True))


def read_load(path: Path) -> tuple[list[tuple[float, float]], FileReport]:
    """Return each time, as the file has it, with the share of the CPU that is in use from then."""
    table = _checked(read_steps(path, "load"), "load")
    times, shares = table.numbers["time_s"], table.numbers["load"]
    if shares[-1] > MOST_LAST_LOAD:
        raise table.error(-1, "the last load lasts for ever, so no task would end. Lower it.")
    return list(zip(times, shares, strict=True)), table.report


def read_curve(path: Path) -> tuple[Points, FileReport]:
    """Return a curve's points, continued at its first and last slope to a charge of 1 and 0."""
    table = _checked(read_table(path, ["time_s", "charge"]), "charge")
    points: list[tuple[float, float]] = []
    for row, point in enumerate(zip(table.numbers["time_s"], table.numbers["charge"], strict=True)):
        if points and point[1] > points[-1][1]:
            raise table.error(row, "the charge rises. Cut the curve to one discharge.")
        if not points or (point[1] < points[-1][1] and point[0] > points[-1][0]):
            points.append(point)
    if len(points) < 2:
        raise InputError(f"{path}: the charge never falls. Give at least two levels.")
    if points[0][1] < 1 or points[-1][1] > 0:
        table.report.assume("the curve goes on at its first and last slope.", warn=False)
    if points[0][1] < 1:
        points.insert(0, _extended(points[0], points[1], 1.0))
    if points[-1][1] > 0:
        points.append(_extended(points[-1], points[-2], 0.0))
    return points, table.report


def _extended(
    end: tuple[float, float], inner: tuple[float, float], charge: float
) -> tuple[float, float]:
    return end[0] + (charge - end[1]) * (inner[0] - end[0]) / (inner[1] - end[1]), charge


def _checked(table: Table, column: str) -> Table:
    for row, share in enumerate(table.numbers[column]):
        if not 0 <= share <= 1:
            raise table.error(row, f"{column} is {share:g}. Write a fraction from 0 to 1.")
    for row, (before, time) in enumerate(pairwise([0.0, *table.numbers["time_s"]])):
        if time < before:
            raise table.error(row, f"time_s goes back to {time:.15g}. Sort the rows, from 0 up.")
    return table
