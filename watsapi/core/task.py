"""A task, an attempt at it, and how that ended."""

from __future__ import annotations

from math import inf, nan
from typing import NamedTuple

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
# Attempts that another worker, or another try, might complete.
LOSSES = (TIMED_OUT, WORKER_DIED, WORKER_SILENT, *DEVICE_LOSSES, REFUSED, HANDED_OVER, ORIGIN_LEFT)
STATUSES = (COMPLETED, UNSCHEDULED, REJECTED, KERNEL_ERROR, *LOSSES, ORIGIN_DOWN)
RESOURCES = ("cpu", "ram", "bandwidth", "storage")


class Task(NamedTuple):
    """A piece of work. Times are seconds since the run began; no deadline is infinity.

    `needs` is empty, or has an amount of each of `RESOURCES`, held from assignment to return.
    `origin` names the node that made it, and is empty if that is its scheduler's.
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


class Outcome(NamedTuple):
    """What a policy learns of an attempt. Durations that never ended are NaN."""

    status: str
    runtime: float
    response_time: float

    @property
    def completed(self) -> bool:
        return self.status == COMPLETED


class Attempt:
    """A task on its way through a worker. The shell stamps each phase as it happens.

    It moves the input from the node named `origin` to the worker, and the output back there.
    `end` is stamped only if its scheduler hears of that later.
    """

    __slots__ = (
        "delivered",
        "dispatch",
        "end",
        "finish",
        "input_bytes",
        "origin",
        "output_bytes",
        "slot",
        "start",
        "task",
        "worker",
    )

    def __init__(self, task: Task, worker: int, slot: int = 0, origin: str = "") -> None:
        self.task = task
        self.worker = worker
        self.slot = slot
        self.origin = origin
        self.input_bytes = task.input_bytes
        self.output_bytes = task.output_bytes
        self.dispatch = self.delivered = self.start = self.finish = self.end = nan


def loss_status(cause: str, phase: str) -> str:
    """Name the end of an attempt that was in some phase when its worker went."""
    return f"{cause}_{phase}" if cause in (LEFT, DEPLETED) else cause


def work_on(task: Task, kind: str, slowdown: float) -> float:
    """Return the flops that a task comes to on a node that suits one kind."""
    return task.flops * slowdown if task.kind and kind and task.kind != kind else task.flops
