"""What a probe of a testbed found: round trips, bandwidths and the nodes' speeds."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from watsapi.analysis.experiments import EMULATED, split
from watsapi.analysis.probes.round_trips import PAIR, answered, by_pair, by_period, pair_name
from watsapi.analysis.text.grids import Grid, Screen, literal
from watsapi.analysis.text.json_rows import records
from watsapi.analysis.text.numbers import ABSENT, number, percent, time_unit
from watsapi.files import replacing
from watsapi.results.layout import escape_cell

if TYPE_CHECKING:
    from watsapi.analysis.report.page import Block

FORMAT = 1

_STATISTICS = {
    "mean_s": "Mean",
    "deviation_s": "Deviation",
    "median_s": "Median",
    "p95_s": "95th",
    "p99_s": "99th",
}
_RATES = {"median_Bps": "Median", "least_Bps": "Least", "most_Bps": "Most"}


@dataclass(frozen=True, eq=False)
class Probe:
    """The samples of a probe, whose `source` is `measured` or `emulated`. Any table may be empty.

    `round_trips` has time_s, from_site, to_site, from_node, to_node and round_trip_s.
    `bandwidths` has from_site, to_site, from_node, to_node and bandwidth_Bps.
    `speeds` has node, site, task_s, task_cv and speed_flops.
    """

    source: str
    round_trips: pd.DataFrame
    bandwidths: pd.DataFrame
    speeds: pd.DataFrame

    def to_dict(self) -> dict[str, Any]:
        """Return the summaries in SI units, ready for strict JSON."""
        return {
            "format": FORMAT,
            "source": self.source,
            "round_trips": records(by_pair(self.round_trips)),
            "periods": records(by_period(self.round_trips)),
            "bandwidths": records(self._bandwidths_by_pair()),
            "speeds": records(self.speeds),
        }

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write probe.json, round_trips.csv and probe.html, and return the path of the page."""
        from watsapi.analysis.report.page import ReportSection, write_report

        folder = Path(folder)
        with replacing(folder / "probe.json") as draft:
            text = json.dumps(self.to_dict(), indent=2, allow_nan=False)
            draft.write_text(text + "\n", encoding="utf-8")
        samples = self.round_trips.assign(source=self.source)
        for name in samples.columns.intersection([*PAIR, "from_node", "to_node"]):
            samples[name] = samples[name].map(lambda cell: escape_cell(str(cell)))
        with replacing(folder / "round_trips.csv") as draft:
            samples.to_csv(draft, index=False)
        sections = [
            ReportSection("Round trips", list(self._round_trip_blocks())),
            ReportSection("Bandwidth", list(self._bandwidth_grid())),
            ReportSection("Node speeds", list(self._speed_grid())),
        ]
        return write_report(folder / "probe.html", f"Probe ({self.source})", sections)

    def __rich__(self) -> Screen:
        grids = [*self._round_trip_grid(), *self._bandwidth_grid(), *self._speed_grid()]
        return Screen([*grids, *(literal(f"Note: {note}") for note in self._notes())])

    def _notes(self) -> list[str]:
        return [EMULATED] if self.source == "emulated" else []

    def _bandwidths_by_pair(self) -> pd.DataFrame:
        if self.bandwidths.empty:
            return pd.DataFrame()
        rates = self.bandwidths.groupby(PAIR, sort=False)["bandwidth_Bps"]
        table = rates.agg(samples="count", median_Bps="median", least_Bps="min", most_Bps="max")
        return table.reset_index()

    def _round_trip_blocks(self) -> Iterator["Block"]:
        from watsapi.analysis.plots.round_trips import round_trip_figure
        from watsapi.analysis.report.page import Plot

        yield from self._notes()
        for grid in self._round_trip_grid():
            yield grid
            yield self._period_grid()
            yield Plot(*round_trip_figure(self.round_trips, self.source))

    def _round_trip_grid(self) -> Iterator[Grid]:
        rows = [
            [pair_name(row), f"{row['samples']:,}", *(_ms(row[name]) for name in _STATISTICS)]
            for row in by_pair(self.round_trips).to_dict("records")
        ]
        if rows:
            header = ["Sites", "Samples", *_STATISTICS.values()]
            yield Grid(f"Round trips in ms, with percentiles ({self.source})", header, rows)

    def _period_grid(self) -> Grid:
        periods = by_period(self.round_trips)
        unit, seconds = time_unit(answered(self.round_trips)["time_s"].max())
        spans = sorted(set(zip(periods["from_s"], periods["to_s"], strict=True)))
        rows = []
        for pair, own in split(periods, PAIR):
            cells = {
                row["from_s"]: f"{_ms(row['mean_s'])} ({_ms(row['deviation_s'])})"
                for row in own.to_dict("records")
            }
            rows.append([pair_name(pair), *(cells.get(start, ABSENT) for start, _ in spans)])
        names = [f"{start / seconds:g} to {end / seconds:g} {unit}" for start, end in spans]
        title = f"Round trips in ms by period: mean, and deviation in brackets ({self.source})"
        return Grid(title, ["Sites", *names], rows)

    def _bandwidth_grid(self) -> Iterator[Grid]:
        rows = [
            [pair_name(row), f"{row['samples']:,}", *(number(row[n] * 8 / 1e6) for n in _RATES)]
            for row in self._bandwidths_by_pair().to_dict("records")
        ]
        if rows:
            header = ["Sites", "Samples", *_RATES.values()]
            yield Grid(f"Bandwidth in Mbit/s ({self.source})", header, rows)

    def _speed_grid(self) -> Iterator[Grid]:
        speeds = self.speeds.reindex(columns=["node", "site", "task_s", "task_cv", "speed_flops"])
        rows = [
            [str(node), str(site), _ms(seconds), percent(variation, ""), number(speed / 1e6)]
            for node, site, seconds, variation, speed in speeds.itertuples(index=False)
        ]
        if rows:
            header = ["Node", "Site", "Task (ms)", "Variation", "Speed (Mflop/s)"]
            yield Grid(f"Node speeds ({self.source})", header, rows, labels=2)


def _ms(seconds: float) -> str:
    return number(seconds * 1000)
