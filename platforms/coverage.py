"""Lay a scenario's access points, its area and its devices' tracks out on one plane, in metres."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from statistics import fmean

import numpy as np

from watsapi.errors import suggestion
from watsapi.platforms.devices.itinerary import AccessPoint
from watsapi.platforms.devices.mobility import DWELL, MODELS, Movement, Waypoint
from watsapi.platforms.devices.track import Track
from watsapi.platforms.track_files import RecordedTrack
from watsapi.platforms.tracks import tracks_of
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.clock import Zeros
from watsapi.scenario.coordinates import Point
from watsapi.scenario.places import Place
from watsapi.scenario.schema import Scenario


class Coverage:
    """Latitudes and longitudes count from the middle of the access points."""

    def __init__(
        self, scenario: Scenario, radius: float, devices: Sequence[str], zeros: Zeros
    ) -> None:
        self._devices, self._zeros = devices, zeros
        self._scenario, self._radius, mobility = scenario, radius, scenario.mobility
        sites = [scenario.network.by_name[name] for name in scenario.access_points]
        places = [site.place for site in sites if site.place]
        self._middle = Place(*map(fmean, zip(*places, strict=True))) if places else None
        self._movement = movement_of(scenario, DWELL, "tracks")
        if mobility and mobility.model == DWELL and not sites:
            raise scenario.error(
                "mobility.model", "dwell needs radio.access_points. Name the sites."
            )
        self.access_points = []
        for site in sites:
            point = site.place or site.metres
            if (
                mobility
                and mobility.model != DWELL
                and (not point or bool(site.place) != bool(places))
            ):
                remedy = "Give all access points x and y, or all a latitude and a longitude."
                raise scenario.error("sites", f"devices cannot find {site.name!r}. {remedy}")
            dwell = site.dwell or (mobility.dwell if mobility else 0.0)
            self.access_points.append(
                AccessPoint(site.name, *self._flat(point or (0.0, 0.0)), dwell)
            )

    def movement(self, device: str) -> Movement | None:
        """Return how one of the scenario's moving devices moves."""
        movement = self._area
        if not movement or movement.model != "tracks":
            return movement
        track = self._tracks[device]
        waypoints = _from_time_zero([(time, *self._flat(at)) for time, at in track.fixes])
        movement = replace(movement, waypoints=waypoints)
        self._check_it_is_on_the_map(track.label, movement)
        return movement

    @cached_property
    def _area(self) -> Movement | None:
        """Unless stated, the area is the rectangle round the access points, with a margin."""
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

    @cached_property
    def _tracks(self) -> dict[str, RecordedTrack]:
        return tracks_of(self._scenario, self._devices, self._zeros, in_degrees=bool(self._middle))

    def _flat(self, point: Point) -> Point:
        return point.seen_from(self._middle) if isinstance(point, Place) and self._middle else point

    def _check_it_is_on_the_map(self, name: str, movement: Movement) -> None:
        places = {point.site: (point.x, point.y) for point in self.access_points} or {"": (0, 0)}
        end, x, y = movement.waypoints[-1]
        visits = Track(movement, 0, name).visits(places, self._radius)
        if all(site is None for _, site in takewhile(lambda visit: visit[0] <= end, visits)):
            away = min(abs(complex(x - east, y - north)) for east, north in places.values())
            raise self._scenario.error(
                "mobility.file",
                f"{name} is off the map: it never comes within {self._radius:g} m of an access "
                f"point, and ends {away:,.0f} m from the nearest. Check the coordinates and their "
                "order, or raise radio.range.",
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
    if how.model not in (known := [*(name for name in MODELS if name != "tracks"), *more_models]):
        hint = suggestion(how.model, known)
        raise scenario.error("mobility.model", f"there is no model {how.model!r}. {hint}")
    (width, height), (slowest, fastest) = how.area, how.speed
    return Movement(how.model, width, height, slowest, fastest, how.pause, how.step, how.memory)
