"""Lay a scenario's access points, its area and its devices' tracks out on one plane, in metres."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from statistics import fmean

import numpy as np

from watsapi.errors import suggestion
from watsapi.platforms.devices.itinerary import AccessPoint
from watsapi.platforms.devices.mobility import DWELL, MODELS, Movement, Waypoint
from watsapi.platforms.devices.track import Track
from watsapi.platforms.tracks import tracks_of
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.clock import Zeros
from watsapi.scenario.coordinates import Point
from watsapi.scenario.places import Place, middle_of
from watsapi.scenario.schema import Scenario


class Plane:
    """Turns latitudes and longitudes into metres east and north of the middle of some points."""

    def __init__(self, points: Iterable[Point | None]) -> None:
        places = [point for point in points if isinstance(point, Place)]
        self.middle = middle_of(places) if places else None

    def flat(self, point: Point) -> Point:
        return point.seen_from(self.middle) if isinstance(point, Place) and self.middle else point

    def movements(
        self, scenario: AnyScenario, how: Movement, devices: Sequence[str], zeros: Zeros
    ) -> dict[str, Movement]:
        """Return how each of some devices moves: all alike, or each along its recorded track."""
        if how.model != "tracks" or not devices:
            return dict.fromkeys(devices, how)
        tracks = tracks_of(scenario, devices, zeros, in_degrees=bool(self.middle))
        return {
            name: replace(how, waypoints=_from_time_zero([(t, *self.flat(at)) for t, at in fixes]))
            for name, (_, _, fixes, _) in tracks.items()
        }


class Coverage:
    """A task scenario's access points, which reach some `radius`, and its moving devices."""

    def __init__(
        self, scenario: Scenario, radius: float, devices: Sequence[str], zeros: Zeros
    ) -> None:
        self._devices, self._zeros = devices, zeros
        self._scenario, self._radius, mobility = scenario, radius, scenario.mobility
        sites = [scenario.network.by_name[name] for name in scenario.access_points]
        self._plane = Plane(site.place for site in sites)
        self._movement = movement_of(scenario, DWELL)
        if mobility and mobility.model == DWELL and not sites:
            raise scenario.error(
                "mobility.model", "dwell needs radio.access_points. Name the sites."
            )
        self.access_points = []
        for site in sites:
            point = site.place or site.metres
            is_odd = not point or bool(site.place) != bool(self._plane.middle)
            if mobility and mobility.model != DWELL and is_odd:
                remedy = "Give all access points x and y, or all a latitude and a longitude."
                raise scenario.error("sites", f"devices cannot find {site.name!r}. {remedy}")
            dwell = site.dwell or (mobility.dwell if mobility else 0.0)
            self.access_points.append(
                AccessPoint(site.name, *self._plane.flat(point or (0.0, 0.0)), dwell)
            )

    @cached_property
    def movements(self) -> dict[str, Movement]:
        """How each of the moving devices moves."""
        if not (area := self._area()):
            return {}
        movements = self._plane.movements(self._scenario, area, self._devices, self._zeros)
        self._warn_of_the_uncovered({n: how for n, how in movements.items() if how.waypoints})
        return movements

    def _area(self) -> Movement | None:
        """Return the movement with its area, by default a rectangle round the access points."""
        movement, mobility, points = self._movement, self._scenario.mobility, self.access_points
        if not (movement and mobility and points) or movement.model in (DWELL, "tracks"):
            return movement
        if "area" in mobility.model_fields_set:
            for point in points:
                if abs(point.x) > movement.width / 2 or abs(point.y) > movement.height / 2:
                    self._scenario.warn(
                        "mobility.area",
                        f"{point.site} lies outside it, as it is centred on [0, 0]. Widen it, or "
                        "remove the key to have it fit the access points.",
                    )
                    break
            return movement
        spans = [(min(axis), max(axis)) for axis in zip(*((p.x, p.y) for p in points), strict=True)]
        width, height = (most - least + self._radius for least, most in spans)
        return replace(movement, width=width, height=height, centre=list(map(fmean, spans)))

    def _warn_of_the_uncovered(self, movements: dict[str, Movement]) -> None:
        places = {point.site: (point.x, point.y) for point in self.access_points} or {"": (0, 0)}

        def is_covered(how: Movement) -> bool:
            visits, end = Track(how, 0, "").visits(places, self._radius), how.waypoints[-1][0]
            return any(site is not None for _, site in takewhile(lambda v: v[0] <= end, visits))

        if names := [name for name, how in movements.items() if not is_covered(how)]:
            _, x, y = movements[names[0]].waypoints[-1]
            away = min(abs(complex(x - east, y - north)) for east, north in places.values())
            more = f" That holds for {len(names):,} of the {len(movements):,} devices." * bool(
                names[1:]
            )
            self._scenario.warn(
                "mobility.file",
                f"{names[0]} never comes within {self._radius:g} m of an access point, and ends "
                f"{away:,.0f} m from the nearest.{more} If that is not meant, check the "
                "coordinates and their order, or raise radio.range.",
            )


def _from_time_zero(waypoints: list[Waypoint]) -> list[Waypoint]:
    """Cut off what comes before the run, and begin where the device has got to by then."""
    if waypoints[0][0] >= 0:
        return waypoints
    times, xs, ys = np.array(waypoints).T
    start = 0.0, float(np.interp(0, times, xs)), float(np.interp(0, times, ys))
    return [start, *(point for point in waypoints if point[0] > 0)]


def movement_of(scenario: AnyScenario, *more_models: str) -> Movement | None:
    if not (how := scenario.mobility):
        return None
    if how.model not in (known := [*MODELS, *more_models]):
        hint = suggestion(how.model, known)
        raise scenario.error("mobility.model", f"there is no model {how.model!r}. {hint}")
    (width, height), (slowest, fastest) = how.area, how.speed
    return Movement(
        how.model,
        width,
        height,
        slowest,
        fastest,
        how.pause,
        how.step,
        how.memory,
        is_absent_outside=how.model == "tracks" and how.outside_track == "absent",
    )
