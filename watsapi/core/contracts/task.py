"""A task, an attempt at it, and how that ended."""

from __future__ import annotations

from math import inf, nan
from typing import TYPE_CHECKING, NamedTuple, Sequence

from watsapi.core.staging import Staged

if TYPE_CHECKING:
    from typing import Protocol

    class Computer(Protocol):
        """A node, or what a scheduler knows of one."""

        @property
        def name(self) -> str: ...
        @property
        def group(self) -> str | None: ...
        @property
        def kind(self) -> str | None: ...
        @property
        def speed(self) -> float: ...
        @property
        def slowdown(self) -> float: ...


COMPLETED = "completed"
UNSCHEDULED = "unscheduled"
REJECTED = "rejected"
KERNEL_ERROR = "kernel_error"
TIMED_OUT = "timed_out"
WORKER_DIED = "worker_died"
WORKER_SILENT = "worker_silent"
# A device takes attempts with it when it goes. Their status is the cause, then where they were.
LEFT, DEPLETED = "left", "depleted"
IN_FLIGHT, QUEUED, RUNNING = "in_flight", "queued", "running"
DEVICE_LOSSES = tuple(
    f"{cause}_{phase}" for cause in (LEFT, DEPLETED) for phase in (IN_FLIGHT, QUEUED, RUNNING)
)
REFUSED = "refused"
# A result was lost as its origin had changed access points, was out of range, or was down.
HANDED_OVER, ORIGIN_LEFT, ORIGIN_DOWN = "handed_over", "origin_left", "origin_down"
# A file that a task needs went with a worker or a link, or one of its parents never completed.
INPUT_LOST, PARENT_FAILED = "input_lost", "parent_failed"
# Attempts that another worker, or another try, might complete.
LOSSES = (
    *(TIMED_OUT, WORKER_DIED, WORKER_SILENT, *DEVICE_LOSSES),
    *(REFUSED, HANDED_OVER, ORIGIN_LEFT, INPUT_LOST),
)
# A policy ended the attempt, another's result came first, or its worker dropped it as late.
CANCELLED, SUPERSEDED, EXPIRED = "cancelled", "superseded", "expired"
STATUSES = (
    *(COMPLETED, UNSCHEDULED, REJECTED, KERNEL_ERROR, *LOSSES),
    *(ORIGIN_DOWN, PARENT_FAILED, CANCELLED, SUPERSEDED, EXPIRED),
)
# A result that is late by less than this is in time, as the rest is rounding.
GRACE_S = 1e-8
RESOURCES = ("cpu", "ram", "bandwidth", "storage")


class File(NamedTuple):
    """One of a workflow's files. `writer` is a task's position, or -1 if the origin has it.

    No task reads a final one. A signal has no data, and only says that its writer is done.
    """

    number: int
    size: int
    writer: int
    is_final: bool = False
    is_signal: bool = False


class Runtime(NamedTuple):
    """What a task takes on a node, or on each node of a group."""

    node: str
    seconds: float


class Step(NamedTuple):
    """A task's place in its workflow. Tasks go by their positions there, where parents come first.

    An independent task has the position -1.
    """

    name: str = ""
    position: int = -1
    parents: tuple[int, ...] = ()
    children: tuple[int, ...] = ()
    inputs: tuple[File, ...] = ()
    outputs: tuple[File, ...] = ()
    runtimes: tuple[Runtime, ...] = ()


NO_STEP = Step()


