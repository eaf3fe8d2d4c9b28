"""The part of a scheduler that holds a workflow's tasks back until their parents are done."""

from __future__ import annotations

from collections import deque
from enum import Enum
from itertools import groupby
from math import isnan
from typing import TYPE_CHECKING, Callable, Collection, Iterable

from watsapi.core.contracts.task import (
    COMPLETED,
    INPUT_LOST,
    LEFT,
    LOSSES,
    PARENT_FAILED,
    Attempt,
    Task,
)
from watsapi.core.contracts.worker import Ledger, Worker
from watsapi.core.scheduling.replicas import Catalogue
from watsapi.core.surroundings import Map

if TYPE_CHECKING:
    from typing import Protocol

    class Desk(Protocol):
        """The scheduler's side: where tasks wait for its policy, and are recorded."""

        def enqueue(self, task: Task) -> None: ...

        def withdraw(self, tasks: Iterable[Task]) -> None: ...

        def reconsider(self) -> None: ...

        def end_unsent(self, task: Task, status: str) -> None: ...

        def record_unsent(self, task: Task, status: str) -> None: ...


class State(Enum):
    WAITING, PLANNED, READY, SENT, DONE, FAILED = range(6)


class _Vertex:
    """A task of a workflow, and how far it has got.

    `unmet` counts its parents that are not done, and `tries` how often it may still be made again.
    """

    __slots__ = ("attempt", "instance", "state", "task", "tries", "unmet")

    def __init__(self, task: Task, instance: _Instance, tries: int) -> None:
        self.task, self.instance, self.tries = task, instance, tries
        self.state, self.unmet = State.WAITING, len(task.step.parents)
        self.attempt: Attempt | None = None


class _Instance:
    """One arrival of a workflow. `open` counts its tasks that have not ended.

    Once it `has_rivals`, a planned task may have waited for the attempt that does not count.
    """

    def __init__(self, tasks: list[Task], tries: int) -> None:
        self.vertices = [_Vertex(task, self, tries) for task in tasks]
        self.open, self.has_rivals = len(tasks), False


