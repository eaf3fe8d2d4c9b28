"""The cases of a task scenario."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import numpy as np

from watsapi.core.contracts.decider import Trait
from watsapi.core.contracts.planning import Planner
from watsapi.core.contracts.task import Task
from watsapi.core.functions import fits
from watsapi.core.scheduling.width import narrowed
from watsapi.deployments.rendering import render_deployment
from watsapi.deployments.roles import Deployment, deploy
from watsapi.experiment.planning.plan import Plan, Run
from watsapi.experiment.planning.policies import (
    SCHEDULING,
    FoundPolicy,
    PolicyFinder,
    check_params,
    find_weights,
)
from watsapi.experiment.tasks.replay import Replay
from watsapi.platforms.devices.mobility import DWELL
from watsapi.platforms.failures import check_events
from watsapi.platforms.nodes import Node, presence_of
from watsapi.platforms.own_xml import write_once
from watsapi.platforms.platform import Platform
from watsapi.platforms.xml_file import XmlFile
from watsapi.scenario.schema import Scenario
from watsapi.simulation.survey import survey
from watsapi.workloads.generation import TaskSource
from watsapi.workloads.timed_files import clock_zeros

SAMPLED_TASKS, LEAST_TASKS, TASKS_PER_WORKER = 5000, 10, 2
_NOT_OF_THE_PLATFORM = ("workload", "workloads", "sweep", "noise", "variants", "calibration")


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
        """It is written when first asked for, as a sweep may never get to this case."""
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


class TaskCases:
    """Makes the cases at each point of a sweep. Their XML files are written into `scratch`."""

    def __init__(self, scratch: Path, classes: Mapping[str, type]) -> None:
        self._scratch = scratch
        self._policies = PolicyFinder(SCHEDULING, classes, scratch)

    def __call__(self, scenario: Scenario, swept: dict[str, Any]) -> list[TaskCase]:
        """Points that differ only in their workload share a platform, and the other way round."""
        shared, workloads = scenario.shared, scenario.workload_tables
        runtimes = any(workload.runtimes for workload in workloads.values())
        kinds = [
            (group.kind, group.name, group.count if runtimes else group.count == 1)
            for group in scenario.nodes
        ]
        roles = (
            sorted(filter(None, scenario.idle_hosts)),
            [(w.origin, bool(w.workflow)) for w in workloads.values()],
            scenario.may_pull_images,
        )
        timed = [
            (g.name, g.count, g.site, g.background, g.connections, g.rate_trace)
            for g in scenario.nodes
        ]
        traces = [(w.trace, w.columns, w.window, w.rate_profile) for w in workloads.values()]
        zeros = shared(partial(clock_zeros, scenario), "zeros", timed, traces, scenario.mobility)
        # The numbers of the tracks name a trace's origins.
        tracks = scenario.mobility and scenario.mobility.file
        tables = [value for key, value in scenario if key not in _NOT_OF_THE_PLATFORM]
        own = id(scenario) if scenario.has_own_xml else None  # A template may use any key.
        spans = scenario.mobility and [(w.duration, w.window) for w in workloads.values()]
        make = partial(Platform, scenario, self._scratch, survey, zeros)
        lay_out = partial(shared, make, "platform", own, tables, roles, zeros, spans)
        presence = presence_of(scenario, lay_out().nodes.values()) if tracks else {}
        parts = workloads, kinds, roles, [*scenario.origins], zeros, tracks, presence
        source = shared(partial(TaskSource, scenario, zeros, presence), "tasks", *parts)
        platform = lay_out()
        deciders = scenario.sweep.policy, scenario.variants, scenario.scheduler, scenario.schedulers
        line_ups, cases = shared(partial(self._line_ups, scenario), "policies", deciders), []
        counts: list[int | None] = [*(scenario.sweep.workers or [])]
        for workers in dict.fromkeys(counts or [None]):
            placed = shared(
                partial(deploy, scenario, platform, workers), "roles", id(platform), workers
            )
            for line_up in line_ups:
                policies = line_up * (len(placed.schedulers) // len(line_up))
                cases.append(
                    TaskCase(scenario, swept, placed, policies, source, platform, self._scratch)
                )
        for case in cases:
            _check_trained(case)
            _check_tiers(case)
            _check_planners(case)
            _check_orders(case)
            _check_widths(case)
            _check_containers(case)
            outages, moves = case.deployment.outages, _moves_a_second(case.deployment)
            check_events(scenario, outages, partial(_least_seconds, case), moves)
            if scenario.deployment.template:
                case.prepare()
        return cases

    def _line_ups(self, scenario: Scenario) -> list[list[FoundPolicy]]:
        """List the schedulers' policies: their own, or each swept one for all of them."""
        find, tables = self._policies.find, scenario.scheduler_tables
        labels = dict.fromkeys(scenario.sweep.policy or [])
        swept = [find(scenario, "policy", label) for label in labels]
        own = [find(scenario, f"{key}.policy", options.policy) for key, options in tables.items()]
        for key, policy in zip(tables, own, strict=True):
            check_params(scenario, key, tables[key].params, [policy, *swept])
            for found in swept or [policy]:
                find_weights(scenario, tables[key].params, found)
        return [[policy] * len(tables) for policy in swept] or [own]


def _moves_a_second(deployment: Deployment) -> float:
    dwellers = [d for d in deployment.devices.values() if d.movement and d.movement.model == DWELL]
    points = dwellers[0].access_points if dwellers else ()
    return len(dwellers) / fmean(point.dwell for point in points) if points[1:] else 0.0


