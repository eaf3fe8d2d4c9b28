"""The cases of a task scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

from watsapi.deployments.rendering import render_deployment
from watsapi.deployments.roles import Deployment, deploy
from watsapi.errors import suggestion
from watsapi.experiment.planning.plan import Plan, Run
from watsapi.experiment.planning.policies import SCHEDULING, FoundPolicy, PolicyFinder, check_params
from watsapi.platforms.nodes import Node
from watsapi.platforms.platform import Platform
from watsapi.scenario.schema import Scenario
from watsapi.simulation.survey import survey
from watsapi.workloads.generation import TaskSource

SAMPLED_TASKS = 5000


@dataclass(frozen=True)
class TaskCase:
    """One point of a sweep. `policies` has one entry per scheduler."""

    scenario: Scenario
    swept: dict[str, Any]
    deployment: Deployment
    policies: list[FoundPolicy]
    source: TaskSource
    platform: Platform
    deployment_file: Path

    @property
    def nodes(self) -> list[Node]:
        return list(self.platform.nodes.values())

    @property
    def node_names(self) -> list[str]:
        """The nodes that take part, of all the scenario's `nodes`."""
        hosts = [scheduler.node for scheduler in self.deployment.schedulers]
        return list(dict.fromkeys(node.name for node in [*hosts, *self.deployment.workers]))

    @property
    def shares(self) -> list[float]:
        return [scheduler.options.share for scheduler in self.deployment.schedulers]

    @property
    def failures(self) -> list[tuple[float, int]]:
        """The scenario's failures of workers that take part, as (time, index) in order."""
        indices = {node.name: index for index, node in enumerate(self.deployment.workers)}
        return sorted((f.at, indices[f.node]) for f in self.scenario.failures if f.node in indices)

    @property
    def settings(self) -> dict[str, Any]:
        modes = dict.fromkeys(
            scheduler.options.dispatch for scheduler in self.deployment.schedulers
        )
        return {"dispatch": "+".join(modes), "workers": len(self.deployment.workers)}

    @property
    def judged_by(self) -> list[str]:
        if self.source.has_deadlines:
            return ["success_rate"]
        return ["completion_rate"] if self.deployment.devices else []

    @property
    def features(self) -> str:
        """Which set of features a learned policy sees here."""
        if self.deployment.devices:
            return "devices"
        return "resources" if self.source.has_needs else "tasks"

    def sample(self) -> tuple[Self, float]:
        source = self.source.first(SAMPLED_TASKS + self.scenario.workload.warmup)
        return replace(self, source=source), source.count / self.source.count

    def check_flops_are_known(self) -> None:
        if not self.source.knows_flops:
            raise self.scenario.error(
                "workload.flops", "a simulation needs it. State it, or run `watsapi calibrate`."
            )

    def xml(self, seed: int) -> tuple[str, str]:
        return self.platform.xml.text.decode(), self.deployment_file.read_text("utf-8")


TaskRun = Run[TaskCase]
TaskPlan = Plan[TaskCase]


class TaskCases:
    """Makes the cases at each point of a sweep. Their XML files are written into `scratch`."""

    def __init__(self, scratch: Path, classes: Mapping[str, type]) -> None:
        self._scratch, self._numbers = scratch, count()
        self._policies = PolicyFinder(SCHEDULING, classes, scratch)
        self._sources: dict[str, TaskSource] = {}

    def __call__(self, scenario: Scenario, swept: dict[str, Any]) -> list[TaskCase]:
        hosts = [(table.node, table.works) for table in scenario.scheduler_tables.values()]
        kinds = [(group.kind, group.name, group.count == 1) for group in scenario.nodes]
        workload = f"{scenario.workload.model_dump_json()}{kinds}{hosts}"
        if workload not in self._sources:
            self._sources[workload] = TaskSource(scenario)
        source, line_ups = self._sources[workload], self._line_ups(scenario)
        platform = Platform(scenario, self._scratch, survey)
        _check_failures(scenario, platform)
        counts: list[int | None] = [*(scenario.sweep.workers or [])]
        cases = []
        for workers in dict.fromkeys(counts or [None]):
            roles = deploy(scenario, platform, workers)
            file = self._scratch / f"deployment-{next(self._numbers)}.xml"
            xml = render_deployment(
                scenario, "tasks.xml.j2", schedulers=roles.schedulers, workers=roles.workers
            )
            file.write_text(xml, encoding="utf-8")
            cases += [
                TaskCase(scenario, swept, roles, up, source, platform, file) for up in line_ups
            ]
        for case in cases:
            _check_trained(case)
        return cases

    def _line_ups(self, scenario: Scenario) -> list[list[FoundPolicy]]:
        """List the schedulers' policies: their own, or each swept one for all of them."""
        find, tables = self._policies.find, scenario.scheduler_tables
        labels = dict.fromkeys(scenario.sweep.policy or [])
        swept = [find(scenario, "policy", label) for label in labels]
        own = [find(scenario, f"{key}.policy", options.policy) for key, options in tables.items()]
        for key, policy in zip(tables, own, strict=True):
            check_params(scenario, key, tables[key].params, [policy, *swept])
        return [[policy] * len(tables) for policy in swept] or [own]


def _check_trained(case: TaskCase) -> None:
    for policy in case.policies:
        if policy.weights and (
            why := policy.weights.misfit(case.features, case.settings["workers"])
        ):
            raise case.scenario.error("policy", f"{policy.label} does not fit: {why}")


def _check_failures(scenario: Scenario, platform: Platform) -> None:
    workers = [node.name for node in platform.nodes.values() if node.group]
    for index, failure in enumerate(scenario.failures):
        if failure.node not in workers:
            hint = suggestion(failure.node, workers)
            raise scenario.error(f"failures.{index}.node", f"no worker is {failure.node!r}. {hint}")
