"""What a scheduler can know beyond its own books: the ways between nodes, and others' load."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Callable, Mapping, NamedTuple, Optional, Sequence, Tuple

from watsapi.core.way import Way

if TYPE_CHECKING:
    from watsapi.platforms.devices.device import Device

# The number of a worker's tasks, their flops, and then each of their needs.
Load = Sequence[float]
# When it was made, the load in all, and the load from each scheduler.
LoadReport = Tuple[float, Load, Mapping[int, Load]]
# Returns the newest report from a worker, given a way to tell how long news takes.
LoadReports = Callable[[int, Callable[[], float]], Optional[LoadReport]]


class Leg(NamedTuple):
    """The way from one site to another. `links` names those on it that may fail."""

    latency: float
    bandwidth: float
    overhead: float = 0.0
    links: Sequence[str] = ()


SAME_NODE, _NO_WAY = Leg(0.0, inf), Way(0.0, inf, inf, 0.0)


class Chart(NamedTuple):
    """Each node's site, and the legs between the sites that a run can use, by source and target."""

    sites: Mapping[str, str]
    legs: Mapping[str, Mapping[str, Leg]]


class Map:
    """A chart at some time: devices move between sites, and the links in `down` are cut."""

    def __init__(self, chart: Chart, devices: Mapping[str, Device]) -> None:
        self.devices = devices
        self.down: set[str] = set()
        self._legs = chart.legs
        self._sites = {node: site for node, site in chart.sites.items() if node not in devices}
        # The ways to each wired node from a site at some rates, and those of the latest source.
        self._known: dict[tuple[str, float, float], dict[str, Way]] = {}
        self._source, self._time, self._ways = "", 0.0, {}  # type: str, float, dict[str, Way]

    def site(self, node: str, now: float) -> str:
        """Return where a node is, or was last if it is out of range."""
        return self._sites.get(node) or self.devices[node].last_site(now)

    def is_connected(self, node: str, now: float) -> bool:
        device = self.devices.get(node)
        return device is None or device.itinerary.site(now) is not None

    def leg(self, source: str, target: str, now: float) -> Leg:
        if source == target:
            return SAME_NODE
        here = self._sites.get(source) or self.devices[source].last_site(now)
        return self._legs[here][self._sites.get(target) or self.devices[target].last_site(now)]

    def is_cut(self, source: str, target: str, now: float) -> bool:
        return bool(self.down) and not self.down.isdisjoint(self.leg(source, target, now).links)

    def way(self, source: str, target: str, now: float) -> Way:
        """A policy asks this for every worker, so ways that cannot have changed are kept."""
        if source == target:
            return _NO_WAY
        if source != self._source or now != self._time:
            place = (self.site(source, now), *self._rates(source, now))
            self._source, self._time, self._ways = source, now, self._known.setdefault(place, {})
        way = self._ways.get(target)
        if way is None:
            leg, ends = self.leg(source, target, now), (source, target)
            rates = zip((leg.bandwidth,) * 2, *(self._rates(node, now) for node in ends))
            bandwidth, bulk_bandwidth = map(min, rates)
            way = Way(leg.latency, bandwidth, bulk_bandwidth, leg.overhead)
            if target not in self.devices:
                self._ways[target] = way
        return way

    def _rates(self, node: str, now: float) -> tuple[float, float]:
        level = self.devices[node].level(now) if node in self.devices else None
        return (level.bandwidth, level.bulk_bandwidth) if level else (inf, inf)
