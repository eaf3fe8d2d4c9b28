"""The worker actor."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from math import inf, isnan

from watsapi.core.containers import SWITCHED_OFF
from watsapi.core.contracts.task import (
    COMPLETED,
    EXPIRED,
    GRACE_S,
    REFUSED,
    TIMED_OUT,
    Attempt,
    Task,
)
from watsapi.core.events import Event
from watsapi.core.functions import Function, Keep
from watsapi.core.node_queue import NodeQueue
from watsapi.core.power import ON, PowerOrder, PowerState, changes_by_itself
from watsapi.platforms.nodes import Node
from watsapi.simulation.backends.agenda import PRECISION_S, Actor
from watsapi.simulation.containers import ContainerHost
from watsapi.simulation.cpus import Cpu, Job
from watsapi.simulation.network import Network, Stream
from watsapi.simulation.power import Switch
from watsapi.simulation.tasks.images import ImageLine
from watsapi.simulation.tasks.reports import LoadBoard
from watsapi.workloads.noise import Effort

Finished = Callable[[Attempt, str], None]


class WorkerActor(Actor):
    """The simulated shell round a node's queue. It computes what that starts.

    It adds each of its power states to its own entry in `power_logs`. The tasks of `functions`
    first need a place in a container, whose `images` come by their own line.
    """

    def __init__(
        self,
        network: Network,
        index: int,
        node: Node,
        cpu: Cpu,
        effort: Effort,
        timeout: float,
        board: LoadBoard | None,
        power_logs: dict[int, list[PowerState]],
        functions: Mapping[str, Function],
        images: ImageLine,
    ) -> None:
        super().__init__(network.agenda)
        self.node, self.results = node, Stream(network)
        self._index, self._cpu, self._effort, self._timeout = index, cpu, effort, timeout
        self._queue = NodeQueue[Attempt](0, node.resources, node.refuses, node.discipline)
        self._population = network.population if node.device else None
        self._board = board if node.serves_others else None
        self._tasks: dict[Attempt, tuple[int, Finished]] = {}
        self._jobs: dict[Attempt, Job] = {}
        # When each running job began, and the flops that each paused attempt has left.
        self._since: dict[Attempt, float] = {}
        self._left: dict[Attempt, float] = {}
        self._power_logs, self._modes = power_logs, deque[str]()
        self._functions, self._images, self.host = functions, images, None
        if functions:
            self.host = ContainerHost(self, node.room, images, self._admit, self._refuse)
        self._switch = self._new_switch() if changes_by_itself(node.power) else None

    def run(self) -> None:
        """Start serving tasks. Those that were delivered earlier have waited for this."""
        self._queue.slots = inf if self.node.sharing == "time" else self.node.cores
        self.at(0.0, self._start_next)
        self.serve()

    def take(self, attempt: Attempt, scheduler: int, finished: Finished) -> None:
        queue, task = self._queue, attempt.task
        function = self._functions.get(task.application) if self.host else None
        if not (
            function or queue.admit(attempt, task, self._seconds(task) if queue.ranking else 0)
        ):
            finished(attempt, REFUSED)
            return
        if self._board:
            self._board.note(self._index, scheduler, task, has_come=True)
        self._tasks[attempt] = scheduler, finished
        if self.node.discipline.drop_late and (expiry := queue.expiry(task)) < inf:
            if expiry + GRACE_S < self.agenda.now:
                self.stop(attempt, EXPIRED)
                return
            self.at(max(expiry, self.agenda.now), self._expire, attempt)
        if function and self.host:
            rank = queue.ranking.key(task, self._seconds(task)) if queue.ranking else 0.0
            if self._switch:
                self._tell_of_work(self._switch)
                self._follow_with_containers()
            self.host.request(attempt, function, rank)
        else:
            self._start_next()

    def follow(self, event: Event) -> None:
        """Hear that this node has failed or run empty, or is back from that."""
        if self.host and event.takes_containers:
            self.host.switch(event.takes_containers, is_down=not event.is_return)
            if not event.is_return:
                self._images.give_up()

    def stop(self, attempt: Attempt, status: str) -> None:
        """End an attempt before it is done, and say so to its sender."""
        job = self._jobs.get(attempt)
        if attempt in self._tasks and not (job and self._cpu.has_done(job)):
            if not isnan(attempt.start):
                attempt.finish = self.agenda.now
            self._take_out(attempt)(attempt, status)

    def drop(self, attempt: Attempt) -> None:
        if attempt in self._tasks:
            self._take_out(attempt)

    def obey(self, order: PowerOrder | Keep) -> None:
        if isinstance(order, Keep):
            assert self.host
            self.host.obey(order)
            return
        if self._switch is None:
            self._switch = self._new_switch()
            self._tell_of_work(self._switch)
        self._switch.obey(order)

    def _seconds(self, task: Task) -> float:
        return self.node.work(task) / self.node.speed + self.node.overhead

    def _admit(self, attempt: Attempt, cold: Sequence[float]) -> None:
        attempt.cold, queue = cold, self._queue
        if queue.admit(attempt, attempt.task, self._seconds(attempt.task) if queue.ranking else 0):
            self._start_next()
        else:
            self.at(self.agenda.now, self._refuse, attempt)

    def _refuse(self, attempt: Attempt) -> None:
        self.stop(attempt, REFUSED)

    def _tell_of_work(self, switch: Switch) -> None:
        tasks, queue = len(self._tasks), self._queue
        switch.work(tasks, tasks - len(queue.running) - len(queue.waiting) if self.host else 0)

    def _new_switch(self) -> Switch:
        return Switch(self, self.node.power, self._cpu, self._follow)

    def _follow(self, state: PowerState) -> None:
        self._power_logs.setdefault(self._index, []).append(state)
        if self._population:
            self._population.follow(self._index, self.agenda.now, state)
        if self.host:
            self._modes.append(state.mode)
            self.at(self.agenda.now, self._follow_with_containers)

    def _follow_with_containers(self, _: object = None) -> None:
        """Tell the containers of each switching so far. None of that may come after a request."""
        while self.host and self._modes:
            self.host.switch(SWITCHED_OFF, is_down=self._modes.popleft() != ON)

    def _take_out(self, attempt: Attempt) -> Finished:
        now = self.agenda.now
        self._queue.remove(attempt)
        self._since.pop(attempt, None)
        if job := self._jobs.pop(attempt, None):
            self._cpu.cancel(job)
        elif self._left.pop(attempt, None) is not None:
            attempt.pauses += (now,)
        if attempt.start > now:  # It was still in its overhead, and has never computed.
            attempt.start = now
        self.at(now, self._start_next)  # Others may be about to be dropped too.
        return self._release(attempt)

    def _start_next(self, _: object = None) -> None:
        queue, now, node = self._queue, self.agenda.now, self.node
        clock = now  # The queue goes by the work that has been done.
        if switch := self._switch:
            self._tell_of_work(switch)
            if not switch.is_on:
                switch.waiting[self._start_next] = None
                return
            clock = switch.power.progress(now)
        while queue.waiting:
            for victim in queue.preempt(clock) if node.discipline.preempt else ():
                self._pause(victim)
            if not (attempt := queue.start_next(clock)):
                break
            if attempt.pauses:
                flops = self._left.pop(attempt)
                attempt.pauses += (now,)
            else:
                attempt.start = now + node.overhead
                flops = self._effort(attempt) + node.overhead * node.speed
            job = self._jobs[attempt] = Job(self, flops, self._end, attempt)
            job.cores = attempt.task.cores
            if queue.ranking:
                self._since[attempt] = now
            self._cpu.start(job)
            if self._timeout < inf:
                self.at(attempt.start + attempt.paused + self._timeout, self._time_out, job)
        if self._population:
            self._population.work(self._index, now, queue.busy)

    def _pause(self, attempt: Attempt) -> None:
        job = self._jobs[attempt]
        left = self._cpu.left(job, self._since.pop(attempt))
        if left <= PRECISION_S * self.node.speed:  # It ends at this very instant.
            self._queue.remove(attempt)
            return
        self._cpu.cancel(self._jobs.pop(attempt))
        self._left[attempt] = left
        attempt.pauses += (self.agenda.now,)

    def _expire(self, attempt: Attempt) -> None:
        self.stop(attempt, EXPIRED)

    def _time_out(self, job: Job) -> None:
        if self._jobs.get(job.subject) is job and not self._cpu.has_done(job):
            self._cpu.cancel(job)
            self._end(job.subject, TIMED_OUT)

    def _end(self, attempt: Attempt, status: str = COMPLETED) -> None:
        del self._jobs[attempt]
        self._queue.remove(attempt)
        if self._since:
            self._since.pop(attempt, None)
        attempt.finish = self.agenda.now
        finished = self._release(attempt)
        if self._queue.waiting or self._population or self._switch:
            self._start_next()
        finished(attempt, status)

    def _release(self, attempt: Attempt) -> Finished:
        scheduler, finished = self._tasks.pop(attempt)
        if self._board:
            self._board.note(self._index, scheduler, attempt.task, has_come=False)
        if self.host:
            self.host.release(attempt)
        return finished
