"""Routes between sites that go round failed links, for tasks and fog alike."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache, reduce
from heapq import heappop, heappush
from typing import NamedTuple, Sequence

from watsapi.core.way import SAME_NODE, Leg

# Routes follow a link's failure or return only some time later. That is an event of its own,
# whose subject is the link's name with this in front.
AVOIDED = "avoided "
_KEPT = 1 << 16


class Mesh(NamedTuple):
    """Each direction of each link between sites, as its two ends and a leg.

    Without `least_latency`, two sites take a link of their own for as long as they can.
    """

    links: Sequence[tuple[str, str, Leg]]
    least_latency: bool


class Routes:
    """The routes between sites, as links fail and return.

    Traffic takes the chain of least latency without the `avoided` links, and the same one back.
    Until a link that has `failed` is avoided, the routes over it carry nothing.
    """

    def __init__(self, mesh: Mesh) -> None:
        self.failed: frozenset[str] = frozenset()
        self.avoided: frozenset[str] = frozenset()
        self._least_latency = mesh.least_latency
        self._legs: defaultdict[str, dict[str, Leg]] = defaultdict(dict)
        for here, there, leg in mesh.links:
            self._legs[here][there] = leg
        self._best, self._tree = lru_cache(_KEPT)(self._join), lru_cache(256)(self._search)

    def switch(self, subject: str, is_down: bool) -> None:
        if subject.startswith(AVOIDED):
            link = {subject[len(AVOIDED) :]}
            self.avoided = self.avoided | link if is_down else self.avoided - link
        else:
            self.failed = self.failed | {subject} if is_down else self.failed - {subject}

    def between(self, here: str, there: str) -> Leg:
        """Return the route that is in force. If none goes round, that is the one from the start."""
        leg = self._best(here, there, self.avoided) or self._best(here, there, frozenset())
        assert leg
        return leg

    def mended(self, here: str, there: str) -> Leg | None:
        """Return the best route that is up now, if there is any."""
        return self._best(here, there, self.failed)

    def _join(self, here: str, there: str, without: frozenset[str]) -> Leg | None:
        own = self._legs[here].get(there)
        if own and not self._least_latency and without.isdisjoint(own.links):
            return own
        before, chain = self._tree(min(here, there), without), [max(here, there)]
        if chain[0] not in before:
            return None
        while before[chain[-1]] != chain[-1]:
            chain.append(before[chain[-1]])
        chain = chain if chain[0] == here else chain[::-1]
        return reduce(Leg.then, (self._legs[a][b] for a, b in zip(chain, chain[1:])), SAME_NODE)

    def _search(self, source: str, without: frozenset[str]) -> dict[str, str]:
        """Return the site before each that can be reached, by Dijkstra's method."""
        before: dict[str, str] = {}
        frontier = [(0.0, 0, source, source)]
        while frontier:
            latency, hops, site, last = heappop(frontier)
            if site not in before:
                before[site] = last
                for other, leg in self._legs[site].items():
                    if other not in before and without.isdisjoint(leg.links):
                        heappush(frontier, (latency + leg.latency, hops + 1, other, site))
        return before