class Dependencies:
    """The state of each workflow's tasks. One is ready once its parents are done.

    A planner's tasks go `ahead` of that, and wait for their files on their workers. `aborted` has
    the attempts whose files will never come.
    """

    def __init__(self, map: Map, node: str, scheduler: int, *, direct: bool) -> None:
        self.aborted: deque[Attempt] = deque()
        self.ahead: deque[tuple[_Vertex, Worker]] = deque()
        self.catalogue = Catalogue(map, node, scheduler, self.aborted.append, direct=direct)
        self._map, self._node = map, node
        self._instances: dict[int, _Instance] = {}

    def adopt(self, desk: Desk, resubmit: int) -> None:
        self._desk, self._resubmit = desk, resubmit

    def arrive(
        self, tasks: list[Task], plan: Callable[[list[Task]], list[tuple[Task, Worker]]]
    ) -> None:
        """Take in all the tasks of some workflows."""
        for first, group in groupby(tasks, key=lambda task: task.first):
            own = list(group)
            instance = self._instances[first] = _Instance(own, self._resubmit)
            for task, worker in plan(own):
                vertex = instance.vertices[task.step.position]
                vertex.state = State.PLANNED
                self.ahead.append((vertex, worker))
            for vertex in instance.vertices:
                self._release(vertex)

    def next_planned(
        self, is_offered: Callable[[Task, Worker], bool]
    ) -> tuple[Task, Worker] | None:
        """Return a plan's next pair that still holds. The tasks of others go to the policy."""
        while self.ahead:
            vertex, worker = self.ahead.popleft()
            if vertex.state is State.PLANNED:
                if is_offered(vertex.task, worker) and not self.catalogue.missing(vertex.task):
                    return vertex.task, worker
                vertex.state = State.WAITING
                self._release(vertex)
                self._desk.reconsider()
        return None

    def stage(
        self, attempt: Attempt, node: str, now: float, silent: Collection[str], *, is_lost: bool
    ) -> None:
        """Say how an attempt's files travel. The `silent` nodes have gone, and will send none."""
        vertex = self._vertex(attempt.task)
        is_planned = vertex.state is State.PLANNED and not is_lost
        self.catalogue.stage(attempt, node, now, is_planned=is_planned)
        vertex.state, vertex.attempt = State.SENT, attempt
        if silent and attempt.staged:
            moves = [m for m in attempt.staged.moves if m.source == node or m.source not in silent]
            attempt.staged = attempt.staged._replace(moves=moves)

    def follow(
        self, ledgers: Iterable[Ledger], ready: Iterable[Task], now: float, has_losses: bool
    ) -> None:
        """Give up the files that went with workers and links, and the tasks that need them."""
        catalogue = self.catalogue
        if not (has_losses or self._map.down or catalogue.away):
            return
        catalogue.away = set()
        for ledger in ledgers:
            name, obstacles = ledger.spec.name, ledger.obstacles
            if obstacles == {LEFT} and ledger.spec.serves_others and ledger.works_offline:
                catalogue.away.add(name)
            elif obstacles - (set() if ledger.spec.serves_others else {LEFT}):
                catalogue.lose(name)
            if self._map.is_cut(self._node, name, now):
                catalogue.lose(name)
        catalogue.cut(now)
        vertices = [self._vertex(task) for task in ready if task.step.position >= 0]
        self._take_back([vertex for vertex in vertices if catalogue.missing(vertex.task)])

    def is_ready(self, task: Task) -> bool:
        """Tell whether a task's parents are done, and all its inputs are somewhere."""
        return not (self._vertex(task).unmet or self.catalogue.missing(task))

    def abandon(self, attempt: Attempt) -> None:
        """Give up the outputs of one of a task's several attempts."""
        self._vertex(attempt.task).instance.has_rivals = True
        self.catalogue.settle(attempt, has_written=False)

    def cause_of(self, attempt: Attempt, status: str) -> str:
        """Return an attempt's status, which blames a parent that failed rather than its file."""
        is_orphan = status == INPUT_LOST and self._is_orphan(self._vertex(attempt.task))
        return PARENT_FAILED if is_orphan else status

    def settle(self, attempt: Attempt, node: str, status: str) -> None:
        """Release a completed task's children, or else try it again or fail it."""
        vertex = self._vertex(attempt.task)
        self.catalogue.settle(attempt, has_written=status == COMPLETED)
        if status == COMPLETED:
            vertex.state = State.DONE
            for child in self._children(vertex):
                child.unmet -= 1
                self._release(child)
            self._close(vertex)
            return
        # One that only waited for files or for its turn in a plan has used none of its tries.
        is_early = attempt.staged and attempt.staged.turn and isnan(attempt.delivered)
        is_free = status == INPUT_LOST or bool(is_early and node in self.catalogue.away)
        may_wait = self._resubmit or self.catalogue.away or vertex.instance.has_rivals
        may_retry = may_wait if is_free else vertex.tries and status in LOSSES
        if may_retry and not self._is_orphan(vertex):
            vertex.tries -= not is_free
            vertex.state = State.WAITING
            self._release(vertex)
        else:
            self.fail(vertex.task)

    def fail(self, task: Task) -> None:
        """End a task for good, and with it all that still wait for it."""
        failed = [self._vertex(task)]
        failed[0].state = State.FAILED
        for vertex in failed:
            for child in self._children(vertex):
                if child.state in (State.WAITING, State.PLANNED):
                    child.state = State.FAILED
                    self._desk.record_unsent(child.task, PARENT_FAILED)
                    failed.append(child)
                elif child.attempt and child.state is State.SENT and isnan(child.attempt.delivered):
                    self.aborted.append(child.attempt)
            self._close(vertex)

    def _vertex(self, task: Task) -> _Vertex:
        return self._instances[task.first].vertices[task.step.position]

    def _release(self, first: _Vertex) -> None:
        """Offer a task that is ready. Parents whose files are lost are made again before it."""
        vertices = [first]
        for vertex in vertices:
            if vertex.unmet or vertex.state is not State.WAITING:
                continue
            lost = {f.writer for f in self.catalogue.missing(vertex.task) if not f.is_signal}
            writers = [vertex.instance.vertices[position] for position in sorted(lost)]
            if not writers:
                vertex.state = State.READY
                self._desk.enqueue(vertex.task)
            elif all(w.tries and not self._is_orphan(w) for w in writers):
                for writer in writers:
                    self._reopen(writer)
                vertices += writers
            else:
                self._desk.end_unsent(vertex.task, INPUT_LOST)

    def _reopen(self, vertex: _Vertex) -> None:
        vertex.state, vertex.tries = State.WAITING, vertex.tries - 1
        vertex.instance.open += 1
        for child in self._children(vertex):
            child.unmet += 1
        self._take_back([child for child in self._children(vertex) if child.state is State.READY])

    def _take_back(self, ready: list[_Vertex]) -> None:
        if ready:
            self._desk.withdraw(vertex.task for vertex in ready)
            for vertex in ready:
                vertex.state = State.WAITING
            for vertex in ready:
                self._release(vertex)
            self._desk.reconsider()

    def _close(self, vertex: _Vertex) -> None:
        vertex.instance.open -= 1
        if not vertex.instance.open:
            del self._instances[vertex.task.first]
            self.catalogue.forget(vertex.task.first)

    def _children(self, vertex: _Vertex) -> list[_Vertex]:
        return [vertex.instance.vertices[position] for position in vertex.task.step.children]

    def _is_orphan(self, vertex: _Vertex) -> bool:
        vertices = vertex.instance.vertices
        return any(vertices[parent].state is State.FAILED for parent in vertex.task.step.parents)
