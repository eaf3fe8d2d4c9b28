"""What a scheduler can know beyond its own books: the ways between nodes, and others' load."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Callable, Mapping, NamedTuple, Optional, Sequence, Tuple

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


SAME_NODE = Leg(0.0, inf)


class Chart(NamedTuple):
    """Each node's site, and the legs between the sites that a run can use, by source and target."""

    sites: Mapping[str, str]
    legs: Mapping[str, Mapping[str, Leg]]


class Map:
    """A chart at some time: devices move between sites, and the links in `down` are cut."""

    def __init__(self, chart: Chart, devices: Mapping[str, Device]) -> None:
        self.devices = devices
        self.down: set[str] = set()
        self._sites, self._legs = chart

    def site(self, node: str, now: float) -> str:
        """Return where a node is, or was last if it is out of range."""
        device = self.devices.get(node)
        return device.last_site(now) if device else self._sites[node]

    def is_connected(self, node: str, now: float) -> bool:
        device = self.devices.get(node)
        return device is None or device.itinerary.site(now) is not None

    def leg(self, source: str, target: str, now: float) -> Leg:
        if source == target:
            return SAME_NODE
        return self._legs[self.site(source, now)][self.site(target, now)]

    def is_cut(self, source: str, target: str, now: float) -> bool:
        return bool(self.down) and not self.down.isdisjoint(self.leg(source, target, now).links)

    def seconds(self, source: str, target: str, size: int, now: float) -> float:
        """Estimate a transfer on an idle network."""
        if source == target:
            return 0.0
        leg = self.leg(source, target, now)
        seconds = size / leg.bandwidth
        for node in source, target:
            level = self.devices[node].level(now) if node in self.devices else None
            if level:
                seconds = max(seconds, level.seconds(size))
        return leg.latency + seconds
