"""A scenario's platform: its nodes, its routes, and the XML file that SimGrid loads."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import product
from pathlib import Path
from typing import TypeVar

from watsapi.core.surroundings import Chart
from watsapi.core.way import Leg
from watsapi.platforms.nodes import Node, listed_nodes, origin_sites, registry_of
from watsapi.platforms.own_hosts import Surveyor, adopted
from watsapi.platforms.own_xml import OwnXml
from watsapi.platforms.supplies import Supplies
from watsapi.platforms.topology import LOCAL, Route, topology_of
from watsapi.platforms.xml_file import XmlFile
from watsapi.scenario.clock import Zeros
from watsapi.scenario.schema import Scenario

T = TypeVar("T")
# On more sites than this, a workflow's routes between workers are added as it uses them.
FEW_SITES = 50


class _BySite(Mapping[str, T]):
    """A value for each of some sites, which is worked out when first asked for."""

    def __init__(self, sites: Collection[str], find: Callable[[str], T]) -> None:
        self._sites, self._find = sites, cache(find)

    def __getitem__(self, site: str) -> T:
        if site not in self._sites:
            raise KeyError(site)
        return self._find(site)

    def __iter__(self) -> Iterator[str]:
        return iter(self._sites)

    def __len__(self) -> int:
        return len(self._sites)


def _channels(node: Node) -> list[str]:
    """Name the links that stand for a node's airtime: its access points', or else its own."""
    radio = node.device and node.device.radio
    if not (radio and radio.has_airtime):
        return []
    return [radio.channel_name(node.name, site) for site in node.sites]


class Platform:
    """A task scenario's nodes and the routes between them. Its XML is written into `scratch`.

    Only SimGrid can say what a user's file or template describes, so `survey` is asked for that.
    """

    def __init__(self, scenario: Scenario, scratch: Path, survey: Surveyor, zeros: Zeros) -> None:
        self._scenario = scenario
        self._scratch, self._survey = scratch, survey
        self.topology, self.supplies = topology_of(scenario), Supplies(scenario, zeros)
        self.nodes = listed_nodes(scenario, zeros, self.supplies)
        self.registry = registry_of(scenario, self.nodes)
        if self.registry and not scenario.platform.file:
            self.nodes[self.registry.name] = self.registry
        self._shared_air = bool(scenario.radio and scenario.radio.shared)
        self.own: OwnXml | None = None
        if scenario.platform.file or scenario.platform.template:
            self.own = self.xml.own
            assert self.own
            found = survey(self.xml, [])
            self.own.take_stock(found.hosts, found.links)
            self.nodes = adopted(scenario, self.nodes, self.supplies, self.own, found)
            if scenario.platform.file:
                self.registry = registry_of(scenario, self.nodes)

    @cached_property
    def xml(self) -> XmlFile:
        """The file, with only those routes between sites that a run or a probe can use."""
        topology, nodes = self.topology, list(self.nodes.values())
        by_site = defaultdict(list)
        for node in nodes:
            by_site[node.site].append(node)
        hosts = self._scenario.scheduler_hosts
        senders = {node.site for node in nodes if not node.group or node.name in hosts}
        points = self._scenario.access_points
        ends, has_workflows = {*by_site, *points}, self._scenario.has_workflows
        is_partial = has_workflows and len(ends) > FEW_SITES and not self._scenario.has_own_xml
        if not is_partial:
            senders |= {*origin_sites(self.nodes), *(ends if has_workflows else ())}
        used = [*product(senders, ends), *(link.between for link in topology.links)]
        order = {name: index for index, name in enumerate(topology.sites)}
        pairs = {(a, b) if order[a] < order[b] else (b, a) for a, b in used if a != b and order}
        file = XmlFile(
            self._scenario,
            self._scratch,
            "sites.xml.j2",
            sites=list(topology.sites.values()),
            links=topology.links,
            nodes=nodes,
            nodes_by_site=by_site,
            routes=[(*ends, way) for ends in sorted(pairs) if (way := topology.crossings(*ends))],
            shared_air=self._shared_air,
            uncontended=self._scenario.platform.network_model == "uncontended",
            access_points=points,
            channels=list(dict.fromkeys(c for node in nodes for c in _channels(node))),
            air_bandwidth=next(filter(None, (node.radio_bandwidth for node in nodes)), 1),
        )

        def left_out(here: str, there: str) -> list[str]:
            is_written = (here, there) in pairs or (there, here) in pairs
            hops = [] if is_written else topology.crossings(here, there) or []
            return [hop.name if file.is_uncontended else hop.directed_name for hop in hops]

        if is_partial:
            file.left_out = {site: _BySite(ends, partial(left_out, site)) for site in ends}
        return file

    def routes(self, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Route]:
        """Return the routes between pairs of nodes, both ways."""
        pairs = [*pairs, *((target, source) for source, target in pairs)]
        if not self.own:
            return {pair: self._stated_route(*pair) for pair in pairs}
        looped = sorted(self.own.loopbacks() & {a for a, b in pairs if a == b})
        self.own.leave_out("loopback", "the loopback", looped, "data on one host takes no time.")
        found = self._survey(self.xml, [(a, b) for a, b in pairs if a != b]).routes
        return {
            pair: replace(found.get(pair, LOCAL), overhead=self._overhead(*pair)) for pair in pairs
        }

    def routes_from(self, source: str, targets: Sequence[Node]) -> list[Route]:
        """Return the latency and bandwidth from one node to each of some others, as routes.

        Targets with the same site and radio share one route, whose hops name only one of them.
        """
        if self.own:
            found = self.routes([(source, node.name) for node in targets])
            return [found[source, node.name] for node in targets]
        likes = [(n.site, n.radio_bandwidth, n.name == source) for n in targets]
        named = dict(zip(likes, targets, strict=True))
        routes = {like: self._stated_route(source, node.name) for like, node in named.items()}
        return [routes[like] for like in likes]

    def chart(
        self,
        sources: Sequence[Node],
        targets: Sequence[Node],
        frail: set[str],
        *,
        relayed: bool = False,
    ) -> Chart:
        """Return the legs, both ways, between any of some nodes and any of some others.

        With `relayed`, two targets have a leg too, which only serves estimates. In a platform file
        it leads through the first source, so the file needs no route between them.
        """

        def leg(route: Route) -> Leg:
            links = sorted(filter(route.crosses, frail))
            return Leg(route.latency, route.bandwidth, route.overhead, links)

        nodes, legs = {*sources, *targets}, defaultdict[str, dict[str, Leg]](dict)
        if self._scenario.platform.file:  # It has no sites, so each node stands for one.
            pairs = [(source.name, target.name) for source in sources for target in targets]
            for (source, target), route in self.routes(pairs).items():
                legs[source][target] = leg(route)
            hub, names = sources[0].name, [node.name for node in targets if relayed]
            for here, there in product(names, names):
                if there not in legs[here]:
                    legs[here][there] = legs[here][hub].then(legs[hub][there])
            return Chart({node.name: node.name for node in nodes}, dict(legs), None, {})
        starts, ends = (
            dict.fromkeys(site for node in some for site in node.sites)
            for some in ([*sources, *targets] if relayed else sources, targets)
        )

        def between(*pair: str) -> Leg:
            """Return the leg between two sites. Both ways are summed alike, to round alike."""
            here, there = min(p for p in (pair, pair[::-1]) if p[0] in starts and p[1] in ends)
            return leg(self._between(("a", here), ("b", there)))

        both, first = starts | ends, min(starts | ends)
        for site in both:  # If one site reaches all, then so does each.
            self._between(("a", first), ("b", site))
        reach = {s: ends if s not in ends else both if s in starts else starts for s in both}
        mends = self._scenario.platform.reroute_after is not None
        sites = [self.topology.sites[site] for site in both if mends]
        return Chart(
            {node.name: node.site for node in nodes},
            {site: _BySite(reach[site], partial(between, site)) for site in both},
            self.topology.mesh(lambda crossing: crossing.name) if mends else None,
            {site.name: Leg(site.latency / 2, site.bandwidth) for site in sites},
        )

    def route_at(
        self, source: Node, target: Node, sites: Sequence[str], hops: Sequence[str] = ()
    ) -> Route:
        """Return the route between two nodes while they are in two sites."""
        route = self._between((source.name, sites[0]), (target.name, sites[1]), hops)
        for node, site in zip((source, target), sites, strict=True):
            if node.radio_bandwidth and route is not LOCAL:
                route.hops[f"air {site if self._shared_air else node.name}"] = node.radio_bandwidth
        return route

    def _stated_route(self, source: str, target: str) -> Route:
        ends = self.nodes[source], self.nodes[target]
        return self.route_at(*ends, [node.site for node in ends])

    def _between(
        self, source: tuple[str, str], target: tuple[str, str], hops: Sequence[str] = ()
    ) -> Route:
        if route := self.topology.route(source, target, hops):
            return route
        here, there = source[1], target[1]
        raise self._scenario.error(
            "links", f"no route leads from {here!r} to {there!r}. Add [[links]] between them."
        )

    def _overhead(self, source: str, target: str) -> float:
        ends = self.nodes[source].site, self.nodes[target].site
        crossings = self.topology.crossings(*ends) if self.topology.links else None
        return sum(crossing.link.overhead for crossing in crossings or [])
