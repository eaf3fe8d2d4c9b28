"""The worker: it takes jobs from schedulers, gives them to its cores, and sends the results."""

import queue
import time
from contextlib import suppress

from watsapi.validation.node.cores import Cores, Work
from watsapi.validation.node.messages import Compute, Delivered, Drop, Ping, Pong
from watsapi.validation.node.peers import Peer
from watsapi.validation.node.wire import in_background


class Client:
    """Serves one scheduler, or one probe, until its connection closes."""

    def __init__(self, peer: Peer, cores: "Cores | None") -> None:
        self.peer, self._cores = peer, cores
        self._outbox = queue.Queue()  # type: queue.Queue[tuple[object, bytes] | None]
        peer.keep_beating(peer.closed)
        in_background(self._read)
        in_background(self._write)

    def _send(self, message: object, data: bytes = b"") -> None:
        self._outbox.put((message, data))

    def _read(self) -> None:
        with suppress(OSError, EOFError):
            while True:
                self._obey(*self.peer.receive())
        self._obey(Drop(), b"")
        self.peer.close()
        self._outbox.put(None)

    def _obey(self, order: object, data: bytes) -> None:
        if isinstance(order, Ping):
            self._send(Pong(order.sent, time.monotonic()))
        elif isinstance(order, Compute) and self._cores:
            self._send(Delivered(order.key, time.monotonic()))
            self._cores.submit(Work(order, data, self._send))
        elif isinstance(order, Drop) and self._cores:
            self._cores.drop(self._send)

    def _write(self) -> None:
        with suppress(OSError):
            for message, data in iter(self._outbox.get, None):
                self.peer.send(message, data)
