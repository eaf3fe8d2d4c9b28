"""At which access point a device is, at any time."""

from __future__ import annotations

from bisect import bisect
from itertools import takewhile
from math import inf
from random import Random
from typing import Iterator, NamedTuple, Optional, Sequence, Tuple

Visit = Tuple[float, Optional[str]]


class AccessPoint(NamedTuple):
    """Where a site's access point is, in metres, and how long devices stay there on average."""

    site: str
    x: float
    y: float
    dwell: float


class Itinerary:
    """A device's (time, site) visits, drawn as far as they are asked for.

    The site is None while it is out of range. `stay` has the start, the end and the site of the
    visit that was last asked about.
    """

    def __init__(self, visits: Iterator[Visit]) -> None:
        self._coming = visits
        self._times: list[float] = [-inf]
        self._sites: list[str | None] = [None]
        self.stay: tuple[float, float, str | None] = (0.0, 0.0, None)

    def __iter__(self) -> Iterator[Visit]:
        return self._visits(1)

    def site(self, time: float) -> str | None:
        began, ends, _ = self.stay
        if not began <= time < ends:
            index = self._index(time)
            self.stay = self._times[index], self._times[index + 1], self._sites[index]
        return self.stay[2]

    def next_move(self, time: float) -> float:
        """Return the end of the visit at some time. The next one may be to the same site."""
        self.site(time)
        return self.stay[1]

    def last_site(self, time: float) -> str | None:
        return next(filter(None, reversed(self._sites[: self._index(time) + 1])), None)

    def sites(self, start: float, end: float) -> list[str | None]:
        """Return the site of each visit from one time to another. A site may come twice running."""
        return self._sites[self._index(start) : self._index(end) + 1]

    def next_connected(self, time: float, within: float) -> float:
        for at, site in self._visits(self._index(time)):
            if site or at > time + within:
                return max(at, time) if site else inf
        return inf

    def _visits(self, index: int) -> Iterator[Visit]:
        while True:
            if index == len(self._times):
                self._extend()
            if self._times[index] == inf:
                return
            yield self._times[index], self._sites[index]
            index += 1

    def _index(self, time: float) -> int:
        while self._times[-1] <= time:
            self._extend()
        return bisect(self._times, time) - 1

    def _extend(self) -> None:
        time, site = next(self._coming, (inf, None))
        self._times.append(time)
        self._sites.append(site)


def between(visits: Iterator[Visit], first: float, last: float) -> Iterator[Visit]:
    """Cut visits to the time from `first` to `last`, outside which the device is out of range."""
    stay: Visit = (first, None)
    for time, site in takewhile(lambda visit: visit[0] < last, visits):
        if time > first:
            yield stay
        stay = max(time, first), site
    yield stay
    yield last, None


def dwelling(rng: Random, points: Sequence[AccessPoint]) -> Iterator[Visit]:
    """Stay at an access point for an exponential time, and then appear at any other."""
    time, here = 0.0, rng.randrange(len(points))
    yield time, points[here].site
    while len(points) > 1:
        time += rng.expovariate(1 / points[here].dwell)
        here = (here + rng.randrange(1, len(points))) % len(points)
        yield time, points[here].site
