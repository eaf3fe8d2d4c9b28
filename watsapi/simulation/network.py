"""Move data between any two nodes: in order along a stream, and by radio where they have one."""

from collections import deque
from collections.abc import Callable
from typing import Any

from watsapi.core.surroundings import SAME_NODE, Leg, Map
from watsapi.platforms.devices.device import Device
from watsapi.platforms.devices.population import Population
from watsapi.simulation.backends.agenda import Actor, Agenda, Flow
from watsapi.simulation.engine import Engine, Host


class Path:
    """One direction between two nodes. `radios` has the devices at its ends, by their index."""

    def __init__(
        self,
        ends: tuple[Host, Host],
        leg: Leg,
        radios: dict[int, Device],
        receiver: Actor | None,
    ) -> None:
        self.ends, self.radios, self.receiver = ends, radios, receiver
        self.latency, self.bandwidth = leg.latency, leg.bandwidth
        self.is_local = ends[0] is ends[1]
        self.payers = [index for index, device in radios.items() if device.pays_for_bytes]

    def airtime(self, size: int, now: float) -> int:
        """Return the bytes that take as long at the route's best rate as a radio now would."""
        most = 0
        for device in self.radios.values():
            most = max(most, device.bytes_on_air(size, now, self.bandwidth))
        return most


class Transfer(Flow):
    """`arrived` gets `subject` once the bytes are there. It `has_ended` once they are sent."""

    __slots__ = ("arrived", "bytes", "path", "stream", "subject")

    def __init__(
        self, stream: "Stream", path: Path, size: int, arrived: Callable[[Any], None], subject: Any
    ) -> None:
        self.stream, self.path, self.done = stream, path, stream.sent
        self.arrived, self.subject, self.activity = arrived, subject, None
        self.ends, self.receiver = path.ends, path.receiver
        self.size = self.bytes = size
        self.is_cancelled = self.has_ended = False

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
            return Path((self._hosts[source],) * 2, SAME_NODE, {}, receiver)
        if self._engine.left_out and self.map:
            self._engine.join(*(self.map.site(node, self.agenda.now) for node in (source, target)))
        indices = [self._radios[name] for name in (source, target) if name in self._radios]
        radios = {index: self.population.devices[index] for index in indices}
        ends = self._host(source, "sending"), self._host(target, "receiving")
        return Path(ends, leg, radios, receiver)

    def _host(self, node: str, end: str) -> Host:
        device = self.population.devices[self._radios[node]] if node in self._radios else None
        if device and device.spec.access_points:
            return self._hosts[f"{end}:{device.last_site(self.agenda.now)}"]
        return self._hosts[node]

    def pay(self, transfer: Transfer) -> bool:
        """Take a transfer's energy from the radios at its ends. Tell whether they had it."""
        has_paid = True
        for index in transfer.path.payers:
            has_paid &= self.population.use_radio(index, transfer.bytes, self.agenda.now)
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
        if transfer is self._sending:  # The next may be about to be cancelled too.
            self._agenda.running.at(self._agenda.now, self._send_next)

    def sent(self, transfer: Transfer) -> None:
        path, network = transfer.path, self._network
        self._sending = None
        if self._waiting:
            self._send_next()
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
        if path.radios:
            transfer.size = path.airtime(transfer.bytes, agenda.now)
        self._sending = transfer
        agenda.start(transfer)
