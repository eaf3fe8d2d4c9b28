"""A simulated node's cores. A job's end is a timer of the actor that owns the job."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import inf
from typing import Any

from watsapi.core.contracts.task import GRACE_S
from watsapi.platforms.nodes import Node
from watsapi.platforms.sharing import ProcessorSharing
from watsapi.simulation.backends.agenda import PRECISION_S, Actor, Agenda, Execution
from watsapi.simulation.engine import Engine


class Job:
    """Some flops that are computed on each of some `cores`, side by side.

    `done` gets `subject` at the end, unless the job is cancelled first.
    """

    __slots__ = ("cores", "done", "ends", "flops", "is_cancelled", "owner", "subject")

    def __init__(self, owner: Actor, flops: float, done: Callable[[Any], None], subject: Any):
        self.owner, self.flops, self.done, self.subject = owner, flops, done, subject
        self.is_cancelled, self.cores, self.ends = False, 1, inf

    def end(self) -> None:
        if not self.is_cancelled:
            self.done(self.subject)


class Cpu(ABC):
    """The cores of one node. Each subclass is a way to find when jobs end."""

    def __init__(self, agenda: Agenda, node: Node) -> None:
        self._agenda, self._speed, self._background = agenda, node.speed, node.background
        self._pace = 1.0

    @abstractmethod
    def start(self, job: Job) -> None: ...

    def set_pace(self, pace: float) -> None:
        """Compute at a share of the top speed from now on, the running jobs too."""
        self._pace = pace

    def cancel(self, job: Job) -> None:
        job.is_cancelled = True

    def left(self, job: Job, since: float) -> float:
        """Return the flops that remain of a job that has had its cores to itself `since`."""
        now, load = self._agenda.now, self._background
        return job.flops - self._speed * (load.spare(since, now) if load else now - since)

    def has_done(self, job: Job) -> bool:
        """Tell whether a job that has not been heard of is about to be, at this very instant."""
        return job.ends <= self._agenda.now + GRACE_S

    def _after(self, seconds: float) -> float:
        now = self._agenda.now
        return self._background.finish(now, seconds) if self._background else now + seconds


class DedicatedCores(Cpu):
    """Cores with one speed and at most one job each, so that a job's end is known at its start."""

    def start(self, job: Job) -> None:
        job.ends = self._after(job.flops / self._speed)
        job.owner.at(job.ends, Job.end, job)


class SharedCores(Cpu):
    """Processor sharing with one timer, which lies with the owner of the job that ends first."""

    def __init__(self, agenda: Agenda, node: Node) -> None:
        super().__init__(agenda, node)
        self._sharing: ProcessorSharing[Job] = ProcessorSharing(node.cores)
        self._updated = 0.0
        self._timer: tuple[float, Actor | None] = inf, None

    def start(self, job: Job) -> None:
        self._update()
        self._sharing.add(job, job.flops / self._speed, job.cores)
        self._set_timer()

    def cancel(self, job: Job) -> None:
        self._update()
        job.is_cancelled = True
        self._sharing.remove(job)
        self._set_timer()

    def set_pace(self, pace: float) -> None:
        self._update()
        self._pace = pace
        self._set_timer()

    def left(self, job: Job, since: float) -> float:
        self._update()
        return self._sharing.left(job) * self._speed

    def has_done(self, job: Job) -> bool:
        self._update()
        self._set_timer()
        return job not in self._sharing.jobs

    def _update(self) -> None:
        since, now = self._updated, self._agenda.now
        if now > since:
            load, self._updated = self._background, now
            self._sharing.run_for((load.spare(since, now) if load else now - since) * self._pace)

    def _set_timer(self) -> None:
        """End the jobs that are done. A timer that is merely early is left to find that out."""
        sharing, now = self._sharing, self._agenda.now
        while sharing.jobs:
            job, seconds = sharing.first()
            due = self._after(seconds / self._pace) if seconds > 0 else now
            if due > now + PRECISION_S:
                if due < self._timer[0] or job.owner is not self._timer[1]:
                    timer = self._timer = due, job.owner
                    job.owner.at(due, self._on_timer, timer)
                return
            sharing.remove(job)
            job.owner.at(due, Job.end, job)

    def _on_timer(self, timer: tuple[float, Actor]) -> None:
        if timer is self._timer:
            self._timer = inf, None
            self._update()
            self._set_timer()


class SimGridCores(Cpu):
    """SimGrid's own CPU model, which follows a user's XML."""

    def __init__(self, agenda: Agenda, node: Node, engine: Engine) -> None:
        super().__init__(agenda, node)
        self._host = engine.hosts[node.name]
        self._executions: dict[Job, list[Execution]] = {}

    def start(self, job: Job) -> None:
        """Start an execution on each of a job's cores. The job ends with the last of them."""
        self._execute(job, job.flops)

    def set_pace(self, pace: float) -> None:
        left = {job: self.left(job, 0.0) for job in self._executions if pace != self._pace}
        self._pace = pace
        for job, flops in left.items():
            for execution in self._executions[job]:
                self._agenda.cancel(execution)
            self._execute(job, flops)

    def _execute(self, job: Job, flops: float) -> None:
        def end(execution: Execution) -> None:
            self._executions[job].remove(execution)
            if not self._executions[job]:
                del self._executions[job]
                job.end()

        own = [Execution(self._host, flops / self._pace, end, job.owner) for _ in range(job.cores)]
        self._executions[job] = own
        for execution in own:
            self._agenda.start(execution)

    def left(self, job: Job, since: float) -> float:
        execution = self._executions[job][0]
        if execution.has_ended or execution.activity is None:
            return 0.0 if execution.has_ended else execution.flops * self._pace
        return float(execution.activity.remaining) * self._pace

    def cancel(self, job: Job) -> None:
        job.is_cancelled = True
        for execution in self._executions.pop(job, ()):
            self._agenda.cancel(execution)


def cpu_of(node: Node, agenda: Agenda, engine: Engine) -> Cpu:
    if node.follows_xml:
        return SimGridCores(agenda, node, engine)
    is_steady = node.sharing != "time" and len(node.power.levels) == 1
    return (DedicatedCores if is_steady else SharedCores)(agenda, node)
