"""Measure round trips and bandwidths within and between sites."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from watsapi.experiment.tasks.cases import TaskCase
from watsapi.platforms.nodes import Node
from watsapi.validation.fleet import Fleet, Pairing, Routes

PINGS_PER_TURN = 5
LEAST_TURNS = 4
MOST_TURNS = 2000
BULK_BYTES = (16_384, 64_000_000)
LONG_ENOUGH_S = 0.12
BULK_REPEATS = 3

Pair = tuple[Node, Node]


def measure_network(
    fleet: Fleet, pairs: list[Pair], routes: Routes, duration: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `Probe`'s round trips, taken over `duration` seconds, and its bandwidths.

    Pairs take turns, so that none disturbs another's measurements.
    """
    names = [(source.name, target.name) for source, target in pairs]
    trips: list[tuple[Any, ...]] = []
    with fleet.connected([Pairing(*pair, pair[1]) for pair in names], routes):
        send = {pair: partial(_time_round_trips, fleet, pair) for pair in pairs}
        began, turns = time.monotonic(), 0
        while turns < LEAST_TURNS or time.monotonic() - began < duration:
            time.sleep(max(0, began + turns * duration / MOST_TURNS - time.monotonic()))
            turns += 1
            for pair in pairs:
                moment = time.monotonic() - began
                trips += [(moment, *_ends(pair), s) for s in send[pair](PINGS_PER_TURN, 0)]
        rates = [(*_ends(pair), rate) for pair in pairs for rate in _bandwidths(send[pair])]
    ends = ["from_site", "to_site", "from_node", "to_node"]
    return (
        pd.DataFrame(trips, columns=["time_s", *ends, "round_trip_s"]),
        pd.DataFrame(rates, columns=[*ends, "bandwidth_Bps"]),
    )


def pairs_of(case: TaskCase) -> list[Pair]:
    """Pick two nodes in each site, across each link, and from each scheduler to each site."""
    sites = defaultdict(list)
    for node in map(case.platform.nodes.__getitem__, case.node_names):
        sites[node.site].append(node)
    wanted = [(nodes[0], nodes[1]) for nodes in sites.values() if len(nodes) > 1]
    for scheduler in case.deployment.schedulers:
        workers = (case.platform.nodes[spec.name] for spec in scheduler.workers)
        wanted += [(scheduler.node, worker) for worker in workers if worker != scheduler.node]
    for first, second in (link.between for link in case.platform.topology.links):
        if first in sites and second in sites:
            wanted.append((sites[first][0], sites[second][0]))
    by_sites: dict[frozenset[str], Pair] = {}
    for source, target in wanted:
        by_sites.setdefault(frozenset([source.site, target.site]), (source, target))
    return list(by_sites.values())


def _time_round_trips(fleet: Fleet, pair: Pair, count: int, size: int) -> list[float]:
    source, target = pair
    seconds = fleet.agent(source.name).ask(
        "time_round_trips", name=target.name, count=count, size=size
    )
    return list(seconds)


def _bandwidths(send: Callable[[int, int], list[float]]) -> list[float]:
    """Grow a transfer until it dwarfs the round trip, then time it a few times."""
    round_trip, (size, largest) = statistics.median(send(PINGS_PER_TURN, 0)), BULK_BYTES
    while size < largest and send(1, size)[0] < LONG_ENOUGH_S + 2 * round_trip:
        size = min(size * 2, largest)
    return [size / max(taken - round_trip, taken / 2) for taken in send(BULK_REPEATS, size)]


def _ends(pair: Pair) -> tuple[str, str, str, str]:
    source, target = pair
    return source.site or source.name, target.site or target.name, source.name, target.name
