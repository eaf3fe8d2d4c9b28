"""All the tasks of a run, as columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from watsapi.core.task import Task

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_CHUNK = 4096
_make_task = partial(tuple.__new__, Task)


@dataclass(frozen=True)
class TaskSet:
    """Tasks in order of arrival; a task's id is its row. The columns follow `Task`'s fields.

    `needs` has a column for each resource, or none.
    """

    flops: Floats
    input_bytes: Integers
    output_bytes: Integers
    arrival: Floats
    deadline: Floats
    kind: NDArray[np.object_]
    needs: Floats

    def __len__(self) -> int:
        return len(self.flops)

    def tasks(self, ids: Integers) -> Iterator[Task]:
        """Make the tasks as they are needed, so that a long run need not hold them all."""
        columns = [getattr(self, field) for field in Task._fields[1:-1]]
        for start in range(0, len(ids), _CHUNK):
            rows = ids[start : start + _CHUNK]
            values = [column[rows].tolist() for column in columns]
            needs = map(tuple, self.needs[rows].tolist()) if self.needs.size else [()] * len(rows)
            yield from map(_make_task, zip(rows.tolist(), *values, needs, strict=True))

    def split(self, shares: Sequence[float]) -> list[Integers]:
        """Deal out the ids so that at any time each scheduler has had close to its share."""
        count = len(self)
        if len(shares) == 1:
            return [np.arange(count)]
        turns = np.concatenate([(np.arange(count) + 0.5) / share for share in shares])
        owners = np.argsort(turns, kind="stable")[:count] // count
        return [np.flatnonzero(owners == owner) for owner in range(len(shares))]
