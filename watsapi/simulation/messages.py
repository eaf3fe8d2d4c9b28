"""The messages of one user's application, on their way along its edges."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil
from random import Random
from typing import Protocol

from watsapi.platforms.hierarchy import Hierarchy
from watsapi.scenario.applications import Edge
from watsapi.simulation.engine import Activity, Engine, start_transfer
from watsapi.simulation.queues import Line


@dataclass
class Stopwatch:
    """Times one user's passes round a loop. `open` counts those that are under way."""

    channels: list["Channel"]
    is_observed: Callable[[], bool]
    open: int = 0
    ends: list[float] = field(default_factory=list)
    delays: list[float] = field(default_factory=list)


# A pass that a message is part of: its stopwatch, how many edges it has taken, and when it began.
Mark = tuple[Stopwatch, int, float]
# A channel, the marks, and None or a transfer that has yet to be waited for.
Message = tuple["Channel", list[Mark], Activity]


class Endpoint(Protocol):
    """With `waits_itself`, it takes messages that are still on their way."""

    waits_itself: bool

    def sends_from(self) -> str: ...

    def receives_at(self) -> str: ...

    def take(self, message: Message) -> None: ...


class Traffic:
    """Starts transfers between hosts, and counts the bytes sent from each to each."""

    def __init__(self, engine: Engine, hierarchy: Hierarchy) -> None:
        self.engine, self.latency = engine, hierarchy.latency
        self.sent: defaultdict[tuple[str, str], float] = defaultdict(float)
        self.transfers = 0

    def start(self, source: str, target: str, size: float) -> Activity:
        self.transfers += 1
        hosts = self.engine.hosts
        return start_transfer(hosts[source], hosts[target], ceil(size))


class Channel:
    """One user's copy of an edge. Its messages overlap on the way, and arrive in order.

    Only twice as many are under way as its rate calls for. The others wait at the sender, as
    SimGrid's time per event grows with the transfers that share a link.
    """

    def __init__(
        self,
        edge: Edge,
        ends: tuple[Endpoint, Endpoint],
        rate: float,
        traffic: Traffic,
        rng: Random,
    ) -> None:
        self.instructions = edge.instructions
        self.followers: list[Channel] = []
        self.starts: list[Stopwatch] = []
        self.is_periodic = edge.every is not None
        self.held: dict[int, Mark] = {}
        self._size, self._share, self._random = edge.size, edge.share, rng.random
        (self._source, self._target), self._rate, self._traffic = ends, rate, traffic
        self._under_way = 0
        self._waiting: deque[list[Mark]] = deque()
        self._courier: Line[Message] | None = None
        self._route, self._window = ("", ""), 0

    def tick(self, now: float) -> None:
        """Send by the clock. A pass that has waited for this is not charged for the wait."""
        held, self.held = self.held, {}
        self.send([(watch, taken, now - spent) for watch, taken, spent in held.values()], now)

    def send(self, before: list[Mark], now: float) -> None:
        if self._share < 1 and self._random() >= self._share:
            return
        marks = [(w, n + 1, t) for w, n, t in before if w.channels[n : n + 1] == [self]]
        marks += [(watch, 1, now) for watch in self.starts if watch.is_observed()]
        for mark in marks:
            mark[0].open += 1
        route = self._source.sends_from(), self._target.receives_at()
        if route != self._route:
            self._route = route
            self._window = 4 + ceil(2 * self._rate * self._traffic.latency(*route))
        self._traffic.sent[route] += self._size
        self._waiting.append(marks)
        self._pump()

    def wait_for(self, transfer: Activity) -> None:
        transfer.wait()
        self._under_way -= 1
        self._pump()

    def _pump(self) -> None:
        while self._waiting and self._under_way < self._window:
            marks, (source, target) = self._waiting.popleft(), self._route
            if source == target:
                self._target.take((self, marks, None))
                continue
            self._under_way += 1
            message = self, marks, self._traffic.start(source, target, self._size)
            if self._target.waits_itself:
                self._target.take(message)
            else:
                engine = self._traffic.engine
                self._courier = self._courier or Line(engine, engine.hosts[target], self._carry, 1)
                self._courier.put(message)

    def _carry(self, message: Message) -> None:
        self.wait_for(message[2])
        self._target.take((self, message[1], None))


def handled(channel: Channel, marks: list[Mark], now: float) -> None:
    """End a message: stop or pause the passes that it is part of, and send what follows it."""
    for watch, taken, began in marks:
        watch.open -= 1
        if taken == len(watch.channels):
            watch.ends.append(now)
            watch.delays.append(now - began)
        elif (following := watch.channels[taken]).is_periodic:
            following.held[id(watch)] = watch, taken, now - began
    for follower in channel.followers:
        follower.send(marks, now)
