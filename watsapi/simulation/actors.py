"""The scheduler and worker actors of a task scenario."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from watsapi.core.scheduler import Scheduler
from watsapi.core.task import COMPLETED, TIMED_OUT, Attempt
from watsapi.core.worker import WorkerSpec
from watsapi.deployments.roles import Post
from watsapi.platforms.nodes import Node
from watsapi.simulation.engine import (
    CANCELLED,
    Activity,
    Engine,
    sleep_for,
    start_computing,
    start_transfer,
)
from watsapi.simulation.queues import Alarm, Delay, Line
from watsapi.workloads.noise import Effort


class WorkerActor:
    """Computes tasks in the order of their delivery, one per core."""

    def __init__(self, engine: Engine, node: Node, effort: Effort, timeout: float) -> None:
        self.host = engine.hosts[node.name]
        self.queue: Line[tuple[Attempt, Connection]] = Line(engine, self.host, self._work, 0)
        self._cores = node.cores
        self._effort, self._most_flops = effort, timeout * node.speed
        self._now = engine.now

    def run(self) -> NoReturn:
        self.queue.serve(spare_actors=self._cores - 1)

    def _work(self, item: "tuple[Attempt, Connection]") -> None:
        attempt, connection = item
        if attempt not in connection.open:
            return
        attempt.start = self._now()
        flops = self._effort(attempt.task)
        if connection.see_through(attempt, start_computing(min(flops, self._most_flops))):
            attempt.finish = self._now()
            if flops > self._most_flops:
                attempt.output_bytes = 0
            connection.results.put((attempt, TIMED_OUT if flops > self._most_flops else COMPLETED))


class Connection:
    """The two streams between a scheduler and a worker, which flow while the worker computes.

    `open` has the attempts that have not ended, each with what SimGrid is now doing for it.
    """

    def __init__(
        self, engine: Engine, scheduler: "SchedulerActor", worker: WorkerActor, spec: WorkerSpec
    ) -> None:
        self.spec = spec
        self.open: dict[Attempt, Activity | None] = {}
        self.inputs = Line(engine, scheduler.host, self.deliver, 1)
        self.results = Line(engine, worker.host, self._bring_back, 1)
        self._scheduler, self._worker = scheduler, worker
        self._remote = scheduler.host.name != spec.name
        self._now = engine.now
        self.delay = Delay(engine, worker.host, spec.latency) if engine.pipelined else None

    def deliver(self, attempt: Attempt) -> None:
        if not self._move(attempt, self._scheduler, self._worker, attempt.input_bytes):
            return
        if self.delay:
            self.delay(partial(self._arrive, attempt))
        else:
            self._arrive(attempt)

    def see_through(self, attempt: Attempt, activity: Activity) -> bool:
        """Wait for an activity, and tell whether its attempt is still open afterwards."""
        if attempt not in self.open:  # Other actors ran while the activity was being started.
            activity.cancel()
            return False
        self.open[attempt] = activity
        try:
            activity.wait()
        except CANCELLED:
            if attempt in self.open:
                raise
        if attempt not in self.open:
            return False
        self.open[attempt] = None
        return True

    def _bring_back(self, item: tuple[Attempt, str]) -> None:
        attempt, status = item
        if not self._move(attempt, self._worker, self._scheduler, attempt.output_bytes):
            return
        if self.delay:
            self.delay(partial(self._return, attempt, status))
        else:
            self._return(attempt, status)

    def _arrive(self, attempt: Attempt) -> None:
        if attempt in self.open:
            attempt.delivered = self._now()
            self._worker.queue.put((attempt, self))

    def _return(self, attempt: Attempt, status: str) -> None:
        if attempt in self.open:
            del self.open[attempt]
            self._scheduler.settle(attempt, status)

    def _move(self, attempt: Attempt, source: "Actor", target: "Actor", size: int) -> bool:
        if attempt not in self.open:
            return False
        if not self._remote:
            return True
        return self.see_through(attempt, start_transfer(source.host, target.host, size))


class SchedulerActor:
    """The simulated shell round the scheduler core. It pays the overheads, one after the other."""

    def __init__(
        self, engine: Engine, post: Post, core: Scheduler, workers: Sequence[WorkerActor]
    ) -> None:
        self.host = engine.hosts[post.node.name]
        self._core, self._options = core, post.options
        self._connections = {
            spec.index: Connection(engine, self, workers[spec.index], spec) for spec in post.workers
        }
        self._alarm = Alarm()
        self._now = engine.now

    def run(self) -> None:
        core = self._core
        first, owed, woken_at = True, 0.0, 0.0
        while not core.finished:
            now = max(self._now(), woken_at)  # SimGrid may end a sleep a rounding error early.
            core.admit(now)
            if not core.ready:
                if self._alarm.sleep(core.next_arrival - now):
                    woken_at = core.next_arrival
            elif owed:
                sleep_for(owed)
                owed = 0.0
            elif attempt := core.assign(now):
                self._send(attempt, now, pay=not first)
                first, owed = False, self._options.overhead

    def settle(self, attempt: Attempt, status: str) -> None:
        """Take a result. The caller does the bookkeeping, so that this actor can sleep on."""
        self._core.settle(attempt, status, self._now())
        self._wake_if_needed()

    def lose(self, worker: int, status: str) -> None:
        """Stop using a worker, and end the attempts that it had."""
        if worker not in self._connections:
            return
        connection = self._connections[worker]
        lost, connection.open = connection.open, {}
        self._core.leave(worker, self._now())
        for attempt in lost:
            self._core.settle(attempt, status, self._now())
        for activity in filter(None, lost.values()):
            activity.cancel()
        self._wake_if_needed()

    def _wake_if_needed(self) -> None:
        if self._core.ready or self._core.finished:
            self._alarm.wake()

    def _send(self, attempt: Attempt, now: float, *, pay: bool) -> None:
        connection = self._connections[attempt.worker]
        connection.open[attempt] = None
        if pay and connection.spec.overhead:
            sleep_for(connection.spec.overhead)
            now = self._now()
        attempt.dispatch = now
        if not self._core.rounds:
            connection.inputs.put(attempt)
            return
        connection.deliver(attempt)
        if trips := bool(connection.delay) + self._options.wait_for_ack:
            sleep_for(trips * connection.spec.latency)


Actor = SchedulerActor | WorkerActor
