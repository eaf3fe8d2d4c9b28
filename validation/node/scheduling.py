"""The real shell round the scheduler core. It never sleeps an overhead: it has its own."""

from __future__ import annotations

import importlib.util
import os
import time
from collections import deque
from itertools import count
from math import inf, isnan
from queue import Empty, SimpleQueue
from typing import Sequence

from watsapi.core.policy import Policy, PolicyError, instantiate
from watsapi.core.scheduler import Scheduler
from watsapi.core.task import (
    COMPLETED,
    IN_FLIGHT,
    QUEUED,
    RUNNING,
    WORKER_DIED,
    WORKER_SILENT,
    Attempt,
    Task,
    loss_status,
)
from watsapi.core.worker import WorkerSpec
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.devices.population import JOINED, Change, Population
from watsapi.policies import BUNDLED
from watsapi.usercode.loading import load_file
from watsapi.usercode.redirecting import redirect
from watsapi.usercode.seeding import seed_globals
from watsapi.validation.node.connections import Event, WorkerConnection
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
        seed_globals("import", orders["first_seed"])
        policy = policy_class(orders)
        seed_globals("run", orders["seed"], orders["index"])
        params = orders["params"] if orders["policy"] else {"weights": orders["file"]}
        devices = {index: DeviceSpec.restore(fields) for index, fields in orders["devices"]}
        self._last_active = 0.0
        self._core = Scheduler(
            instantiate(policy, params, orders["seed"], orders["index"]),
            list(self._specs.values()),
            [Task(*fields) for fields in orders["tasks"]],
            index=orders["index"],
            rounds=orders["rounds"],
            resubmit=orders["resubmit"],
            absent=devices.keys(),
        )
        self.population = Population(devices, orders["seed"], [self._core])
        self._links = {
            index: WorkerConnection(index, spec.name, peers[spec.name], self._events)
            for index, spec in self._specs.items()
        }
        starting = [in_background(link.start, orders["patience"]) for link in self._links.values()]
        for thread in starting:
            thread.join()

    def run(self) -> list[float]:
        """Make the run, and return its records."""
        core = self._core
        self._began = time.monotonic()
        self._follow_devices(0.0)
        while not self._is_done():
            while self._failures and self._failures[0][0] <= self._now():
                self._lose(self._links[self._failures.popleft()[1]], WORKER_DIED)
            self._follow_devices(self._now())
            if core.admit(self._now()):
                self._last_active = self._now()
            if self._events.empty() and core.ready and self._awaited is None:
                attempt = core.assign(self._now())
                if attempt:
                    self._send(attempt)
            elif not self._is_done():
                self._wait_for_event()
        for link in self._links.values():
            link.close()
        self.population.close(self._now())
        return core.close().numbers.tolist()

    def _now(self) -> float:
        return time.monotonic() - self._began

    def _is_done(self) -> bool:
        core, waited = self._core, self._now() - self._last_active
        return core.finished and not (core.holds_tasks and self.population.may_join(waited))

    def _follow_devices(self, now: float) -> None:
        for change in self.population.advance(now):
            if change.worker in self._links:
                self._replay(self._links[change.worker], change)
        self.population.report_signals(now)

    def _replay(self, link: WorkerConnection, change: Change) -> None:
        link.away = change.event != JOINED
        if not link.away:
            while link.kept:
                self._take_result(link, *link.kept.pop(next(iter(link.kept))))
            return
        self._give_up(link, change.event, keep_delivered=change.works_on)
        if not change.works_on:
            link.send({"op": "drop"}, b"")

    def _send(self, attempt: Attempt) -> None:
        task, link, key = attempt.task, self._links[attempt.worker], next(self._keys)
        suffix, data = self._inputs[task.id % len(self._inputs)] if self._inputs else ("", b"")
        if self._inputs:
            attempt.input_bytes = len(data)
        spec = self._specs[link.index]
        # The stated work stands in for a mismatch of kinds, which real nodes do not have.
        flops = task.flops * (spec.slowdown if "" != task.kind != spec.kind != "" else 1)
        message = {
            "op": "task",
            "key": key,
            "flops": flops,
            "padding": attempt.input_bytes,
            "output_bytes": task.output_bytes,
            "suffix": suffix,
            "needs": task.needs,
            "resources": spec.resources if task.needs else (),
            "seed": [self._orders["seed"], task.id],
            "timeout": self._orders["timeout"] or default_timeout(flops / spec.speed),
        }
        link.open[key] = attempt
        self._awaited = key if self._core.rounds else None
        attempt.dispatch = self._now()
        link.send(message, data)

    def _wait_for_event(self) -> None:
        failure = self._failures[0][0] if self._failures else inf
        until = min(self._core.next_arrival, self.population.next_event, failure)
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
            self.population.use_radio(link.index, attempt.input_bytes, self._now())
            self._update_power(link)
        elif link.away:
            link.kept[message["key"]] = message, data
            self._update_power(link)
        else:
            self._take_result(link, message, data)

    def _take_result(self, link: WorkerConnection, result: Message, output: bytes) -> None:
        attempt = link.open.pop(result["key"])
        attempt.start = self._our_time(link, result["start"], attempt.delivered)
        attempt.finish = min(attempt.start + result["finish"] - result["start"], self._now())
        attempt.output_bytes = len(output)
        self._last_active = self._now()
        self._core.settle(attempt, result["status"], self._now())
        self.population.use_radio(link.index, len(output), self._now())
        self._update_power(link)
        self.behind += result.get("behind", False)
        if result["status"] != COMPLETED:
            self.faults.setdefault(link.name, result["error"])
        elif self._orders["hold_outputs"]:
            self.outputs.append((attempt.task.id, link.index, output))

    def _our_time(self, link: WorkerConnection, theirs: float, earliest: float) -> float:
        return min(max(theirs + link.clock_offset - self._began, earliest), self._now())

    def _lose(self, link: WorkerConnection, status: str) -> None:
        link.close()
        self.population.retire(link.index, self._now())
        self._core.leave(link.index, self._now())
        self._give_up(link, status, keep_delivered=False)

    def _give_up(self, link: WorkerConnection, cause: str, *, keep_delivered: bool) -> None:
        at_work, cores = _at_work(link), self._specs[link.index].cores
        phases = {key: RUNNING if place < cores else QUEUED for place, key in enumerate(at_work)}
        for key in list(link.open):
            if keep_delivered and (key in phases or key in link.kept):
                continue
            link.kept.pop(key, None)
            if key == self._awaited:
                self._awaited = None
            status = loss_status(cause, phases.get(key, IN_FLIGHT))
            self._core.settle(link.open.pop(key), status, self._now())
        self._update_power(link)

    def _update_power(self, link: WorkerConnection) -> None:
        if link.index in self.population.devices:
            self.population.work(link.index, self._now(), until=inf if _at_work(link) else 0.0)


def _at_work(link: WorkerConnection) -> list[int]:
    """Return the keys of the tasks that a worker has, and has not finished, in its order."""
    return [k for k, a in link.open.items() if not isnan(a.delivered) and k not in link.kept]


def default_timeout(runtime: float) -> float:
    return max(LEAST_TIMEOUT_S, TIMEOUT_IN_RUNTIMES * runtime)


def policy_class(address: Message) -> type[Policy]:
    file, name = address["file"], address["policy"]
    redirect(address.get("copies", {}))
    if name is None:
        if importlib.util.find_spec("numpy") is None:
            raise PolicyError("a trained policy needs numpy on its scheduler's node. Install it.")
        from watsapi.trained.policy import Trained

        return Trained
    if file is None:
        return BUNDLED[name]
    roots = [os.path.abspath(root) for root in address["roots"]]
    cls: type[Policy] = getattr(load_file(os.path.abspath(file), roots), name)
    return cls
