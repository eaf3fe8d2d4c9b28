"""Move data between any two nodes: in order along a stream, and by radio where they have one."""

from collections import deque
from collections.abc import Callable
from typing import Any

from watsapi.core.surroundings import SAME_NODE, Leg, Map
from watsapi.platforms.devices.population import Population
from watsapi.simulation.backends.agenda import Actor, Agenda, Flow
from watsapi.simulation.engine import Engine, Host


class Path:
    """One direction between two nodes. `radios` has the devices at its ends, by their index."""

    def __init__(
        self,
        ends: tuple[Host, Host],
        leg: Leg,
        radios: list[int],
        receiver: Actor | None,
    ) -> None:
        self.ends, self.radios, self.receiver = ends, radios, receiver
        self.latency, self.bandwidth = leg.latency, leg.bandwidth
        self.is_local = ends[0] is ends[1]


class Transfer(Flow):
    """`arrived` gets `subject` once the bytes are there. `has_left` is set when they are sent."""

    __slots__ = ("arrived", "bytes", "has_left", "path", "stream", "subject")

    def __init__(
        self, stream: "Stream", path: Path, size: int, arrived: Callable[[Any], None], subject: Any
    ) -> None:
        self.stream, self.path, self.arrived, self.subject = stream, path, arrived, subject
        self.ends, self.size, self.bytes, self.receiver = path.ends, size, size, path.receiver
        self.done, self.activity = stream.sent, None
        self.is_cancelled = self.has_ended = self.has_left = False

    def land(self) -> None:
        if not self.is_cancelled:
            self.arrived(self.subject)


class Network:
    def __init__(
        self, engine: Engine, agenda: Agenda, population: Population, map: Map | None
    ) -> None:
        self.agenda, self.population, self.map = agenda, population, map
        self.pipelined, self._hosts = engine.pipelined, engine.hosts
        self.is_uncontended, self._engine = engine.is_uncontended, engine
        self._radios = {d.spec.name: index for index, d in population.devices.items() if d.radio}

    def path(self, source: str, target: str, leg: Leg, receiver: Actor | None) -> Path:
        """Return the way between two nodes, from where they are now."""
        if source == target:
            return Path((self._hosts[source],) * 2, SAME_NODE, [], receiver)
        if self._engine.left_out and self.map:
            self._engine.join(*(self.map.site(node, self.agenda.now) for node in (source, target)))
        radios = [self._radios[name] for name in (source, target) if name in self._radios]
        ends = self._host(source, "sending"), self._host(target, "receiving")
        return Path(ends, leg, radios, receiver)

    def _host(self, node: str, end: str) -> Host:
        device = self.population.devices[self._radios[node]] if node in self._radios else None
        if device and device.spec.access_points:
            return self._hosts[f"{end}:{device.last_site(self.agenda.now)}"]
        return self._hosts[node]

    def airtime(self, transfer: Transfer) -> int:
        """Return the bytes that take as long at the route's best rate as a radio now would."""
        path, size, now = transfer.path, transfer.bytes, self.agenda.now
        devices = (self.population.devices[index] for index in path.radios)
        return max(device.bytes_on_air(size, now, path.bandwidth) for device in devices)

    def pay(self, transfer: Transfer) -> bool:
        """Take a transfer's energy from the radios at its ends. Tell whether they had it."""
        use, now = self.population.use_radio, self.agenda.now
        paid = [use(index, transfer.bytes, now) for index in transfer.path.radios]
        return all(paid)


class Stream:
    """Sends one transfer after the other. Under "pipelined", their latencies overlap."""

    def __init__(self, network: Network) -> None:
        self._network, self._agenda = network, network.agenda
        self._waiting: deque[Transfer] = deque()
        self._sending: Transfer | None = None

    def send(self, path: Path, size: int, arrived: Callable[[Any], None], subject: Any) -> Transfer:
        transfer = Transfer(self, path, size, arrived, subject)
        self._waiting.append(transfer)
        if self._sending is None:
            self._send_next()
        return transfer

    def cancel(self, transfer: Transfer) -> None:
        self._agenda.cancel(transfer)
        if transfer is self._sending:  # The next may be about to be cancelled too.
            self._agenda.running.at(self._agenda.now, self._send_next)

    def sent(self, transfer: Transfer) -> None:
        path, network = transfer.path, self._network
        transfer.has_left, self._sending = True, None
        if self._waiting:
            self._send_next()
        if path.radios and not network.pay(transfer):
            return
        if network.pipelined and path.latency:
            self._agenda.running.at(self._agenda.now + path.latency, Transfer.land, transfer)
        else:
            transfer.arrived(transfer.subject)

    def _send_next(self, _: object = None) -> None:
        self._sending, waiting, running = None, self._waiting, self._agenda.running
        while waiting:
            transfer = waiting.popleft()
            path = transfer.path
            if transfer.is_cancelled:
                continue
            if path.is_local or not (transfer.bytes or path.latency):
                transfer.has_left = True
                running.at(self._agenda.now, Transfer.land, transfer)
                continue
            if path.radios:
                transfer.size = self._network.airtime(transfer)
            self._sending = transfer
            self._agenda.start(transfer)
            return
