"""A real scheduler's connections: to a worker, or through an origin to each of its workers."""

from __future__ import annotations

import time
from contextlib import suppress
from math import inf
from queue import Empty, SimpleQueue
from threading import Semaphore
from typing import Any, NamedTuple

from watsapi.core.contracts.task import Attempt
from watsapi.validation.node.messages import Compute, Lost, Ping, Pong, Push, Via
from watsapi.validation.node.peers import Peer, status_after
from watsapi.validation.node.wire import in_background

FIRST_PINGS = 5
PING_WHEN_IDLE_S = 2.0


class LostOrigin(NamedTuple):
    """The connection to an origin that forwards has broken."""

    status: str


class News(NamedTuple):
    """A message from a worker, with its data if that came along, and the size that this had."""

    connection: WorkerConnection
    message: Any
    data: bytes = b""
    size: int = 0


class WorkerConnection:
    """The messages between one origin and one worker, which travel on a `line`.

    `open` has the attempts that have not ended, by their keys. Workers stamp their events with
    their own clock. Pings say how far that is from ours, and are repeated as the two drift apart.
    """

    def __init__(self, index: int, name: str, origin: str, line: PeerLine) -> None:
        self.index, self.name, self.origin, self.line = index, name, origin, line
        self.open: dict[int, Attempt] = {}
        self.clock_offset = 0.0
        self._best_round_trip = inf
        line.connections[name] = self

    def send(self, message: object, data: bytes = b"", item: int = -1) -> None:
        """Queue a message. An origin that has its own copy of `data` finds that by `item`."""
        self.line.outbox.put((self, message, data, item))

    def synchronise(self, pong: Pong) -> None:
        round_trip = time.monotonic() - pong.sent
        if round_trip <= self._best_round_trip * 1.1:  # One that queued says little of the clock.
            self.clock_offset = pong.sent + round_trip / 2 - pong.at
            self._best_round_trip = min(round_trip, self._best_round_trip)


class PeerLine:
    """Sends orders in turn from one thread, and puts what comes back into `news` from another.

    With `is_origin`, the peer passes each order on to the worker that it is for.
    """

    def __init__(self, peer: Peer, news: SimpleQueue[News], *, is_origin: bool) -> None:
        self.connections: dict[str, WorkerConnection] = {}
        self.outbox: SimpleQueue[tuple[WorkerConnection, object, bytes, int] | None] = SimpleQueue()
        self._peer, self._news, self._is_origin = peer, news, is_origin
        self._pongs, self._is_broken = Semaphore(0), False

    def start(self, patience: float) -> None:
        self._peer.connection.settimeout(patience)
        in_background(self._read)
        in_background(self._write)
        for connection in [*self.connections.values()] * FIRST_PINGS:
            connection.send(Ping)
            if not self._pongs.acquire(timeout=patience) or self._is_broken:
                return

    def close(self) -> None:
        self.outbox.put(None)
        self._peer.close()

    def _read(self) -> None:
        connection = next(iter(self.connections.values()))
        try:
            while True:
                message, data = self._peer.receive()
                size = len(data)
                if isinstance(message, Via):
                    connection = self.connections[message.worker]
                    message, size = message.message, message.size
                if isinstance(message, Pong):
                    connection.synchronise(message)
                    self._pongs.release()
                else:
                    self._news.put(News(connection, message, data, size))
        except (OSError, EOFError) as error:
            status = status_after(error)
            if not self._peer.closed.is_set():
                loss = LostOrigin(status) if self._is_origin else Lost(status)
                self._news.put(News(connection, loss))
            self._is_broken = True
            self._pongs.release()

    def _write(self) -> None:
        with suppress(OSError):
            while True:
                try:
                    item = self.outbox.get(timeout=PING_WHEN_IDLE_S)
                except Empty:
                    for connection in self.connections.values():
                        connection.send(Ping)
                    continue
                if item is None:
                    return
                self._send(*item)

    def _send(self, connection: WorkerConnection, message: object, data: bytes, item: int) -> None:
        size = 0
        if message is Ping:
            message = Ping(time.monotonic())
        elif isinstance(message, Compute):
            attempt = connection.open.get(message.key)
            if attempt is None:
                return
            size = 0 if attempt.staged else attempt.input_bytes
        if self._is_origin and not (
            isinstance(message, Push) and message.move.source == connection.origin
        ):
            self._peer.send(Via(connection.name, message, size, item))
        else:
            self._peer.send(message, data or bytes(size))
