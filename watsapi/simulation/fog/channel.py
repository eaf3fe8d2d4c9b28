"""The messages of one user on one edge of an application."""

from collections import defaultdict, deque
from collections.abc import Callable
from math import ceil
from typing import Protocol

from watsapi.core.fog.dataflow import Dataflow, Message
from watsapi.core.fog.layout import Course, Layout, Ways
from watsapi.core.fog.placer import FogSpec
from watsapi.simulation.backends.agenda import Actor, Agenda, Flow
from watsapi.simulation.engine import Engine, Host
from watsapi.simulation.power import Switch


class Endpoint(Protocol):
    """A module's instance, a sensor or an actuator. Messages for it go to its `destination`."""

    node: str
    destination: str
    actor: Actor | None

    def __hash__(self) -> int: ...

    def take(self, channel: "Channel", message: Message) -> None: ...


class Traffic:
    """What all channels share: the hosts, the layout, and the bytes `sent` from host to host.

    `loaded` has the channels that may hold messages, and `occupied` a function to call for each
    instance that may hold any. A failure concerns only those. `switches` has only the nodes whose
    power state may have changed.
    """

    def __init__(self, engine: Engine, agenda: Agenda, ways: Ways, spec: FogSpec) -> None:
        self.hosts, self.agenda, self._detour = engine.hosts, agenda, engine.detour
        computing = (n._replace(cores=self.hosts[n.name].core_count) for n in spec.hosts if n.speed)
        self.layout = Layout(ways, computing, spec.mending)
        self.switches: dict[str, Switch] = {}
        self.sent: defaultdict[Course, float] = defaultdict(float)
        self.transfers = 0
        self.loaded: dict[Channel, None] = {}
        self.occupied: dict[Callable[[], None], None] = {}

    def ends(self, course: Course) -> tuple[Host, Host]:
        source, target, hops = course
        ends = self.hosts[source], self.hosts[target]
        return self._detour(ends, hops) if hops else ends

    def flow(self, source: str, target: str, size: float, done: Callable[[Flow], None]) -> Flow:
        """Count a transfer that is no message, and return it."""
        course = self.layout.course(source, target)
        self.sent[course] += size
        self.transfers += 1
        return Flow(self.ends(course), ceil(size), done, None)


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
    SimGrid's time per event grows with the flows that share a link. Only the first is waited for.
    """

    def __init__(
        self, user: User, edge: int, source: Endpoint, target: Endpoint, traffic: Traffic
    ) -> None:
        self.user, self.edge = user, user.dataflow.edges[edge]
        self.source, self.target, self._traffic = source, target, traffic
        self._agenda, self._layout = traffic.agenda, traffic.layout
        self._size = ceil(self.edge.size)
        self.count = 0
        self._waiting: deque[Message] = deque()
        self.under_way: deque[tuple[Message, Flow | None]] = deque()
        self._course: Course = "", "", ()
        self._window, self._flows = 0, 0
        self._ends: tuple[Host, Host] | None = None

    @property
    def holds(self) -> int:
        return len(self._waiting) + len(self.under_way)

    def send(self, message: Message) -> None:
        self.count += 1
        if self._layout.down and self._layout.is_cut(self.source.node, self.target.destination):
            self.user.dataflow.lose(message, self._agenda.now)
            return
        source, target = self.source.node, self.target.destination
        course = self._layout.course(source, target)
        if course != self._course:
            self._course = course
            self._ends = None if course[0] == course[1] else self._traffic.ends(course)
            self._window = 4 + ceil(2 * self.edge.rate * self._layout.way(source, target).latency)
        if self._ends:
            self._traffic.sent[course] += self.edge.size
        elif not (self.under_way or self._waiting):
            self.target.take(self, message)
            return
        self._waiting.append(message)
        self._traffic.loaded[self] = None
        self._start_waiting()
        self._deliver()

    def _deliver(self) -> None:
        """Hand over what needs no transfer, and have the next transfer waited for."""
        under_way = self.under_way
        while under_way:
            message, flow = under_way[0]
            if flow:
                if flow.done is None:
                    self._agenda.watch(flow, self._arrive)
                return
            under_way.popleft()
            self.target.take(self, message)

    def drop_if_cut(self) -> None:
        """Lose all that it holds if a failure has cut its way."""
        if self.holds and self._layout.is_cut(self.source.node, self.target.destination):
            for message, flow in [*self.under_way, *((m, None) for m in self._waiting)]:
                self.user.dataflow.lose(message, self._agenda.now)
                if flow:
                    self._agenda.cancel(flow)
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
                self._agenda.start(flow)

    def _arrive(self, flow: Flow) -> None:
        self._flows -= 1
        if self._waiting:
            self._start_waiting()
        self.target.take(self, self.under_way.popleft()[0])
        self._deliver()
