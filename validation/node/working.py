"""The worker: it takes tasks from schedulers, runs one per core in order, and sends results."""

import queue
import threading
import time
from contextlib import suppress
from typing import Tuple

from watsapi.validation.node.peers import Peer
from watsapi.validation.node.slot import Slot
from watsapi.validation.node.wire import Message, in_background
from watsapi.workloads.kernels.resources import fit_together

Job = Tuple["Client", Message, bytes, threading.Event]


class Cores:
    """A node's slots, and the one queue that they serve.

    On an emulated node `pace` holds each task, after its real work, until it has lasted
    flops / speed seconds, or `stretch` times as long as that work.
    """

    def __init__(
        self, kernel: Message, count: int, pace: "dict[str, float]", setup_timeout: float
    ) -> None:
        self.queue = queue.Queue()  # type: queue.Queue[Job | None]
        self._pace = pace
        self._held = []  # type: list[list[float]]
        self._turn, self._room = threading.Lock(), threading.Condition()
        self._slots = [Slot(kernel, setup_timeout) for _ in range(count)]
        for slot in self._slots:
            slot.wait_until_ready()
            in_background(self._serve, slot)

    def time_task(self, task: Message, data: bytes) -> Message:
        """Run a task outside any run, and return its result with the size of its output."""
        result, output = self._run(self._slots[0], task, data, threading.Event())
        return dict(result, output_bytes=len(output))

    def close(self) -> None:
        for _ in self._slots:
            self.queue.put(None)

    def _serve(self, slot: Slot) -> None:
        for client, task, data, dropped in iter(self._next_that_fits, None):
            if not (dropped.is_set() or client.peer.closed.is_set()):
                client.outbox.put(self._run(slot, task, data, dropped))
            with self._room:
                self._held.remove(task["needs"])
                self._room.notify()
        slot.stop()

    def _next_that_fits(self) -> "Job | None":
        """Other schedulers' tasks may hold what this one's sender took to be free."""
        with self._turn:
            job = self.queue.get()
            if job:
                needs, resources = job[1]["needs"], job[1]["resources"]
                with self._room:
                    self._room.wait_for(lambda: fit_together([needs, *self._held], resources))
                    self._held.append(needs)
            return job

    def _run(
        self, slot: Slot, task: Message, data: bytes, dropped: threading.Event
    ) -> "tuple[Message, bytes]":
        start = time.monotonic()
        result, output = slot.run(task, data)
        work = time.monotonic() - start
        if self._pace and result["status"] == "completed":
            speed = self._pace.get("speed")
            due = task["flops"] / speed if speed else work * self._pace["stretch"]
            result["behind"] = 0 < due * 1.05 < work
            if due > task["timeout"] > work:
                result.update(status="timed_out", error="a task ran past workload.timeout.")
            dropped.wait(max(0.0, min(due, task["timeout"]) - work))
        result.update(op="result", key=task.get("key"), start=start, finish=time.monotonic())
        return result, output


class Client:
    """Serves one scheduler, or one probe, until its connection closes."""

    def __init__(self, peer: Peer, cores: "Cores | None") -> None:
        self.peer = peer
        self.outbox = queue.Queue()  # type: queue.Queue[tuple[Message, bytes] | None]
        self._cores = cores
        self._dropped = threading.Event()
        peer.keep_beating(peer.closed)
        in_background(self._read)
        in_background(self._write)

    def _read(self) -> None:
        with suppress(OSError, EOFError):
            while True:
                message, data = self.peer.receive()
                now = time.monotonic()
                if message["op"] == "task" and self._cores:
                    self.outbox.put(({"op": "delivered", "key": message["key"], "at": now}, b""))
                    self._cores.queue.put((self, message, data, self._dropped))
                elif message["op"] == "drop":  # Real work that has begun still runs to its end.
                    self._dropped.set()
                    self._dropped = threading.Event()
                else:
                    self.outbox.put((dict(message, op="pong", at=now), b""))
        self._dropped.set()
        self.peer.close()
        self.outbox.put(None)

    def _write(self) -> None:
        with suppress(OSError):
            for message, data in iter(self.outbox.get, None):
                self.peer.send(message, data)
