"""The real shell round the scheduler core. It never sleeps an overhead: it has its own."""

from __future__ import annotations

import importlib.util
import os
import time
from itertools import count
from math import inf, isnan
from queue import Empty, SimpleQueue
from typing import Iterable, Sequence

from watsapi.core.decider import PolicyError, instantiate
from watsapi.core.events import FAILED, Event
from watsapi.core.policy import Policy
from watsapi.core.scheduler import Scheduler
from watsapi.core.task import (
    COMPLETED,
    IN_FLIGHT,
    QUEUED,
    RUNNING,
    WORKER_DIED,
    WORKER_SILENT,
    Attempt,
    loss_status,
    work_on,
)
from watsapi.platforms.devices.availability import Availability
from watsapi.policies import BUNDLED
from watsapi.usercode.loading import load_file
from watsapi.usercode.redirecting import redirect
from watsapi.usercode.seeding import seed_globals
from watsapi.validation.node.connections import Lost, News, WorkerConnection
from watsapi.validation.node.messages import Compute, Delivered, Drop, Result
from watsapi.validation.node.orders import PolicyAddress, RunOrders, RunReport
from watsapi.validation.node.peers import Peer
from watsapi.validation.node.wire import in_background
from watsapi.workloads.kernels.loading import Job

LEAST_TIMEOUT_S = 300.0
TIMEOUT_IN_RUNTIMES = 20
_LOSSES = {
    WORKER_DIED: "the worker died, or its connection broke.",
    WORKER_SILENT: "the worker fell silent: it hangs, or the link to it is cut.",
}


