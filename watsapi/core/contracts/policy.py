"""The contract between a scheduling policy and the scheduler that runs it."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, Iterable, Mapping, Sequence

from watsapi.core.contracts.acting import ORDERS, Split
from watsapi.core.contracts.decider import Decider, PolicyError
from watsapi.core.contracts.scoring import Scorer
from watsapi.core.contracts.task import Outcome, Task
from watsapi.core.contracts.worker import Worker
from watsapi.core.functions import Function

if TYPE_CHECKING:
    from watsapi.core.contracts.acting import Orders


class Answer(Enum):
    """What a policy may answer in place of a worker."""

    HOLD_ALL, REJECT = range(2)


class Policy(Decider):
    """Decides which worker gets which task. Write `choose`, or `schedule` to reorder tasks.

    Each run and scheduler gets a fresh instance.
    """

    HOLD_ALL, REJECT = Answer.HOLD_ALL, Answer.REJECT

    def choose(self, task: Task, workers: list[Worker]) -> Worker | Split | Answer | None:
        """Return one of `workers` for `task`, or None to hold it until something changes.

        `self.HOLD_ALL` also holds all the tasks behind it, which are then not offered one by one.
        `self.REJECT` ends the task without running it, and `self.split` divides it.
        `workers` is never empty. It holds those that can take the task now, in scenario order.
        """
        raise NotImplementedError

    def schedule(
        self, pending: list[Task], workers: list[Worker]
    ) -> Iterable[tuple[Task, Worker | Split | Answer]]:
        """Yield (task, worker) pairs in the order to send them; tasks left out are held.

        Called after simultaneous arrivals, a result, a join or a timer. The workers' views are
        brought up to date after each pair.
        """
        raise NotImplementedError

    def scorer(self, tasks: Sequence[Task], workers: Sequence[Worker]) -> Scorer:
        """Return a function that scores a list with a position in `workers` for each task."""
        return Scorer(tasks, workers, self.now)

    def all_workers(self, task: Task | None = None) -> list[Worker]:
        """Return the workers that are there now, in the scenario's order.

        With a task, they are those that could take it, and their estimates are for that task.
        """
        return _orders(self).all_workers(task)

    def copy(self, task: Task, worker: Worker) -> bool:
        """Make another attempt at a task that is under way. The first result counts.

        Return False, and do nothing, if the task is not under way or cannot reach the worker.
        """
        return _orders(self).copy(task, worker)

    def cancel(self, task: Task, worker: Worker | None = None) -> bool:
        """End a task's attempt on a worker, or else the whole task. Tell whether there was any."""
        return _orders(self).cancel(task, worker)

    def split(self, shares: Mapping[Worker, float]) -> Split:
        """Return the answer that divides a task's work, input and output among some workers."""
        return Split(shares)

    def functions(self) -> Mapping[str, Function]:
        """Return the figures of each application that runs in containers, by its name."""
        return _orders(self).tenants.functions

    def set_containers(self, application: str, worker: Worker, count: int | None) -> None:
        """Have a worker keep exactly so many of a function's containers. Tasks then wait for them.

        With None, it goes back to starting them on demand and ending them by their keep-alive.
        """
        _orders(self).tenants.keep(application, worker, count)

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        """Hear that a task came back from a worker, or was lost there."""

    def on_join(self, worker: Worker) -> None:
        """Hear that a worker can be used. Those present from the start join at time 0."""

    def on_leave(self, worker: Worker) -> None:
        """Hear that a worker is gone."""


class PriorityPolicy(Policy):
    """A policy whose `choose` gets the waiting tasks by priority, from a queue that lasts."""

    def priority(self, task: Task) -> float:
        """Return a number that never changes. The least goes first, and of equals the oldest."""
        raise NotImplementedError

    def usable(self, workers: Iterable[Worker]) -> list[Worker]:
        """Return the workers that it would give a task to now."""
        return list(workers)


def _orders(policy: Policy) -> Orders:
    if ORDERS not in vars(policy):
        raise PolicyError("there are no workers or tasks yet in __init__. Use on_join or on_timer.")
    orders: Orders = vars(policy)[ORDERS]
    return orders
