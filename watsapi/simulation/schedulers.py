"""The scheduler actor of a task scenario."""

from collections.abc import Sequence

from watsapi.core.scheduler import Scheduler
from watsapi.core.task import Attempt
from watsapi.deployments.roles import SchedulerSpec
from watsapi.platforms.devices.population import Population
from watsapi.simulation.connection import Connection
from watsapi.simulation.engine import Engine, sleep_for
from watsapi.simulation.queues import Alarm
from watsapi.simulation.workers import WorkerActor


class SchedulerActor:
    """The simulated shell round the scheduler core. It pays the overheads, one after the other."""

    def __init__(
        self,
        engine: Engine,
        post: SchedulerSpec,
        core: Scheduler,
        workers: Sequence[WorkerActor],
        population: Population,
    ) -> None:
        self.host = engine.hosts[post.node.name]
        self.connections = {
            spec.index: Connection(
                engine, self.host, workers[spec.index], spec, population, self._settle
            )
            for spec in post.workers
        }
        self._core, self._options, self._population = core, post.options, population
        self._engine, self._now = engine, engine.now
        self._alarm = Alarm()
        self._last_active = 0.0

    def run(self) -> None:
        core, population = self._core, self._population
        first, owed, woken_at = True, 0.0, 0.0
        while not core.finished or self._awaits_a_device():
            now = max(self._now(), woken_at)  # SimGrid may end a sleep a rounding error early.
            if core.admit(now):
                self._last_active = now
            elif not core.ready:
                if self._alarm.sleep(core.next_arrival - now):
                    woken_at = core.next_arrival
            elif owed:
                sleep_for(owed)
                owed = 0.0
            else:
                population.report_signals(now)
                if attempt := core.assign(now):
                    self._send(attempt, now, pay=not first)
                    first, owed = False, self._options.overhead

    def wake_if_needed(self) -> None:
        if self._core.ready or self._core.finished:
            self._alarm.wake()

    def _awaits_a_device(self) -> bool:
        waited = self._now() - self._last_active
        return self._core.holds_tasks and self._population.may_join(waited)

    def _settle(self, attempt: Attempt, status: str, now: float, wake: bool) -> None:
        """End an attempt. The caller does the bookkeeping, so that this actor can sleep on."""
        self._last_active = now
        self._core.settle(attempt, status, now)
        if wake:
            self.wake_if_needed()

    def _send(self, attempt: Attempt, now: float, *, pay: bool) -> None:
        connection = self.connections[attempt.worker]
        connection.open[attempt] = None
        if pay and connection.spec.overhead:
            sleep_for(connection.spec.overhead)
            now = self._now()
        attempt.dispatch = now
        if self._core.rounds:
            connection.deliver(attempt)
            if trips := self._engine.pipelined + self._options.wait_for_ack:
                sleep_for(trips * connection.spec.latency)
        elif connection.is_instant(attempt.input_bytes) and connection.inputs.is_idle:
            connection.deliver(attempt)
        else:
            connection.inputs.put(attempt)
