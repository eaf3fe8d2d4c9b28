"""Unroll a scenario's sweep into cases and runs, checking all of it before any work starts."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from watsapi.core.policy import Policy
from watsapi.deployments.rendering import render_deployment
from watsapi.deployments.roles import Deployment, deploy
from watsapi.errors import suggestion
from watsapi.experiment.policies import FoundPolicy, PolicyFinder, check_params
from watsapi.platforms.nodes import Node
from watsapi.platforms.platform import Platform
from watsapi.scenario.limits import MAX_CASES, MAX_RUNS
from watsapi.scenario.loading import revise
from watsapi.scenario.schema import Scenario
from watsapi.simulation.survey import survey
from watsapi.workloads.generation import TaskSource
from watsapi.workloads.sampling import stream


@dataclass(frozen=True)
class Case:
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
        hosts = [post.node for post in self.deployment.schedulers]
        return list(dict.fromkeys(node.name for node in [*hosts, *self.deployment.workers]))

    @property
    def shares(self) -> list[float]:
        return [post.options.share for post in self.deployment.schedulers]

    @property
    def failures(self) -> list[tuple[float, int]]:
        """The scenario's failures of workers that take part, as (time, index) in order."""
        indices = {node.name: index for index, node in enumerate(self.deployment.workers)}
        return sorted((f.at, indices[f.node]) for f in self.scenario.failures if f.node in indices)

    @property
    def policy_label(self) -> str:
        return "+".join(dict.fromkeys(policy.label for policy in self.policies))


@dataclass(frozen=True)
class Run:
    id: int
    case: Case
    repetition: int
    seed: int

    def __str__(self) -> str:
        case = self.case
        return f"run {self.id} ({case.policy_label}, workers = {len(case.deployment.workers)})"


class Plan:
    """All the runs of an experiment. Their XML files are written into `scratch`."""

    def __init__(
        self, scenario: Scenario, scratch: Path, classes: Mapping[str, type[Policy]]
    ) -> None:
        self.scenario = scenario
        self.policies = PolicyFinder(classes)
        self._scratch = scratch
        self._sources: dict[str, TaskSource] = {}
        self._check_size()
        keys = scenario.sweep.keys
        self.cases: list[Case] = []
        for values in product(*keys.values()):
            self._add_cases(dict(zip(keys, values, strict=True)))
        # Every case sees the same seeds. The first is the scenario's, so any run can be repeated
        # alone; the others are drawn, so that neighbouring seeds share no repetitions.
        drawn = stream(scenario.seed, "seeds").integers(2**48, size=scenario.sweep.repetitions - 1)
        self.seeds: list[int] = [scenario.seed, *drawn.tolist()]

    def __len__(self) -> int:
        return len(self.cases) * len(self.seeds)

    def __iter__(self) -> Iterator[Run]:
        """Go through all cases before repeating any, so that drift in a testbed favours none."""
        for run_id, ((repetition, seed), case) in enumerate(
            product(enumerate(self.seeds), self.cases)
        ):
            yield Run(run_id, case, repetition, seed)

    def _check_size(self) -> None:
        sweep = self.scenario.sweep
        axes = [sweep.policy, sweep.workers, *sweep.keys.values()]
        cases = math.prod(len(axis) for axis in axes if axis)
        if cases > MAX_CASES or cases * sweep.repetitions > MAX_RUNS:
            raise self.scenario.error(
                "sweep",
                f"it has {cases:,} cases and {cases * sweep.repetitions:,} runs, and the limits "
                f"are {MAX_CASES:,} and {MAX_RUNS:,}. Split it.",
            )

    def _add_cases(self, swept: dict[str, Any]) -> None:
        scenario = revise(self.scenario.origin, swept)
        workload = scenario.workload.model_dump_json()
        if workload not in self._sources:
            self._sources[workload] = TaskSource(scenario)
        line_ups = self._line_ups(scenario)
        platform = Platform(scenario, self._scratch / f"platform-{len(self.cases)}.xml", survey)
        _check_failures(scenario, platform)
        counts: list[int | None] = [*(scenario.sweep.workers or [])]
        for count in dict.fromkeys(counts or [None]):
            deployment = deploy(scenario, platform, count)
            file = self._scratch / f"deployment-{len(self.cases)}.xml"
            file.write_text(render_deployment(scenario, deployment), encoding="utf-8")
            source = self._sources[workload]
            self.cases += [
                Case(scenario, swept, deployment, policies, source, platform, file)
                for policies in line_ups
            ]

    def _line_ups(self, scenario: Scenario) -> list[list[FoundPolicy]]:
        """List the schedulers' policies: their own, or each swept one for all of them."""
        find, tables = self.policies.find, scenario.scheduler_tables
        labels = dict.fromkeys(scenario.sweep.policy or [])
        swept = [find(scenario, "policy", label) for label in labels]
        own = [find(scenario, f"{key}.policy", options.policy) for key, options in tables.items()]
        for key, policy in zip(tables, own, strict=True):
            check_params(scenario, key, [policy, *swept])
        return [[policy] * len(tables) for policy in swept] or [own]


def _check_failures(scenario: Scenario, platform: Platform) -> None:
    workers = [node.name for node in platform.nodes.values() if node.group]
    for index, failure in enumerate(scenario.failures):
        if failure.node not in workers:
            hint = suggestion(failure.node, workers)
            raise scenario.error(f"failures.{index}.node", f"no worker is {failure.node!r}. {hint}")
