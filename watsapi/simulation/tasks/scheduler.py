"""The scheduler actor."""

from collections.abc import Sequence
from math import isnan

from watsapi.core.events import Event
from watsapi.core.scheduler import Scheduler
from watsapi.core.task import Attempt
from watsapi.deployments.roles import SchedulerSpec
from watsapi.simulation.actor import Actor
from watsapi.simulation.network import Network
from watsapi.simulation.tasks.connection import Connection
from watsapi.simulation.tasks.disturbances import Disturbances
from watsapi.simulation.tasks.worker import WorkerActor


class SchedulerActor(Actor):
    """The simulated shell round the scheduler core. It pays the overheads, one after the other."""

    def __init__(
        self,
        network: Network,
        spec: SchedulerSpec,
        core: Scheduler,
        workers: Sequence[WorkerActor],
        disturbances: Disturbances,
    ) -> None:
        super().__init__(network.clock)
        self.core, self._options, self._disturbances = core, spec.options, disturbances
        self._specs = {worker.index: worker for worker in spec.workers}
        delivered = self.stop_serving if core.rounds else None
        self._connections = {
            index: Connection(
                network, core.node, workers[index], w.latency, self._settle, delivered
            )
            for index, w in self._specs.items()
        }
        for index, connection in self._connections.items():
            if not (core.rounds or connection.there.is_local):
                workers[index].listens = workers[index].listens or connection.there.ends
        self._pipelined = network.pipelined
        self._idle_until: float | None = None

    def run(self) -> None:
        core, clock, disturbances = self.core, self.clock, self._disturbances
        first, owed, population = True, 0.0, disturbances.population
        self.serve(until=0.0)
        while True:
            if (due := core.next_due) <= clock.now:
                core.advance(clock.now)
            elif not core.ready:
                if core.finished and not (
                    core.holds_tasks and disturbances.may_end(core.last_active)
                ):
                    return
                self._idle_until = due
                self.serve(due)
                self._idle_until = None
            elif owed:
                self._pause(owed)
                owed = 0.0
            else:
                if population.next_report <= clock.now:
                    disturbances.tell(population.reports(clock.now))
                if attempt := core.assign(clock.now):
                    self._send(attempt, pays=not first)
                    first, owed = False, self._options.overhead

    def observe(self, event: Event) -> None:
        for change in self.core.observe(event):
            self._connections[change.worker].follow(change)
            self.stop_serving()  # It may be waiting for a delivery there.

    def wake_if_needed(self) -> None:
        core, until = self.core, self._idle_until
        if until is not None and (core.ready or core.next_due < until or core.finished):
            self.stop_serving()

    def _settle(self, attempt: Attempt, status: str) -> None:
        """End an attempt. The caller does the bookkeeping, so that this actor can sleep on."""
        self.core.settle(attempt, status, self.clock.now)
        self.wake_if_needed()

    def _pause(self, seconds: float) -> None:
        until = self.clock.now + seconds
        while self.clock.now < until:
            self.serve(until)

    def _send(self, attempt: Attempt, *, pays: bool) -> None:
        connection, spec = self._connections[attempt.worker], self._specs[attempt.worker]
        if pays and spec.overhead:
            connection.open[attempt] = None
            self._pause(spec.overhead)
            if attempt not in connection.open:
                return
        connection.send(attempt)
        if self.core.rounds:
            while isnan(attempt.delivered) and attempt in connection.open:
                self.serve()
            is_unheard = self._pipelined and isnan(attempt.delivered)
            self._pause((self._options.wait_for_ack + is_unheard) * spec.latency)
