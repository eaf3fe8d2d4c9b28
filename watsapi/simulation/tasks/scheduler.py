"""The scheduler actor."""

from collections.abc import Iterable, Sequence
from math import inf, isnan
from typing import Protocol

from watsapi.core.contracts.task import LEFT, Attempt
from watsapi.core.events import REPORTED, Event
from watsapi.core.scheduling.scheduler import Scheduler
from watsapi.core.way import Leg
from watsapi.deployments.roles import SchedulerSpec
from watsapi.platforms.devices.population import Population
from watsapi.simulation.backends.agenda import Actor
from watsapi.simulation.network import Network
from watsapi.simulation.tasks.connection import Connection
from watsapi.simulation.tasks.files import FileExchange
from watsapi.simulation.tasks.reports import LoadBoard
from watsapi.simulation.tasks.worker import WorkerActor


class EventSource(Protocol):
    population: Population

    def may_end(self, scheduler: "SchedulerActor") -> bool: ...
    def tell(self, events: Iterable[Event]) -> None: ...


class SchedulerActor(Actor):
    """The simulated shell round the scheduler core. It pays the overheads, one after the other."""

    def __init__(
        self,
        network: Network,
        spec: SchedulerSpec,
        core: Scheduler,
        workers: Sequence[WorkerActor],
        disturbances: EventSource,
        board: LoadBoard | None,
    ) -> None:
        super().__init__(network.agenda)
        self.core, self.spec, self.index = core, spec, spec.index
        self.waits_for_deliveries, self.sees_workers = core.rounds, spec.sees_workers
        self._network, self._map, self._workers = network, network.map, workers
        self._disturbances, self._board = disturbances, board
        self._connections: dict[int, dict[str, Connection]] = {}
        self._legs = (
            {}
            if network.map
            else {w.index: Leg(w.latency, w.bandwidth, w.overhead) for w in spec.workers}
        )
        for index, leg in self._legs.items():
            connection = Connection(network, self, core.node, workers[index], leg)
            self._connections[index] = {core.node: connection}
        named = {own.name: workers[own.index] for own in spec.workers if spec.setup.data}
        self.files = FileExchange(network, self.news_time, named)
        self._idle_until: float | None = None
        self._news_at, self._knows_at_once = inf, spec.options.report_interval == 0

    def run(self) -> None:
        core, agenda, disturbances = self.core, self.agenda, self._disturbances
        first, owed, has_devices = True, 0.0, bool(disturbances.population.devices)
        orders = core.switches.orders
        self.serve(until=0.0)
        while True:
            if (due := core.next_due) <= agenda.now or self._news_at <= agenda.now:
                self._news_at = inf
                core.advance(agenda.now)
            elif orders or core.stops:
                self._send_orders() if orders else self._stop(core.stops.popleft())
            elif not core.ready:
                if core.finished and not (core.holds_tasks and disturbances.may_end(self)):
                    return
                self._idle(due)
            elif core.aborted:
                self._abort(core.aborted.popleft())
            elif owed:
                self._pause(owed)
                owed = 0.0
            else:
                if has_devices:
                    self._hear_of_devices()
                if attempt := core.assign(agenda.now):
                    self._send(attempt, pays=not first)
                    first, owed = False, self.spec.options.overhead

    def observe(self, event: Event) -> None:
        if (delay := self.spec.setup.notice_after) and self.core.rounds and event.kind != REPORTED:
            self.at(event.time + delay, self._detect)
        for change in self.core.observe(event):
            node = self._workers[change.worker].node
            if change.cause and not change.origin and (change.cause != LEFT or node.serves_others):
                self.files.cut_off(node.name)
            own = self._connections.get(change.worker, {})
            for connection in filter(
                None, [own.get(change.origin)] if change.origin else own.values()
            ):
                connection.follow(change)

    def wake_if_needed(self) -> None:
        core, until = self.core, self._idle_until
        if core.aborted:
            self.stop_serving()
        if until is not None and (
            core.ready
            or core.stops
            or core.switches.orders
            or core.next_due < until
            or core.finished
            or (until == inf and core.waits_for_others)
        ):
            self.stop_serving()

    def settle(self, attempt: Attempt, status: str) -> None:
        """End an attempt. The caller does the bookkeeping, so that this actor can sleep on."""
        now = self.agenda.now
        if self._map and isnan(attempt.end):
            attempt.end = now
            if news := self.news_time(attempt.origin):
                self.agenda.running.at(now + news, lambda _: self.settle(attempt, status))
                return
        self.core.settle(attempt, status, now)
        self.wake_if_needed()

    def hear_of_finish(self, attempt: Attempt) -> None:
        self.core.hear_of_finish(attempt, self.agenda.now)
        self.wake_if_needed()

    def news_time(self, origin: str) -> float:
        """Return how long a message takes between this scheduler and an origin."""
        if self._map is None or self._knows_at_once:
            return 0.0
        return self._map.leg(origin, self.core.node, self.agenda.now).latency

    def _idle(self, until: float) -> None:
        if self._board and self.core.waits_for_others:
            self._news_at = self._board.next_news(self._hear_news)
            until = min(until, self._news_at)
        self._idle_until = until
        self.serve(until)
        self._idle_until = None

    def _detect(self, _: object) -> None:
        """Notice absences during a round, which may be waiting for a file from an absent worker."""
        self.core.detect(self.agenda.now)
        self.wake_if_needed()

    def _hear_of_devices(self) -> None:
        population, now = self._disturbances.population, self.agenda.now
        if population.next_report <= now:
            self._disturbances.tell(population.reports(now))
        if self.sees_workers:
            self.core.hear_of_charges(population.charges(now))

    def _abort(self, attempt: Attempt) -> None:
        if connection := self._connections.get(attempt.worker, {}).get(attempt.origin):
            connection.abort(attempt)

    def _stop(self, attempt: Attempt) -> None:
        if connection := self._connections.get(attempt.worker, {}).get(attempt.origin):
            connection.stop(attempt, self.news_time(attempt.origin))

    def _send_orders(self) -> None:
        for index, order, latency in self.core.switches.to_send():
            worker = self._workers[index]
            worker.at(self.agenda.now + latency, worker.obey, order)

    def _hear_news(self) -> None:
        self._news_at = self.agenda.now
        self.stop_serving()

    def _pause(self, seconds: float) -> None:
        until = self.agenda.now + seconds
        while self.agenda.now < until:
            self.serve(until)

    def _send(self, attempt: Attempt, *, pays: bool) -> None:
        """Pay the route's overhead and dispatch an attempt. In rounds, wait for its delivery."""
        origin, worker = attempt.origin, self._workers[attempt.worker]
        if self.core.switches.orders:
            self._send_orders()
        if self._map:
            route = self._map.leg(origin, worker.node.name, self.agenda.now)
            own = self._connections.setdefault(attempt.worker, {})
            if origin not in own:
                own[origin] = Connection(self._network, self, origin, worker, route)
        else:
            route = self._legs[attempt.worker]
        connection = self._connections[attempt.worker][origin]
        if pays and route.overhead:
            connection.reserve(attempt)
            self._pause(route.overhead)
            if attempt not in connection.open:
                return
        if attempt.staged:
            for move in attempt.staged.moves:
                self.files.order(move)
        connection.dispatch(attempt, self.news_time(origin) if self._map else 0.0)
        if self.core.rounds:
            while connection.awaits_delivery(attempt):
                self._abort(self.core.aborted.popleft()) if self.core.aborted else self.serve()
            is_unheard = self._network.pipelined and isnan(attempt.delivered)
            self._pause((self.spec.options.wait_for_ack + is_unheard) * route.latency)
