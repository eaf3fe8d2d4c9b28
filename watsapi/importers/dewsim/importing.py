"""Write the scenario that an EdgeDewSim configuration describes."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from watsapi.errors import InputError
from watsapi.file_reports import Reader, as_notes
from watsapi.files import replacing
from watsapi.importers.dewsim.configuration import Configuration
from watsapi.importers.dewsim.data import (
    DewNode,
    Series,
    read_cpu,
    read_discharge,
    read_jobs,
    read_nodes,
)
from watsapi.importers.writing import check_out, write_scenario
from watsapi.scenario.base import FORMAT, Origin
from watsapi.scenario.loading import revise
from watsapi.scenario.schema import Scenario
from watsapi.tables.records import Record

STRONGEST_SIGNAL = -50
POLICIES = {
    "enhancedseascomparator": "eseas",
    "batchprocessingloadbalancing": "dewsim-bpa",
    "rrproxy": "round-robin",
    "randomproxy": "random",
    "weightedrandomproxy": "weighted-random",
    "weightedrrproxy": "dewsim-weighted-round-robin",
}
_VARIANTS = {
    "dewsim-bpa": "It multiplies by charge, where the paper's bpa divides.",
    "dewsim-weighted-round-robin": "It gives runs of tasks by class of speed.",
}
_DEVICE_SECTIONS = ("batteryFile", "batteryFullCpuUsageFile", "cpuFile", "wifiSignalStrength")
T = TypeVar("T")


def import_dewsim(
    config: Path,
    out: Path,
    policy: str | None = None,
    *,
    instant: bool = False,
    overwrite: bool = False,
) -> list[str]:
    """Write `out`, and its tables in a folder beside it. Return what its user should know."""
    check_out(out, overwrite=overwrite)
    importer = _Importer(Configuration(config), f"{out.stem}-files")
    table = importer.scenario(policy)
    if instant:
        table["scheduler"] |= {"load_reports": "instant", "sees_workers": True}
    revise(Scenario, Origin(f"{config}, as a scenario", table, out.parent), {})
    for name, rows in importer.tables.items():
        with replacing(out.parent / name) as draft, draft.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    notes = as_notes(importer.reports)
    write_scenario(table, out, f"EdgeDewSim's {config.name}", notes)
    return notes


class _Importer:
    """Builds the scenario and its tables in memory, so that a faulty input writes nothing.

    `tables` has the rows of each CSV file, by its path from the scenario's folder.
    """

    def __init__(self, configuration: Configuration, folder: str) -> None:
        self._report = configuration.report
        self.reports = [self._report]
        self.tables: dict[str, list[Sequence[object]]] = {}
        self._configuration, self._folder = configuration, folder
        self._series: dict[tuple[Path, str], tuple[str, Series]] = {}

    def scenario(self, policy: str | None) -> dict[str, Any]:
        configuration = self._configuration
        nodes = self._reported(read_nodes, configuration.file("nodeFile", "devices"))
        jobs = self._reported(read_jobs, configuration.file("jobsEvent", "jobs"))
        energy = configuration.setting("networkEnergyManagementEnable")
        is_paid = energy is not None and energy.argument.casefold().split()[:1] == ["true"]
        header = ["arrival_s", "flops", "input_bytes", "output_bytes"]
        table = {
            "format": FORMAT,
            "name": configuration.path.stem,
            "sites": [{"name": "dew", "latency": 0, "bandwidth": "1Tbps"}],
            "radio": {"energy": is_paid or not any(node.joules for node in nodes)},
            "scheduler": {"policy": self._policy(policy)},
            "workload": {"trace": self._table("jobs", header, jobs)},
            "nodes": self._nodes(nodes),
        }
        configuration.account_for_the_rest()
        return table

    def _policy(self, given: str | None) -> str:
        part = self._configuration.setting("loadBalancing")
        if part and "GridEnergyAware".casefold() in part.argument.casefold():
            part = self._configuration.setting("comparator") or part
        java = part.argument.partition(" ")[0].rpartition(".")[2] if part else "no scheduler"
        if given:
            self._report.assume(f"{given} takes the place of {java}.")
            return given
        if not (policy := POLICIES.get(java.casefold())):
            raise InputError(
                f"{self._configuration.path}{f', line {part.line}' if part else ''}: names {java}, "
                "which Watsapi has no policy for. To import the rest, choose one with --policy."
            )
        if policy in _VARIANTS:
            self._report.assume(f"the policy is EdgeDewSim's own {policy}. {_VARIANTS[policy]}")
        return policy

    def _nodes(self, nodes: list[DewNode]) -> list[dict[str, Any]]:
        sections = [self._configuration.by_node(name) for name in _DEVICE_SECTIONS]
        known = {node.name.casefold() for node in nodes}
        strangers = sum(name not in known for rows in sections for name in rows)
        self._report.leave_out("rows about nodes that are not in the node file", strangers)
        if silent := known - sections[-1].keys():
            self._report.assume(
                f"{len(silent)} nodes have no signal, and get {STRONGEST_SIGNAL} dBm."
            )
        on_mains = {node.name.casefold() for node in nodes if not node.joules}
        if count := len(on_mains & {name for rows in sections[:-1] for name in rows}):
            clause = f"the profiles of nodes on mains ({count}) are left out, as in EdgeDewSim."
            self._report.leave_out("profiles of nodes on mains", count, clause)
        return [
            self._node(node, *(rows.get(node.name.casefold()) for rows in sections))
            for node in nodes
        ]

    def _node(self, node: DewNode, *rows: Record | None) -> dict[str, Any]:
        idle, busy, cpu, signal = rows
        dbm = STRONGEST_SIGNAL if signal is None else _dbm(signal)
        table = {"name": node.name, "speed": node.flops, "signal": dbm}
        if node.joules is None:
            return table
        if not (idle and busy):
            section = _DEVICE_SECTIONS[bool(idle)]
            raise node.row.error(
                f"{node.name} has a battery, but no row under ;{section} in "
                f"{self._configuration.path.name}. Add one."
            )
        idle_curve, points = self._read(idle, "charge", read_discharge)
        return table | {
            "battery": node.joules,
            "charge": node.charge or points[0][1],
            "idle_curve": idle_curve,
            "busy_curve": self._read(busy, "charge", read_discharge)[0],
            "background": self._read(cpu, "load", read_cpu)[0] if cpu else 0,
        }

    def _read(self, row: Record, column: str, read: Reader[Series]) -> tuple[str, Series]:
        path = self._configuration.find(row)
        if (path, column) not in self._series:
            series = self._reported(read, path)
            name = self._table(f"{path.parent.name}-{path.stem}", ["time_s", column], series)
            self._series[path, column] = name, series
        return self._series[path, column]

    def _reported(self, read: Reader[T], path: Path) -> T:
        value, report = read(path)
        self.reports.append(report)
        return value

    def _table(self, stem: str, header: list[str], rows: Iterable[Sequence[float]]) -> str:
        while (name := f"{self._folder}/{stem}.csv") in self.tables:
            stem += "-other"
        self.tables[name] = [header, *([f"{value:.15g}" for value in row] for row in rows)]
        return name


def _dbm(row: Record) -> float:
    return -row._replace(cells=[row.cells[0].lstrip("-−")]).number(0, "the signal")
