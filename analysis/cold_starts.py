"""Find a container's start and keep-alive in a log of calls that says which were cold.

A log is a table with a row for each call. `arrival_s` is when the call asked for a container,
`end_s` is when it left it, and `cold` is whether it waited for one to start. It may also have
`start_s`, when the call began to compute, `function`, and `host`. Calls of one host share their
containers, so each node of each run is a host of its own.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import cache
from heapq import heappop, heappush
from itertools import count
from math import inf, nan, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from watsapi.core.containers import Container, Containers
from watsapi.core.functions import UNLIMITED, Census, Function, Room

Flags = NDArray[np.bool_]
# The search for a keep-alive begins here, and ends once it is known to this share.
SHORTEST_S, PRECISION = 1e-4, 1e-3


class KeepAlive(NamedTuple):
    """Any keep-alive from `least` to `most` gives the logged number of cold calls, or the nearest.

    `seconds` is the middle. If `least` is 0 or `most` is infinite, it is the stated keep-alive,
    moved into that range. A replay with it has `replayed` cold calls, of which `agreed` were logged
    as cold. It leaves out the `unexplained` calls, which were warm though no earlier call of the
    log can have left them a container.
    """

    seconds: float
    least: float
    most: float
    replayed: int
    agreed: int
    unexplained: int


def fit_start(calls: pd.DataFrame, function: Function) -> float:
    """Return the median wait of cold calls less that of warm ones, or NaN if either is missing.

    Without `start_s`, responses stand in for waits. Cold calls are left out if they may have
    waited for the function's image, or for only the rest of a start that another call began.
    """
    calls = _complete(calls, function.name)
    has_starts = "start_s" in calls and calls["start_s"].notna().any()
    calls = calls.assign(until=calls["start_s" if has_starts else "end_s"]).dropna(subset="until")
    calls = calls.assign(wait=calls["until"] - calls["arrival_s"])
    cold, keys = calls[calls["cold"]], ["host", "function"]
    is_whole = pd.Series(True, cold.index)
    if function.image:
        is_whole &= cold["arrival_s"] >= cold.groupby(keys)["until"].transform("first")
    if function.concurrency > 1:
        is_whole &= ~(cold["arrival_s"] < cold.groupby(keys)["until"].shift())
    warm = calls[~calls["cold"]].groupby(keys)["wait"].median().rename("warm")
    extra = cold[is_whole].join(warm, on=keys)
    extra = extra.fillna({"warm": extra["function"].map(warm.groupby("function").median())})
    known = (extra["wait"] - extra["warm"]).dropna()
    return max(float(known.median()), 0.0) if len(known) else nan


def fit_keep_alive(
    calls: pd.DataFrame,
    functions: Sequence[Function],
    fitted: Collection[str] | None = None,
    rooms: Mapping[Hashable, Room] | None = None,
) -> KeepAlive:
    """Search the one keep-alive of the `fitted` functions, or of all, by replaying their calls.

    Any other functions keep their figures, and compete for the `rooms` of their hosts.
    """
    calls = _complete(calls, functions[0].name)
    names = {own.name for own in functions if fitted is None or own.name in fitted}
    stated = next(own.keep_alive for own in functions if own.name in names)
    if not any(room != UNLIMITED for room in (rooms or {}).values()):
        calls = calls[calls["function"].isin(names)]
    is_own = calls["function"].isin(names).to_numpy()
    logged = calls["cold"].to_numpy(bool) & is_own

    @cache
    def cold_with(seconds: float) -> Flags:
        tried = [f._replace(keep_alive=seconds) if f.name in names else f for f in functions]
        return replay_calls(calls, tried, rooms) & is_own

    # Any keep-alive that outlasts the log is as good as an infinite one.
    longest = max(2 * float(calls["end_s"].max() - calls["arrival_s"].min()), 2 * SHORTEST_S)
    unexplained = cold_with(longest) & ~logged

    def count_with(seconds: float) -> int:
        return int((cold_with(seconds) & ~unexplained).sum())

    wanted = min(max(int(logged.sum()), count_with(longest)), count_with(0.0))
    least = _edge(lambda seconds: count_with(seconds) <= wanted, longest)[1]
    most = _edge(lambda seconds: count_with(seconds) < wanted, longest)[0]
    least, most = sorted([least, most])
    seconds = (least + most) / 2 if least and most < inf else min(max(stated, least), most)
    found = cold_with(min(seconds, longest)) & ~unexplained
    counts = (int(flags.sum()) for flags in (found, found & logged, unexplained))
    return KeepAlive(seconds, least, most, *counts)


def replay_calls(
    calls: pd.DataFrame,
    functions: Sequence[Function],
    rooms: Mapping[Hashable, Room] | None = None,
) -> Flags:
    """Tell which calls are cold if each holds its container from its `arrival_s` to its `end_s`."""
    named, cold = {own.name: own for own in functions}, np.ones(len(calls), bool)
    calls = calls.assign(**_defaults(calls, functions[0].name), row=np.arange(len(calls)))
    for host, own in calls.sort_values("arrival_s", kind="stable").groupby("host"):
        node = _Node((rooms or {}).get(host, UNLIMITED))
        columns = (own[name].tolist() for name in ("row", "function", "arrival_s", "end_s"))
        for row, name, arrival, end in zip(*columns, strict=True):
            node.call(row, named[name], arrival, end)
        node.run_until(inf)
        cold[node.warm] = False
    return cold


def _defaults(calls: pd.DataFrame, function: str) -> dict[str, str]:
    return {k: v for k, v in {"host": "", "function": function}.items() if k not in calls}


def _complete(calls: pd.DataFrame, function: str) -> pd.DataFrame:
    """Return the calls whose times and coldness are known, in order and with all columns."""
    known = calls.dropna(subset=["arrival_s", "end_s", "cold"]).astype({"cold": bool})
    known = known.assign(**_defaults(calls, function))
    return known.sort_values("arrival_s", kind="stable", ignore_index=True)


def _edge(holds: Callable[[float], bool], longest: float) -> tuple[float, float]:
    """Return the keep-alives just below and just above the one from which something holds."""
    low, high = SHORTEST_S, longest
    if holds(0.0):
        return 0.0, 0.0
    if not holds(high):
        return inf, inf
    while high > low * (1 + PRECISION):
        middle = sqrt(low * high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return low, high


class _Node:
    """Carries out what one host's `Containers` ask for in a replay. Images arrive at once."""

    def __init__(self, room: Room) -> None:
        self.warm: list[int] = []
        self._containers, self._now, self._turns = Containers(room, self), 0.0, count()
        self._events: list[tuple[float, int, Callable[..., object], tuple[object, ...]]] = []

    def call(self, row: int, function: Function, arrival: float, end: float) -> None:
        self.run_until(arrival)
        self._advance(arrival)
        self._containers.request(arrival, row, function)
        self._at(end, self._containers.release, row)

    def run_until(self, time: float) -> None:
        while self._events and self._events[0][0] <= time:
            now, _, tell, arguments = heappop(self._events)
            self._advance(now)
            tell(now, *arguments)

    def pull(self, container: Container) -> None:
        self._at(self._now, self._containers.pulled, container.function, True)

    def start(self, container: Container) -> None:
        self._at(self._now + container.function.start, self._containers.started, container)

    def grant(self, job: int, container: Container, cold: Sequence[float]) -> None:
        if not cold:
            self.warm.append(job)

    def stop(self, container: Container) -> None: ...

    def refuse(self, job: int) -> None: ...

    def tell(self, census: Census) -> None: ...

    def _advance(self, now: float) -> None:
        self._now = now
        self._containers.advance(now)

    def _at(self, time: float, tell: Callable[..., object], *arguments: object) -> None:
        heappush(self._events, (time, next(self._turns), tell, arguments))
