"""Refuse a case of tasks that cannot run, and warn of one that would not do what it seems to."""

from functools import partial
from statistics import fmean

import numpy as np

from watsapi.core.contracts.decider import Trait
from watsapi.core.contracts.planning import Planner
from watsapi.core.contracts.task import Task
from watsapi.core.functions import fits
from watsapi.core.scheduling.width import narrowed
from watsapi.deployments.roles import Deployment
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.platforms.devices.mobility import DWELL
from watsapi.platforms.failures import check_events


def check_case(case: TaskCase) -> None:
    _check_trained(case)
    _check_tiers(case)
    _check_planners(case)
    _check_orders(case)
    _check_widths(case)
    _check_containers(case)
    outages, moves = case.deployment.outages, _moves_a_second(case.deployment)
    check_events(case.scenario, outages, partial(_least_seconds, case), moves)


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
