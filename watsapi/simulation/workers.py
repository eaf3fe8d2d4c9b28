"""The worker actor of a task scenario."""

from collections.abc import Callable
from heapq import heapreplace
from typing import NoReturn

from watsapi.core.task import COMPLETED, TIMED_OUT, Attempt
from watsapi.platforms.nodes import Node
from watsapi.simulation.engine import Engine, start_executing
from watsapi.simulation.queues import Agenda, Line
from watsapi.workloads.noise import Effort

BringBack = Callable[[Attempt, str], None]


class WorkerActor:
    """Computes tasks in the order of their delivery, one per core, and sends the results back.

    Tasks never share a core, so each one's start and finish are known on delivery, and the actor
    only sleeps until then. A user's XML may change speeds over time, which only SimGrid knows:
    with `executes`, tasks go through its CPU model, at twice the hand-offs.
    """

    def __init__(
        self, engine: Engine, node: Node, effort: Effort, timeout: float, *, executes: bool
    ) -> None:
        self.host = engine.hosts[node.name]
        self.busy_until = 0.0
        self.results: Agenda[tuple[BringBack, Attempt, str]] = Agenda(engine, _send_result)
        self._queue = Line(engine, self.host, self._execute, 0) if executes else None
        self._engine, self._node, self._effort, self._timeout = engine, node, effort, timeout
        self._free_at = [0.0] * node.cores

    def run(self) -> NoReturn:
        if self._queue is None:
            self.results.serve()
        self._engine.spawn("results", self.host, self.results.serve)
        self._queue.serve(spare_actors=self._node.cores - 1)

    def take(self, attempt: Attempt, bring_back: BringBack) -> None:
        if self._queue:
            self._queue.put((attempt, bring_back))
            return
        node, status = self._node, COMPLETED
        start = attempt.start = max(attempt.delivered, self._free_at[0])
        seconds = self._effort(attempt.task) / node.speed
        finish = node.background.finish(start, seconds) if node.background else start + seconds
        if finish - start > self._timeout:
            finish, status = start + self._timeout, TIMED_OUT
        attempt.finish = finish
        heapreplace(self._free_at, finish)
        if finish > self.busy_until:
            self.busy_until = finish
        self.results.put(finish, (bring_back, attempt, status))

    def drop_tasks(self) -> None:
        self._free_at, self.busy_until = [0.0] * self._node.cores, 0.0
        self.results.clear()
        if self._queue:
            self._queue.items.clear()

    def _execute(self, item: tuple[Attempt, BringBack]) -> None:
        attempt, bring_back = item
        flops, most = self._effort(attempt.task), self._timeout * self._node.speed
        attempt.start = self._engine.now()
        start_executing(min(flops, most)).wait()
        attempt.finish = self._engine.now()
        status = TIMED_OUT if flops > most else COMPLETED
        self.results.put(attempt.finish, (bring_back, attempt, status))


def _send_result(item: tuple[BringBack, Attempt, str]) -> None:
    bring_back, attempt, status = item
    bring_back(attempt, status)
