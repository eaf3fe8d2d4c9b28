"""Connections between nodes, on which nothing is read until both ends have proved the secret."""

import hmac
import os
import queue
import socket
import threading
from contextlib import suppress

from watsapi.validation.node.wire import Wire, in_background, read_exactly

HANDSHAKE_S = 10.0
_NONCE_BYTES = 16


class PeerLostError(Exception):
    """Another node has gone, and the message names it."""


def status_after(error: Exception) -> str:
    """Name the status of the attempts that go with a connection which an error has ended."""
    return "worker_silent" if isinstance(error, socket.timeout) else "worker_died"


def undelayed(connection: socket.socket) -> socket.socket:
    """Turn off Nagle's algorithm, whose 40 ms stalls the overhead model would otherwise fit."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def hang_up(connection: socket.socket) -> None:
    """Close a socket, waking any thread that waits on it."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


class Peer(Wire):
    """Another node of the same run."""

    def __init__(self, connection: socket.socket) -> None:
        undelayed(connection).settimeout(HANDSHAKE_S)
        super().__init__(connection.recv, self._write)
        self.connection = connection
        self.closed = threading.Event()

    def prove(self, secret: str, ours: bytes, theirs: bytes) -> None:
        """Show that we know the secret without sending it, and have the other end do the same."""

        def proof(role: bytes, nonce: bytes) -> bytes:
            return hmac.new(secret.encode(), role + nonce, "sha256").digest()

        read, challenge = self.connection.recv, os.urandom(_NONCE_BYTES)
        self._write(challenge)
        answer = proof(ours, read_exactly(read, _NONCE_BYTES))
        if ours == b"caller":
            self._write(answer)
        if not hmac.compare_digest(read_exactly(read, len(answer)), proof(theirs, challenge)):
            raise ConnectionError("the other end does not know this run's secret")
        if ours != b"caller":
            self._write(answer)

    def close(self) -> None:
        self.closed.set()
        hang_up(self.connection)

    def _write(self, data: bytes) -> None:
        """Unlike `sendall`, time out on a stall only, not on a long transfer."""
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self.connection.send(rest) :]
            except socket.timeout:
                if self.closed.is_set():
                    raise


class Outbox:
    """Sends a peer's messages in order from a thread, so that no sender waits for the network."""

    def __init__(self, peer: Peer) -> None:
        self._messages = queue.Queue()  # type: queue.Queue[tuple[object, bytes | int]]
        in_background(self._write, peer)

    def send(self, message: object, data: "bytes | int" = b"") -> None:
        """A number stands for so many bytes of padding."""
        self._messages.put((message, data))

    def _write(self, peer: Peer) -> None:
        with suppress(OSError):
            while not peer.closed.is_set():
                with suppress(queue.Empty):
                    message, data = self._messages.get(timeout=1)
                    peer.send(message, bytes(data))


def call(host: str, port: int, secret: str, name: str) -> Peer:
    """Connect to a listener as `name`."""
    peer = Peer(socket.create_connection((host, port), HANDSHAKE_S))
    try:
        peer.prove(secret, b"caller", b"listener")
        peer.send({"name": name})
        peer.receive()
    except BaseException:
        peer.close()
        raise
    peer.connection.settimeout(None)
    return peer


class Listener:
    """Gathers the `peers` that call with the secret, by name."""

    def __init__(self, host: str, secret: str) -> None:
        # Unlike (host, 0), this keeps the interface of a link-local address, as in fe80::1%eth0.
        family, _, _, _, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        self._socket = socket.socket(family)
        self._socket.bind(address)
        self._socket.listen(1024)
        self._secret = secret
        self.port = self._socket.getsockname()[1]
        self.peers = {}  # type: dict[str, Peer]
        in_background(self._accept)

    def close(self) -> None:
        hang_up(self._socket)
        for peer in list(self.peers.values()):
            peer.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                with suppress(ConnectionAbortedError):
                    in_background(self._admit, self._socket.accept()[0])

    def _admit(self, connection: socket.socket) -> None:
        try:
            peer = Peer(connection)
            peer.prove(self._secret, b"listener", b"caller")
            self.peers[peer.receive()[0]["name"]] = peer
            peer.send({"welcome": True})
        except (OSError, EOFError):
            connection.close()