class Task(NamedTuple):
    """A piece of work. Times are seconds since the run began; no deadline is infinity.

    `needs` is empty, or has an amount of each of `RESOURCES`, held from assignment to return.
    `origin` names the node that made it, and is empty if that is its scheduler's. It holds
    `cores` cores for as long as its `flops` take on one. A higher `priority` ranks first.
    """

    id: int
    flops: float
    input_bytes: int = 0
    output_bytes: int = 0
    arrival: float = 0.0
    deadline: float = inf
    kind: str = ""
    needs: tuple[float, ...] = ()
    origin: str = ""
    application: str = ""
    step: Step = NO_STEP
    priority: float = 0.0
    cores: int = 1

    @property
    def name(self) -> str:
        """Its name in its workflow."""
        return self.step.name

    @property
    def parents(self) -> tuple[int, ...]:
        """The ids of the tasks that must be done first."""
        return tuple([self.first + position for position in self.step.parents])

    @property
    def children(self) -> tuple[int, ...]:
        """The ids of the tasks that wait for it."""
        return tuple([self.first + position for position in self.step.children])

    @property
    def first(self) -> int:
        """The id of the first task of its workflow."""
        return self.id - max(self.step.position, 0)


class Outcome(NamedTuple):
    """What a policy learns of an attempt. Durations that never ended are NaN."""

    status: str
    runtime: float
    response_time: float

    @property
    def completed(self) -> bool:
        return self.status == COMPLETED


class Role:
    """An attempt's part in a task that has several at once: a copy, or a `share` of a split.

    `parts` are the attempts that must all complete, with this one. The `verdict` is its status
    once that is settled, whatever becomes of it. It `ended` when its scheduler heard so.
    """

    __slots__ = ("ended", "is_copy", "number", "parts", "share", "verdict")

    def __init__(self, number: int, share: float, is_copy: bool, parts: list[Attempt]) -> None:
        self.number, self.share, self.is_copy, self.parts = number, share, is_copy, parts
        self.verdict, self.ended = "", nan


class Attempt:
    """A task on its way through a worker. The shell stamps each phase as it happens.

    It moves the input from the node named `origin` to the worker, and the output back there.
    `status` is how its computing ended, and it `is_back` once word of that has reached the origin.
    `end` is stamped only if its scheduler hears of that later. A workflow's task is `staged`: its
    files travel by themselves. `pauses` has when it was pre-empted and went on, in turn. One
    that was `cold` has the seconds that it waited for its image, and for its container to start.
    """

    __slots__ = (
        "cold",
        "delivered",
        "dispatch",
        "end",
        "finish",
        "input_bytes",
        "is_back",
        "origin",
        "output_bytes",
        "pauses",
        "role",
        "slot",
        "staged",
        "start",
        "status",
        "task",
        "worker",
    )

    def __init__(self, task: Task, worker: int, slot: int = 0, origin: str = "") -> None:
        self.task = task
        self.worker = worker
        self.slot = slot
        self.origin, self.status, self.is_back = origin, COMPLETED, False
        self.staged: Staged | None = None
        self.role: Role | None = None
        self.pauses: tuple[float, ...] = ()
        self.cold: Sequence[float] = ()
        self.input_bytes = task.input_bytes
        self.output_bytes = task.output_bytes
        self.dispatch = self.delivered = self.start = self.finish = self.end = nan

    @property
    def paused(self) -> float:
        """The seconds that it stood still in the pauses that are over."""
        return sum(end - start for start, end in zip(self.pauses[::2], self.pauses[1::2]))

    @property
    def runtime(self) -> float:
        """The seconds that it computed for, or NaN if it has not finished."""
        return self.finish - self.start - self.paused if self.pauses else self.finish - self.start


def succeeded(task: Task, outcome: Outcome, now: float) -> bool:
    """Tell whether a result that is heard of now is complete and in time."""
    return outcome.completed and now <= task.deadline + GRACE_S


def loss_status(cause: str, phase: str) -> str:
    """Name the end of an attempt that was in some phase when its worker went."""
    return f"{cause}_{phase}" if cause in (LEFT, DEPLETED) else cause


def work_on(task: Task, node: Computer) -> float:
    """Return the flops that a task comes to on a node: by a table of runtimes, or by its kind."""
    for name, seconds in task.step.runtimes:
        if name in (node.name, node.group):
            return seconds * node.speed
    is_unsuited = task.kind and node.kind and task.kind != node.kind
    return task.flops * node.slowdown if is_unsuited else task.flops
