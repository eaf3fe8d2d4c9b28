"""The scheduler and worker actors of a task scenario."""

from collections.abc import Sequence
from typing import NoReturn

from watsapi.core.scheduler import Scheduler
from watsapi.core.task import COMPLETED, Attempt
from watsapi.core.worker import WorkerSpec
from watsapi.deployments.roles import Post
from watsapi.platforms.nodes import Node
from watsapi.simulation.engine import Engine, compute, sleep_for, transfer
from watsapi.simulation.queues import Alarm, Line


class WorkerActor:
    """Computes tasks in the order of their delivery, one per core."""

    def __init__(self, engine: Engine, node: Node) -> None:
        self.host = engine.hosts[node.name]
        self.queue: Line[tuple[Attempt, Connection]] = Line(engine, self.host, self._work, 0)
        self._cores = node.cores
        self._now = engine.now

    def run(self) -> NoReturn:
        self.queue.serve(spare_actors=self._cores - 1)

    def _work(self, item: "tuple[Attempt, Connection]") -> None:
        attempt, connection = item
        attempt.start = self._now()
        compute(attempt.task.flops)
        attempt.finish = self._now()
        connection.results.put(attempt)


class Connection:
    """The two streams between a scheduler and a worker, which flow while the worker computes."""

    def __init__(
        self, engine: Engine, scheduler: "SchedulerActor", worker: WorkerActor, spec: WorkerSpec
    ) -> None:
        self.overhead = spec.overhead
        self.inputs = Line(engine, scheduler.host, self.deliver, 1)
        self.results = Line(engine, worker.host, self._bring_back, 1)
        self._scheduler, self._worker = scheduler, worker
        self._remote = scheduler.host.name != spec.name
        self._now = engine.now

    def deliver(self, attempt: Attempt) -> None:
        if self._remote:
            transfer(self._scheduler.host, self._worker.host, attempt.input_bytes)
        attempt.delivered = self._now()
        self._worker.queue.put((attempt, self))

    def _bring_back(self, attempt: Attempt) -> None:
        if self._remote:
            transfer(self._worker.host, self._scheduler.host, attempt.output_bytes)
        self._scheduler.settle(attempt, COMPLETED)


class SchedulerActor:
    """The simulated shell round the scheduler core. It pays the overheads, one after the other."""

    def __init__(
        self, engine: Engine, post: Post, core: Scheduler, workers: Sequence[WorkerActor]
    ) -> None:
        self.host = engine.hosts[post.node.name]
        self._core = core
        self._overhead = post.options.overhead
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
                first, owed = False, self._overhead

    def settle(self, attempt: Attempt, status: str) -> None:
        """Take a result. The caller does the bookkeeping, so that this actor can sleep on."""
        core = self._core
        core.settle(attempt, status, self._now())
        if core.ready or core.finished:
            self._alarm.wake()

    def _send(self, attempt: Attempt, now: float, *, pay: bool) -> None:
        connection = self._connections[attempt.worker]
        if pay and connection.overhead:
            sleep_for(connection.overhead)
            now = self._now()
        attempt.dispatch = now
        if self._core.rounds:
            connection.deliver(attempt)
        else:
            connection.inputs.put(attempt)
