"""The contract between a scheduling policy and the scheduler that runs it."""

from __future__ import annotations

from random import Random
from typing import Any, Iterable, Mapping, TypeVar

from watsapi.core.task import Outcome, Task
from watsapi.core.worker import Worker

P = TypeVar("P")


class PolicyError(Exception):
    """A policy answered with something that it was not offered."""


class Policy:
    """Decides which worker gets which task. Write `choose`, or `schedule` to reorder tasks.

    Each run and scheduler gets a fresh instance. `now` is the time in seconds since the run
    began, and `rng` is seeded from the run's seed. Both are set before `__init__` is called.
    """

    now: float
    rng: Random

    def choose(self, task: Task, workers: list[Worker]) -> Worker | None:
        """Return one of `workers` for `task`, or None to hold it until something changes.

        `workers` is never empty. It holds those that can take the task now, in scenario order.
        """
        raise NotImplementedError

    def schedule(self, pending: list[Task], workers: list[Worker]) -> Iterable[tuple[Task, Worker]]:
        """Yield (task, worker) pairs in the order to send them; tasks left out are held.

        Called after simultaneous arrivals, a result or a join. The workers' views are brought up
        to date after each pair.
        """
        raise NotImplementedError

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        """Hear that a task came back from a worker, or was lost there."""

    def on_join(self, worker: Worker) -> None:
        """Hear that a worker can be used. Those present from the start join at time 0."""

    def on_leave(self, worker: Worker) -> None:
        """Hear that a worker is gone."""


def overrides(cls: type, method: str) -> bool:
    """Tell whether a policy class has its own version of a method of our base class."""
    return sum(method in vars(base) for base in cls.__mro__) > 1


def instantiate(cls: type[P], params: Mapping[str, Any], seed: int, scheduler: int) -> P:
    """Make the policy of one scheduler for one run."""
    policy = cls.__new__(cls)
    vars(policy).update(now=0.0, rng=Random(f"policy/{seed}/{scheduler}"))
    cls.__init__(policy, **params)
    return policy
