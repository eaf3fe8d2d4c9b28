"""Build the cases of a task scenario, and share their parts between the points of a sweep."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from watsapi.deployments.roles import deploy
from watsapi.experiment.planning.policies import (
    SCHEDULING,
    FoundPolicy,
    PolicyFinder,
    check_params,
    find_weights,
)
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.checks import check_case
from watsapi.platforms.nodes import presence_of
from watsapi.platforms.platform import Platform
from watsapi.scenario.schema import Scenario
from watsapi.simulation.survey import survey
from watsapi.workloads.generation import TaskSource
from watsapi.workloads.timed_files import clock_zeros

# Points of a sweep that differ only in these tables can share a platform.
_NOT_OF_THE_PLATFORM = ("workload", "workloads", "sweep", "noise", "variants", "calibration")


class TaskCases:
    """Makes the cases at each point of a sweep. Their XML files are written into `scratch`."""

    def __init__(self, scratch: Path, classes: Mapping[str, type]) -> None:
        self._scratch = scratch
        self._policies = PolicyFinder(SCHEDULING, classes, scratch)

    def __call__(self, scenario: Scenario, swept: dict[str, Any]) -> list[TaskCase]:
        """Return the cases at one point of a sweep.

        Points that differ only in their workload share a platform, and those that differ only in
        their platform share their tasks.
        """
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
            check_case(case)
            if scenario.deployment.template:  # A mistake in it should show before any run.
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
