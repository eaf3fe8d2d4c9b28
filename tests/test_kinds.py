"""The table of kinds names its parts in strings. Here mypy checks the objects that they name."""

from typing import Any

from watsapi.analysis.accuracy.metrics import of_loops, of_tasks
from watsapi.analysis.comparing.terminal import fog_metrics, task_metrics
from watsapi.analysis.report.fog import fog_sections
from watsapi.analysis.report.tasks import task_sections
from watsapi.experiment.fog.cases import FogCase, FogCases
from watsapi.experiment.fog.conditions import conditions_of as conditions_of_fog
from watsapi.experiment.fog.effects import check_effects as check_effects_of_fog
from watsapi.experiment.fog.overview import overview as overview_of_fog
from watsapi.experiment.fog.run import simulate_fog
from watsapi.experiment.tasks.building import TaskCases
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.conditions import conditions_of
from watsapi.experiment.tasks.effects import check_effects as check_effects_of_tasks
from watsapi.experiment.tasks.overview import overview as overview_of_tasks
from watsapi.experiment.tasks.replaying import replay
from watsapi.experiment.tasks.run import simulate_tasks
from watsapi.kinds import KINDS, Kind
from watsapi.scenario.fog import FogScenario
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.fog import calibrate_fog, probe_fog
from watsapi.validation.calibration.fog import cases_to_hold_out as held_out_of_fog
from watsapi.validation.calibration.logs.calibrating import calibrate_from
from watsapi.validation.calibration.logs.fog import check_against
from watsapi.validation.calibration.probing import probe_tasks
from watsapi.validation.calibration.tasks import calibrate_tasks, cases_to_hold_out
from watsapi.validation.estimates import run_with_estimates
from watsapi.validation.fog import pack as pack_of_fog
from watsapi.validation.fog import provision_node as provision_node_of_fog
from watsapi.validation.fog import run_on_nodes
from watsapi.validation.provisioning import pack as pack_of_tasks
from watsapi.validation.provisioning import provision_node as provision_node_of_tasks


def found(name: str) -> dict[str, Any]:
    return {part: getattr(KINDS[name], part) for part in KINDS[name].parts}


def test_the_parts_of_tasks_have_the_declared_types() -> None:
    kind: Kind[Scenario, TaskCase] = object.__new__(Kind)
    kind.schema = Scenario
    kind.cases = TaskCases
    kind.check_effects = check_effects_of_tasks
    kind.overview = overview_of_tasks
    kind.simulate = simulate_tasks
    kind.pack = pack_of_tasks
    kind.provision_node = provision_node_of_tasks
    kind.run_on_nodes = run_with_estimates
    kind.probe = probe_tasks
    kind.calibrate = calibrate_tasks
    kind.calibrate_from = calibrate_from
    kind.cases_to_hold_out = cases_to_hold_out
    kind.conditions = conditions_of
    kind.sections = task_sections
    kind.headline = task_metrics
    kind.accuracy_metrics = of_tasks
    kind.replay = replay
    assert vars(kind) == found("tasks")


def test_the_parts_of_fog_have_the_declared_types() -> None:
    kind: Kind[FogScenario, FogCase] = object.__new__(Kind)
    kind.schema = FogScenario
    kind.cases = FogCases
    kind.check_effects = check_effects_of_fog
    kind.overview = overview_of_fog
    kind.simulate = simulate_fog
    kind.pack = pack_of_fog
    kind.provision_node = provision_node_of_fog
    kind.run_on_nodes = run_on_nodes
    kind.probe = probe_fog
    kind.calibrate = calibrate_fog
    kind.calibrate_from = check_against
    kind.cases_to_hold_out = held_out_of_fog
    kind.conditions = conditions_of_fog
    kind.sections = fog_sections
    kind.headline = fog_metrics
    kind.accuracy_metrics = of_loops
    assert vars(kind) == found("fog")
