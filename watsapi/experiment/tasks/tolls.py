"""The bytes of a task run that crossed each link with a price or an energy."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from math import inf
from operator import attrgetter
from typing import NamedTuple

from watsapi.core.functions import Life
from watsapi.core.scheduling.records import Carried
from watsapi.core.surroundings import Map
from watsapi.deployments.routing import ReplayedMap
from watsapi.experiment.energy.drawing import Toll
from watsapi.experiment.tasks.cases import TaskRun


class Stretch(NamedTuple):
    """A time in which a transfer kept to some `hops`, where it could carry `room` bytes."""

    hops: Sequence[str]
    start: float
    end: float
    room: float


class Crossing:
    """A transfer between two `sites`, which keeps its route until a failed link blocks that.

    It then stands still until there is a route that is up. Its bytes are divided among the routes
    by their time and their bandwidth, which is exact unless other traffic slowed it.
    """

    def __init__(self, row: Carried, sites: tuple[str, str], map: Map | None) -> None:
        self.row, self.sites, self._map = row, sites, map
        self._stretches: list[Stretch] = []
        self._since = row.start
        self._leg = map.between(*sites) if map and map.routes else None
        self._is_blocked = bool(map and self._leg and map.is_blocked(self._leg))

    def follow(self, now: float) -> None:
        """Hear that a link or a route has changed."""
        assert self._map
        assert self._leg
        if self._is_blocked or self._map.is_blocked(self._leg):
            self._close(now)
            self._leg = self._map.between(*self.sites)
            self._is_blocked = self._map.is_blocked(self._leg)

    def parts(self) -> Iterator[tuple[Sequence[str], tuple[float, float, float]]]:
        """Yield the hops of each route that it took, with the start, the end and the bytes."""
        row = self.row
        if not self._stretches:
            yield self._leg.hops if self._leg else (), (self._since, row.end, row.size)
            return
        self._close(row.end)
        total = sum(stretch.room for stretch in self._stretches)
        for hops, start, end, room in self._stretches:
            yield hops, (start, end, row.size * room / total)

    def _close(self, now: float) -> None:
        if self._leg and not self._is_blocked and now > self._since:
            room = (now - self._since) * self._leg.bandwidth
            self._stretches.append(Stretch(self._leg.hops, self._since, now, room))
        self._since = now


def tolls(
    run: TaskRun, traffic: Sequence[Carried], containers: Mapping[int, Sequence[Life]]
) -> Iterator[Toll]:
    """Yield each tolled link with the transfers and the pulls of images that crossed it."""
    platform, registry = run.case.platform, run.case.deployment.registry
    tolled = {i: link for i, link in enumerate(platform.topology.links) if link.is_tolled}
    if not tolled:
        return
    pulls = [
        Carried(registry.name, "", worker, life.pulled_bytes, life.created, life.pulled)
        for worker, lives in containers.items()
        for life in lives
        if registry and life.pulled_bytes
    ]
    carried = defaultdict(list)
    for crossing in _crossings(run, [*traffic, *pulls]):
        for hops, part in crossing.parts():
            for hop in platform.topology.taken(*crossing.sites, hops) or ():
                carried[hop.index].append(part)
    for index, link in tolled.items():
        supplies = [platform.supplies.at_site(site) for site in link.between]
        yield Toll(" to ".join(link.between), link, supplies, carried[index])


def _in_turn(rows: list[Carried]) -> Iterator[Carried]:
    """Start each transfer no sooner than the one before it between the same nodes had ended."""
    ends: dict[tuple[str, str, int], float] = {}
    for end, together in groupby(sorted(rows, key=attrgetter("end")), attrgetter("end")):
        own = [row._replace(start=max(row.start, ends.get(row[:3], -inf))) for row in together]
        ends |= {row[:3]: end for row in own}
        yield from own


def _crossings(run: TaskRun, rows: list[Carried]) -> list[Crossing]:
    """Replay the links' failures. A transfer keeps to the sites where its ends were at first."""
    nodes, workers = run.case.platform.nodes, run.case.deployment.workers
    replay = ReplayedMap(run.case.deployment, run.seed)
    crossings: list[Crossing] = []
    under_way: list[Crossing] = []

    def follow(time: float) -> None:
        under_way[:] = [crossing for crossing in under_way if crossing.row.end > time]
        for crossing in under_way:
            crossing.follow(time)

    for row in sorted(_in_turn(rows), key=lambda row: row.start):
        replay.advance(row.start, follow)
        source, target = (nodes[name] if name else workers[row.worker] for name in row[:2])
        sites = replay.site(source, row.start), replay.site(target, row.start)
        crossings.append(Crossing(row, sites, replay.map))
        under_way.append(crossings[-1])
    replay.advance(max((row.end for row in rows), default=-inf), follow)
    return crossings
