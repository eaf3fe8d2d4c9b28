"""What differs between the kinds of scenario, in one table.

Its parts lie in many layers, and some are slow to import, so each is found on first use.
tests/test_kinds.py has mypy check each part against the type that `Kind` gives it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from watsapi.analysis.comparing.cases import Cases
    from watsapi.analysis.comparing.matching import Case
    from watsapi.analysis.experiments import Experiment
    from watsapi.analysis.probes.probe import Probe
    from watsapi.analysis.report.page import Block
    from watsapi.experiment.planning.options import RunOptions
    from watsapi.experiment.planning.plan import AnyCase, Plan, Run
    from watsapi.experiment.predicting.conditions import Conditions
    from watsapi.results.metrics import Metrics
    from watsapi.results.reading import Results
    from watsapi.results.rows import Finished
    from watsapi.scenario.base import AnyScenario
    from watsapi.simulation.processes.forks import Reply
    from watsapi.validation.calibration.held_out import Checked
    from watsapi.validation.calibration.progress import Say
    from watsapi.validation.campaign import TestbedLike
    from watsapi.validation.fleet import Fleet

S = TypeVar("S", bound="AnyScenario")
C = TypeVar("C", bound="AnyCase")


class Kind(Generic[S, C]):
    """A kind whose scenarios are of type `S`, and whose cases are of type `C`.

    `size` is the column of runs.csv that its results are drawn against by default.
    `records` is the table that a user's metric gets. `starter` has the template and the class of
    the policy that `init` writes. `parts` says where each of the attributes below is found.
    """

    schema: type[S]
    cases: Callable[[Path, Mapping[str, type]], Callable[[S, dict[str, Any]], Sequence[C]]]
    check_effects: Callable[[S, Sequence[C]], list[str]]
    overview: Callable[[C, int], dict[str, Any]]
    conditions: Callable[[C, int], Conditions]
    simulate: Callable[[Sequence[Run[C]], Reply[Finished], Callable[[Finished], None]], None]
    pack: Callable[[Plan[C]], None]
    provision_node: Callable[[Fleet, C, str], None]
    run_on_nodes: Callable[[Fleet, Plan[C], dict[str, Any], Run[C]], Finished]
    probe: Callable[[S, TestbedLike, bool, int | None, float], Probe]
    calibrate: Callable[[S, TestbedLike, bool, RunOptions], tuple[S, str]]
    calibrate_from: Callable[[S, Sequence[Results], Say], tuple[S, str, list[Checked]]]
    cases_to_hold_out: Callable[[S, RunOptions], RunOptions]
    sections: Callable[[Cases], dict[str, Iterator[Block]]]
    headline: Callable[[Experiment], list[str]]
    accuracy_metrics: Callable[[Case], Sequence[str]]
    replay: Callable[[Results, Results, list[tuple[int, int]], bool], list[tuple[Metrics, Metrics]]]

    def __init__(self, size: str, records: str, starter: tuple[str, str], parts: dict[str, str]):
        self.size, self.records, self.starter, self.parts = size, records, starter, parts

    if not TYPE_CHECKING:

        def __getattr__(self, part):
            if part not in vars(self).get("parts", ()):
                raise AttributeError(part)
            return resolve_name(f"watsapi.{self.parts[part]}")


KINDS: dict[str, Kind[AnyScenario, AnyCase]] = {
    "tasks": Kind(
        "workers",
        "tasks.parquet",
        ("policy.py.j2", "SoonestDone"),
        {
            "schema": "scenario.schema:Scenario",
            "cases": "experiment.tasks.building:TaskCases",
            "check_effects": "experiment.tasks.effects:check_effects",
            "overview": "experiment.tasks.overview:overview",
            "conditions": "experiment.tasks.conditions:conditions_of",
            "simulate": "experiment.tasks.run:simulate_tasks",
            "pack": "validation.provisioning:pack",
            "provision_node": "validation.provisioning:provision_node",
            "run_on_nodes": "validation.estimates:run_with_estimates",
            "probe": "validation.calibration.probing:probe_tasks",
            "calibrate": "validation.calibration.tasks:calibrate_tasks",
            "calibrate_from": "validation.calibration.logs.calibrating:calibrate_from",
            "cases_to_hold_out": "validation.calibration.tasks:cases_to_hold_out",
            "sections": "analysis.report.tasks:task_sections",
            "headline": "analysis.comparing.terminal:task_metrics",
            "accuracy_metrics": "analysis.accuracy.metrics:of_tasks",
            "replay": "experiment.tasks.replaying:replay",
        },
    ),
    "fog": Kind(
        "moved",
        "loops.parquet",
        ("placement.py.j2", "NearestWithRoom"),
        {
            "schema": "scenario.fog:FogScenario",
            "cases": "experiment.fog.cases:FogCases",
            "check_effects": "experiment.fog.effects:check_effects",
            "overview": "experiment.fog.overview:overview",
            "conditions": "experiment.fog.conditions:conditions_of",
            "simulate": "experiment.fog.run:simulate_fog",
            "pack": "validation.fog:pack",
            "provision_node": "validation.fog:provision_node",
            "run_on_nodes": "validation.fog:run_on_nodes",
            "probe": "validation.calibration.fog:probe_fog",
            "calibrate": "validation.calibration.fog:calibrate_fog",
            "calibrate_from": "validation.calibration.logs.fog:check_against",
            "cases_to_hold_out": "validation.calibration.fog:cases_to_hold_out",
            "sections": "analysis.report.fog:fog_sections",
            "headline": "analysis.comparing.terminal:fog_metrics",
            "accuracy_metrics": "analysis.accuracy.metrics:of_loops",
        },
    ),
}
