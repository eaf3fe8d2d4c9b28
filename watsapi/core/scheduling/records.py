"""The record of a run's attempts, packed as numbers so that it stays small."""

from __future__ import annotations

from array import array
from math import isnan
from typing import Iterator, NamedTuple, Sequence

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
    """The further figures of an attempt that was wide, a part, a copy, pre-empted or cold."""

    task: int
    attempt: int
    cores: int
    share: float
    is_copy: bool
    pauses: Sequence[float]
    cold: Sequence[float]


class Carried(NamedTuple):
    """Some bytes that went between two nodes. An end that is "" stands for the `worker`."""

    source: str
    target: str
    worker: int
    size: int
    start: float
    end: float


class Kept(NamedTuple):
    """What is kept of a scheduler's `Records`."""

    numbers: Sequence[float]
    recorded: Sequence[Recorded]
    planned: Sequence[tuple[int, float]]
    extras: Sequence[Extra]
    traffic: Sequence[Carried]


class Records:
    """One scheduler's ended attempts: `len(FIELDS)` numbers each, one after the other.

    `recorded` has the rows that its policy recorded, and `planned` the first task's id and the
    expected makespan of each workflow that it planned.
    """

    def __init__(self, scheduler: int, recorded: list[Recorded], *, counts_traffic: bool) -> None:
        self.recorded = recorded
        self.planned: list[tuple[int, float]] = []
        self.extras: list[Extra] = []
        self.traffic: list[Carried] = []
        self._scheduler, self._counts_traffic = scheduler, counts_traffic
        self.numbers = array("d")

    @property
    def kept(self) -> Kept:
        return Kept(self.numbers, self.recorded, self.planned, self.extras, self.traffic)

    def add(self, attempt: Attempt, number: int, status: str, ended: float) -> None:
        """Record an attempt that its scheduler heard of at `ended`, perhaps after its `end`."""
        task, role = attempt.task, attempt.role
        end = attempt.end if attempt.end <= ended else ended  # Either may be NaN.
        if role or attempt.pauses or attempt.cold or task.cores > 1:
            part = (role.share, role.is_copy) if role else (1.0, False)
            self.extras.append(
                Extra(task.id, number, task.cores, *part, attempt.pauses, attempt.cold)
            )
        if self._counts_traffic:
            self.traffic += _carried(attempt, end)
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
                end,
            ]
        )


def _carried(attempt: Attempt, end: float) -> Iterator[Carried]:
    """Yield the input if it was delivered, and the output if it came back."""
    origin, worker, times = attempt.origin, attempt.worker, (attempt.dispatch, attempt.delivered)
    if not isnan(attempt.delivered):
        moves = attempt.staged.moves if attempt.staged else None
        yield from (
            Carried(move.source, move.target, worker, move.size, *times) for move in moves or ()
        )
        if moves is None:
            yield Carried(origin, "", worker, attempt.input_bytes, *times)
    if attempt.is_back and attempt.output_bytes:
        yield Carried("", origin, worker, attempt.output_bytes, attempt.finish, end)
