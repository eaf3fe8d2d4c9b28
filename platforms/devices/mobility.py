"""Ways of moving in a rectangle round the origin.

A model yields (time, x, y) waypoints for ever, from time 0, between which a device goes straight.
To add one, write such a function and list it in `MODELS`.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from math import cos, hypot, inf, pi, sin, sqrt
from random import Random
from typing import Callable, Generator, Iterator, Sequence, Tuple

Waypoint = Tuple[float, float, float]


@dataclass(frozen=True)
class Movement:
    """Lengths are in metres and speeds in m/s. The rectangle lies round `centre`.

    A device that follows a file has its own `waypoints`, and may be absent before and after them.
    """

    model: str
    width: float
    height: float
    slowest: float
    fastest: float
    longest_pause: float
    step: float
    memory: float
    centre: Sequence[float] = (0.0, 0.0)
    waypoints: Sequence[Waypoint] = ()
    is_absent_outside: bool = False

    @property
    def presence(self) -> tuple[float, float]:
        """From when and until when the device is there."""
        if not (self.waypoints and self.is_absent_outside):
            return 0.0, inf
        return self.waypoints[0][0], self.waypoints[-1][0]

    def anywhere(self, rng: Random) -> tuple[float, float]:
        return (rng.random() - 0.5) * self.width, (rng.random() - 0.5) * self.height


def random_walk(rng: Random, how: Movement) -> Iterator[Waypoint]:
    """Take a new direction and speed at every step, and bounce off the walls."""
    here = (0.0, *how.anywhere(rng))
    yield here
    while True:
        speed, angle = rng.uniform(how.slowest, how.fastest), rng.uniform(0, 2 * pi)
        here, _, _ = yield from _step(here, speed * cos(angle), speed * sin(angle), how)


def random_waypoint(rng: Random, how: Movement) -> Iterator[Waypoint]:
    """Go to a random place at a random speed, pause there, and do it again."""
    time, (x, y) = 0.0, how.anywhere(rng)
    yield time, x, y
    while True:
        to_x, to_y = how.anywhere(rng)
        time += hypot(to_x - x, to_y - y) / rng.uniform(how.slowest, how.fastest)
        x, y = to_x, to_y
        yield time, x, y
        time += rng.uniform(0, how.longest_pause)
        yield time, x, y


def gauss_markov(rng: Random, how: Movement) -> Iterator[Waypoint]:
    """Keep a share `memory` of the last step's velocity. The mean speed is mid-range."""
    deviation = (how.slowest + how.fastest) / 2 / sqrt(pi / 2)
    renewal = deviation * sqrt(1 - how.memory**2)
    here = (0.0, *how.anywhere(rng))
    east, north = rng.gauss(0, deviation), rng.gauss(0, deviation)
    yield here
    while True:
        here, east, north = yield from _step(here, east, north, how)
        east, north = (how.memory * v + rng.gauss(0, renewal) for v in (east, north))


def recorded(rng: Random, how: Movement) -> Iterator[Waypoint]:
    """Follow a track from a file. Before its start and after its end, stand still there."""
    yield (0.0, *how.waypoints[0][1:])
    yield from (point for point in how.waypoints if point[0] > 0)
    time, x, y = how.waypoints[-1]
    yield from ((time + 60.0 * minutes, x, y) for minutes in count(1))


def _step(
    start: Waypoint, east: float, north: float, how: Movement
) -> Generator[Waypoint, None, tuple[Waypoint, float, float]]:
    """Yield each bounce and the step's end. Return that, with the velocity by then."""
    time, x, y = start
    left = how.step
    while left > 0:
        to_side, to_end = _to_wall(x, east, how.width), _to_wall(y, north, how.height)
        going = min(left, to_side, to_end)
        time, x, y, left = time + going, x + east * going, y + north * going, left - going
        east, north = -east if going == to_side else east, -north if going == to_end else north
        yield time, x, y
    return (time, x, y), east, north


def _to_wall(place: float, velocity: float, size: float) -> float:
    wall = size / 2 if velocity > 0 else -size / 2
    return max(0.0, (wall - place) / velocity) if velocity else inf


MODELS: dict[str, Callable[[Random, Movement], Iterator[Waypoint]]] = {
    "random-walk": random_walk,
    "random-waypoint": random_waypoint,
    "gauss-markov": gauss_markov,
    "tracks": recorded,
}
# Devices stay at one access point and then appear at another, so they have no waypoints.
DWELL = "dwell"
