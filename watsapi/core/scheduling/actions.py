"""The part of a scheduler that copies, cancels and splits tasks, and still counts each once."""

from __future__ import annotations

from collections import deque
from functools import partial
from math import isnan
from typing import TYPE_CHECKING, Callable, Iterable

from watsapi.core.contracts.acting import Split
from watsapi.core.contracts.decider import PolicyError
from watsapi.core.contracts.task import CANCELLED, COMPLETED, SUPERSEDED, Attempt, Role, Task
from watsapi.core.contracts.worker import Viewpoint, Worker
from watsapi.core.scheduling.dependencies import Dependencies
from watsapi.core.scheduling.records import Records
from watsapi.core.scheduling.tenants import Tenants
from watsapi.core.scheduling.width import is_big_enough

if TYPE_CHECKING:
    from typing import Protocol

    class Desk(Protocol):
        """The scheduler's side: its books, and the tasks that wait for its policy."""

        def book(self, task: Task, worker: Worker) -> Attempt: ...

        def next_number(self, task: Task) -> int: ...

        def conclude(self, task: Task, attempt: Attempt, status: str) -> None: ...

        def workers_for(self, task: Task | None, *, looks: bool) -> list[Worker]: ...

        def waiting(self) -> Iterable[Task]: ...

        def give_up(self, tasks: list[Task], status: str) -> None: ...


MOST_COPIES = 1000


