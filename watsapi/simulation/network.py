"""Move data between any two nodes: in order along a stream, and by radio where they have one."""

from collections import deque
from collections.abc import Callable
from typing import Any

from watsapi.core.surroundings import Map
from watsapi.core.way import DOWN, SAME_NODE, UP, Leg
from watsapi.platforms.devices.population import Population
from watsapi.simulation.airtime import Air
from watsapi.simulation.backends.agenda import Actor, Agenda, Flow
from watsapi.simulation.engine import Engine, Host
from watsapi.simulation.passage import Passage
from watsapi.simulation.path import Path


class Transfer(Flow):
    """Some bytes on a stream. It `has_ended` once they are sent.

    `arrived` gets `subject` once they are there, which on a pipelined network is a latency later.
    """

    __slots__ = ("arrived", "began", "bytes", "passage", "path", "stream", "subject")

    def __init__(
        self, stream: "Stream", path: Path, size: int, arrived: Callable[[Any], None], subject: Any
    ) -> None:
        self.stream, self.path, self.done = stream, path, stream.sent
        self.arrived, self.subject, self.activity = arrived, subject, None
        self.ends, self.receiver = path.ends, path.receiver
        self.size = self.bytes = size
        self.is_cancelled = self.has_ended = False
        self.passage: Passage | None = None
        self.began = 0.0

    def land(self) -> None:
        if not self.is_cancelled:
            self.arrived(self.subject)


class Network:
    """What all streams share: the paths between nodes, the air, and the passages under way.

    `stale_s` is the time of the transfers whose first rate no longer held at their end. Each counts
    by the share that its rate had changed, and whole if its device was out of range.
    """

    def __init__(
        self, engine: Engine, agenda: Agenda, population: Population, map: Map | None
    ) -> None:
        self.agenda, self.population, self.map = agenda, population, map
        self.pipelined, self._hosts = engine.pipelined, engine.hosts
        self.is_uncontended, self._engine = engine.is_uncontended, engine
        self._radios = {d.spec.name: index for index, d in population.devices.items() if d.radio}
        self.air, self.stale_s = Air(engine, agenda, population), 0.0
        self.passages: dict[Passage, None] = {}
        self._reviews: dict[float, dict[Passage, None]] = {}
        if map and map.routes:
            map.watchers[self._review_all] = None

    def path(self, source: str, target: str, leg: Leg, receiver: Actor | None) -> Path:
        """Return the way between two nodes, from where they are now."""
        if source == target:
            return Path((source, target), (self._hosts[source],) * 2, SAME_NODE, {}, receiver)
        if self._engine.left_out and self.map:
            self._engine.join(*(self.map.site(node, self.agenda.now) for node in (source, target)))
        indices = [self._radios[name] for name in (source, target) if name in self._radios]
        radios = {index: self.population.devices[index] for index in indices}
        ends = self._host(source, "sending"), self._host(target, "receiving")
        ends = self._engine.detour(ends, tuple(leg.hops)) if leg.hops else ends
        return Path((source, target), ends, leg, radios, receiver)

    def path_now(self, path: Path) -> Path:
        """Return the way between a path's nodes, after any hand-over or change of route."""
        leg = self.map.leg(path.source, path.target, self.agenda.now) if self.map else path.leg
        return path if leg is path.leg else self.path(path.source, path.target, leg, path.receiver)

    def is_blocked(self, path: Path) -> bool:
        return bool(self.map and self.map.routes and self.map.is_blocked(path.leg))

    def review_at(self, time: float, passage: Passage) -> None:
        """Have a passage reviewed at some time. Those that are due together share one timer."""
        if time not in self._reviews:
            self.agenda.running.at(time, self._review, time)
        self._reviews.setdefault(time, {})[passage] = None

    def _review_all(self) -> None:
        for passage in self.passages:
            self.review_at(self.agenda.now, passage)

    def _review(self, time: float) -> None:
        for passage in self._reviews.pop(time):
            passage.review()

    def note_staleness(self, transfer: Transfer) -> None:
        now, size = self.agenda.now, transfer.bytes
        for device in transfer.path.frozen:
            first, last = (device.level(time).rate(size) for time in (transfer.began, now))
            change = 1 - min(first, last) / max(first, last) if device.is_in_range(now) else 1.0
            self.stale_s += change * max(now - transfer.began - transfer.path.latency, 0.0)

    def _host(self, node: str, end: str) -> Host:
        device = self.population.devices[self._radios[node]] if node in self._radios else None
        if device and device.spec.access_points:
            return self._hosts[f"{end}:{device.last_site(self.agenda.now)}"]
        return self._hosts[node]

    def pay(self, transfer: Transfer) -> bool:
        """Take a transfer's energy from the radios at its ends. Tell whether they had it."""
        has_paid, path, now = True, transfer.path, self.agenda.now
        for index in path.payers:
            direction = UP if path.radios[index].spec.name == path.source else DOWN
            has_paid &= self.population.use_radio(index, transfer.bytes, now, direction)
        return has_paid


class Stream:
    """Sends one transfer after the other. Under "pipelined", their latencies overlap."""

    def __init__(self, network: Network) -> None:
        self._network, self._agenda = network, network.agenda
        self._waiting: deque[Transfer] = deque()
        self._sending: Transfer | None = None

    def send(self, path: Path, size: int, arrived: Callable[[Any], None], subject: Any) -> Transfer:
        transfer = Transfer(self, path, size, arrived, subject)
        if self._sending is None:
            self._start(transfer)
        else:
            self._waiting.append(transfer)
        return transfer

    def cancel(self, transfer: Transfer) -> None:
        self._agenda.cancel(transfer)
        if transfer.passage:
            transfer.passage.cancel()
        if transfer is self._sending:  # The next may be about to be cancelled too.
            self._agenda.running.at(self._agenda.now, self._send_next)

    def sent(self, transfer: Transfer) -> None:
        path, network = transfer.path, self._network
        self._sending = None
        if self._waiting:
            self._send_next()
        transfer.passage = None
        if path.frozen:
            network.note_staleness(transfer)
        if path.payers and not network.pay(transfer):
            return
        if network.pipelined and path.latency:
            self._agenda.running.at(self._agenda.now + path.latency, Transfer.land, transfer)
        else:
            transfer.arrived(transfer.subject)

    def _send_next(self, _: object = None) -> None:
        self._sending = None
        while self._waiting and self._sending is None:
            if not (transfer := self._waiting.popleft()).is_cancelled:
                self._start(transfer)

    def _start(self, transfer: Transfer) -> None:
        path, agenda = transfer.path, self._agenda
        if path.is_local or not (transfer.bytes or path.latency):
            transfer.has_ended = True
            agenda.running.at(agenda.now, Transfer.land, transfer)
            return
        if path.radios and not path.has_airtime:
            transfer.size = path.airtime(transfer.bytes, agenda.now)
        self._sending, transfer.began = transfer, agenda.now
        if path.is_followed:
            transfer.passage = Passage(self._network, transfer, self.sent)
        else:
            agenda.start(transfer)
