"""The cases of a task scenario."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from watsapi.deployments.rendering import render_deployment
from watsapi.deployments.roles import Deployment
from watsapi.experiment.planning.plan import Plan, Run
from watsapi.experiment.planning.policies import (
    FoundPolicy,
)
from watsapi.experiment.tasks.replay import Replay
from watsapi.platforms.nodes import Node
from watsapi.platforms.own_xml import write_once
from watsapi.platforms.platform import Platform
from watsapi.platforms.xml_file import XmlFile
from watsapi.scenario.schema import Scenario
from watsapi.workloads.generation import TaskSource

SAMPLED_TASKS, LEAST_TASKS, TASKS_PER_WORKER = 5000, 10, 2


@dataclass(frozen=True)
class TaskCase:
    """One point of a sweep. `policies` has one entry per scheduler."""

    scenario: Scenario
    swept: dict[str, Any]
    deployment: Deployment
    policies: list[FoundPolicy]
    source: TaskSource
    platform: Platform
    scratch: Path
    replay: Replay | None = None

    @property
    def nodes(self) -> list[Node]:
        return list(self.platform.nodes.values())

    @property
    def node_names(self) -> list[str]:
        """The nodes that take part, of all the scenario's `nodes`."""
        hosts = [scheduler.node for scheduler in self.deployment.schedulers]
        hosts += [self.deployment.registry] if self.deployment.registry else []
        return list(dict.fromkeys(node.name for node in [*hosts, *self.deployment.workers]))

    @property
    def roles(self) -> dict[str, set[str]]:
        """What each node that takes part must be able to play."""
        roles: dict[str, set[str]] = {name: set() for name in self.node_names}
        for scheduler in self.deployment.schedulers:
            roles[scheduler.node.name].add("scheduler")
        for node in self.deployment.workers:
            roles[node.name].add("worker")
        return roles

    @property
    def xml_file(self) -> XmlFile:
        return self.platform.xml

    @property
    def deployment_file(self) -> Path:
        """The deployment XML, written when first asked for, as a sweep may never get here."""
        roles = self.deployment

        def write() -> Path:
            actors = {"schedulers": roles.schedulers, "workers": roles.workers}
            xml = render_deployment(self.scenario, "tasks.xml.j2", **actors)
            return write_once(self.scratch, "deployment", ".xml", xml.encode())

        return self.scenario.shared(write, "deployment file", id(roles))

    @property
    def work(self) -> int:
        return self.source.count

    @property
    def settings(self) -> dict[str, Any]:
        modes = dict.fromkeys(
            scheduler.options.dispatch for scheduler in self.deployment.schedulers
        )
        return {"dispatch": "+".join(modes), "workers": len(self.deployment.servers)}

    @property
    def judged_by(self) -> list[str]:
        if self.scenario.has_workflows:
            due = [part for part in self.source.parts if part.has_deadlines]
            rates = ["workflow_success_rate" if part.workflow else "success_rate" for part in due]
            return sorted(set(rates), reverse=True) or ["workflow_makespan_s"]
        if self.source.has_deadlines:
            return ["success_rate"]
        may_lose = self.deployment.devices or any(n.refuses for n in self.deployment.workers)
        return ["completion_rate"] if may_lose else []

    @property
    def features(self) -> str:
        """Which set of features a learned policy sees here."""
        if self.scenario.origins:
            return "offloading"
        if self.deployment.devices:
            return "devices"
        return "resources" if self.source.has_needs else "tasks"

    def sample(self) -> tuple[Self, float]:
        source = self.source.first(SAMPLED_TASKS + self.scenario.workload.warmup)
        return replace(self, source=source), source.count / self.source.count

    @property
    def least_work(self) -> int:
        return max(LEAST_TASKS, TASKS_PER_WORKER * len(self.deployment.workers))

    def part(self, share: float) -> Self:
        count = max(round(share * self.work), self.least_work)
        return self if count >= self.work else replace(self, source=self.source.first(count))

    def length_s(self, metrics: Mapping[str, Any]) -> float:
        return float(metrics["makespan_s"])

    def prepare(self) -> Hashable:
        """Keep runs with a user's code or XML apart, as those could carry something over."""
        platform, _ = self.xml_file.path, self.deployment_file  # Asking for them writes them.
        if (
            self.scenario.has_own_xml
            or (self.scenario.radio and self.scenario.radio.has_own_rate)
            or not all(p.is_bundled or p.weights for p in self.policies)
        ):
            return None
        return platform, self.scenario.platform.network_model

    def check_it_can_be_simulated(self) -> None:
        if not self.source.knows_flops:
            raise self.scenario.error(
                "workload.flops", "a simulation needs it. State it, or run `watsapi calibrate`."
            )

    def xml(self, seed: int) -> tuple[str, str]:
        return self.xml_file.text.decode(), self.deployment_file.read_text("utf-8")


TaskRun = Run[TaskCase]
TaskPlan = Plan[TaskCase]
