"""The rule for a task that asks for more cores than any of its workers has."""

from __future__ import annotations

from typing import Iterable, Iterator, Sequence

from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import WorkerSpec


def narrowed(tasks: Iterable[Task], workers: Sequence[WorkerSpec], node: str) -> Iterator[Task]:
    """Give such a task one core. `node` is the origin of the tasks that name none."""
    widest = max((spec.cores for spec in workers if spec.serves_others), default=1)
    own = {spec.name: spec.cores for spec in workers}
    for task in tasks:
        fits = task.cores <= max(widest, own.get(task.origin or node, 1))
        yield task if fits else task._replace(cores=1)
