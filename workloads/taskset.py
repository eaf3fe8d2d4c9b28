"""All the tasks of a run, as columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from watsapi.core.contracts.task import Task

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
    origin: NDArray[np.object_]
    application: NDArray[np.object_]
    step: NDArray[np.object_]
    priority: Floats
    cores: Integers

    @classmethod
    def merged(cls, parts: Sequence[Self], most: int | None) -> Self:
        """Return the first tasks of several sets, by arrival. No workflow is cut short."""
        if len(parts) == 1 and most is None:
            return parts[0]
        columns = {f.name: np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)}
        order, steps = np.argsort(columns["arrival"], kind="stable"), columns["step"]
        while most and most < len(order) and steps[order[most]].position > 0:
            most += 1
        return cls(**{name: column[order[:most]] for name, column in columns.items()})

    @cached_property
    def positions(self) -> Integers:
        """Each task's position in its workflow, or -1."""
        return np.array([step.position for step in self.step.tolist()], np.int64)

    @cached_property
    def workflows(self) -> Integers:
        """The number of each task's workflow, or -1."""
        return np.where(self.positions < 0, -1, (self.positions == 0).cumsum() - 1)

    @property
    def have_origins(self) -> bool:
        return bool(self.origin.any())

    @property
    def are_wide(self) -> bool:
        return bool((self.cores > 1).any())

    @property
    def work(self) -> Floats:
        """The flops of each task on all its cores together."""
        return self.flops * self.cores

    def __len__(self) -> int:
        return len(self.flops)

    def tasks(self, ids: Integers) -> Iterator[Task]:
        """Make the tasks as they are needed, so that a long run need not hold them all."""
        for start in range(0, len(ids), _CHUNK):
            rows = ids[start : start + _CHUNK]
            values = {name: getattr(self, name)[rows].tolist() for name in Task._fields[1:]}
            values["needs"] = map(tuple, values["needs"]) if self.needs.size else [()] * len(rows)
            yield from map(_make_task, zip(rows.tolist(), *values.values(), strict=True))

    def split(self, shares: Sequence[float]) -> list[Integers]:
        """Deal out the ids so that at any time each scheduler has had close to its share."""
        if len(shares) == 1 or not len(self):
            return [np.arange(len(self))] * len(shares)
        arrivals = (self.positions <= 0).cumsum() - 1  # A workflow goes to one scheduler.
        count = arrivals[-1] + 1
        turns = np.concatenate([(np.arange(count) + 0.5) / share for share in shares])
        owners = (np.argsort(turns, kind="stable")[:count] // count)[arrivals]
        return [np.flatnonzero(owners == owner) for owner in range(len(shares))]


def objects(values: Sequence[object]) -> NDArray[np.object_]:
    """Return a column of tuples, which numpy would otherwise take for rows."""
    return np.fromiter(values, object, len(values))
