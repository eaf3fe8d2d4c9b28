"""The worker actor of a task scenario."""

from collections.abc import Callable
from heapq import heappop, heappush, heapreplace
from math import inf
from typing import NoReturn

from watsapi.core.task import COMPLETED, TIMED_OUT, Attempt
from watsapi.platforms.nodes import Node
from watsapi.simulation.engine import Engine, Semaphore, TimedOut, start_executing
from watsapi.simulation.queues import Agenda, Alarm, Line
from watsapi.workloads.kernels.resources import fit_together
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
        self._holding: list[tuple[float, tuple[float, ...]]] = []
        self._last_start = 0.0
        self._turn, self._room = Semaphore(1), Alarm()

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
        start = max(attempt.delivered, self._free_at[0])
        if attempt.task.needs:
            start = self._room_from(start, attempt.task.needs)
        attempt.start = start
        seconds = self._effort(attempt.task) / node.speed
        finish = node.background.finish(start, seconds) if node.background else start + seconds
        if finish - start > self._timeout:
            finish, status = start + self._timeout, TIMED_OUT
        attempt.finish = finish
        heapreplace(self._free_at, finish)
        if attempt.task.needs:
            heappush(self._holding, (finish, attempt.task.needs))
        if finish > self.busy_until:
            self.busy_until = finish
        self.results.put(finish, (bring_back, attempt, status))

    def drop_tasks(self) -> None:
        self._free_at, self.busy_until = [0.0] * self._node.cores, 0.0
        self._holding, self._last_start = [], 0.0
        self.results.clear()
        if self._queue:
            self._queue.items.clear()

    def _room_from(self, start: float, needs: tuple[float, ...]) -> float:
        """Other schedulers' tasks may hold what this one's sender took to be free."""
        start, holding = max(start, self._last_start), self._holding
        while holding and (holding[0][0] <= start or not self._fits(needs)):
            start = max(start, heappop(holding)[0])
        self._last_start = start
        return start

    def _fits(self, needs: tuple[float, ...]) -> bool:
        return fit_together([needs, *(held for _, held in self._holding)], self._node.resources)

    def _execute(self, item: tuple[Attempt, BringBack]) -> None:
        attempt, bring_back = item
        if needs := attempt.task.needs:
            self._turn.acquire()
            while not self._fits(needs):
                self._room.sleep(inf)
            self._holding.append((inf, needs))
            self._turn.release()
        attempt.start, status = self._engine.now(), COMPLETED
        execution = start_executing(self._effort(attempt.task))
        try:
            execution.wait() if self._timeout == inf else execution.wait_for(self._timeout + 1e-9)
        except TimedOut:
            execution.cancel()
            status = TIMED_OUT
        attempt.finish = self._engine.now()
        if (inf, needs) in self._holding:
            self._holding.remove((inf, needs))
            self._room.wake()
        self.results.put(attempt.finish, (bring_back, attempt, status))


def _send_result(item: tuple[BringBack, Attempt, str]) -> None:
    bring_back, attempt, status = item
    bring_back(attempt, status)
