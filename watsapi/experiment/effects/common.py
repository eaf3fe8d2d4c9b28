"""What both kinds of scenario ask about a case, and the rules that they share."""

from watsapi.core.contracts.decider import Trait
from watsapi.experiment.effects.rules import Rule
from watsapi.experiment.planning.plan import AnyCase
from watsapi.scenario.platform import Site


class CaseFacts:
    def __init__(self, case: AnyCase) -> None:
        self._policies, self._scenario = case.policies, case.scenario
        mobility = case.scenario.mobility
        self.model = mobility.model if mobility else None

    def runs(self, label: str) -> bool:
        return any(policy.label == label for policy in self._policies)

    def runs_only_bundled(self, *traits: Trait) -> bool:
        """Whether all policies are bundled, with these `traits`. Others may read all they see."""
        return all(p.is_bundled and all(map(p.has, traits)) for p in self._policies)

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
    ("variants", lambda f, k: not f.runs(k.outer.name),
     "no run has that policy"),
]
# fmt: on
