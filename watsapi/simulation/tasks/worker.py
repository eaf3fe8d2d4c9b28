"""The worker actor."""

from collections import deque
from collections.abc import Callable, Iterable
from math import inf

from watsapi.core.task import COMPLETED, REFUSED, TIMED_OUT, Attempt
from watsapi.platforms.nodes import Node
from watsapi.simulation.actor import PRECISION_S, Actor
from watsapi.simulation.cpus import Cpu, Job
from watsapi.simulation.network import Network, Stream
from watsapi.simulation.tasks.reports import LoadBoard
from watsapi.workloads.kernels.resources import fit_together
from watsapi.workloads.noise import Effort

Finished = Callable[[Attempt, str], None]


class WorkerActor(Actor):
    """Starts tasks in the order of their delivery, as far as its cores and resources allow."""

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
        super().__init__(network.clock)
        self.node, self.results = node, Stream(network)
        self._index, self._cpu, self._effort, self._timeout = index, cpu, effort, timeout
        self._slots = 0.0
        self._population = network.population if node.device else None
        self._board = board if node.serves_others else None
        self._tasks: dict[Attempt, tuple[int, Finished]] = {}
        self._waiting: deque[Attempt] = deque()
        self._running: dict[Attempt, Job] = {}
        self._is_busy = False

    def run(self) -> None:
        """Until then it computes nothing, as a user's deployment may start it late."""
        self._slots = inf if self.node.sharing == "time" else self.node.cores
        self.at(0.0, self._start_next)
        self.serve()

    def take(self, attempt: Attempt, scheduler: int, finished: Finished) -> None:
        if self.node.refuses and attempt.task.needs and not self._has_room(attempt, self._tasks):
            finished(attempt, REFUSED)
            return
        if self._board:
            self._board.note(self._index, scheduler, attempt.task, has_come=True)
        self._tasks[attempt] = scheduler, finished
        self._waiting.append(attempt)
        if len(self._running) < self._slots:
            self._start_next()

    def drop(self, attempt: Attempt) -> None:
        if attempt in self._tasks:
            self._release(attempt)
            if job := self._running.pop(attempt, None):
                self._cpu.cancel(job)
                attempt.start = min(attempt.start, self.clock.now)
            self.at(self.clock.now, self._start_next)  # Not before the others are dropped.

    def _start_next(self, _: object = None) -> None:
        waiting, running, now = self._waiting, self._running, self.clock.now
        while waiting and len(running) < self._slots:
            attempt = waiting[0]
            if attempt in self._tasks:
                if attempt.task.needs and not (
                    self.node.refuses or self._has_room(attempt, running)
                ):
                    break
                attempt.start = now + self.node.overhead
                flops = self._effort(attempt.task) + self.node.overhead * self.node.speed
                job = running[attempt] = Job(self, flops, self._end, attempt)
                self._cpu.start(job)
                if self._timeout < inf:
                    self.at(attempt.start + self._timeout + PRECISION_S, self._time_out, attempt)
            waiting.popleft()
        if self._population and self._is_busy != bool(running):
            self._is_busy = bool(running)
            self._population.work(self._index, now, until=inf if running else now)

    def _has_room(self, attempt: Attempt, others: Iterable[Attempt]) -> bool:
        """Other schedulers' tasks may hold what this one's sender took to be free."""
        needs = [other.task.needs for other in (attempt, *others)]
        return fit_together(needs, self.node.resources)

    def _time_out(self, attempt: Attempt) -> None:
        if job := self._running.get(attempt):
            self._cpu.cancel(job)
            self._end(attempt, TIMED_OUT)

    def _end(self, attempt: Attempt, status: str = COMPLETED) -> None:
        del self._running[attempt]
        attempt.finish = self.clock.now
        if self._waiting or self._population:
            self._start_next()
        self._release(attempt)(attempt, status)

    def _release(self, attempt: Attempt) -> Finished:
        scheduler, finished = self._tasks.pop(attempt)
        if self._board:
            self._board.note(self._index, scheduler, attempt.task, has_come=False)
        return finished
