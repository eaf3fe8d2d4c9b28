"""Which cloudlet each user of a fog is connected to, at the start and later."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from math import dist
from typing import NamedTuple

from watsapi.platforms.devices.track import Track
from watsapi.platforms.hardware import movement_of
from watsapi.scenario.fog import FogScenario, Users


class Arrival(NamedTuple):
    time: float
    user: str
    cloudlet: str


def groups_by_user(scenario: FogScenario) -> dict[str, Users]:
    return {name: group for group in scenario.users for name in group.names}


def visits(scenario: FogScenario) -> Iterator[tuple[str, Users, list[str]]]:
    """Yield each user with the cloudlets that it may connect to, under any seed."""
    planned: dict[str, dict[str, None]] = {}
    for arrival in _planned(scenario):
        planned.setdefault(arrival.user, {})[arrival.cloudlet] = None
    for user, group in groups_by_user(scenario).items():
        yield user, group, scenario.cloudlet_names if group.roams else list(planned[user])


def itinerary(scenario: FogScenario, seed: int) -> list[Arrival]:
    """List all arrivals in order. Every user has one at time 0."""
    arrivals, movement = _planned(scenario), movement_of(scenario)
    places = {
        name: (x, y)
        for group in scenario.cloudlets
        for name, (x, y) in zip(group.names, group.positions or [], strict=False)
    }
    for user, group in groups_by_user(scenario).items():
        if group.roams and movement:
            nearest = _nearest(Track(movement, seed, user), places, scenario.duration)
            arrivals += [Arrival(time, user, cloudlet) for time, cloudlet in nearest]
    return sorted((a for a in arrivals if a.time < scenario.duration), key=lambda a: a.time)


def _planned(scenario: FogScenario) -> list[Arrival]:
    """Users with `moves_to` go one from each group in turn, and arrive after those who stay."""
    groups = groups_by_user(scenario)
    queues = [group.names for group in scenario.users if group.moves_to]
    movers = [(user, str(groups[user].moves_to)) for user in chain(*zip_longest(*queues)) if user]
    gone, to_go = dict(movers[: scenario.moved]), movers[scenario.moved :]
    staying = {u: g.cloudlet for u, g in groups.items() if g.cloudlet and u not in gone}
    arrivals = [Arrival(0.0, *pair) for pair in (staying | gone).items()]
    if every := scenario.move_every:
        arrivals += [Arrival(turn * every, *pair) for turn, pair in enumerate(to_go, 1)]
    return arrivals + [Arrival(move.at, move.user, move.to) for move in scenario.moves]


def _nearest(
    track: Track, places: dict[str, tuple[float, float]], until: float
) -> Iterator[tuple[float, str]]:
    """Yield each time that another place becomes the nearest, from time 0."""
    here = min(places, key=lambda name: dist(places[name], track.place(0.0)))
    yield 0.0, here
    for (began, *start), (ended, *end) in track.legs():
        if began >= until:
            return
        # Along a straight stretch, the gap between two squared distances changes evenly.
        squares = {name: (dist(at, start) ** 2, dist(at, end) ** 2) for name, at in places.items()}
        while overtaking := [
            (max(0.0, first - squares[here][0]), squares[here][1] - last, name)
            for name, (first, last) in squares.items()
            if last < squares[here][1]
        ]:
            share, here = min((gap / (gap + lead), name) for gap, lead, name in overtaking)
            yield began + share * (ended - began), here
