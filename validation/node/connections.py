"""A real scheduler's connection to one worker."""

from __future__ import annotations

import socket
import time
from contextlib import suppress
from math import inf
from queue import Empty, SimpleQueue
from typing import NamedTuple, Tuple, Union

from watsapi.core.task import WORKER_DIED, WORKER_SILENT, Attempt
from watsapi.validation.node.messages import Compute, Delivered, Drop, Ping, Pong, Result
from watsapi.validation.node.peers import Peer
from watsapi.validation.node.wire import in_background


class Lost(NamedTuple):
    """What a connection reports when it has broken."""

    status: str


News = Tuple["WorkerConnection", Union[Delivered, Result, Lost], bytes]
FIRST_PINGS = 5
PING_WHEN_IDLE_S = 2.0


class WorkerConnection:
    """Sends tasks in order from one thread, and puts what comes back into `events` from another.

    Workers stamp their events with their own clock. Pings say how far that is from ours, and are
    repeated as the two drift apart. While the worker is `away`, its results are `kept`.
    """

    def __init__(self, index: int, name: str, peer: Peer, events: SimpleQueue[News]) -> None:
        self.index, self.name = index, name
        self.open: dict[int, Attempt] = {}
        self.away = False
        self.kept: dict[int, tuple[Result, bytes]] = {}
        self.clock_offset = 0.0
        self._best_round_trip = inf
        self._peer, self._events = peer, events
        self._outbox: SimpleQueue[tuple[Compute | Drop, bytes] | None] = SimpleQueue()

    def start(self, patience: float) -> None:
        self._peer.connection.settimeout(patience)
        try:
            for _ in range(FIRST_PINGS):
                self._ping()
                self._synchronise(self._peer.receive()[0])
        except (OSError, EOFError) as error:
            self._report_loss(error)
            return
        in_background(self._read)
        in_background(self._write)

    def send(self, message: Compute | Drop, data: bytes = b"") -> None:
        self._outbox.put((message, data))

    def close(self) -> None:
        self._outbox.put(None)
        self._peer.close()

    def _ping(self) -> None:
        self._peer.send(Ping(time.monotonic()))

    def _synchronise(self, pong: Pong) -> None:
        round_trip = time.monotonic() - pong.sent
        if round_trip <= self._best_round_trip * 1.1:  # One that queued says little of the clock.
            self.clock_offset = pong.sent + round_trip / 2 - pong.at
            self._best_round_trip = min(round_trip, self._best_round_trip)

    def _read(self) -> None:
        try:
            while True:
                message, data = self._peer.receive()
                if isinstance(message, Pong):
                    self._synchronise(message)
                else:
                    self._events.put((self, message, data))
        except (OSError, EOFError) as error:
            self._report_loss(error)

    def _report_loss(self, error: Exception) -> None:
        status = WORKER_SILENT if isinstance(error, socket.timeout) else WORKER_DIED
        if not self._peer.closed.is_set():
            self._events.put((self, Lost(status), b""))

    def _write(self) -> None:
        with suppress(OSError):
            while True:
                try:
                    item = self._outbox.get(timeout=PING_WHEN_IDLE_S)
                except Empty:
                    self._ping()
                    continue
                if item is None:
                    return
                message, data = item
                if isinstance(message, Drop):
                    self._peer.send(message)
                    continue
                attempt = self.open.get(message.key)
                if attempt:
                    self._peer.send(message, data or bytes(attempt.input_bytes))
