"""Put a route's latency and bandwidth between two sockets on loopback."""

import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from watsapi.platforms.topology import Route
from watsapi.validation.connection import LOOPBACK
from watsapi.validation.node.peers import hang_up, undelayed
from watsapi.validation.node.wire import in_background

# A flow books the links for this long at a time, so flows that meet take turns.
TURN_S = 0.002
_CHUNK_BYTES = (1500, 1 << 20)
# A route changes as a device moves.
Way = Callable[[], Route]


class LinkBookings:
    """Until when each emulated link is booked."""

    def __init__(self) -> None:
        self._free_at: defaultdict[str, float] = defaultdict(float)
        self._lock = threading.Lock()

    def book(self, route: Route, size: int, now: float) -> float:
        """Return when `size` more bytes will have left the route's slowest link."""
        with self._lock:
            for name, bandwidth in route.hops.items():
                self._free_at[name] = max(self._free_at[name], now) + size / bandwidth
            return max((self._free_at[name] for name in route.hops), default=now)


class Relay:
    """Passes one connection on to `port`, `there` one way and `back` the other."""

    def __init__(self, port: int, there: Way, back: Way, traffic: LinkBookings) -> None:
        self._traffic = traffic
        self._sockets = [socket.create_server((LOOPBACK, 0))]
        self.port: int = self._sockets[0].getsockname()[1]
        in_background(self._join, port, there, back)

    def close(self) -> None:
        for connection in self._sockets:
            hang_up(connection)

    def _join(self, port: int, there: Way, back: Way) -> None:
        with suppress(OSError):
            caller = undelayed(self._sockets[0].accept()[0])
            called = undelayed(socket.create_connection((LOOPBACK, port)))
            self._sockets += [caller, called]
            in_background(self._carry, caller, called, there)
            self._carry(called, caller, back)

    def _carry(self, source: socket.socket, target: socket.socket, way: Way) -> None:
        """Pass data on at a route's pace. A held route stops all but messages below a packet."""
        least, most = _CHUNK_BYTES
        under_way: SimpleQueue[tuple[float, bytes]] = SimpleQueue()
        in_background(_deliver, under_way, target)
        route = way()
        with suppress(OSError):
            while data := source.recv(int(min(max(route.bandwidth * TURN_S, least), most))):
                while (route := way()).is_held and len(data) >= least and source.fileno() >= 0:
                    time.sleep(TURN_S)
                sent = self._traffic.book(route, len(data), time.monotonic())
                under_way.put((sent + route.latency, data))
                _sleep_until(sent - TURN_S)  # Early, so that waking late leaves no link idle.
        under_way.put((time.monotonic() + route.latency, b""))


def _deliver(under_way: SimpleQueue[tuple[float, bytes]], target: socket.socket) -> None:
    with suppress(OSError):
        while True:
            due, data = under_way.get()
            _sleep_until(due)
            if not data:
                target.shutdown(socket.SHUT_RDWR)
                return
            target.sendall(data)


def _sleep_until(moment: float) -> None:
    if (seconds := moment - time.monotonic()) > 0:
        time.sleep(seconds)
