"""The actors that take workers away and bring them back."""

from collections.abc import Sequence
from typing import NoReturn

from watsapi.core.scheduler import Scheduler
from watsapi.core.task import WORKER_DIED
from watsapi.platforms.devices.population import JOINED, Change, Population
from watsapi.simulation.engine import Engine, sleep_for
from watsapi.simulation.queues import Alarm
from watsapi.simulation.schedulers import SchedulerActor
from watsapi.simulation.workers import WorkerActor


class Churn:
    """Devices that are there from the start join at once, before any actor runs."""

    def __init__(
        self,
        engine: Engine,
        population: Population,
        cores: Sequence[Scheduler],
        schedulers: Sequence[SchedulerActor],
        workers: Sequence[WorkerActor],
    ) -> None:
        self._now, self._population = engine.now, population
        self._cores, self._schedulers, self._workers = cores, schedulers, workers
        self._alarm = Alarm()
        population.hurry = self._alarm.wake
        for change in population.advance(0.0):
            self._apply(change, 0.0)

    def follow_devices(self) -> NoReturn:
        """Sleep from one computed event to the next."""
        while True:
            due = self._population.next_event
            if due > self._now() and not self._alarm.sleep(due - self._now()):
                continue
            now = max(self._now(), due)
            for change in self._population.advance(now):
                self._apply(change, now)
            self._wake_schedulers()

    def fail_workers(self, failures: Sequence[tuple[float, int]]) -> None:
        for at, worker in failures:
            sleep_for(at - self._now())
            self._population.retire(worker, at)
            for core in self._cores:
                core.leave(worker, at)
            self._apply(Change(worker, WORKER_DIED), at)
            self._wake_schedulers()

    def _apply(self, change: Change, now: float) -> None:
        index, event, works_on = change
        connections = [s.connections[index] for s in self._schedulers if index in s.connections]
        if event == JOINED:
            for connection in connections:
                connection.mend()
            return
        cut = [t for c in connections for t in c.cut(event, now, works_on=works_on)]
        if not works_on:
            self._workers[index].drop_tasks()
            self._population.work(index, now, until=now)
        for transfer in cut:
            transfer.cancel()

    def _wake_schedulers(self) -> None:
        for scheduler in self._schedulers:
            scheduler.wake_if_needed()
