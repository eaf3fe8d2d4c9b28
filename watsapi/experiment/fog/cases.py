"""The cases of a fog scenario."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from watsapi.core.decider import PolicyError, instantiate
from watsapi.deployments.itineraries import Arrival, itinerary, visits
from watsapi.deployments.placing import Placer
from watsapi.deployments.rendering import render_deployment
from watsapi.errors import RunError, WatsapiError
from watsapi.experiment.planning.policies import PLACING, FoundPolicy, PolicyFinder, check_params
from watsapi.experiment.planning.user_code import entered
from watsapi.platforms.coverage import movement_of
from watsapi.platforms.hierarchy import Hierarchy
from watsapi.platforms.xml_file import XmlFile
from watsapi.scenario.applications import Application
from watsapi.scenario.fog import FogScenario
from watsapi.scenario.limits import MAX_INSTANCES, MAX_MESSAGES
from watsapi.usercode.seeding import seeded
from watsapi.usercode.tracebacks import user_traceback
from watsapi.workloads.applications import peak_rates

SAMPLED_MESSAGES = 10_000


@dataclass(frozen=True)
class FogCase:
    scenario: FogScenario
    swept: dict[str, Any]
    policies: list[FoundPolicy]
    hierarchy: Hierarchy
    xml_file: XmlFile

    @property
    def settings(self) -> dict[str, Any]:
        return {"moved": self.scenario.moved}

    @property
    def judged_by(self) -> list[str]:
        used = [group.application for group in self.scenario.users]
        timed = [app.name for app in self.scenario.applications if app.loops]
        return [f"{name}_delay_s" for name in dict.fromkeys(used) if name in timed]

    def sample(self) -> tuple[Self, float]:
        share = min(1.0, SAMPLED_MESSAGES / max(_messages(self.scenario), 1))
        shorter = self.scenario.model_copy(update={"duration": share * self.scenario.duration})
        return replace(self, scenario=shorter), share

    @property
    def work(self) -> int:
        return int(_messages(self.scenario))

    def check_it_can_be_simulated(self) -> None:
        """Any can."""

    def prepare(self) -> None:
        """Its deployment depends on the seed, and its runs never share a process."""

    def start(self, seed: int) -> tuple[Placer, list[list[Arrival]]]:
        """Place everything for time 0. Return the later arrivals too, grouped by their time."""
        [found], scenario = self.policies, self.scenario
        policy = instantiate(found.cls, found.accepted(scenario.placement.params), seed, 0)
        placer = Placer(scenario, self.hierarchy, policy)
        first, *later = (list(g) for _, g in groupby(itinerary(scenario, seed), lambda a: a.time))
        placer.follow(0.0, first)
        return placer, later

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
        movement_of(scenario)
        find, options = self._policies.find, scenario.placement
        own = find(scenario, "placement.policy", options.policy)
        others = [find(scenario, "policy", p) for p in dict.fromkeys(scenario.sweep.policy or [])]
        check_params(scenario, "placement", options.params, [own, *others])
        hierarchy = Hierarchy(scenario, visits(scenario))
        nodes = list(hierarchy.nodes.values())
        file = XmlFile(scenario, self._scratch, "hierarchy.xml.j2", nodes=nodes)
        for name in hierarchy.nodes.keys() & (file.own.profiles("speed") if file.own else ()):
            hierarchy.nodes[name] = replace(hierarchy.nodes[name], follows_xml=True)
        for host, watts in file.own.wattages() if file.own else ():
            node = hierarchy.nodes.get(host)
            if file.own and node and [node.idle_power, node.busy_power] != watts:
                file.own.warn(f"the wattage of {host} has no effect, as the scenario's is used.")
        if file.own and file.own.outages:
            file.own.warn("the state profiles have no effect in a fog scenario.")
        return [FogCase(scenario, swept, [policy], hierarchy, file) for policy in others or [own]]


def _applications(scenario: FogScenario) -> list[tuple[int, Application]]:
    named = {application.name: application for application in scenario.applications}
    return [(group.count or 1, named[group.application]) for group in scenario.users]


def _messages(scenario: FogScenario) -> float:
    return scenario.duration * sum(n * sum(peak_rates(app)) for n, app in _applications(scenario))


def _check_size(scenario: FogScenario) -> None:
    if sum(users * len(app.modules) for users, app in _applications(scenario)) > MAX_INSTANCES:
        raise scenario.error("users", f"they have over {MAX_INSTANCES:,} modules, the limit.")
    if (messages := _messages(scenario)) > MAX_MESSAGES:
        raise scenario.error(
            "duration",
            f"makes {messages:.3g} messages, past the limit of {MAX_MESSAGES:,}. Cut it.",
        )
