"""The real shell round the scheduler core. It never sleeps an overhead: it has its own."""

from __future__ import annotations

import os
import time
from collections import deque
from itertools import count
from math import inf
from queue import Empty, SimpleQueue
from typing import Sequence

from watsapi.core.policy import Policy, instantiate
from watsapi.core.scheduler import Scheduler
from watsapi.core.task import COMPLETED, WORKER_DIED, WORKER_SILENT, Attempt, Task
from watsapi.core.worker import WorkerSpec
from watsapi.policies import BUNDLED
from watsapi.usercode import load_file
from watsapi.validation.node.links import Event, Link
from watsapi.validation.node.peers import Peer
from watsapi.validation.node.wire import Message, in_background

LEAST_TIMEOUT_S = 300.0
TIMEOUT_IN_RUNTIMES = 20
_LOSSES = {
    WORKER_DIED: "the worker died, or its connection broke.",
    WORKER_SILENT: "the worker fell silent: it hangs, or the link to it is cut.",
}


class RealScheduler:
    """One scheduler's part in one run. `inputs` are (file ending, bytes) pairs."""

    def __init__(
        self, orders: Message, peers: dict[str, Peer], inputs: Sequence[tuple[str, bytes]]
    ) -> None:
        self.outputs: list[tuple[int, int, bytes]] = []
        self.faults: dict[str, str] = {}
        self.behind = 0
        self._orders, self._inputs = orders, inputs
        self._specs = {spec["index"]: WorkerSpec(**spec) for spec in orders["workers"]}
        self._failures = deque(sorted(orders["failures"]))
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._keys = count()
        self._awaited: int | None = None
        policy = policy_class(orders["file"], orders["policy"])
        self._core = Scheduler(
            instantiate(policy, orders["params"], orders["seed"], orders["index"]),
            list(self._specs.values()),
            [Task(*fields) for fields in orders["tasks"]],
            index=orders["index"],
            rounds=orders["rounds"],
            resubmit=orders["resubmit"],
        )
        self._links = {
            index: Link(index, spec.name, peers[spec.name], self._events)
            for index, spec in self._specs.items()
        }
        starting = [in_background(link.start, orders["patience"]) for link in self._links.values()]
        for thread in starting:
            thread.join()

    def run(self) -> list[float]:
        """Make the run, and return its records."""
        core = self._core
        self._began = time.monotonic()
        while not core.finished:
            while self._failures and self._failures[0][0] <= self._now():
                self._lose(self._links[self._failures.popleft()[1]], WORKER_DIED)
            core.admit(self._now())
            if self._events.empty() and core.ready and self._awaited is None:
                attempt = core.assign(self._now())
                if attempt:
                    self._send(attempt)
            elif not core.finished:
                self._wait_for_event()
        for link in self._links.values():
            link.close()
        return core.close().numbers.tolist()

    def _now(self) -> float:
        return time.monotonic() - self._began

    def _send(self, attempt: Attempt) -> None:
        task, link, key = attempt.task, self._links[attempt.worker], next(self._keys)
        suffix, data = self._inputs[task.id % len(self._inputs)] if self._inputs else ("", b"")
        if self._inputs:
            attempt.input_bytes = len(data)
        runtime = task.flops / self._specs[link.index].speed
        message = {
            "op": "task",
            "key": key,
            "flops": task.flops,
            "padding": attempt.input_bytes,
            "output_bytes": task.output_bytes,
            "suffix": suffix,
            "timeout": self._orders["timeout"] or default_timeout(runtime),
        }
        link.open[key] = attempt
        self._awaited = key if self._core.rounds else None
        attempt.dispatch = self._now()
        link.send(message, data)

    def _wait_for_event(self) -> None:
        until = min(self._core.next_arrival, self._failures[0][0] if self._failures else inf)
        try:
            link, message, data = self._events.get(timeout=min(max(0, until - self._now()), 3600))
        except Empty:
            return
        if message["op"] == "lost":
            self.faults[link.name] = _LOSSES[message["status"]]
            self._lose(link, message["status"])
        elif message["key"] not in link.open:
            pass  # It was given up as lost while this was on its way.
        elif message["op"] == "delivered":
            attempt = link.open[message["key"]]
            attempt.delivered = self._our_time(link, message["at"], attempt.dispatch)
            if message["key"] == self._awaited:
                self._awaited = None
        else:
            self._take_result(link, message, data)

    def _take_result(self, link: Link, result: Message, output: bytes) -> None:
        attempt = link.open.pop(result["key"])
        attempt.start = self._our_time(link, result["start"], attempt.delivered)
        attempt.finish = min(attempt.start + result["finish"] - result["start"], self._now())
        attempt.output_bytes = len(output)
        self._core.settle(attempt, result["status"], self._now())
        self.behind += result.get("behind", False)
        if result["status"] != COMPLETED:
            self.faults.setdefault(link.name, result["error"])
        elif self._orders["hold_outputs"]:
            self.outputs.append((attempt.task.id, link.index, output))

    def _our_time(self, link: Link, theirs: float, earliest: float) -> float:
        return min(max(theirs + link.clock_offset - self._began, earliest), self._now())

    def _lose(self, link: Link, status: str) -> None:
        link.close()
        self._core.leave(link.index, self._now())
        if self._awaited in link.open:
            self._awaited = None
        for attempt in link.open.values():
            self._core.settle(attempt, status, self._now())
        link.open.clear()


def default_timeout(runtime: float) -> float:
    return max(LEAST_TIMEOUT_S, TIMEOUT_IN_RUNTIMES * runtime)


def policy_class(file: str | None, name: str) -> type[Policy]:
    if file is None:
        return BUNDLED[name]
    cls: type[Policy] = getattr(load_file(os.path.abspath(file)), name)
    return cls
