"""Single sites and links, and where on the Earth they are."""

from collections.abc import Callable, Sequence
from math import asin, cos, dist, radians, sin, sqrt
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Protocol, TypeVar

from watsapi.errors import InputError
from watsapi.file_reports import FileReport, Reader

EARTH_RADIUS_M = 6_371_009.0
LIGHT_IN_FIBRE = 2e8
T = TypeVar("T")


class SiteSource(Protocol):
    """As much of a scenario as reading its sites needs."""

    def error(self, key: str, problem: str) -> InputError: ...
    def warn(self, key: str, problem: str) -> None: ...
    def path(self, key: str, name: str) -> Path: ...
    def read(self, key: str, file: str, reader: Reader[T]) -> tuple[T, FileReport]: ...
    def note(self, key: str, report: FileReport) -> None: ...
    def shared(self, make: Callable[[], T], purpose: str, *parts: object) -> T: ...


class Place(NamedTuple):
    latitude: float
    longitude: float

    def distance_to(self, other: "Place") -> float:
        """Return the metres along a great circle."""
        here, there = radians(self.latitude), radians(other.latitude)
        across = cos(here) * cos(there) * sin(radians(other.longitude - self.longitude) / 2) ** 2
        return 2 * EARTH_RADIUS_M * asin(min(1.0, sqrt(sin((there - here) / 2) ** 2 + across)))

    def seen_from(self, centre: "Place") -> tuple[float, float]:
        """Return the metres east and north of a place that is near, as within a city."""
        return (
            EARTH_RADIUS_M * radians(self.east_of(centre)) * cos(radians(centre.latitude)),
            EARTH_RADIUS_M * radians(self.latitude - centre.latitude),
        )

    def east_of(self, other: "Place") -> float:
        """Return the degrees of longitude from another place, the short way round."""
        return (self.longitude - other.longitude + 180) % 360 - 180


def middle_of(places: Sequence[Place]) -> Place:
    """Return the mean of places that are near each other, also on both sides of 180°."""
    first = places[0]
    east = fmean(place.east_of(first) for place in places)
    return Place(fmean(place.latitude for place in places), first.longitude + east)


class SiteSpec(NamedTuple):
    """One site. `group` is the name of the `[[sites]]` table that it comes from.

    `point` is in metres if it `is_to_scale`. A graph file's layout is not, and is only drawn.
    """

    name: str
    latency: float
    bandwidth: float
    place: Place | None = None
    group: str = ""
    point: tuple[float, float] | None = None
    dwell: float | None = None
    is_to_scale: bool = True

    @property
    def metres(self) -> tuple[float, float] | None:
        """Its point, if distances can be taken from that."""
        return self.point if self.is_to_scale else None


class LinkSpec(NamedTuple):
    """One link between two sites.

    `table` is the position of its `[[links]]` table, if it has one.
    """

    between: tuple[str, str]
    latency: float
    bandwidth: float
    overhead: float = 0.0
    table: int | None = None
    price_per_gb: float = 0.0
    joules_per_gb: float = 0.0

    @property
    def is_tolled(self) -> bool:
        return bool(self.price_per_gb or self.joules_per_gb)


def fibre_latency(first: SiteSpec, second: SiteSpec) -> float | None:
    if first.place and second.place:
        return first.place.distance_to(second.place) / LIGHT_IN_FIBRE
    if first.metres and second.metres:
        return dist(first.metres, second.metres) / LIGHT_IN_FIBRE
    return None
