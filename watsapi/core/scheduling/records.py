"""The record of a run's attempts, packed as numbers so that it stays small."""

from __future__ import annotations

from array import array
from typing import NamedTuple, Sequence

from watsapi.core.contracts.decider import Recorded
from watsapi.core.contracts.task import STATUSES, Attempt

FIELDS = (
    "task",
    "attempt",
    "scheduler",
    "worker",
    "status",
    "input_bytes",
    "output_bytes",
    "dispatch_s",
    "delivered_s",
    "start_s",
    "finish_s",
    "end_s",
)
NO_WORKER = -1
_STATUS_CODES = {status: code for code, status in enumerate(STATUSES)}


class Extra(NamedTuple):
    """What is kept besides of an attempt that was wide, a part or a copy, or was pre-empted."""

    task: int
    attempt: int
    cores: int
    share: float
    is_copy: bool
    pauses: Sequence[float]


class Records:
    """One scheduler's ended attempts: `len(FIELDS)` numbers each, one after the other.

    `recorded` has the rows that its policy recorded, and `planned` the first task's id and the
    expected makespan of each workflow that it planned.
    """

    def __init__(self, scheduler: int, recorded: list[Recorded]) -> None:
        self.recorded = recorded
        self.planned: list[tuple[int, float]] = []
        self.extras: list[Extra] = []
        self._scheduler = scheduler
        self.numbers = array("d")

    def add(self, attempt: Attempt, number: int, status: str, ended: float) -> None:
        task, role = attempt.task, attempt.role
        if role or attempt.pauses or task.cores > 1:
            part = (role.share, role.is_copy) if role else (1.0, False)
            self.extras.append(Extra(task.id, number, task.cores, *part, attempt.pauses))
        self.numbers.fromlist(
            [
                task.id,
                number,
                self._scheduler,
                attempt.worker,
                _STATUS_CODES[status],
                attempt.input_bytes,
                attempt.output_bytes,
                attempt.dispatch,
                attempt.delivered,
                attempt.start,
                attempt.finish,
                attempt.end if attempt.end <= ended else ended,
            ]
        )
