"""Tasks that wait for a worker, in the two ways that a policy may be asked about them."""

from __future__ import annotations

from itertools import count
from typing import Collection, Iterable, Iterator

from watsapi.core.backlog import Backlog, NeedsBacklog
from watsapi.core.decider import PolicyError
from watsapi.core.policy import Hold, Policy, PriorityPolicy
from watsapi.core.task import Task
from watsapi.core.worker import Worker


class OneByOne:
    """Offers tasks to `Policy.choose` in passes: oldest first, or by the policy's priority.

    `worth_asking` is false from the end of a pass until something changes.
    """

    def __init__(self, policy: Policy) -> None:
        self.worth_asking = False
        self._choose = policy.choose
        self._ranks = policy if isinstance(policy, PriorityPolicy) else None
        self._backlog, self._order = Backlog(), count()
        self._count = 0
        self._rewinds = self._ask_again = False

    def __iter__(self) -> Iterator[Task]:
        return (task for _, _, task in self._backlog)

    def __len__(self) -> int:
        return self._count

    def add(self, task: Task) -> None:
        """Take a task in for the next pass."""
        if task.needs and type(self._backlog) is Backlog:
            self._backlog = NeedsBacklog()  # Either all of a run's tasks have needs, or none.
        priority = self._ranks.priority(task) if self._ranks else 0.0
        self._backlog.passed.append((priority, next(self._order), task))
        self._count += 1

    def reconsider(self, at_once: bool) -> None:
        """Start another pass. One by priority is first followed to its end, unless `at_once`."""
        if at_once or not self._ranks or not self.worth_asking:
            self._rewinds = True
        else:
            self._ask_again = True
        self.worth_asking = self._count > 0

    def pick(self, workers: Collection[Worker]) -> tuple[Task, Worker] | None:
        while self.worth_asking:
            if self._rewinds:
                self._rewinds = self._ask_again = False
                self._backlog.rewind()
            usable = self._ranks.usable(workers) if self._ranks else list(workers)
            entry = self._backlog.take(usable) if usable else None
            if entry is not None:
                task = entry[2]
                able = [w for w in usable if w.fits(task)] if task.needs else usable
                answer = self._choose(task, able)
                if type(answer) is Worker and answer in workers and answer.fits(task):
                    self._count -= 1
                    self.worth_asking = self._count > 0 if self._ranks else self._backlog.has_more
                    return task, answer
                self._backlog.passed.append(entry)
                if answer is None:
                    continue
                if answer is not Hold.ALL:
                    raise PolicyError(
                        f"choose() returned {answer!r:.80} for task {task.id}. "
                        "Return one of the workers it was given, or None to hold the task."
                    )
            self.worth_asking = self._rewinds = self._ask_again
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

    @property
    def worth_asking(self) -> bool:
        return bool(self._tasks) and (self._ask_again or self._plan is not None)

    def reconsider(self, at_once: bool) -> None:
        """Ask for a new plan, either now or when the current one has been followed to its end."""
        self._ask_again = True
        if at_once:
            self._plan = None

    def pick(self, workers: Collection[Worker]) -> tuple[Task, Worker] | None:
        while self.worth_asking:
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
