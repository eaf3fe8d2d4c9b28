"""Which cloudlet each user of a fog is connected to, at the start and later."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby, takewhile, zip_longest
from math import inf
from operator import itemgetter

from watsapi.core.fog.placer import Arrival
from watsapi.platforms.coverage import Plane, movement_of
from watsapi.platforms.devices.mobility import Movement
from watsapi.platforms.devices.track import Track
from watsapi.scenario.coordinates import Point
from watsapi.scenario.fog import FogScenario, Users
from watsapi.scenario.places import Place


def groups_by_user(scenario: FogScenario) -> dict[str, Users]:
    return {name: group for group in scenario.users for name in group.names}


def visits(scenario: FogScenario) -> Iterator[tuple[str, Users, list[str]]]:
    """Yield each user with the cloudlets that it may connect to, under any seed."""
    planned: dict[str, dict[str, None]] = {}
    for arrival in _planned(scenario):
        planned.setdefault(arrival.user, {})[arrival.cloudlet] = None
    for user, group in groups_by_user(scenario).items():
        yield user, group, scenario.cloudlet_names if group.roams else list(planned[user])


def positions(scenario: FogScenario) -> dict[str, Point]:
    """Return where the cloudlets are that have a position, in metres."""
    flat = _plane(scenario).flat
    return {
        n: flat(at) for g in scenario.cloudlets for n, at in zip(g.names, g.points, strict=False)
    }


def movements(scenario: FogScenario) -> dict[str, Movement]:
    """Return how each user moves that roams."""
    if not (how := movement_of(scenario)):
        return {}
    users = [user for user, group in groups_by_user(scenario).items() if group.roams]
    make = partial(_plane(scenario).movements, scenario, how, users, {})
    return scenario.shared(
        make, "movements", how, users, scenario.mobility, scenario.cloudlets, scenario.duration
    )


def _plane(scenario: FogScenario) -> Plane:
    points = [point for group in scenario.cloudlets for point in group.points]
    if len({isinstance(point, Place) for point in points}) > 1:
        raise scenario.error("cloudlets.positions", "mix degrees and metres. Use one of them.")
    return Plane(points)


def itinerary(scenario: FogScenario, seed: int) -> list[Arrival]:
    """List all arrivals in order. Every user has one at time 0."""
    arrivals, places = _planned(scenario), positions(scenario)
    for user, movement in movements(scenario).items():
        nearest = Track(movement, seed, user).visits(places, inf)
        early = takewhile(lambda visit: visit[0] < scenario.duration, nearest)
        stays = groupby(early, itemgetter(1))
        arrivals += [Arrival(next(stay)[0], user, str(cloudlet)) for cloudlet, stay in stays]
    return sorted((a for a in arrivals if a.time < scenario.duration), key=lambda a: a.time)


def _planned(scenario: FogScenario) -> list[Arrival]:
    """Return the arrivals of the users who do not roam.

    Users with `moves_to` move in turns, one from each group. Those who have `moved` at the start
    arrive after those who stay.
    """
    groups = groups_by_user(scenario)
    queues = [group.names for group in scenario.users if group.moves_to]
    movers = [(user, str(groups[user].moves_to)) for user in chain(*zip_longest(*queues)) if user]
    gone, to_go = dict(movers[: scenario.moved]), movers[scenario.moved :]
    staying = {u: g.above[u] for u, g in groups.items() if g.cloudlet and u not in gone}
    arrivals = [Arrival(0.0, *pair) for pair in (staying | gone).items()]
    if every := scenario.move_every:
        arrivals += [Arrival(turn * every, *pair) for turn, pair in enumerate(to_go, 1)]
    return arrivals + [Arrival(move.at, move.user, move.to) for move in scenario.moves]
