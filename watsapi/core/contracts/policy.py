"""The contract between a scheduling policy and the scheduler that runs it."""

from __future__ import annotations

from enum import Enum
from typing import Iterable, Sequence

from watsapi.core.contracts.decider import Decider
from watsapi.core.contracts.scoring import Scorer
from watsapi.core.contracts.task import Outcome, Task
from watsapi.core.contracts.worker import Worker


class Answer(Enum):
    """What a policy may answer in place of a worker."""

    HOLD_ALL, REJECT = range(2)


class Policy(Decider):
    """Decides which worker gets which task. Write `choose`, or `schedule` to reorder tasks.

    Each run and scheduler gets a fresh instance.
    """

    HOLD_ALL, REJECT = Answer.HOLD_ALL, Answer.REJECT

    def choose(self, task: Task, workers: list[Worker]) -> Worker | Answer | None:
        """Return one of `workers` for `task`, or None to hold it until something changes.

        `self.HOLD_ALL` also holds all the tasks behind it, which are then not offered one by one.
        `self.REJECT` ends the task without running it.
        `workers` is never empty. It holds those that can take the task now, in scenario order.
        """
        raise NotImplementedError

    def schedule(
        self, pending: list[Task], workers: list[Worker]
    ) -> Iterable[tuple[Task, Worker | Answer]]:
        """Yield (task, worker) pairs in the order to send them; tasks left out are held.

        Called after simultaneous arrivals, a result, a join or a timer. The workers' views are
        brought up to date after each pair.
        """
        raise NotImplementedError

    def scorer(self, tasks: Sequence[Task], workers: Sequence[Worker]) -> Scorer:
        """Return a function that scores a list with a position in `workers` for each task."""
        return Scorer(tasks, workers, self.now)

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
