"""Which cloudlet each user of a fog is connected to, at the start and later."""

from collections.abc import Iterator
from itertools import chain, groupby, takewhile, zip_longest
from math import inf
from operator import itemgetter

from watsapi.core.fog.placer import Arrival
from watsapi.platforms.coverage import movement_of
from watsapi.platforms.devices.track import Track
from watsapi.scenario.fog import FogScenario, Users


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
            nearest = Track(movement, seed, user).visits(places, inf)
            early = takewhile(lambda visit: visit[0] < scenario.duration, nearest)
            stays = groupby(early, itemgetter(1))
            arrivals += [Arrival(next(stay)[0], user, str(cloudlet)) for cloudlet, stay in stays]
    return sorted((a for a in arrivals if a.time < scenario.duration), key=lambda a: a.time)


def _planned(scenario: FogScenario) -> list[Arrival]:
    """Users with `moves_to` go one from each group in turn, and arrive after those who stay."""
    groups = groups_by_user(scenario)
    queues = [group.names for group in scenario.users if group.moves_to]
    movers = [(user, str(groups[user].moves_to)) for user in chain(*zip_longest(*queues)) if user]
    gone, to_go = dict(movers[: scenario.moved]), movers[scenario.moved :]
    staying = {u: g.above[u] for u, g in groups.items() if g.cloudlet and u not in gone}
    arrivals = [Arrival(0.0, *pair) for pair in (staying | gone).items()]
    if every := scenario.move_every:
        arrivals += [Arrival(turn * every, *pair) for turn, pair in enumerate(to_go, 1)]
    return arrivals + [Arrival(move.at, move.user, move.to) for move in scenario.moves]
