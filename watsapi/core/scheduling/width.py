"""The rules for tasks that ask for more than a worker has."""

from __future__ import annotations

from operator import le
from typing import Iterable, Iterator, Sequence

from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Worker, WorkerSpec


def is_big_enough(worker: Worker, task: Task) -> bool:
    """Tell whether a worker would have the cores and the resources for a task if it were idle."""
    return task.cores <= worker.cores and all(map(le, task.needs, worker.resources))


def narrowed(tasks: Iterable[Task], workers: Sequence[WorkerSpec], node: str) -> Iterator[Task]:
    """Give one core to each task that asks for more cores than any of its workers has.

    `node` is the origin of the tasks that name none.
    """
    widest = max((spec.cores for spec in workers if spec.serves_others), default=1)
    own = {spec.name: spec.cores for spec in workers}
    for task in tasks:
        fits = task.cores <= max(widest, own.get(task.origin or node, 1))
        yield task if fits else task._replace(cores=1)
