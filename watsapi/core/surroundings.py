"""What a scheduler can know beyond its own books: the ways between nodes, and others' load."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Callable, Mapping, NamedTuple, Optional, Sequence, Tuple

from watsapi.core.routes import AVOIDED, Mesh, Routes
from watsapi.core.way import DOWN, SAME_NODE, UP, Leg, Way

if TYPE_CHECKING:
    from watsapi.platforms.devices.device import Device

# A node's rates for small and for bulk data, in one direction and then in the other.
Rates = Tuple[float, ...]
_WIRED: Rates = (inf,) * 4
# The number of a worker's tasks, their flops and their cores, and then each of their needs.
Load = Sequence[float]
# When it was made, the load in all, and the load from each scheduler.
LoadReport = Tuple[float, Load, Mapping[int, Load]]
# Returns the newest report from a worker, given a way to tell how long news takes.
LoadReports = Callable[[int, Callable[[], float]], Optional[LoadReport]]


_NO_WAY = Way(0.0, inf, inf, 0.0)
_MOST_KEPT = 10_000


class Chart(NamedTuple):
    """Each node's site, and the legs between the sites that a run can use, by source and target.

    Where routes mend, there is a `mesh`, and `access` has the leg from a node to its site.
    """

    sites: Mapping[str, str]
    legs: Mapping[str, Mapping[str, Leg]]
    mesh: Mesh | None
    access: Mapping[str, Leg]


class Map:
    """A chart at some time: devices move between sites, and the links in `down` are cut.

    It has `routes` if those mend. Its `watchers` are called when a link or a route has changed.
    """

    def __init__(self, chart: Chart, devices: Mapping[str, Device]) -> None:
        self.devices = devices
        self.down: set[str] = set()
        self.routes = Routes(chart.mesh) if chart.mesh else None
        self.watchers: dict[Callable[[], None], None] = {}
        self._legs, self._access = chart.legs, chart.access
        self._sites = {node: site for node, site in chart.sites.items() if node not in devices}
        self._mended: dict[tuple[str, str], Leg] = {}
        # The ways to each wired node from a site at some rates, and those of the latest source.
        self._known: dict[tuple[str, Rates], dict[str, Way]] = {}
        self._source, self._time, self._ways = "", 0.0, {}  # type: str, float, dict[str, Way]
        self._own_rates = _WIRED

    def switch(self, subject: str, is_down: bool) -> None:
        """Hear that a link is down or up, or that routes now avoid it or take it again."""
        if not subject.startswith(AVOIDED):
            self.down.add(subject) if is_down else self.down.discard(subject)
        if self.routes:
            self.routes.switch(subject, is_down)
            self._mended, self._known, self._source = {}, {}, ""
        for watcher in list(self.watchers):
            watcher()

    def site(self, node: str, now: float) -> str:
        """Return where a node is, or was last if it is out of range."""
        return self._sites.get(node) or self.devices[node].last_site(now)

    def is_connected(self, node: str, now: float) -> bool:
        device = self.devices.get(node)
        return device is None or device.is_in_range(now)

    def leg(self, source: str, target: str, now: float) -> Leg:
        if source == target:
            return SAME_NODE
        # These two spell `site` out, as every transfer and estimate comes through here.
        here = self._sites.get(source) or self.devices[source].last_site(now)
        there = self._sites.get(target) or self.devices[target].last_site(now)
        return self._legs[here][there] if self.routes is None else self.between(here, there)

    def between(self, here: str, there: str) -> Leg:
        """Return the leg that is in force between the nodes of two sites, where routes mend."""
        assert self.routes
        if (here, there) not in self._mended:
            ends = self._access[here].then(self._access[there])
            self._mended[here, there] = ends.then(self.routes.between(here, there))
        return self._mended[here, there]

    def is_blocked(self, leg: Leg) -> bool:
        return bool(self.down) and not self.down.isdisjoint(leg.links)

    def is_blocked_between(self, source: str, target: str, now: float) -> bool:
        return bool(self.down) and self.is_blocked(self.leg(source, target, now))

    def is_cut(self, source: str, target: str, now: float) -> bool:
        """Tell whether a route is blocked, and no other will take its place."""
        if not self.is_blocked_between(source, target, now):
            return False
        sites = self.site(source, now), self.site(target, now)
        return not (self.routes and self.routes.mended(*sites))

    def way(self, source: str, target: str, now: float) -> Way:
        """Return the way between two nodes now.

        A policy asks this for every worker, so ways that cannot have changed are kept.
        """
        if source == target:
            return _NO_WAY
        if source != self._source or now != self._time:
            if len(self._known) > _MOST_KEPT:
                self._known = {}
            self._own_rates = self._rates(source, now, UP, DOWN)
            place = self.site(source, now), self._own_rates
            self._source, self._time, self._ways = source, now, self._known.setdefault(place, {})
        way = self._ways.get(target)
        if way is None:
            leg = self.leg(source, target, now)
            ends = zip(self._own_rates, self._rates(target, now, DOWN, UP))
            if self._shares_air(source, target, now):
                rates = [min(leg.bandwidth, 1 / (1 / one + 1 / other)) for one, other in ends]
            else:
                rates = [min(leg.bandwidth, *both) for both in ends]
            way = Way(leg.latency, rates[0], rates[1], leg.overhead)
            if rates[2:] != rates[:2]:
                way.back = Way(leg.latency, rates[2], rates[3], leg.overhead)
            if target not in self.devices:
                self._ways[target] = way
        return way

    def _shares_air(self, source: str, target: str, now: float) -> bool:
        one, other = self.devices.get(source), self.devices.get(target)
        return bool(one and other and one.shares_air_with(other, now))

    def _rates(self, node: str, now: float, there: str, back: str) -> Rates:
        device = self.devices.get(node)
        if not (device and device.radio):
            return _WIRED
        rates = device.expected_rates(now, there)
        return rates + (device.expected_rates(now, back) if device.radio.spec.function else rates)