class Family:
    """The attempts at a `task` that a policy has acted on, until the task is done or lost.

    `open` has those that have not ended. `status` is the task's, if none of them gets it done.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.status, self.copies = task, CANCELLED, 0
        self.members: dict[Attempt, Role] = {}
        self.open: set[Attempt] = set()


class Actions:
    """Takes a policy's orders at any time, and has them ready for the scheduler's next turn.

    `alone` has the one attempt at each task that is under way and has no family. `unsent` has the
    copies and parts that are booked, `stops` the attempts whose workers are to be told to stop,
    and `later` the orders about tasks that were still with the policy.
    """

    tenants: Tenants

    def __init__(
        self, desk: Desk, viewpoint: Viewpoint, records: Records, dependencies: Dependencies | None
    ) -> None:
        self.alone: dict[int, Attempt] = {}
        self.unsent: deque[Attempt] = deque()
        self.stops: deque[Attempt] = deque()
        self.later: deque[Callable[[], object]] = deque()
        self._desk, self._viewpoint, self._records = desk, viewpoint, records
        self._dependencies = dependencies
        self._families: dict[int, Family] = {}
        self._family_of: dict[Attempt, Family] = {}
        self._leaving: set[int] = set()

    def all_workers(self, task: Task | None) -> list[Worker]:
        return self._desk.workers_for(task and _checked("all_workers", task, None), looks=True)

    def copy(self, task: Task, worker: Worker) -> bool:
        _checked("copy", task, worker or "no worker")
        if not is_big_enough(worker, task):
            raise PolicyError(
                f"copy() got {worker.name}, which is too small for task {task.id}. "
                "Take a worker from self.all_workers(task)."
            )
        viewpoint = self._viewpoint
        if task.id in viewpoint.batch or (viewpoint.task and viewpoint.task.id == task.id):
            promised = viewpoint.promised.setdefault(task.id, [])
            is_new = worker not in promised
            promised += [worker] * is_new
            return is_new
        family = self._family(task)
        if not (family and self.can_send(family.task, worker)):
            return False
        family.copies += 1
        if family.copies > MOST_COPIES:
            raise PolicyError(
                f"copy() has made {MOST_COPIES:,} copies of task {task.id}, which is the limit. "
                "Have the policy count its copies, and stop after a few."
            )
        self._join(family, [(self._desk.book(family.task, worker), 1.0)], is_copy=True)
        return True

    def cancel(self, task: Task, worker: Worker | None) -> bool:
        _checked("cancel", task, worker)
        family = self._family(task)
        if family:
            live = [a for a, role in family.members.items() if not role.verdict]
            hit = [
                a for a in live if worker is None or (a.worker == worker.index and a in family.open)
            ]
            self._end(family, [p for a in hit for p in family.members[a].parts], CANCELLED)
            family.status = CANCELLED if hit else family.status
            return bool(hit)
        waiting = [self._viewpoint.task, *self._desk.waiting()] if worker is None else ()
        if task.id in self._leaving or not any(own and own.id == task.id for own in waiting):
            return False
        self._leaving.add(task.id)
        self.later.append(partial(self._cancel_waiting, task))
        return True

    def has_unsent(self) -> bool:
        """Carry out the orders that were put off, and tell whether any attempt is to be sent."""
        while self.later:
            self.later.popleft()()
        return bool(self.unsent)

    def keep_promises(self, task: Task) -> None:
        """Make the copies that were asked for while a task was being placed."""
        workers = self._viewpoint.promised.pop(task.id, [])
        self.later += [partial(self.copy, task, worker) for worker in workers]

    def split(self, task: Task, split: Split) -> None:
        parts = [(self._desk.book(part, w), share) for part, w, share in split.parts(task)]
        self._families[task.id] = Family(task)
        self._join(self._families[task.id], parts, is_copy=False)

    def can_send(self, task: Task, worker: Worker) -> bool:
        """Tell whether a task could go to a worker now. A workflow's must have all its inputs."""
        if self._dependencies and task.step.position >= 0 and not self._dependencies.is_ready(task):
            return False
        return worker in self._desk.workers_for(task, looks=False)

    def settle(self, attempt: Attempt, status: str, now: float) -> str:
        """End one of a family's attempts, and return its status. The first whole result counts."""
        family = self._family_of.pop(attempt)
        role = family.members[attempt]
        family.open.remove(attempt)
        role.ended = now
        if role.verdict:
            self._records.add(attempt, role.number, role.verdict, now)
            status = role.verdict
        elif status != COMPLETED:
            if self._dependencies and attempt.staged:
                status = self._dependencies.cause_of(attempt, status)
            family.status = status
            self._end(family, [attempt], status)
            self._end(family, role.parts, CANCELLED)
        elif family.open.isdisjoint(role.parts):
            self._end(family, role.parts, COMPLETED)
            self._end(family, family.members, SUPERSEDED)
            family.status = COMPLETED
            self._conclude(family, attempt)
        if not family.open and self._families.get(family.task.id) is family:
            self._conclude(family, attempt)
        return status

    def _family(self, task: Task) -> Family | None:
        """Return the family of a task that is under way, which begins with its first order."""
        first = self.alone.pop(task.id, None)
        if first:
            self._families[task.id] = Family(first.task)
            self._join(self._families[task.id], [(first, 1.0)], is_copy=False)
            self.unsent.pop()  # The first attempt has been sent already.
        return self._families.get(task.id)

    def _join(self, family: Family, parts: list[tuple[Attempt, float]], *, is_copy: bool) -> None:
        """Add the attempts that together make one try at the task."""
        attempts = [attempt for attempt, _ in parts]
        for attempt, share in parts:
            role = Role(self._desk.next_number(family.task), share, is_copy, attempts)
            attempt.role = family.members[attempt] = role
            self._family_of[attempt] = family
        family.open.update(attempts)
        self.unsent += attempts

    def _end(self, family: Family, attempts: Iterable[Attempt], verdict: str) -> None:
        """Decide how some attempts end. Those that are back are recorded, and the rest stopped."""
        for attempt in attempts:
            role = family.members[attempt]
            if role.verdict:
                continue
            role.verdict = verdict
            if self._dependencies and attempt.staged and verdict != COMPLETED:
                self._dependencies.abandon(attempt)
            if not isnan(role.ended):
                self._records.add(attempt, role.number, verdict, role.ended)
            elif attempt not in self.unsent:
                self.stops.append(attempt)

    def _conclude(self, family: Family, last: Attempt) -> None:
        del self._families[family.task.id]
        self._desk.conclude(family.task, last, family.status)

    def _cancel_waiting(self, task: Task) -> None:
        """Cancel a task that was waiting at the order, and which the policy may have sent since."""
        self._leaving.discard(task.id)
        if self._family(task):
            self.cancel(task, None)
        else:
            self._desk.give_up([t for t in self._desk.waiting() if t.id == task.id], CANCELLED)


def _checked(method: str, task: Task, worker: object) -> Task:
    if type(task) is not Task or not (worker is None or isinstance(worker, Worker)):
        given = f"{task!r:.60}" if type(task) is not Task else f"{worker!r:.60}"
        raise PolicyError(
            f"{method}() got {given}. Give it a task, and a worker, that you were given."
        )
    return task
