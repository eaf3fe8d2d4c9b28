"""When a key of a fog scenario has no effect, and whether its cloudlets lie where users roam."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from math import inf

from watsapi.core.contracts.decider import Trait
from watsapi.core.contracts.task import RESOURCES
from watsapi.deployments.itineraries import positions
from watsapi.experiment.effects.common import COMMON, CaseFacts, check_power
from watsapi.experiment.effects.rules import Rule, check_keys
from watsapi.experiment.fog.cases import FogCase
from watsapi.scenario.applications import Application, Edge
from watsapi.scenario.fog import Cloudlets, FogScenario, Gateways, Users
from watsapi.scenario.places import LinkSpec
from watsapi.scenario.platform import Link, Site


class FogFacts(CaseFacts):
    """What the rules ask about a case. `used` has the applications that some user runs."""

    def __init__(self, case: FogCase) -> None:
        super().__init__(case, case.hierarchy.machines)
        self.case, self.scenario, [self.policy] = case, case.scenario, case.policies
        named = {group.application for group in self.scenario.users}
        self.used = {app.name: app for app in self.scenario.applications if app.name in named}
        self.roaming = self.scenario.has_roaming_users

    @property
    def moves_one_by_one(self) -> bool:
        every, scenario = self.scenario.move_every, self.scenario
        return bool(every and every < scenario.duration and scenario.moved < scenario.movers)

    @cached_property
    def hands_over(self) -> bool:
        scenario = self.scenario
        scheduled = any(move.at < scenario.duration for move in scenario.moves)
        return self.roaming or self.moves_one_by_one or scheduled

    @property
    def may_migrate(self) -> bool:
        has_batteries = any(node.battery for node in self.case.nodes)
        is_steady = self.runs_only_bundled() and not self.policy.has(Trait.READS_LOAD)
        return self.hands_over or bool(self.case.outages) or has_batteries or not is_steady

    @cached_property
    def crossed(self) -> set[LinkSpec]:
        """The links between the sites that have nodes."""
        graph, sites = self.case.hierarchy.graph, self.case.hierarchy.sites
        if self.mends:
            return set(graph.links)
        return {hop.link for ends in combinations(sites, 2) for hop in graph.crossings(*ends) or ()}

    def is_taken(self, link: Link) -> bool:
        return self.scenario.links.index(link) in {link.table for link in self.crossed}

    def lends(self, site: Site, figure: str) -> bool:
        """Whether a node's link takes its latency or its bandwidth from a site."""
        scenario, sites = self.scenario, self.scenario.network.by_name
        groups: list[Gateways | Cloudlets] = [*scenario.gateways, *scenario.cloudlets]
        takers = [g for g in groups if g.site and getattr(g, figure) is None]
        places = [scenario.cloud.site, *(place for g in takers for place in g.above.values())]
        return any(place and sites[place].group == site.name for place in places)

    def computes_on_device(self, group: Users) -> bool:
        modules = self.used[group.application].modules
        return group.can_host or any(module.runs_on == "device" for module in modules)

    def is_limited(self, resource: str) -> bool:
        return any(node.limit(resource) < inf for node in self.case.nodes)

    def is_needed(self, resource: str) -> bool:
        return any(
            getattr(m, resource) or getattr(m.container, resource, 0)
            for app in self.used.values()
            for m in app.modules
        )


def _is_local(application: Application, edge: Edge) -> bool:
    """Tell whether both ends are always on the device, or both in the cloud."""
    places = {module.name: module.runs_on for module in application.modules}
    return places.get(edge.source, "device") == places.get(edge.target, "device") != "placed"


