"""The worker: it takes jobs from schedulers, gives them to its cores, and sends the results."""

import time
from contextlib import suppress

from watsapi.validation.node.cores import Cores, Work
from watsapi.validation.node.forwarding import Forwarder
from watsapi.validation.node.messages import Compute, Delivered, Drop, Ping, Pong, Subscribe, Via
from watsapi.validation.node.peers import Outbox, Peer
from watsapi.validation.node.wire import in_background


class Client:
    """Serves one scheduler, one origin or one probe, until its connection closes."""

    def __init__(self, peer: Peer, cores: "Cores | None", forwarder: Forwarder) -> None:
        self.peer, self._cores, self._forwarder = peer, cores, forwarder
        self._send = Outbox(peer).send
        peer.keep_beating(peer.closed)
        in_background(self._read)

    def _read(self) -> None:
        with suppress(OSError, EOFError):
            while True:
                self._obey(*self.peer.receive())
        self._obey(Drop(), b"")
        self.peer.close()
        if self._cores and self._send in self._cores.on_change:
            self._cores.on_change.remove(self._send)

    def _obey(self, order: object, data: bytes) -> None:
        if isinstance(order, Ping):
            self._send(Pong(order.sent, time.monotonic()))
        elif isinstance(order, Via):
            self._forwarder.pass_on(order, self._send)
        elif isinstance(order, Compute) and self._cores:
            self._send(Delivered(order.key, time.monotonic()))
            self._cores.submit(Work(order, data, self._send))
        elif isinstance(order, Drop) and self._cores:
            self._cores.drop(self._send)
        elif isinstance(order, Subscribe) and self._cores:
            if order.interval:
                in_background(self._report_load, self._cores, order.interval)
            else:
                self._cores.on_change.append(self._send)

    def _report_load(self, cores: Cores, interval: float) -> None:
        due = time.monotonic()
        while not self.peer.closed.wait(max(0.0, due - time.monotonic())):
            self._send(cores.load())
            due += interval
