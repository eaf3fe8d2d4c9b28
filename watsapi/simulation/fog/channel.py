"""The messages of one user on one edge of an application."""

from collections import defaultdict, deque
from collections.abc import Callable
from math import ceil
from typing import Protocol

from watsapi.core.fog.dataflow import Dataflow, Message
from watsapi.core.fog.layout import Layout, Ways
from watsapi.simulation.actor import Actor, Clock, Flow
from watsapi.simulation.engine import Activity, Engine, Host

# SimGrid looks through all prepared transfers whenever one ends, so only so many channels keep one.
MOST_LISTENERS = 64


class Endpoint(Protocol):
    """A module's instance, a sensor or an actuator. Messages for it go to its `destination`."""

    node: str
    destination: str
    actor: Actor | None

    def __hash__(self) -> int: ...

    def take(self, channel: "Channel", message: Message) -> None: ...


class Traffic:
    """What all channels share: the hosts, the layout, and the bytes `sent` from host to host.

    A failure may take something from the `loaded` channels, and from the instances whose way to
    hear of it is in `occupied`.
    """

    def __init__(self, engine: Engine, clock: Clock, ways: Ways) -> None:
        self.hosts, self.clock, self.ways = engine.hosts, clock, ways
        self.layout = Layout(ways, {name: host.core_count for name, host in self.hosts.items()})
        self.sent: defaultdict[tuple[str, str], float] = defaultdict(float)
        self.transfers = 0
        self.listeners: set[Channel] = set()
        self.loaded: dict[Channel, None] = {}
        self.occupied: dict[Callable[[], None], None] = {}
        self.spare_bells: list[Activity] = []


class User:
    """One user's `dataflow`. An edge has one channel, or else a switch that picks among several."""

    def __init__(self, dataflow: Dataflow) -> None:
        self.dataflow = dataflow
        self.channels: list[Channel | None] = []
        self.switches: dict[int, Callable[[Endpoint], Channel]] = {}

    def send(self, messages: list[Message], source: Endpoint) -> None:
        for message in messages:
            (self.channels[message[0]] or self.switches[message[0]](source)).send(message)


class Channel:
    """The way of one user's messages on one edge. They overlap on it, and arrive in order.

    Only twice as many are under way as its rate calls for. The others wait at the sender, as
    SimGrid's time per event grows with the flows that share a link. Only the first is waited for,
    and not even that one while a busy target has set `is_paused`.
    """

    def __init__(
        self, user: User, edge: int, source: Endpoint, target: Endpoint, traffic: Traffic
    ) -> None:
        self.user, self.edge, self.is_paused = user, user.dataflow.edges[edge], False
        self.source, self.target, self._traffic = source, target, traffic
        self._clock, self._size, self._layout = traffic.clock, ceil(self.edge.size), traffic.layout
        self.count = 0
        self._waiting: deque[Message] = deque()
        self.under_way: deque[tuple[Message, Flow | None]] = deque()
        self._route, self._window, self._flows = ("", ""), 0, 0
        self._ends: tuple[Host, Host] | None = None

    @property
    def holds(self) -> int:
        return len(self._waiting) + len(self.under_way)

    def send(self, message: Message) -> None:
        self.count += 1
        if self._layout.down and self._layout.is_cut(self.source.node, self.target.destination):
            self.user.dataflow.lose(message, self._clock.now)
            return
        places, source, target = self._layout.attachments, self.source.node, self.target.destination
        route = places.get(source, source), places.get(target, target)
        if route != self._route:
            self._route, hosts = route, self._traffic.hosts
            self._ends = None if route[0] == route[1] else (hosts[route[0]], hosts[route[1]])
            self._window = 4 + ceil(2 * self.edge.rate * self._traffic.ways(*route).latency)
            # A sensor's readings are sent by their target's own actor, which needs no waking.
            is_heard = self._ends and self.source.actor and self.target.actor
            if is_heard and len(self._traffic.listeners) < MOST_LISTENERS:
                self._traffic.listeners.add(self)
        if self._ends:
            self._traffic.sent[route] += self.edge.size
        elif not (self.under_way or self._waiting or self.is_paused):
            self.target.take(self, message)
            return
        self._waiting.append(message)
        self._traffic.loaded[self] = None
        self._start_waiting()
        self.deliver()

    def deliver(self) -> None:
        """Hand over what needs no transfer, and have the next transfer waited for."""
        under_way, actor = self.under_way, self.target.actor
        while under_way and not self.is_paused:
            message, flow = under_way[0]
            if flow:
                if flow.done is None:
                    flow.done = self._arrive
                    (actor or self._clock.running).watch(flow)
                return
            under_way.popleft()
            self.target.take(self, message)
        if actor and not self.is_paused and self in self._traffic.listeners:
            actor.listens = self._ends

    def drop_if_cut(self) -> None:
        """Lose all that it holds if a failure has cut its way."""
        if self.holds and self._layout.is_cut(self.source.node, self.target.destination):
            for message, flow in [*self.under_way, *((m, None) for m in self._waiting)]:
                self.user.dataflow.lose(message, self._clock.now)
                if flow:
                    self._clock.running.cancel(flow)
            self.under_way.clear()
            self._waiting.clear()
            self._flows = 0
        if not self.holds:
            del self._traffic.loaded[self]

    def _start_waiting(self) -> None:
        while self._waiting and self._flows < self._window:
            flow = self._ends and Flow(self._ends, self._size, None, self.target.actor)
            self.under_way.append((self._waiting.popleft(), flow))
            if flow:
                self._flows += 1
                self._traffic.transfers += 1
                self._clock.running.start(flow)

    def _arrive(self, flow: Flow) -> None:
        self._flows -= 1
        if self._waiting:
            self._start_waiting()
        self.target.take(self, self.under_way.popleft()[0])
        self.deliver()
