"""Routes between sites, and between the nodes in them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from math import inf

from watsapi.scenario.platform import Link, Site


@dataclass(frozen=True)
class Route:
    """The way from one node to another. `hops` has the bandwidth of each link, by its name."""

    latency: float
    hops: dict[str, float]
    overhead: float = 0.0

    @property
    def bandwidth(self) -> float:
        return min(self.hops.values(), default=inf)


LOCAL = Route(0.0, {})


@dataclass(frozen=True)
class Crossing:
    """A link between sites, taken in one direction: `up` is from the first site it names."""

    index: int
    link: Link
    up: bool


class Network:
    """Sites that are stars of full-duplex links, and the links between the sites."""

    def __init__(self, sites: list[Site], links: list[Link]) -> None:
        self.sites = {site.name: site for site in sites}
        self._direct = {}
        for index, link in enumerate(links):
            first, second = link.between
            self._direct[first, second] = Crossing(index, link, up=True)
            self._direct[second, first] = Crossing(index, link, up=False)

    def crossings(self, source: str, target: str) -> list[Crossing] | None:
        """Return the direct link, else the chain of least latency, else None."""
        if source == target:
            return []
        if (source, target) in self._direct:
            return [self._direct[source, target]]
        first, second = sorted([source, target])  # The way back must be the same chain.
        if (chain := self._chains.get(first, {}).get(second)) is None:
            return None
        return [self._direct[hop] for hop in pairwise(chain if first == source else chain[::-1])]

    def site_routes(self) -> list[tuple[str, str, list[Crossing]]]:
        """List each pair of connected sites once."""
        pairs = combinations(self.sites, 2)
        return [(a, b, crossings) for a, b in pairs if (crossings := self.crossings(a, b))]

    def route(self, source: tuple[str, str], target: tuple[str, str]) -> Route | None:
        """Return the route between two (node, site) pairs, if there is one."""
        if source == target:
            return LOCAL
        here, there = self.sites[source[1]], self.sites[target[1]]
        if (crossings := self.crossings(here.name, there.name)) is None:
            return None
        return Route(
            latency=(here.latency + there.latency) / 2 + sum(c.link.latency for c in crossings),
            hops={
                f"from {source[0]}": here.bandwidth,
                **{f"link {c.index} {c.up}": c.link.bandwidth for c in crossings},
                f"to {target[0]}": there.bandwidth,
            },
            overhead=sum(c.link.overhead for c in crossings),
        )

    @cached_property
    def _chains(self) -> dict[str, dict[str, list[str]]]:
        import networkx

        edges = [(*ends, {"weight": c.link.latency}) for ends, c in self._direct.items()]
        return dict(networkx.all_pairs_dijkstra_path(networkx.Graph(edges)))
