"""What both kinds of scenario ask about a case, and the rules that they share."""

from collections.abc import Sequence

from watsapi.core.contracts.decider import Trait
from watsapi.experiment.effects.keys import Key
from watsapi.experiment.effects.rules import Rule, spell
from watsapi.experiment.planning.plan import AnyCase
from watsapi.platforms.nodes import Node
from watsapi.platforms.supplies import names_tables
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.platform import Machine, Site


class CaseFacts:
    """What the shared rules ask about a case. `machines` are the nodes whose power counts."""

    def __init__(self, case: AnyCase, machines: Sequence[Node]) -> None:
        self.machines = machines
        self._policies, self._scenario = case.policies, case.scenario
        self.has_link_energy = any(link.joules_per_gb for link in case.scenario.links)
        self.mends = case.scenario.platform.reroute_after is not None
        mobility = case.scenario.mobility
        self.model = mobility.model if mobility else None

    @property
    def has_failing_links(self) -> bool:
        links = (failure.link for failure in self._scenario.failures)
        return bool(self._scenario.network.links and (any(links) or self._scenario.has_own_xml))

    def runs(self, label: str) -> bool:
        return any(policy.label == label for policy in self._policies)

    def runs_only_bundled(self, *traits: Trait) -> bool:
        """Whether all policies are bundled and have these `traits`. A user's may read any key."""
        return all(p.is_bundled and all(map(p.has, traits)) for p in self._policies)

    def may(self, trait: Trait) -> bool:
        """Whether a policy has a trait, or is the user's own and so might."""
        return any(policy.has(trait) or not policy.is_bundled for policy in self._policies)

    def at(self, site: Site) -> list[Node]:
        """The nodes in a site, or in a group of sites."""
        sites = self._scenario.network.by_name
        return [n for n in self.machines if n.site in sites and sites[n.site].group == site.name]

    def of(self, key: Key) -> list[Node]:
        """The nodes that a key of a site, or of a group of nodes, is about."""
        if isinstance(key.outer, Site):
            return self.at(key.outer)
        return [node for node in self.machines if node.group == key.outer.name]

    def is_placed(self, site: Site) -> bool:
        """Whether a link takes its latency from where a site is."""
        sites, links = self._scenario.network, self._scenario.links
        ends = {
            end
            for k in sites.links
            if k.table is not None and links[k.table].latency is None
            for end in k.between
        }
        return any(sites.by_name[name].group == site.name for name in ends)


# fmt: off
COMMON: list[Rule[CaseFacts]] = [
    ("mobility.area mobility.speed mobility.pause mobility.step mobility.memory",
     lambda f, k: f.model == "tracks",
     "the file gives the tracks"),
    ("platform.reroute_after", lambda f, k: not f.has_failing_links,
     "no link between sites fails"),
    ("variants", lambda f, k: not f.runs(k.outer.name),
     "no run has that policy"),
    ("*.levels *.min_speed *.governor *.sleep_after *.boot_time",
     lambda f, k: isinstance(k.outer, Machine) and f.of(k)
     and not any(n.computes and n.speed for n in f.of(k)),
     "the node computes nothing"),
    ("*.levels *.min_speed",
     lambda f, k: isinstance(k.outer, Machine) and k.outer.governor == "performance"
     and not f.may(Trait.SETS_SPEEDS),
     "no governor or policy here lowers a speed"),
    ("*.boot_time *.boot_power",
     lambda f, k: k.outer.sleep_after is None and not f.may(Trait.SWITCHES),
     "neither sleep_after nor a policy here switches the node off"),
    ("*.boot_power *.off_power", lambda f, k: not any(node.has_power for node in f.of(k)),
     "the node has no idle_power and busy_power"),
    ("*.solar *.carbon *.electricity_price",
     lambda f, k: isinstance(k.outer, Machine | Site) and not any(n.has_power for n in f.of(k))
     and not f.has_link_energy and (k.name == "solar" or not f.may(Trait.READS_CARBON)),
     "no node there has idle_power and busy_power"),
    ("*.carbon *.electricity_price",
     lambda f, k: isinstance(k.outer, Machine) and k.outer.battery
     and not f.may(Trait.READS_CARBON),
     "a node with a battery takes nothing from the grid"),
    ("forecast_error", lambda f, k: not f.may(Trait.READS_CARBON),
     "no policy here looks at forecasts"),
    ("forecast_error start", lambda f, k: not names_tables(k.table),
     "no table gives carbon, prices or sun"),
]
# fmt: on


def check_power(scenario: AnyScenario, machines: Sequence[Node]) -> None:
    """Warn of figures that would flatter some nodes, or that are probably slips."""
    on_mains = [node for node in machines if node.has_power and not node.battery]
    for key, tariff in ("carbon", "carbon"), ("electricity_price", "price"):
        lacking = dict.fromkeys(
            n.group or n.name for n in on_mains if not getattr(n.supply, tariff)
        )
        if lacking and any(getattr(node.supply, tariff) for node in machines):
            problem = f"there is none for {spell(list(lacking))}, whose electricity counts as 0"
            scenario.warn(key, f"{problem}. Give it for their site too.")
    unrated = [node for node in machines if node.computes and node.speed and not node.has_power]
    groups = dict.fromkeys(n.group or n.name for n in unrated if n.supply.carbon or n.supply.price)
    if groups and on_mains:
        problem = f"there is none for {spell(list(groups))}, whose work counts as free of energy"
        scenario.warn("busy_power", f"{problem}. Add it, with idle_power.")
    if free := dict.fromkeys(n.group or n.name for n in machines if n.battery and n.supply.carbon):
        problem = f"the batteries of {spell(list(free))} begin with a charge that counts as clean"
        scenario.warn("carbon", f"{problem}, so work there causes none.")
    for node in machines:
        if node.has_power and node.power.off_power > node.power.levels[-1].idle:
            scenario.warn("off_power", f"{node.group} draws more when off than when idle.")
        if any(level.busy < level.idle for level in node.power.levels[:-1]):
            problem = f"one of {node.group}'s draws less when busy than when idle"
            scenario.warn("levels", f"{problem}. Give that level an idle_power of its own.")
