"""The real shell round the scheduler core. It never sleeps an overhead: it has its own."""

from __future__ import annotations

import time
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count
from math import inf, isnan
from queue import Empty, SimpleQueue
from typing import Callable, Iterable, Sequence

from watsapi.core.decider import instantiate
from watsapi.core.events import FAILED, Event
from watsapi.core.schedulers import scheduler_for
from watsapi.core.surroundings import LoadReport, Map
from watsapi.core.task import (
    COMPLETED,
    IN_FLIGHT,
    INPUT_LOST,
    LEFT,
    QUEUED,
    REFUSED,
    RUNNING,
    WORKER_DIED,
    WORKER_SILENT,
    Attempt,
    loss_status,
    work_on,
)
from watsapi.platforms.devices.availability import Availability
from watsapi.usercode.seeding import seed_globals
from watsapi.validation.node.connections import LostOrigin, News, PeerLine, WorkerConnection
from watsapi.validation.node.files import Files
from watsapi.validation.node.messages import (
    Cancel,
    Compute,
    Delivered,
    Drop,
    Load,
    Lost,
    Push,
    Subscribe,
)
from watsapi.validation.node.orders import RunOrders, RunReport
from watsapi.validation.node.peers import Peer
from watsapi.validation.node.policies import policy_class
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
        self,
        orders: RunOrders,
        peers: dict[str, Peer],
        inputs: Sequence[tuple[str, bytes]],
        files: Files,
    ) -> None:
        self._orders, self._inputs, self._files = orders, inputs, files
        self._instances = dict(orders.instances)
        self._indices = {spec.name: spec.index for spec in orders.workers}
        self._outputs: list[tuple[int, int, bytes]] = []
        self._faults: dict[str, str] = {}
        self._behind = 0
        self._specs = {spec.index: spec for spec in orders.workers}
        self._origins = {name: index for index, name in orders.origins}
        self._news: SimpleQueue[News] = SimpleQueue()
        self._postponed: list[tuple[float, int, News]] = []
        self._loads: dict[int, LoadReport] = {}
        self._keys = count()
        self._awaited: int | None = None
        seed_globals("import", orders.first_seed)
        policy = policy_class(orders.policy)
        seed_globals("run", orders.seed, orders.scheduler)
        params = orders.params if orders.policy.name else {"weights": orders.policy.file}
        self._availability = Availability(dict(orders.devices), orders.outages, orders.seed)
        self._population = self._availability.population
        devices = {device.spec.name: device for device in self._population.devices.values()}
        self._map = orders.chart and Map(orders.chart, devices)
        self._core = scheduler_for(
            instantiate(policy, params, orders.seed, orders.scheduler),
            orders.workers,
            orders.tasks,
            self._map,
            dict(orders.origins),
            orders.data,
            orders.notice_after,
            index=orders.scheduler,
            node=orders.node,
            site=orders.site,
            heard=orders.heard,
            loads=None if orders.report_interval is None else self._load_of,
            rounds=orders.rounds,
            resubmit=orders.resubmit,
            logs=orders.logs,
            absent=self._population.devices.keys(),
        )
        self._connections: dict[int, dict[str, WorkerConnection]] = {i: {} for i in self._specs}
        self._lines = self._connect(peers)

    def run(self) -> tuple[RunReport, bytes]:
        """Make the run. Return its report, and the outputs that it holds."""
        core, interval = self._core, self._orders.report_interval
        self._began = time.monotonic()
        for index, connections in self._connections.items():
            if interval is not None and self._specs[index].serves_others:
                next(iter(connections.values())).send(Subscribe(interval))
        self._replay(self._availability.advance(0.0))
        while not self._is_done():
            self._replay(self._availability.advance(self._now()))
            self._replay(self._population.reports(self._now()))
            if core.next_due <= self._now():
                core.advance(self._now())
            if core.aborted:
                self._abort(core.aborted.popleft())
            elif self._news.empty() and core.ready and self._awaited is None:
                attempt = core.assign(self._now())
                if attempt:
                    self._send(attempt)
            elif not self._is_done():
                self._wait_for_news()
        for line in self._lines:
            line.close()
        records = core.close()
        report = RunReport(
            records.numbers.tolist(),
            records.recorded,
            records.planned,
            self._population.log(self._now()),
            self._faults,
            self._behind,
            [(task, worker, len(data)) for task, worker, data in self._outputs],
        )
        return report, b"".join(data for _, _, data in self._outputs)

    def _connect(self, peers: dict[str, Peer]) -> list[PeerLine]:
        """Workers have called this node if it is the origin. Other origins have called instead."""
        lines, here = {}, self._orders.node
        for origin in self._origins or [here]:
            for spec in self._specs.values():
                if spec.serves_others or spec.name == origin:
                    peer = spec.name if origin == here else f"origin {origin}"
                    if peer not in lines:
                        lines[peer] = PeerLine(peers[peer], self._news, is_origin=origin != here)
                    name = spec.name if origin == here else f"{self._orders.scheduler} {spec.name}"
                    self._connections[spec.index][origin] = WorkerConnection(
                        spec.index, name, origin, lines[peer]
                    )
        for thread in [in_background(line.start, self._orders.patience) for line in lines.values()]:
            thread.join()
        return list(lines.values())

    def _now(self) -> float:
        return time.monotonic() - self._began

    def _is_done(self) -> bool:
        core, may_improve = self._core, self._availability.may_improve
        return core.finished and not (
            core.holds_tasks and may_improve(core.last_active, self._now())
        )

    def _load_of(self, worker: int, latency: Callable[[], float]) -> LoadReport | None:
        return self._loads.get(worker)

    def _replay(self, events: Iterable[Event], status: str = "") -> None:
        """Have nodes that really stay where they are act out failures and departures."""
        for event in events:
            for worker, cause, works_on, only in self._core.observe(event):
                for origin, connection in self._connections[worker].items():
                    if only not in ("", origin) or (
                        cause == LEFT and origin == self._specs[worker].name
                    ):
                        continue
                    connection.away = works_on
                    while connection.kept and not cause:
                        self._take_result(connection.kept.pop(next(iter(connection.kept))))
                    if cause and connection.open:
                        self._give_up(connection, status or cause, keep_delivered=works_on)
                        if not works_on:
                            connection.send(Drop())

    def _send(self, attempt: Attempt) -> None:
        task, spec, orders = attempt.task, self._specs[attempt.worker], self._orders
        number, staged = self._instances.get(task.first, task.id), attempt.staged
        item = number % len(self._inputs) if self._inputs else -1
        suffix, data = self._inputs[item] if self._inputs else ("", b"")
        if self._inputs and not staged:
            attempt.input_bytes = len(data)
        # The stated work stands in for a mismatch of kinds, which real nodes do not have.
        flops = work_on(
            task, replace(spec, speed=orders.speeds[spec.index]) if task.step.runtimes else spec
        )
        timeout = orders.timeout or default_timeout(flops / spec.speed)
        size = 0 if staged and not self._files.is_real else task.output_bytes
        job = Job(
            flops, size, suffix, f"{orders.seed}/{task.id}", timeout, [task.name, task.kind], ()
        )
        connection, key = self._connections[attempt.worker][attempt.origin], next(self._keys)
        connection.open[key] = attempt
        self._awaited = key if self._core.rounds else None
        attempt.dispatch = self._now()
        resources = spec.resources if task.needs else ()
        order = Compute(
            key, job, task.needs, resources, spec.refuses, task.flops, orders.scheduler, staged
        )
        connection.send(order) if staged else connection.send(order, data, item)
        for move in staged.moves if staged else ():
            if move.source == orders.node:
                self._files.push(Push(move, item))
            elif move.source == attempt.origin:
                connection.send(Push(move, item))
            else:
                self._connections[self._indices[move.source]][attempt.origin].send(Push(move, item))

    def _abort(self, attempt: Attempt) -> None:
        connection = self._connections[attempt.worker][attempt.origin]
        for key in [key for key, other in connection.open.items() if other is attempt]:
            if attempt.staged and isnan(attempt.delivered):
                connection.send(Cancel(key, attempt.staged.turn))
                self._awaited = None if key == self._awaited else self._awaited
                self._core.settle(connection.open.pop(key), INPUT_LOST, self._now())

    def _wait_for_news(self) -> None:
        postponed = self._postponed[0][0] if self._postponed else inf
        seconds = min(self._core.next_due, self._availability.next_event, postponed) - self._now()
        try:
            news = self._news.get(timeout=min(max(0, seconds), 3600))
        except Empty:
            if postponed > self._now():
                return
            news = heappop(self._postponed)[2]
        connection, message = news[:2]
        if isinstance(message, (Lost, LostOrigin)):
            self._lose(connection, message)
        elif isinstance(message, Load):
            sent = self._our_time(connection, message.at, 0.0)
            self._loads[connection.index] = sent, message.total, dict(message.parts)
            if self._core.holds_tasks:
                self._core.advance(self._now())
        elif message.key not in connection.open:
            pass  # It was given up as lost while this was on its way.
        elif isinstance(message, Delivered):
            self._note_delivery(connection, message)
        elif connection.away:
            connection.kept[message.key] = news
            self._pay(connection, 0)
        else:
            self._take_result(news)

    def _note_delivery(self, connection: WorkerConnection, delivered: Delivered) -> None:
        attempt = connection.open[delivered.key]
        attempt.delivered = self._our_time(connection, delivered.at, attempt.dispatch)
        if attempt.staged:
            attempt.input_bytes = delivered.size
        if delivered.key == self._awaited:
            self._awaited = None
        self._pay(connection, attempt.input_bytes)

    def _lose(self, connection: WorkerConnection, loss: Lost | LostOrigin) -> None:
        spec = self._specs[connection.index]
        index, name = spec.index, spec.name
        if isinstance(loss, LostOrigin):
            index, name = self._origins[connection.origin], connection.origin
        self._faults[name] = _LOSSES[loss.status]
        if isinstance(loss, LostOrigin) or connection.origin == self._orders.node:
            connection.line.close()
        self._availability.retire(index, self._now())
        self._replay([Event(self._now(), FAILED, index)], loss.status)

    def _take_result(self, news: News) -> None:
        connection, result, output, size = news
        attempt, now, status = connection.open[result.key], self._now(), result.status
        name = self._specs[connection.index].name
        device = self._map.devices.get(attempt.origin) if self._map else None
        if device and attempt.origin != name and status == COMPLETED:
            due, loss = device.reachable(attempt.dispatch, now)
            if due > now and not loss:
                heappush(self._postponed, (due, next(self._keys), news))
                return
            status = loss or status
        del connection.open[result.key]
        if self._map:  # The news has taken this long from the origin.
            delay = self._map.leg(attempt.origin, self._orders.node, now).latency
            attempt.end = max(now - delay, attempt.delivered)
        if status != REFUSED:
            attempt.start = self._our_time(connection, result.start, attempt.delivered)
            attempt.finish = min(attempt.start + result.finish - result.start, now)
            attempt.end = max(attempt.end, attempt.finish)
        attempt.output_bytes = size
        if attempt.origin == self._orders.node:
            self._files.write(result.returned, output)
        self._core.settle(attempt, status, now)
        self._pay(connection, size)
        self._behind += result.is_behind
        if result.error:
            self._faults.setdefault(name, result.error)
        elif self._orders.holds_outputs and status == COMPLETED and not attempt.task.children:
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
        self._pay(connection, 0)

    def _pay(self, connection: WorkerConnection, size: int) -> None:
        """Charge the devices at both ends for some bytes, and note whether the worker is busy."""
        worker, origin = connection.index, self._origins.get(connection.origin, -1)
        for end in (worker, origin) if size and worker != origin else ():
            self._population.use_radio(end, size, self._now())
        if worker in self._population.devices:
            is_busy = any(map(_at_work, self._connections[worker].values()))
            self._population.work(worker, self._now(), inf if is_busy else 0.0)


def _at_work(connection: WorkerConnection) -> list[int]:
    """Return the keys of the tasks that a worker has, and has not finished, in its order."""
    return [
        k for k, a in connection.open.items() if not isnan(a.delivered) and k not in connection.kept
    ]


def default_timeout(runtime: float) -> float:
    return max(LEAST_TIMEOUT_S, TIMEOUT_IN_RUNTIMES * runtime)
