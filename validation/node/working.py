"""The worker: it takes jobs from schedulers, gives them to its cores, and sends the results."""

import queue
import threading
import time
from contextlib import closing, suppress
from typing import Any

from watsapi.core.functions import Keep
from watsapi.core.power import PowerOrder
from watsapi.validation.node.cores import Cores, Work, unstarted
from watsapi.validation.node.files import Files
from watsapi.validation.node.forwarding import Forwarder
from watsapi.validation.node.messages import (
    Begin,
    Cancel,
    Compute,
    Delivered,
    Down,
    ForFog,
    Ping,
    Pong,
    Pull,
    Push,
    Put,
    Reach,
    Result,
    Stop,
    Subscribe,
    Via,
)
from watsapi.validation.node.peers import Outbox, Peer
from watsapi.validation.node.wire import in_background

_PIECE_BYTES = 1 << 20


class Client:
    """Serves one scheduler, one origin or one probe, until its connection closes."""

    def __init__(
        self,
        peer: Peer,
        cores: "Cores | None",
        forwarder: Forwarder,
        files: Files,
        fog: "queue.Queue[Any]",
    ) -> None:
        self.peer, self._cores, self._forwarder, self._files = peer, cores, forwarder, files
        self._send, self._fog = Outbox(peer).send, fog
        self._staged = {}  # type: dict[int, Compute]
        self._starting = threading.RLock()
        peer.keep_beating(peer.closed)
        in_background(self._read)

    def _read(self) -> None:
        with closing(self.peer), suppress(OSError, EOFError):
            while True:
                self._obey(*self.peer.receive())
        self._staged.clear()
        if self._cores:
            self._cores.drop(self._report)
        if self._cores and self._send in self._cores.on_change:
            self._cores.on_change.remove(self._send)

    def _obey(self, order: object, data: bytes) -> None:
        if isinstance(order, Ping):
            self._send(Pong(order.sent, time.monotonic()))
        elif isinstance(order, Via):
            self._forwarder.pass_on(order, self._send)
        elif isinstance(order, ForFog):
            self._fog.put((order.message, data, self._send))
        elif isinstance(order, Push):
            self._files.push(order)
        elif isinstance(order, Put):
            self._files.receive(order, data)
        elif isinstance(order, Pull):
            for sent in range(0, order.size, _PIECE_BYTES):
                self._send({"piece": True}, min(_PIECE_BYTES, order.size - sent))
            self._send(order)
        elif self._cores:
            self._control(order, data, self._cores)

    def _control(self, order: object, data: bytes, cores: Cores) -> None:
        host = cores.containers
        if isinstance(order, Begin):
            cores.begin(order.power, order.at, self._send)
        elif isinstance(order, PowerOrder) and cores.switch:
            cores.switch.obey(order)
        elif isinstance(order, Keep) and host:
            host.call(host.containers.keep, *order)
        elif isinstance(order, (Down, Reach)) and host:
            host.act_out(order)
        else:
            self._work(order, data, cores)

    def _work(self, order: object, data: bytes, cores: Cores) -> None:
        if isinstance(order, Compute) and order.staged:
            self._staged[order.key] = order
            self._files.when([*order.staged.inputs, *order.staged.follows], self._start, order)
        elif isinstance(order, Compute):
            self._send(Delivered(order.key, time.monotonic(), len(data)))
            self._submit(order, data, cores)
        elif isinstance(order, Cancel):
            for key in order.keys:
                self._staged.pop(key, None)
            cores.drop(self._report, set(order.keys))
            for turn in order.turns:
                self._files.put(turn)
        elif isinstance(order, Stop):
            self._stop(order.key, cores)
        elif isinstance(order, Subscribe) and order.interval:
            in_background(self._report_load, cores, order.interval)
        elif isinstance(order, Subscribe):
            cores.on_change.append(self._send)

    def _submit(self, order: Compute, data: bytes, cores: Cores) -> None:
        work = Work(order, data, self._report)
        work.tell = self._send if order.is_watched else None
        cores.submit(work)

    def _stop(self, key: int, cores: Cores) -> None:
        """End a job and answer for it, unless the cores have it and so answer themselves."""
        with self._starting:
            order = None if cores.stop(self._report, key) else self._staged.pop(key, None)
        if order and order.staged:
            self._send(unstarted(key, "cancelled"))
            self._files.put(order.staged.turn)

    def _start(self, order: Compute) -> None:
        staged, files = order.staged, self._files
        with self._starting:
            if not (staged and self._cores and order.key in self._staged):
                return
            moved = sum(files.size(m.new_key) for m in staged.moves if m.source != m.target)
            self._send(Delivered(order.key, time.monotonic(), moved))
            parts = [files.read(key) for key in staged.inputs if files.is_real]
            order = order._replace(job=order.job._replace(parts=list(map(len, parts))))
            self._submit(order, b"".join(parts), self._cores)
        files.put(staged.turn)

    def _report(self, result: Result, output: bytes) -> None:
        order = self._staged.pop(result.key, None)
        if not (order and order.staged and result.status == "completed"):
            self._send(result, output)
            return
        kept = [file for file in order.staged.outputs if not file.returns]
        back = [file for file in order.staged.outputs if file.returns]
        in_background(self._files.write, kept, output)  # The cores are locked now.
        sizes = [file.size for file in back if file.size >= 0]
        self._send(
            result._replace(returned=back),
            output * bool(sizes) if self._files.is_real else sum(sizes),
        )

    def _report_load(self, cores: Cores, interval: float) -> None:
        due = time.monotonic()
        while not self.peer.closed.wait(max(0.0, due - time.monotonic())):
            self._send(cores.load())
            due += interval
