"""Sites and links as a graph, and the routes through it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from watsapi.core.routes import Mesh
from watsapi.core.way import Leg
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.places import LinkSpec, SiteSpec

if TYPE_CHECKING:
    import networkx


@dataclass(frozen=True)
class Route:
    """The way from one node to another. `hops` has each link's bandwidth, by SimGrid's name.

    While it `is_held`, data waits for a device to come back or for a route to mend.
    """

    latency: float
    hops: dict[str, float]
    overhead: float = 0.0
    is_held: bool = False

    @cached_property
    def bandwidth(self) -> float:
        return min(self.hops.values(), default=inf)

    def crosses(self, link: str) -> bool:
        return any(link + way in self.hops for way in ("", "_UP", "_DOWN"))


LOCAL = Route(0.0, {})


class Crossing(NamedTuple):
    """A link between sites, taken in one direction: `up` is from the first site it names."""

    index: int  # type: ignore[assignment]
    link: LinkSpec
    up: bool

    @property
    def name(self) -> str:
        return f"link:{self.index}"

    @property
    def directed_name(self) -> str:
        return f"{self.name}_{'UP' if self.up else 'DOWN'}"


class Topology:
    """Sites that are stars of full-duplex links, and the links between the sites.

    A route takes the chain of least latency, and the same one back. Without `least_latency`, two
    sites that have a link of their own take that.
    """

    def __init__(
        self, sites: Iterable[SiteSpec], links: Sequence[LinkSpec], *, least_latency: bool = False
    ) -> None:
        self.sites, self.links = {site.name: site for site in sites}, links
        self.direct: dict[tuple[str, str], Crossing] = {}
        for index, link in enumerate(links):
            first, second = link.between
            self.direct[first, second] = Crossing(index, link, up=True)
            self.direct[second, first] = Crossing(index, link, up=False)
        self._least_latency = least_latency
        self._found: dict[tuple[str, str], list[Crossing] | None] = {}
        self._before: dict[str, dict[str, str]] = {}

    def crossings(self, source: str, target: str) -> list[Crossing] | None:
        """Return the links from one site to another, or None if none leads there."""
        if source == target:
            return []
        if (source, target) in self.direct and not self._least_latency:
            return [self.direct[source, target]]
        if (source, target) not in self._found:
            ends = min(source, target), max(source, target)
            chain = self._chain(*ends)
            for pair, sites in (ends, chain), (ends[::-1], chain[::-1]):
                self._found[pair] = [self.direct[hop] for hop in pairwise(sites)] or None
        return self._found[source, target]

    def mesh(self, label: Callable[[Crossing], str]) -> Mesh:
        """Return the graph on which routes avoid failed links, which failures know by `label`."""
        legs = [
            (
                *ends,
                Leg(
                    c.link.latency,
                    c.link.bandwidth,
                    c.link.overhead,
                    (label(c),),
                    (c.directed_name,),
                ),
            )
            for ends, c in self.direct.items()
        ]
        return Mesh(legs, self._least_latency)

    @cached_property
    def by_name(self) -> dict[str, Crossing]:
        return {crossing.directed_name: crossing for crossing in self.direct.values()}

    def taken(self, source: str, target: str, hops: Sequence[str]) -> list[Crossing] | None:
        """Return the links of a mended leg's `hops`, or without any those of the fixed route."""
        return [self.by_name[hop] for hop in hops] or self.crossings(source, target)

    def route(
        self, source: tuple[str, str], target: tuple[str, str], hops: Sequence[str] = ()
    ) -> Route | None:
        """Return the route between two (node, site) pairs, if there is one."""
        if source == target:
            return LOCAL
        here, there = self.sites[source[1]], self.sites[target[1]]
        if (crossings := self.taken(here.name, there.name, hops)) is None:
            return None
        return Route(
            latency=(here.latency + there.latency) / 2 + sum(c.link.latency for c in crossings),
            hops={
                f"node:{source[0]}_UP": here.bandwidth,
                **{c.directed_name: c.link.bandwidth for c in crossings},
                f"node:{target[0]}_DOWN": there.bandwidth,
            },
            overhead=sum(c.link.overhead for c in crossings),
        )

    def _chain(self, source: str, target: str) -> list[str]:
        """Return the sites on the way, or none. A tree has one way, which is quick to find."""
        if (parents := self._forest) is None:
            return self._chain_in_a_mesh(source, target)
        up, down = [source], [target]
        for chain in up, down:
            while (parent := parents[chain[-1]]) is not None:
                chain.append(parent)
        if up[-1] != down[-1]:
            return []
        while up[1:] and down[1:] and up[-2] == down[-2]:
            del up[-1], down[-1]
        return up + down[-2::-1]

    def _chain_in_a_mesh(self, source: str, target: str) -> list[str]:
        """Return the sites on the way of least latency, or none.

        A detour takes some link at each end. A direct link that is no slower than the quickest two
        of those together needs no search.
        """
        import networkx

        own, least = self.direct.get((source, target)), self._least_at
        if own and own.link.latency <= least[source] + least[target]:
            return [source, target]
        if source not in self._before:
            found, _ = networkx.dijkstra_predecessor_and_distance(self._graph, source)
            self._before[source] = {site: before[0] for site, before in found.items() if before}
        chain = [target]
        while chain[-1] != source and chain[-1] in self._before[source]:
            chain.append(self._before[source][chain[-1]])
        return chain[::-1] if chain[1:] else []

    @cached_property
    def _least_at(self) -> dict[str, float]:
        """The least latency among each site's links."""
        least: dict[str, float] = {}
        for (site, _), crossing in self.direct.items():
            least[site] = min(least.get(site, inf), crossing.link.latency)
        return least

    @cached_property
    def _forest(self) -> dict[str, str | None] | None:
        """Each site's parent, if the links have no cycle."""
        neighbours, parents = defaultdict(list), dict[str, str | None]()
        for first, second in self.direct:
            neighbours[first].append(second)
        for root in (site for site in self.sites if site not in parents):
            parents[root], reached = None, [root]
            for site in reached:
                children = [other for other in neighbours[site] if other not in parents]
                parents |= dict.fromkeys(children, site)
                reached += children
        return parents if sum(map(bool, parents.values())) == len(self.links) else None

    @cached_property
    def _graph(self) -> "networkx.Graph[str]":
        import networkx

        graph: networkx.Graph[str] = networkx.Graph()
        graph.add_weighted_edges_from((*ends, c.link.latency) for ends, c in self.direct.items())
        graph.add_nodes_from(self.sites)
        return graph


def topology_of(scenario: AnyScenario) -> Topology:
    sites = scenario.network

    def make() -> Topology:
        return Topology(sites.by_name.values(), sites.links, least_latency=sites.least_latency)

    return scenario.shared(make, "topology", id(sites))