# In a condition, `f` has the facts of a case and `k` is the key.
# fmt: off
NO_EFFECT: list[Rule[FogFacts]] = [
    ("mobility.* cloudlets.positions", lambda f, k: not f.roaming,
     "no user roams"),
    ("mobility.* cloudlets.positions", lambda f, k: len(f.scenario.cloudlet_names) == 1,
     "the one cloudlet is always the nearest"),
    *COMMON,
    ("moves", lambda f, k: k.table.at >= f.scenario.duration,
     "the run has ended by then"),
    ("move_every", lambda f, k: not f.moves_one_by_one,
     "no user is left to move before the run ends"),
    ("users.moves_to", lambda f, k: not (f.scenario.moved or f.moves_one_by_one),
     "neither moved nor move_every sends a user there"),
    ("observe", lambda f, k: not any(app.loops for app in f.used.values()),
     "no user's application has a loop to time"),
    ("placement.params.*", lambda f, k: f.policy.fixes(k.name),
     "the variant's own value takes its place"),
    ("placement.params.*", lambda f, k: not f.policy.takes(k.name),
     "no policy that is run takes it"),
    ("placement.every", lambda f, k: k.table.every >= f.scenario.duration,
     "the run has ended by then"),
    ("placement.every", lambda f, k: not f.may_migrate,
     "no policy here looks at load, and nothing else changes"),

    ("sites.dwell", lambda f, k: True,
     "a fog's users do not dwell"),
    ("horizon", lambda f, k: True,
     "a fog is measured over its duration"),
    ("links.overhead", lambda f, k: True,
     "it is a scheduler's cost for each task"),
    ("sites.latitude sites.longitude sites.x sites.y",
     lambda f, k: k.is_swept and not f.is_placed(k.table),
     "no link takes its latency from the site's position"),
    ("sites.latency sites.bandwidth", lambda f, k: k.is_swept and not f.lends(k.table, k.name),
     "no node's link takes that figure from the site"),
    ("links.latency links.bandwidth links.*_per_gb", lambda f, k: not f.is_taken(k.table),
     "no route between two nodes takes the link"),
    ("failures", lambda f, k: (k.table.at or 0) >= f.scenario.duration,
     "the run has ended by then"),
    ("gateways.battery gateways.charge gateways.resources.*",
     lambda f, k: not (k.outer.speed or (k.table is k.outer and k.outer.idle_power)),
     "a gateway without a speed is never busy"),
    ("*.resources.*", lambda f, k: f.runs_only_bundled() and not f.is_needed(k.name),
     "no module needs that resource"),
    # Beside idle_power, which acts, it only completes the machine's rating.
    ("gateways.busy_power gateways.cores",
     lambda f, k: not k.table.speed and (k.is_swept or k.name == "cores" or not k.table.idle_power),
     "a gateway without a speed is never busy"),
    # Every user needs a speed, and a battery a busy_power, so only a sweep shows an intention.
    ("users.busy_power users.cores users.speed",
     lambda f, k: not f.computes_on_device(k.table)
     and (k.is_swept or k.name == "cores" or (k.name == "busy_power" and not k.table.battery)),
     "no module runs on the user's device"),

    ("applications applications.*",
     lambda f, k: k.outer.name not in f.used and (k.is_swept or k.path == "applications"),
     "no user runs the application"),
    ("applications.delay_class", lambda f, k: f.runs_only_bundled(Trait.IGNORES_DELAY_CLASSES),
     "no policy here looks at delay classes"),
    ("applications.delay_class", lambda f, k: f.runs_only_bundled() and len(f.used) == 1,
     "no other application competes for the nodes"),
    ("applications.sensors applications.actuators",
     lambda f, k: not any(k.table.name in (e.source, e.target) for e in k.outer.edges),
     "no edge starts or ends there"),
    ("applications.actuators.latency",
     lambda f, k: not any(loop.path[-1] == k.table.name for loop in k.outer.loops),
     "no loop ends at the actuator"),
    ("applications.modules.reserves",
     lambda f, k: k.table.runs_on == "device" and not any(g.can_host for g in f.scenario.users),
     "nothing is reserved on a user's device"),
    ("applications.modules.reserves", lambda f, k: f.runs_only_bundled(Trait.IGNORES_RESERVATIONS),
     "no policy here looks at reservations"),
    ("applications.modules.container.image applications.modules.container.start",
     lambda f, k: not f.may_migrate,
     "all containers run from the start, and nothing migrates"),
    ("applications.modules.routing", lambda f, k: k.table.replicas == 1 and f.runs_only_bundled(),
     "the module has no replicas to choose from"),
    ("applications.modules.state", lambda f, k: not f.may_migrate,
     "no user moves and nothing fails during the run, so nothing migrates"),
    (" ".join(f"applications.modules.{name}" for name in RESOURCES),
     lambda f, k: f.runs_only_bundled() and not f.is_limited(k.name),
     "no node has a limit on that resource"),
    ("applications.edges.instructions",
     lambda f, k: any(actuator.name == k.table.target for actuator in k.outer.actuators),
     "an actuator computes nothing"),
    ("applications.edges.size", lambda f, k: _is_local(k.outer, k.table),
     "both ends of the edge are on one machine"),
    ("applications.edges.after",
     lambda f, k: sum(edge.target == k.table.source for edge in k.outer.edges) == 1,
     "the source has no other input"),
]

ONE_WORLD: list[Rule[FogFacts]] = [
    ("noise.* platform.network_model deployment.template", lambda f, k: True,
     "simulations"),
    ("applications.modules.kernel", lambda f, k: True,
     "real runs"),
]
# fmt: on


def check_effects(scenario: FogScenario, cases: Sequence[FogCase]) -> list[str]:
    notes = check_keys(scenario, cases, FogFacts, NO_EFFECT, ONE_WORLD)
    for case in cases:
        _check_positions(case.scenario)
        check_power(scenario, case.hierarchy.machines)
    return notes


def _check_positions(scenario: FogScenario) -> None:
    """Warn about cloudlets outside the area, as when positions count from its corner."""
    if (
        not (scenario.mobility and scenario.has_roaming_users)
        or scenario.mobility.model == "tracks"
    ):
        return
    places = positions(scenario)
    east, north = (side / 2 for side in scenario.mobility.area)
    for group in scenario.cloudlets:
        points = (places[name] for name in group.names)
        if outside := [(x, y) for x, y in points if abs(x) > east or abs(y) > north]:
            x, y = outside[0]
            others = f", like {len(outside) - 1} more" if outside[1:] else ""
            scenario.warn(
                f"cloudlets.{group.name}.positions",
                f"[{x:g}, {y:g}] lies outside mobility.area{others}. The area is centred on "
                f"[0, 0], so users roam from [{-east:g}, {-north:g}] to [{east:g}, {north:g}]. "
                "Move the cloudlets, or widen the area.",
            )
