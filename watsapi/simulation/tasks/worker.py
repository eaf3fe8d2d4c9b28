"""The worker actor."""

from collections.abc import Callable
from math import inf

from watsapi.core.contracts.task import COMPLETED, REFUSED, TIMED_OUT, Attempt
from watsapi.core.node_queue import NodeQueue
from watsapi.platforms.nodes import Node
from watsapi.simulation.backends.agenda import Actor
from watsapi.simulation.cpus import Cpu, Job
from watsapi.simulation.network import Network, Stream
from watsapi.simulation.tasks.reports import LoadBoard
from watsapi.workloads.noise import Effort

Finished = Callable[[Attempt, str], None]


class WorkerActor(Actor):
    """The simulated shell round a node's queue. It computes what that starts."""

    def __init__(
        self,
        network: Network,
        index: int,
        node: Node,
        cpu: Cpu,
        effort: Effort,
        timeout: float,
        board: LoadBoard | None,
    ) -> None:
        super().__init__(network.agenda)
        self.node, self.results = node, Stream(network)
        self._index, self._cpu, self._effort, self._timeout = index, cpu, effort, timeout
        self._queue = NodeQueue[Attempt](0, node.resources, node.refuses)
        self._population = network.population if node.device else None
        self._board = board if node.serves_others else None
        self._tasks: dict[Attempt, tuple[int, Finished]] = {}
        self._jobs: dict[Attempt, Job] = {}

    def run(self) -> None:
        """Start serving tasks. Those that were delivered earlier have waited for this."""
        self._queue.slots = inf if self.node.sharing == "time" else self.node.cores
        self.at(0.0, self._start_next)
        self.serve()

    def take(self, attempt: Attempt, scheduler: int, finished: Finished) -> None:
        if not self._queue.admit(attempt, attempt.task.needs):
            finished(attempt, REFUSED)
            return
        if self._board:
            self._board.note(self._index, scheduler, attempt.task, has_come=True)
        self._tasks[attempt] = scheduler, finished
        self._start_next()

    def drop(self, attempt: Attempt) -> None:
        if self._queue.remove(attempt):
            self._release(attempt)
            if job := self._jobs.pop(attempt, None):
                self._cpu.cancel(job)
                attempt.start = min(attempt.start, self.agenda.now)
            self.at(self.agenda.now, self._start_next)  # Not before the others are dropped.

    def _start_next(self, _: object = None) -> None:
        queue, now = self._queue, self.agenda.now
        while queue.waiting and (attempt := queue.start_next()):
            attempt.start = now + self.node.overhead
            flops = self._effort(attempt.task) + self.node.overhead * self.node.speed
            job = self._jobs[attempt] = Job(self, flops, self._end, attempt)
            self._cpu.start(job)
            if self._timeout < inf:
                self.at(attempt.start + self._timeout, self._time_out, attempt)
        if self._population:
            self._population.work(self._index, now, len(queue.running))

    def _time_out(self, attempt: Attempt) -> None:
        if (job := self._jobs.get(attempt)) and not self._cpu.has_done(job):
            self._cpu.cancel(job)
            self._end(attempt, TIMED_OUT)

    def _end(self, attempt: Attempt, status: str = COMPLETED) -> None:
        del self._jobs[attempt]
        self._queue.remove(attempt)
        attempt.finish = self.agenda.now
        if self._queue.waiting or self._population:
            self._start_next()
        self._release(attempt)(attempt, status)

    def _release(self, attempt: Attempt) -> Finished:
        scheduler, finished = self._tasks.pop(attempt)
        if self._board:
            self._board.note(self._index, scheduler, attempt.task, has_come=False)
        return finished
