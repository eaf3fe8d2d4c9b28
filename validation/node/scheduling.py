"""The real shell round the scheduler core. It adds no modelled overhead, as it has a real one."""

from __future__ import annotations

import time
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count, product
from math import inf
from queue import Empty, SimpleQueue
from typing import Callable, Iterable, Sequence

from watsapi.core.contracts.decider import PolicyError
from watsapi.core.contracts.task import (
    COMPLETED,
    WORKER_DIED,
    WORKER_SILENT,
    Attempt,
    work_on,
)
from watsapi.core.events import FAILED, Event
from watsapi.core.functions import Census
from watsapi.core.node_queue import Demand
from watsapi.core.power import PowerState
from watsapi.core.scheduling.tenants import Tenants
from watsapi.core.surroundings import LoadReport, Map
from watsapi.core.way import DOWN, UP
from watsapi.platforms.devices.availability import Availability
from watsapi.validation.node.carrying import Carrier
from watsapi.validation.node.connections import LostOrigin, News, PeerLine, WorkerConnection
from watsapi.validation.node.files import Files
from watsapi.validation.node.messages import (
    WITHIN_REACH,
    Begin,
    Compute,
    Down,
    Load,
    Lost,
    Pull,
    Push,
    Reach,
    Subscribe,
)
from watsapi.validation.node.orders import RunOrders, RunReport
from watsapi.validation.node.peers import Peer
from watsapi.validation.node.policies import make_policy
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
        self._setup = setup = orders.setup
        self._specs = {spec.index: spec for spec in setup.workers}
        self._indices = {spec.name: spec.index for spec in setup.workers}
        self._origins = {name: index for index, name in setup.origins}
        self._outputs: list[tuple[int, int, bytes]] = []
        self._faults: dict[str, str] = {}
        self._behind = 0
        self._news: SimpleQueue[News] = SimpleQueue()
        self._timers: list[tuple[float, int, Callable[[Attempt], None], Attempt]] = []
        self._loads: dict[int, LoadReport] = {}
        self._power_logs: dict[int, list[PowerState]] = {}
        self._censuses: dict[int, list[Census]] = {index: [] for index in self._specs}
        self._reaches = dict.fromkeys(self._specs, WITHIN_REACH)
        self._keys = count()
        self._latest: Attempt | None = None
        self._availability = Availability(dict(orders.devices), orders.outages, orders.seed)
        self._population = self._availability.population
        devices = {device.spec.name: device for device in self._population.devices.values()}
        self._map = orders.chart and Map(orders.chart, devices)
        self._core = setup.assemble(
            make_policy(orders.policy, orders.seed, setup.number),
            orders.tasks,
            self._map,
            orders.seed,
            heard=orders.heard,
            power_logs=self._power_logs,
            tenants=Tenants(orders.functions, self._censuses) if orders.functions else None,
            wide=any(task.cores > 1 for task in orders.tasks),
            loads=None if orders.report_interval is None else self._load_of,
            absent=self._population.devices.keys(),
        )
        # Only where attempts can be lost or drain a battery must we know when they compute.
        self._watches = bool(orders.devices or orders.outages)
        self._running: dict[int, set[Attempt]] = {index: set() for index in self._specs}
        self._carriers: dict[int, dict[str, Carrier]] = {index: {} for index in self._specs}
        self._lines = self._connect(peers)

    def run(self) -> tuple[RunReport, bytes]:
        """Make the run. Return its report, and the outputs that it holds."""
        core, self._began = self._core, time.monotonic()
        self._subscribe()
        self._replay(self._availability.advance(0.0))
        self._tell_of_reach(self._carriers)
        while not self._is_done():
            self._replay(self._availability.advance(self.now()))
            self._replay(self._population.reports(self.now()))
            if core.next_due <= self.now():
                core.advance(self.now())
            self._send_orders()
            if core.aborted:
                self._carry(core.aborted.popleft(), Carrier.abort)
            elif core.stops:
                self._carry(core.stops.popleft(), Carrier.stop)
            elif self._news.empty() and core.ready and not self._awaits_delivery:
                attempt = core.assign(self.now())
                if attempt:
                    self._latest = attempt
                    self._send_orders()
                    self._move_files(attempt)
                    self._carry(attempt, Carrier.dispatch)
            elif not self._is_done():
                self._wait_for_news()
        for line in self._lines:
            line.close()
        records = core.close()
        report = RunReport(
            records.kept._replace(numbers=records.numbers.tolist()),
            self._population.log(self.now()),
            self._faults,
            self._behind,
            [(task, worker, len(data)) for task, worker, data in self._outputs],
        )
        return report, b"".join(data for _, _, data in self._outputs)

    def now(self) -> float:
        return time.monotonic() - self._began

    def our_time(self, connection: WorkerConnection, theirs: float, least: float) -> float:
        return min(max(theirs + connection.clock_offset - self._began, least), self.now())

    def call_at(self, time: float, call: Callable[[Attempt], None], attempt: Attempt) -> None:
        heappush(self._timers, (time, next(self._keys), call, attempt))

    def send(self, attempt: Attempt, connection: WorkerConnection) -> int:
        """Order an attempt's job, with its input unless that is staged. Return its key."""
        task, spec, orders = attempt.task, self._specs[attempt.worker], self._orders
        item, staged, key = self._item(attempt), attempt.staged, next(self._keys)
        suffix, data = self._inputs[item] if self._inputs else ("", b"")
        if attempt.role and attempt.role.share < 1 and (self._inputs or orders.holds_outputs):
            raise PolicyError(
                "split() cannot divide a real input or output. On nodes, split only tasks that "
                "have no workload.inputs, otsu kernel or keep_outputs."
            )
        if self._inputs and not staged:
            attempt.input_bytes = len(data)
        # The stated work stands in for a mismatch of kinds, which real nodes do not have.
        flops = work_on(
            task, replace(spec, speed=orders.speeds[spec.index]) if task.step.runtimes else spec
        )
        timeout = orders.timeout or default_timeout(flops / spec.speed / spec.power.levels[0].pace)
        size = 0 if staged and not self._files.is_real else task.output_bytes
        job = Job(
            flops, size, suffix, f"{orders.seed}/{task.id}", timeout, [task.name, task.kind], ()
        )
        resources = spec.resources if task.needs else ()
        deadline = task.deadline + self._began - connection.clock_offset  # By the worker's clock.
        demand = Demand(task.needs, task.cores, task.priority, deadline)
        order = Compute(
            key,
            job,
            demand,
            resources,
            spec.refuses,
            task.flops,
            flops / orders.speeds[spec.index],
            self._setup.number,
            staged,
            orders.functions.get(task.application),
            self._watches,
        )
        connection.open[key] = attempt
        connection.send(order) if staged else connection.send(order, data, item)
        return key

    def pay(self, connection: WorkerConnection, size: int, *, is_input: bool) -> None:
        """Charge the devices at both ends for the bytes of an input or of a result."""
        for end, direction in self._ends(connection, size, is_input=is_input):
            self._population.use_radio(end, size, self.now(), direction)

    def pay_in_part(self, connection: WorkerConnection, size: int, since: float) -> None:
        """Charge them for an input that has been on its way `since` some time, and is cut off."""
        for end, direction in self._ends(connection, size, is_input=True):
            self._population.cut_radio(end, size, since, self.now(), direction)

    def _ends(
        self, connection: WorkerConnection, size: int, *, is_input: bool
    ) -> list[tuple[int, str]]:
        worker, origin = connection.index, self._origins.get(connection.origin, -1)
        ends = zip((origin, worker), (UP, DOWN) if is_input else (DOWN, UP))
        return list(ends) if size and worker != origin else []

    def count_busy(self, worker: int) -> None:
        """Have a worker draw the power of the cores that its running attempts hold."""
        busy = sum(attempt.task.cores for attempt in self._running[worker])
        self._population.work(worker, self.now(), busy)

    def settle(self, attempt: Attempt, status: str, news: News | None) -> None:
        """End an attempt, with the `news` of its result if that had come."""
        now, node = self.now(), self._setup.node
        if news and self._map:  # The news has taken this long from the origin.
            heard = now - self._map.leg(attempt.origin, node, now).latency
            attempt.end = max(heard, attempt.delivered, attempt.finish)
        if news and status == COMPLETED and attempt.origin == node:
            self._files.write(news.message.returned, news.data)
        counts = status == COMPLETED and not (attempt.role and attempt.role.verdict)
        self._core.settle(attempt, status, now)
        if news:
            self._behind += news.message.is_behind
            if news.message.error:
                self._faults.setdefault(self._specs[attempt.worker].name, news.message.error)
            elif self._orders.holds_outputs and counts and not attempt.task.children:
                self._outputs.append((attempt.task.id, attempt.worker, news.data))

    @property
    def _awaits_delivery(self) -> bool:
        latest = self._latest
        if latest is None or not self._core.rounds:
            return False
        return self._carriers[latest.worker][latest.origin].awaits_delivery(latest)

    def _connect(self, peers: dict[str, Peer]) -> list[PeerLine]:
        """Open a line to each worker for our own tasks, and to each other origin for its tasks."""
        lines, here = {}, self._setup.node
        for origin, spec in product(self._setup.sources, self._specs.values()):
            if spec.serves_others or spec.name == origin:
                peer = spec.name if origin == here else f"origin {origin}"
                if peer not in lines:
                    lines[peer] = PeerLine(peers[peer], self._news, is_origin=origin != here)
                name = spec.name if origin == here else f"{self._setup.number} {spec.name}"
                connection = WorkerConnection(spec.index, name, origin, lines[peer])
                carrier = Carrier(self, connection, spec.name, self._running[spec.index], self._map)
                self._carriers[spec.index][origin] = carrier
        for thread in [in_background(line.start, self._orders.patience) for line in lines.values()]:
            thread.join()
        return list(lines.values())

    def _subscribe(self) -> None:
        interval = self._orders.report_interval
        for index, carriers in self._carriers.items():
            if carriers:
                connection, spec = self._connection_to(index), self._specs[index]
                connection.send(Begin(self._began - connection.clock_offset, spec.power))
                if interval is not None and spec.serves_others:
                    connection.send(Subscribe(interval))

    def _connection_to(self, worker: int) -> WorkerConnection:
        """Return our own, if we have one, and else one through an origin."""
        carriers = self._carriers[worker]
        return (carriers.get(self._setup.node) or next(iter(carriers.values()))).connection

    def _send_orders(self) -> None:
        for worker, order, _ in self._core.switches.to_send():
            if self._carriers[worker]:
                self._connection_to(worker).send(order)

    def _is_done(self) -> bool:
        core, may_improve = self._core, self._availability.may_improve
        return core.finished and not (
            core.holds_tasks and may_improve(core.last_active, self.now())
        )

    def _load_of(self, worker: int, latency: Callable[[], float]) -> LoadReport | None:
        return self._loads.get(worker)

    def _carry(self, attempt: Attempt, step: Callable[[Carrier, Attempt], None]) -> None:
        carrier = self._carriers[attempt.worker][attempt.origin]
        step(carrier, attempt)
        carrier.flush()

    def _replay(self, events: Iterable[Event], status: str = "") -> None:
        """Have nodes that really stay where they are act out failures and departures."""
        for event in events:
            self._tell_of(event)
            for change in self._core.observe(event):
                for carrier in self._carriers[change.worker].values():
                    carrier.follow(change._replace(cause=status or change.cause))
                    carrier.flush()
            subject = event.subject
            self._tell_of_reach([subject] if isinstance(subject, int) else self._carriers)

    def _tell_of(self, event: Event) -> None:
        """Tell a worker of a failure or a repair that it acts out, as its containers go with it."""
        worker, cause = event.subject, event.takes_containers
        if (
            self._orders.functions
            and cause
            and isinstance(worker, int)
            and self._carriers.get(worker)
        ):
            self._connection_to(worker).send(Down(cause, not event.is_return))

    def _tell_of_reach(self, workers: Iterable[int]) -> None:
        """Tell those of some workers whose way from the registry has opened or closed."""
        registry = self._orders.registry
        if not registry:
            return
        map, now = self._map, self.now()
        for worker in workers:
            if self._carriers.get(worker):
                device = self._population.devices.get(worker)
                is_cut = map and map.is_cut(registry, self._specs[worker].name, now)
                reach = Reach(bool(is_cut), bool(device and not device.is_in_range(now)))
                if reach != self._reaches[worker]:
                    self._reaches[worker] = reach
                    self._connection_to(worker).send(reach)

    def _item(self, attempt: Attempt) -> int:
        """Return the number of a task's real input, or -1 if there are none."""
        number = self._instances.get(attempt.task.first, attempt.task.id)
        return number % len(self._inputs) if self._inputs else -1

    def _move_files(self, attempt: Attempt) -> None:
        for move in attempt.staged.moves if attempt.staged else ():
            order = Push(move, self._item(attempt))
            if move.source == self._setup.node:
                self._files.push(order)
            else:
                is_origin = move.source == attempt.origin
                worker = attempt.worker if is_origin else self._indices[move.source]
                self._carriers[worker][attempt.origin].connection.send(order)

    def _wait_for_news(self) -> None:
        timer = self._timers[0][0] if self._timers else inf
        seconds = min(self._core.next_due, self._availability.next_event, timer) - self.now()
        try:
            news = self._news.get(timeout=min(max(0, seconds), 3600))
        except Empty:
            if timer <= self.now():
                _, _, call, attempt = heappop(self._timers)
                self._carry(attempt, lambda *_: call(attempt))
            return
        connection, message = news[:2]
        if isinstance(message, (Lost, LostOrigin)):
            self._lose(connection, message)
        elif isinstance(message, PowerState):
            self._power_logs.setdefault(connection.index, []).append(message)
            self._population.follow(connection.index, self.now(), message)
        elif isinstance(message, Census):
            self._censuses[connection.index].append(message._replace(time=-inf))
        elif isinstance(message, Pull):
            self._population.use_radio(connection.index, message.size, self.now(), DOWN)
        elif isinstance(message, Load):
            sent = self.our_time(connection, message.at, 0.0)
            self._loads[connection.index] = sent, message.total, dict(message.parts)
            if self._core.holds_tasks:
                self._core.advance(self.now())
        else:
            carrier = self._carriers[connection.index][connection.origin]
            carrier.hear(news)
            carrier.flush()

    def _lose(self, connection: WorkerConnection, loss: Lost | LostOrigin) -> None:
        spec = self._specs[connection.index]
        index, name = spec.index, spec.name
        if isinstance(loss, LostOrigin):
            index, name = self._origins[connection.origin], connection.origin
        self._faults[name] = _LOSSES[loss.status]
        if isinstance(loss, LostOrigin) or connection.origin == self._setup.node:
            connection.line.close()
        self._availability.retire(index, self.now())
        self._replay([Event(self.now(), FAILED, index)], loss.status)


def default_timeout(runtime: float) -> float:
    return max(LEAST_TIMEOUT_S, TIMEOUT_IN_RUNTIMES * runtime)
