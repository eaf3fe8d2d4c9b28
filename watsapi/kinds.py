"""What differs between the kinds of scenario, in one table.

Its parts lie in many layers, and some are slow to import, so each is found on first use.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class Kind(NamedTuple):
    """`size` is the column of runs.csv that its results are drawn against by default.

    `records` is the table that a user's metric gets. `starter` has the template and the class of
    the policy that `init` writes. Each of `parts` is an attribute too.
    """

    size: str
    records: str
    starter: tuple[str, str]
    parts: dict[str, str]

    def __getattr__(self, part: str) -> Any:
        if part not in self.parts:
            raise AttributeError(part)
        return resolve_name(f"watsapi.{self.parts[part]}")


KINDS = {
    "tasks": Kind(
        "workers",
        "tasks.parquet",
        ("policy.py.j2", "SoonestDone"),
        {
            "schema": "scenario.schema:Scenario",
            "cases": "experiment.tasks.cases:TaskCases",
            "check_effects": "experiment.tasks.effects:check_effects",
            "overview": "experiment.tasks.overview:overview",
            "simulate": "experiment.tasks.run:simulate_tasks",
            "pack": "validation.provisioning:pack",
            "provision_node": "validation.provisioning:provision_node",
            "run_on_nodes": "validation.estimates:run_with_estimates",
            "probe": "validation.calibration.probing:probe_tasks",
            "calibrate": "validation.calibration.calibrating:calibrate_tasks",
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
            "simulate": "experiment.fog.run:simulate_fog",
            "pack": "validation.fog:pack",
            "provision_node": "validation.fog:provision_node",
            "run_on_nodes": "validation.fog:run_on_nodes",
            "probe": "validation.calibration.fog:probe_fog",
            "calibrate": "validation.calibration.fog:calibrate_fog",
            "sections": "analysis.report.fog:fog_sections",
            "headline": "analysis.comparing.terminal:fog_metrics",
            "accuracy_metrics": "analysis.accuracy.metrics:of_loops",
        },
    ),
}
