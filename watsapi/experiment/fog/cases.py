"""The cases of a fog scenario."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import combinations
from math import inf
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

from watsapi.core.contracts.decider import PolicyError, instantiate
from watsapi.core.fog.layout import Update
from watsapi.core.fog.placer import FogSpec, Placer
from watsapi.deployments.itineraries import itinerary, movements, visits
from watsapi.deployments.rendering import render_deployment
from watsapi.errors import RunError, WatsapiError
from watsapi.experiment.fog.own_platform import adopt
from watsapi.experiment.planning.policies import PLACING, FoundPolicy, PolicyFinder, check_params
from watsapi.experiment.planning.user_code import entered
from watsapi.platforms.devices.availability import Outage
from watsapi.platforms.devices.mobility import Movement
from watsapi.platforms.failures import fog_outages
from watsapi.platforms.hierarchy import Branch, Hierarchy
from watsapi.platforms.supplies import tariffs_of
from watsapi.platforms.xml_file import XmlFile
from watsapi.results.applications import application_column
from watsapi.scenario.applications import Application
from watsapi.scenario.distributions import Distribution
from watsapi.scenario.fog import FogScenario, Users
from watsapi.scenario.limits import MAX_INSTANCES, MAX_MESSAGES, MAX_PAIRS
from watsapi.usercode.seeding import seeded
from watsapi.usercode.tracebacks import user_traceback
from watsapi.workloads.applications import beats, peak_rates, spec_of
from watsapi.workloads.work import Work, modules_work

SAMPLED_MESSAGES, LEAST_MESSAGES = 10_000, 100
RANDOM_BURST = 3.0


@dataclass(frozen=True)
class FogCase:
    scenario: FogScenario
    swept: dict[str, Any]
    policies: list[FoundPolicy]
    hierarchy: Hierarchy
    xml_file: XmlFile
    outages: list[Outage]
    modules: Work
    movements: dict[str, Movement]

    @property
    def nodes(self) -> list[Branch]:
        """The nodes that compute, and so take part in a real run. The cloud is the first."""
        return [node for node in self.hierarchy.nodes.values() if node.speed]

    @property
    def node_names(self) -> list[str]:
        return [node.name for node in self.nodes]

    @property
    def roles(self) -> dict[str, set[str]]:
        return {name: set() for name in self.node_names}

    @property
    def settings(self) -> dict[str, Any]:
        return {"moved": self.scenario.moved}

    @property
    def judged_by(self) -> list[str]:
        first_loops = {app.name: app.loops[0] for _, app in uses(self.scenario) if app.loops}
        return [
            application_column("fog", name, "success_rate" if loop.deadline else "delay_s")
            for name, loop in first_loops.items()
        ]

    def sample(self) -> tuple[Self, float]:
        share = min(1.0, SAMPLED_MESSAGES / max(_messages(self.scenario), 1))
        return self.part(share), share

    def part(self, share: float) -> Self:
        share = min(1.0, max(share, LEAST_MESSAGES / max(self.work, 1)))
        shorter = self.scenario.model_copy(update={"duration": share * self.scenario.duration})
        return replace(self, scenario=shorter)

    def length_s(self, metrics: Mapping[str, Any]) -> float:
        return self.scenario.duration

    @property
    def work(self) -> int:
        return int(_messages(self.scenario))

    def check_it_can_be_simulated(self) -> None:
        """Do nothing, as every fog can be simulated."""

    def prepare(self) -> None:
        """Write nothing, as the deployment depends on the seed. Its runs never share a process."""

    def spec(self, seed: int) -> FogSpec:
        scenario, access, groups = self.scenario, self.hierarchy.access, self.scenario.users
        observed = set(scenario.observe or scenario.cloudlet_names)
        names = [application.name for application in scenario.applications]
        outages = [
            (time, str(outage.subject), is_down)
            for outage in self.outages
            for time, is_down in outage.changes_before(scenario.duration, seed)
        ]
        return FogSpec(
            [node.host(scenario.duration) for node in self.hierarchy.machines],
            [
                spec_of(application, _burst(scenario, application))
                for application in scenario.applications
            ],
            {user: names.index(group.application) for group in groups for user in group.names},
            [
                a._replace(
                    attachment=access[a.user, a.cloudlet], is_observed=a.cloudlet in observed
                )
                for a in itinerary(scenario, seed)
            ],
            sorted(outages, key=itemgetter(0)),
            scenario.placement.every or inf,
            scenario.duration,
            tariffs_of(scenario, (node.supply for node in self.hierarchy.machines)),
            seed,
            self.hierarchy.mending,
        )

    def beats(self, user: str, edge: int, seed: int) -> list[float]:
        group, application = next(pair for pair in uses(self.scenario) if user in pair[0].above)
        times = beats(application, edge, group, user, seed, self.scenario.duration)
        first, last = self.movements[user].presence if user in self.movements else (0.0, inf)
        return [time for time in times if first <= time < last] if last < inf else times

    def start(self, seed: int) -> tuple[Placer, Update]:
        """Place everything for time 0."""
        [found], scenario = self.policies, self.scenario
        policy = instantiate(found.cls, found.accepted(scenario.placement.params), seed, 0)
        placer = Placer(self.spec(seed), self.hierarchy.way, policy)
        return placer, placer.advance(0.0)

    def deployment_xml(self, placer: Placer) -> str:
        return render_deployment(self.scenario, "modules.xml.j2", instances=placer.nodes)

    def xml(self, seed: int) -> tuple[str, str]:
        try:
            code = self.policies[0].code
            with entered(code) if code else nullcontext(), seeded("run", seed, 0):
                placer, _ = self.start(seed)
        except Exception as error:
            ours = isinstance(error, PolicyError | WatsapiError)
            raise RunError(str(error) if ours else user_traceback(error)) from None
        return self.xml_file.text.decode(), self.deployment_xml(placer)


class FogCases:
    """Makes the cases at each point of a sweep. Their platforms are written into `scratch`."""

    def __init__(self, scratch: Path, classes: Mapping[str, type]) -> None:
        self._scratch = scratch
        self._policies = PolicyFinder(PLACING, classes, scratch)

    def __call__(self, scenario: FogScenario, swept: dict[str, Any]) -> list[FogCase]:
        _check_size(scenario)
        moving = movements(scenario)
        find, options = self._policies.find, scenario.placement
        own = find(scenario, "placement.policy", options.policy)
        others = [find(scenario, "policy", p) for p in dict.fromkeys(scenario.sweep.policy or [])]
        check_params(scenario, "placement", options.params, [own, *others])
        hierarchy = Hierarchy(scenario, visits(scenario))
        nodes = [  # A template sees 0 W where no power is stated.
            replace(node, idle_power=node.idle_power or 0.0, busy_power=node.busy_power or 0.0)
            for node in hierarchy.nodes.values()
        ]
        graph, sites = hierarchy.graph, hierarchy.sites
        if len(sites) ** 2 > MAX_PAIRS:
            raise scenario.error("sites", f"nodes are on {len(sites):,}, past the limit of 1,000.")
        routes = [(*ends, graph.crossings(*ends)) for ends in combinations(sites, 2)]
        values = {"nodes": nodes, "sites": sites, "links": graph.links, "routes": routes}
        file = XmlFile(scenario, self._scratch, "hierarchy.xml.j2", **values)
        if file.own:
            adopt(scenario, hierarchy, file)
        parts = (
            hierarchy,
            file,
            fog_outages(scenario, hierarchy, moving),
            modules_work(scenario),
            moving,
        )
        return [FogCase(scenario, swept, [policy], *parts) for policy in others or [own]]


def uses(scenario: FogScenario) -> list[tuple[Users, Application]]:
    """Return each group of users with the application that it runs."""
    named = {application.name: application for application in scenario.applications}
    return [(group, named[group.application]) for group in scenario.users]


def _surge(scenario: FogScenario, application: Application) -> float:
    own = (group for group in scenario.users if group.application == application.name)
    return max([1.0, *(step.factor for group in own for step in group.rate_profile)])


def _burst(scenario: FogScenario, application: Application) -> float:
    is_random = any(isinstance(sensor.every, Distribution) for sensor in application.sensors)
    return _surge(scenario, application) * (RANDOM_BURST if is_random else 1.0)


def _messages(scenario: FogScenario) -> float:
    rates = (len(g.names) * sum(peak_rates(a)) * _surge(scenario, a) for g, a in uses(scenario))
    return scenario.duration * sum(rates)


def _check_size(scenario: FogScenario) -> None:
    if sum(len(group.names) * len(app.modules) for group, app in uses(scenario)) > MAX_INSTANCES:
        raise scenario.error("users", f"they have over {MAX_INSTANCES:,} modules, the limit.")
    if (messages := _messages(scenario)) > MAX_MESSAGES:
        raise scenario.error(
            "duration",
            f"makes {messages:.3g} messages, past the limit of {MAX_MESSAGES:,}. Cut it.",
        )
