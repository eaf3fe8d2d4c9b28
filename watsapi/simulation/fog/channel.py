"""The messages of one user on one edge of an application."""

from collections import defaultdict, deque
from math import ceil
from typing import Protocol

from watsapi.core.dataflow import EdgeSpec, Message
from watsapi.platforms.topology import Topology
from watsapi.simulation.actor import Actor, Clock, Flow
from watsapi.simulation.engine import Engine


class Endpoint(Protocol):
    """A module's instance, a sensor or an actuator, and the hosts through which it is reached."""

    sends_from: str
    receives_at: str
    actor: Actor | None

    def take(self, channel: "Channel", message: Message) -> None: ...


class Traffic:
    """Starts flows between hosts, and counts the bytes sent from each to each."""

    def __init__(self, engine: Engine, clock: Clock, topology: Topology) -> None:
        self.hosts, self.clock, self.latency = engine.hosts, clock, topology.latency
        self.sent: defaultdict[tuple[str, str], float] = defaultdict(float)
        self.transfers = 0


class Channel:
    """Its messages overlap on the way, and arrive in order.

    Only twice as many are under way as its rate calls for. The others wait at the sender, as
    SimGrid's time per event grows with the flows that share a link. Only the first is waited for,
    and not even that one while a busy target has set `is_paused`.
    """

    def __init__(
        self, edge: EdgeSpec, source: Endpoint, target: Endpoint, traffic: Traffic
    ) -> None:
        self.edge, self.is_paused = edge, False
        self._source, self._target, self._traffic = source, target, traffic
        self._clock, self._size = traffic.clock, ceil(edge.size)
        self._waiting: deque[Message] = deque()
        self.under_way: deque[tuple[Message, Flow | None]] = deque()
        self._route, self._window, self._flows = ("", ""), 0, 0

    def send(self, message: Message) -> None:
        route = self._source.sends_from, self._target.receives_at
        if route != self._route:
            self._route, hosts = route, self._traffic.hosts
            self._ends = None if route[0] == route[1] else (hosts[route[0]], hosts[route[1]])
            self._window = 4 + ceil(2 * self.edge.rate * self._traffic.latency(*route))
        if self._ends:
            self._traffic.sent[route] += self.edge.size
        elif not (self.under_way or self._waiting or self.is_paused):
            self._target.take(self, message)
            return
        self._waiting.append(message)
        self._start_waiting()
        self.deliver()

    def deliver(self) -> None:
        """Hand over what needs no transfer, and have the next transfer waited for."""
        under_way, actor = self.under_way, self._target.actor
        while under_way and not self.is_paused:
            message, flow = under_way[0]
            if flow:
                if flow.done is None:
                    flow.done = self._arrive
                    (actor or self._clock.running).watch(flow)
                return
            under_way.popleft()
            self._target.take(self, message)
        if actor and self._ends and not self.is_paused:
            actor.listens = self._ends

    def _start_waiting(self) -> None:
        while self._waiting and self._flows < self._window:
            flow = self._ends and Flow(self._ends, self._size, None, self._target.actor)
            self.under_way.append((self._waiting.popleft(), flow))
            if flow:
                self._flows += 1
                self._traffic.transfers += 1
                self._clock.running.start(flow)

    def _arrive(self, flow: Flow) -> None:
        self._flows -= 1
        if self._waiting:
            self._start_waiting()
        self._target.take(self, self.under_way.popleft()[0])
        self.deliver()