def _least_seconds(case: TaskCase) -> float:
    """Estimate a run's length from below: its last arrival, or its work over all workers' speed.

    The work does not count where all of it may be lost or turned down, which takes no time.
    """
    scenario, source, deployment = case.scenario, case.source, case.deployment

    def measure() -> tuple[float, float]:
        tasks = source.draw(scenario.seed)
        return float(tasks.arrival.max(initial=0)), float(tasks.flops.sum())

    last, flops = scenario.shared(measure, "extent", id(source), scenario.seed)
    struck = {outage.subject for outage in deployment.outages}
    may_cut = deployment.chart and any(
        isinstance(subject, str) or deployment.workers[subject].is_origin for subject in struck
    )
    is_safe = not may_cut and any(
        not (spec.refuses or spec.index in deployment.devices)
        and struck.isdisjoint([spec.index, scheduler.setup.host, *spec.links])
        for scheduler in deployment.schedulers
        for spec in scheduler.workers
    )
    is_fixed = source.knows_flops and not (source.has_runtimes or source.has_needs)
    is_fixed &= not any(node.discipline.drop_late for node in deployment.workers)
    if is_safe and is_fixed and not scenario.workload.timeout:
        return max(last, flops / deployment.capacity)
    return last


def _check_trained(case: TaskCase) -> None:
    for policy in {policy.label: policy for policy in case.policies}.values():
        if policy.weights and (why := policy.weights.misfit(case.features, case.deployment.slots)):
            raise case.scenario.error("policy", f"{policy.label} does not fit: {why}")


def _check_tiers(case: TaskCase) -> None:
    tiered = {p.name: p.cls for p in case.policies if p.has(Trait.KEEPS_TO_A_TIER)}
    for label, cls in tiered.items():
        tier, workers = getattr(cls, "tier", None), case.deployment.workers
        if not any(
            node.tier == tier if tier else node.is_origin and node.computes for node in workers
        ):
            lack = f'no worker has tier = "{tier}"' if tier else "no origin has a speed"
            case.scenario.warn("policy", f"{label} uses any worker, as {lack}.")


def _check_orders(case: TaskCase) -> None:
    deployment = case.deployment
    for label in {p.label for p in case.policies if p.has(Trait.EXPECTS_ITS_OWN_ORDER)}:
        if deployment.shares_workers or any(
            node.sharing == "time" or node.discipline.order != "fifo" for node in deployment.workers
        ):
            case.scenario.warn(
                "policy",
                f"{label} takes a worker to run only its tasks, in the order that it sent them. "
                "Here some do not, so it may miss deadlines.",
            )


def _check_widths(case: TaskCase) -> None:
    """Warn of the tasks that the schedulers will give one core, as they ask for too many."""
    scenario, source = case.scenario, case.source
    if not source.may_be_wide:
        return

    def draw() -> list[Task]:
        tasks = source.draw(scenario.seed)
        return list(tasks.tasks(np.flatnonzero(tasks.cores > 1)))

    wide, counts = scenario.shared(draw, "wide tasks", id(source), scenario.seed), [0]
    for setup in (scheduler.setup for scheduler in case.deployment.schedulers):
        own = [task for task in wide if (task.origin or setup.node) in setup.sources]
        counts.append(sum(task.cores == 1 for task in narrowed(own, setup.workers, setup.node)))
    if count := max(counts):
        problem = f"{count:,} of the tasks ask for more cores than a scheduler's widest worker has"
        scenario.warn(
            "nodes.cores", f"{problem}. Where that scheduler runs one, it holds one core."
        )


def _check_containers(case: TaskCase) -> None:
    scenario, deployment, functions = case.scenario, case.deployment, case.source.functions
    rooms = {node.room for node in deployment.workers if node.computes}
    for own in (own for own in functions.values() if not any(fits(own, room) for room in rooms)):
        raise scenario.error(
            "nodes.resources",
            f"the container of {own.name or 'the workload'} fits no node, with its {own.ram:,.0f} "
            f"bytes of ram and an image of {own.image:,} bytes. Raise their "
            f"{'storage' if any(own.ram <= room.ram for room in rooms) else 'ram'}.",
        )
    if any(own.ram for own in functions.values()) and any(
        table.needs and table.needs.ram for table in scenario.workload_tables.values()
    ):
        problem = "is counted apart from the containers' ram, so each may fill a node by itself."
        scenario.warn("workload.needs.ram", problem)
    for label in {policy.label for policy in case.policies if policy.has(Trait.SCALES)}:
        if not functions:
            scenario.warn("policy", f"{label} scales nothing, as no application has a container.")
        elif deployment.shares_workers:
            problem = f"several schedulers run {label} on one worker, and undo each other's orders."
            scenario.warn("policy", f"{problem} Have one scheduler.")


def _check_planners(case: TaskCase) -> None:
    for scheduler, policy in zip(case.deployment.schedulers, case.policies, strict=True):
        if issubclass(policy.cls, Planner):
            reasons = {
                "the tasks are independent": not case.scenario.has_workflows,
                "dispatch is in rounds": scheduler.options.dispatch == "rounds",
            }
            for why in [why for why, holds in reasons.items() if holds][:1]:
                problem = f"{policy.label} makes no plan, as {why}. It places tasks one by one."
                case.scenario.warn("policy", problem)
            if scheduler.options.delay and not any(reasons.values()):
                case.scenario.warn(
                    "scheduler.delay",
                    f"{policy.label} sends a whole workflow at once, so its tasks wait side by "
                    "side. Under a policy that makes no plan, each waits after its parents.",
                )