class RealScheduler:
    """One scheduler's part in one run. `inputs` are (file ending, bytes) pairs."""

    def __init__(
        self, orders: RunOrders, peers: dict[str, Peer], inputs: Sequence[tuple[str, bytes]]
    ) -> None:
        self._orders, self._inputs = orders, inputs
        self._outputs: list[tuple[int, int, bytes]] = []
        self._faults: dict[str, str] = {}
        self._behind = 0
        self._specs = {spec.index: spec for spec in orders.workers}
        self._news: SimpleQueue[News] = SimpleQueue()
        self._keys = count()
        self._awaited: int | None = None
        seed_globals("import", orders.first_seed)
        policy = policy_class(orders.policy)
        seed_globals("run", orders.seed, orders.scheduler)
        params = orders.params if orders.policy.name else {"weights": orders.policy.file}
        self._availability = Availability(dict(orders.devices), orders.outages, orders.seed)
        self._population = self._availability.population
        self._core = Scheduler(
            instantiate(policy, params, orders.seed, orders.scheduler),
            orders.workers,
            orders.tasks,
            index=orders.scheduler,
            node=orders.node,
            rounds=orders.rounds,
            resubmit=orders.resubmit,
            absent=self._population.devices.keys(),
        )
        self._connections = {
            index: WorkerConnection(index, spec.name, peers[spec.name], self._news)
            for index, spec in self._specs.items()
        }
        for thread in [in_background(c.start, orders.patience) for c in self._connections.values()]:
            thread.join()

    def run(self) -> tuple[RunReport, bytes]:
        """Make the run. Return its report, and the outputs that it holds."""
        core = self._core
        self._began = time.monotonic()
        self._replay(self._availability.advance(0.0))
        while not self._is_done():
            self._replay(self._availability.advance(self._now()))
            self._replay(self._population.reports(self._now()))
            if core.next_due <= self._now():
                core.advance(self._now())
            if self._news.empty() and core.ready and self._awaited is None:
                attempt = core.assign(self._now())
                if attempt:
                    self._send(attempt)
            elif not self._is_done():
                self._wait_for_news()
        for connection in self._connections.values():
            connection.close()
        self._population.close(self._now())
        records = core.close()
        report = RunReport(
            records.numbers.tolist(),
            records.recorded,
            self._population.history,
            self._faults,
            self._behind,
            [(task, worker, len(data)) for task, worker, data in self._outputs],
        )
        return report, b"".join(data for _, _, data in self._outputs)

    def _now(self) -> float:
        return time.monotonic() - self._began

    def _is_done(self) -> bool:
        core, may_improve = self._core, self._availability.may_improve
        return core.finished and not (
            core.holds_tasks and may_improve(core.last_active, self._now())
        )

    def _replay(self, events: Iterable[Event], status: str = "") -> None:
        """Have nodes that really stay where they are act out failures and departures."""
        for event in events:
            for worker, cause, works_on in self._core.observe(event):
                connection = self._connections[worker]
                connection.away = bool(cause)
                while connection.kept and not cause:
                    self._take_result(connection, *connection.kept.pop(next(iter(connection.kept))))
                if cause:
                    self._give_up(connection, status or cause, keep_delivered=works_on)
                if cause and not works_on:
                    connection.send(Drop())

    def _send(self, attempt: Attempt) -> None:
        task, connection, key = attempt.task, self._connections[attempt.worker], next(self._keys)
        suffix, data = self._inputs[task.id % len(self._inputs)] if self._inputs else ("", b"")
        if self._inputs:
            attempt.input_bytes = len(data)
        spec, orders = self._specs[attempt.worker], self._orders
        # The stated work stands in for a mismatch of kinds, which real nodes do not have.
        flops = work_on(task, spec.kind, spec.slowdown)
        timeout = orders.timeout or default_timeout(flops / spec.speed)
        job = Job(flops, task.output_bytes, suffix, f"{orders.seed}/{task.id}", timeout)
        connection.open[key] = attempt
        self._awaited = key if self._core.rounds else None
        attempt.dispatch = self._now()
        connection.send(Compute(key, job, task.needs, spec.resources if task.needs else ()), data)

    def _wait_for_news(self) -> None:
        seconds = min(self._core.next_due, self._availability.next_event) - self._now()
        try:
            connection, news, data = self._news.get(timeout=min(max(0, seconds), 3600))
        except Empty:
            return
        if isinstance(news, Lost):
            self._faults[connection.name] = _LOSSES[news.status]
            connection.close()
            self._availability.retire(connection.index, self._now())
            self._replay([Event(self._now(), FAILED, connection.index)], news.status)
        elif news.key not in connection.open:
            pass  # It was given up as lost while this was on its way.
        elif isinstance(news, Delivered):
            attempt = connection.open[news.key]
            attempt.delivered = self._our_time(connection, news.at, attempt.dispatch)
            if news.key == self._awaited:
                self._awaited = None
            self._population.use_radio(connection.index, attempt.input_bytes, self._now())
            self._update_power(connection)
        elif connection.away:
            connection.kept[news.key] = news, data
            self._update_power(connection)
        else:
            self._take_result(connection, news, data)

    def _take_result(self, connection: WorkerConnection, result: Result, output: bytes) -> None:
        attempt = connection.open.pop(result.key)
        attempt.start = self._our_time(connection, result.start, attempt.delivered)
        attempt.finish = min(attempt.start + result.finish - result.start, self._now())
        attempt.output_bytes = len(output)
        self._core.settle(attempt, result.status, self._now())
        self._population.use_radio(connection.index, len(output), self._now())
        self._update_power(connection)
        self._behind += result.is_behind
        if result.status != COMPLETED:
            self._faults.setdefault(connection.name, result.error)
        elif self._orders.holds_outputs:
            self._outputs.append((attempt.task.id, connection.index, output))

    def _our_time(self, connection: WorkerConnection, theirs: float, earliest: float) -> float:
        return min(max(theirs + connection.clock_offset - self._began, earliest), self._now())

    def _give_up(self, connection: WorkerConnection, cause: str, *, keep_delivered: bool) -> None:
        at_work, cores = _at_work(connection), self._specs[connection.index].cores
        phases = {key: RUNNING if place < cores else QUEUED for place, key in enumerate(at_work)}
        for key in list(connection.open):
            if keep_delivered and (key in phases or key in connection.kept):
                continue
            connection.kept.pop(key, None)
            if key == self._awaited:
                self._awaited = None
            status = loss_status(cause, phases.get(key, IN_FLIGHT))
            self._core.settle(connection.open.pop(key), status, self._now())
        self._update_power(connection)

    def _update_power(self, connection: WorkerConnection) -> None:
        if connection.index in self._population.devices:
            until = inf if _at_work(connection) else 0.0
            self._population.work(connection.index, self._now(), until)


def _at_work(connection: WorkerConnection) -> list[int]:
    """Return the keys of the tasks that a worker has, and has not finished, in its order."""
    return [
        k for k, a in connection.open.items() if not isnan(a.delivered) and k not in connection.kept
    ]


def default_timeout(runtime: float) -> float:
    return max(LEAST_TIMEOUT_S, TIMEOUT_IN_RUNTIMES * runtime)


def policy_class(address: PolicyAddress) -> type[Policy]:
    file, name = address.file, address.name
    redirect(address.copies or {})
    if name is None:
        if importlib.util.find_spec("numpy") is None:
            raise PolicyError("a trained policy needs numpy on its scheduler's node. Install it.")
        from watsapi.trained.policy import Trained

        return Trained
    if file is None:
        return BUNDLED[name]
    roots = [os.path.abspath(root) for root in address.roots]
    cls: type[Policy] = getattr(load_file(os.path.abspath(file), roots), name)
    return cls
