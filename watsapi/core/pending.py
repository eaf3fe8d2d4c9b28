"""Tasks that wait for a worker, in the two ways that a policy may be asked about them."""

from __future__ import annotations

from collections import deque
from typing import Collection, Iterable, Iterator

from watsapi.core.policy import Policy, PolicyError
from watsapi.core.task import Task
from watsapi.core.worker import Worker


class OneByOne:
    """Offers tasks to `Policy.choose`, oldest first."""

    def __init__(self, policy: Policy) -> None:
        self._choose = policy.choose
        self._unasked: deque[Task] = deque()
        self._held: list[Task] = []
        self.add = self._unasked.append

    def __iter__(self) -> Iterator[Task]:
        return iter([*self._held, *self._unasked])

    def __len__(self) -> int:
        return len(self._held) + len(self._unasked)

    def worth_asking(self) -> bool:
        return bool(self._unasked)

    def reconsider(self, *, at_once: bool) -> None:
        if self._held:
            self._unasked.extendleft(reversed(self._held))
            self._held.clear()

    def pick(self, workers: Collection[Worker]) -> tuple[Task, Worker] | None:
        while self._unasked:
            task = self._unasked.popleft()
            able = [w for w in workers if w.fits(task)] if task.needs else list(workers)
            worker = self._choose(task, able) if able else None
            if worker is None:
                self._held.append(task)
            elif (
                type(worker) is Worker
                and worker in workers
                and (not task.needs or worker.fits(task))
            ):
                return task, worker
            else:
                raise PolicyError(
                    f"choose() returned {worker!r:.80} for task {task.id}. "
                    "Return one of the workers it was given, or None to hold the task."
                )
        return None


class Planned:
    """Offers all waiting tasks to `Policy.schedule`, and follows its plan pair by pair."""

    def __init__(self, policy: Policy) -> None:
        self._schedule = policy.schedule
        self._tasks: dict[int, Task] = {}
        self._plan: Iterator[object] | None = None
        self._ask_again = False

    def __iter__(self) -> Iterator[Task]:
        return iter(self._tasks.values())

    def __len__(self) -> int:
        return len(self._tasks)

    def add(self, task: Task) -> None:
        self._tasks[task.id] = task

    def worth_asking(self) -> bool:
        return bool(self._tasks) and (self._ask_again or self._plan is not None)

    def reconsider(self, *, at_once: bool) -> None:
        """Ask for a new plan, either now or when the current one has been followed to its end."""
        self._ask_again = True
        if at_once:
            self._plan = None

    def pick(self, workers: Collection[Worker]) -> tuple[Task, Worker] | None:
        while self.worth_asking():
            if self._plan is None:
                self._plan = self._new_plan(workers)
            for pair in self._plan:
                task, worker = self._checked(pair, workers)
                if worker.fits(task):
                    return self._tasks.pop(task.id), worker
            self._plan = None
        return None

    def _new_plan(self, workers: Collection[Worker]) -> Iterator[object]:
        self._ask_again = False
        plan = self._schedule(list(self._tasks.values()), list(workers))
        if not isinstance(plan, Iterable):
            raise PolicyError(f"schedule() returned {plan!r:.80}. Yield (task, worker) pairs.")
        return iter(plan)

    def _checked(self, pair: object, workers: Collection[Worker]) -> tuple[Task, Worker]:
        if isinstance(pair, (tuple, list)) and list(map(type, pair)) == [Task, Worker]:
            task, worker = pair
            if task.id in self._tasks and worker in workers:
                return task, worker
        raise PolicyError(
            f"schedule() yielded {pair!r:.200}. "
            "Yield (task, worker) pairs from those it was given, and each task once."
        )
