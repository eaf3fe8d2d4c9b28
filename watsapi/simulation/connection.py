"""The two streams between a scheduler and a worker, which flow while the worker computes."""

from collections.abc import Callable
from functools import partial
from math import nan

from watsapi.core.task import COMPLETED, IN_FLIGHT, QUEUED, RUNNING, Attempt, loss_status
from watsapi.core.worker import WorkerSpec
from watsapi.platforms.devices.population import Population
from watsapi.simulation.engine import CANCELLED, Activity, Engine, Host, start_transfer
from watsapi.simulation.queues import Agenda, Line
from watsapi.simulation.workers import WorkerActor

# An attempt, its status, the time, and whether to wake the scheduler, which lets other actors run.
Settle = Callable[[Attempt, str, float, bool], None]


class Connection:
    """`open` has the attempts that have not ended, each with its transfer if one is under way."""

    def __init__(
        self,
        engine: Engine,
        home: Host,
        worker: WorkerActor,
        spec: WorkerSpec,
        population: Population,
        settle: Settle,
    ) -> None:
        self.spec = spec
        self.open: dict[Attempt, Activity | None] = {}
        self.inputs = Line(engine, home, self.deliver, 1)
        self._engine, self._now, self._settle = engine, engine.now, settle
        self._home, self._worker = home, worker
        self._remote = home.name != spec.name
        self._population, self._device = population, population.devices.get(spec.index)
        self._away = False
        self._kept: list[tuple[Attempt, str]] = []
        self._under_way: Agenda[Callable[[], None]] | None = None

    def is_instant(self, size: int) -> bool:
        return not (self._remote and (size or self.spec.latency))

    def deliver(self, attempt: Attempt) -> None:
        if not self._move(attempt, self._home, self._worker.host, attempt.input_bytes):
            return
        if self._engine.pipelined:
            self._after_latency(partial(self._arrive, attempt))
        else:
            self._arrive(attempt)

    def cut(self, cause: str, now: float, *, works_on: bool) -> list[Activity]:
        """End the attempts that go with the worker, and return the transfers to cancel."""
        self._away = True
        self.inputs.items.clear()
        transfers = list(filter(None, self.open.values()))
        attempts, self.open = self.open, {}
        for attempt in attempts:
            if works_on and attempt.delivered <= now:
                self.open[attempt] = None
            else:
                self._settle(attempt, loss_status(cause, _stop(attempt, now)), now, False)
        return transfers

    def mend(self) -> None:
        """Send the results that the worker has kept since it left."""
        self._away = False
        kept, self._kept = self._kept, []
        for attempt, status in kept:
            self._worker.results.put(attempt.finish, (self._bring_back, attempt, status))

    def _arrive(self, attempt: Attempt) -> None:
        if attempt in self.open:
            now = attempt.delivered = self._now()
            self._worker.take(attempt, self._bring_back)
            if self._device:
                self._population.work(self.spec.index, now, self._worker.busy_until)

    def _bring_back(self, attempt: Attempt, status: str) -> None:
        if status != COMPLETED:
            attempt.output_bytes = 0
        if not self._move(attempt, self._worker.host, self._home, attempt.output_bytes):
            if attempt in self.open:
                self._kept.append((attempt, status))
                if not self._away and self._has_charge():  # It was back in the same instant.
                    self.mend()
        elif self._engine.pipelined:
            self._after_latency(partial(self._return, attempt, status))
        else:
            self._return(attempt, status)

    def _return(self, attempt: Attempt, status: str) -> None:
        if attempt in self.open:
            del self.open[attempt]
            self._settle(attempt, status, max(self._now(), attempt.finish), True)

    def _move(self, attempt: Attempt, source: Host, target: Host, size: int) -> bool:
        """Make a transfer, and tell whether it got through."""
        if self._away or attempt not in self.open:
            return False
        if self.is_instant(size):
            return True
        transfer = start_transfer(source, target, self._on_air(size) if self._device else size)
        if self._away or attempt not in self.open:  # Other actors ran while it was being started.
            transfer.cancel()
            return False
        self.open[attempt] = transfer
        try:
            transfer.wait()
        except CANCELLED:
            if self.open.get(attempt) is transfer:
                raise
        if self.open.get(attempt) is not transfer:
            return False
        self.open[attempt] = None
        return not self._device or self._population.use_radio(self.spec.index, size, self._now())

    def _on_air(self, size: int) -> int:
        """Return the bytes that keep SimGrid's link busy for as long as the radio would be."""
        device = self._device
        if device and device.radio and (level := device.level(self._now())):
            return round(level.seconds(size) * device.radio.spec.bandwidth)
        return size

    def _has_charge(self) -> bool:
        return not (self._device and self._device.battery) or self._device.battery.charge > 0

    def _after_latency(self, arrive: Callable[[], None]) -> None:
        started = self._under_way is not None
        agenda = self._under_way = self._under_way or Agenda(self._engine, lambda call: call())
        agenda.put(self._now() + self.spec.latency, arrive)
        if not started:
            self._engine.spawn("latency", self._home, agenda.serve)


def _stop(attempt: Attempt, now: float) -> str:
    """Strike out the times that an attempt will not reach, and return its phase."""
    if not attempt.delivered <= now or attempt.finish <= now:
        return IN_FLIGHT
    attempt.finish = nan
    if attempt.start <= now:
        return RUNNING
    attempt.start = nan
    return QUEUED
