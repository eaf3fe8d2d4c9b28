"""A scheduler for tasks that wait for others."""

from __future__ import annotations

from collections import deque
from enum import Enum
from math import isnan
from typing import Any

from watsapi.core.events import Change, Event
from watsapi.core.offloading import OffloadingScheduler
from watsapi.core.planning import Planner, Workflow, checked_plan
from watsapi.core.replicas import Catalogue
from watsapi.core.task import (
    COMPLETED,
    INPUT_LOST,
    LEFT,
    LOSSES,
    PARENT_FAILED,
    Attempt,
    Task,
)
from watsapi.core.worker import Worker


class State(Enum):
    WAITING, PLANNED, READY, SENT, DONE, FAILED = range(6)


class _Vertex:
    """`unmet` counts its parents that are not done, and `tries` how often it may be made again."""

    __slots__ = ("attempt", "instance", "state", "task", "tries", "unmet")

    def __init__(self, task: Task, instance: _Instance, tries: int) -> None:
        self.task, self.instance, self.tries = task, instance, tries
        self.state, self.unmet = State.WAITING, len(task.step.parents)
        self.attempt: Attempt | None = None


class _Instance:
    """One arrival of a workflow. `open` counts its tasks that have not ended."""

    def __init__(self, tasks: list[Task], tries: int) -> None:
        self.vertices = [_Vertex(task, self, tries) for task in tasks]
        self.open = len(tasks)


class WorkflowScheduler(OffloadingScheduler):
    """Offers a task once its parents are done, or sends it ahead as a `Planner` says.

    A shell must end the attempts in `aborted` as `INPUT_LOST`, unless they have ended.
    """

    def __init__(self, *arguments: Any, direct: bool, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._catalogue = self._clock.catalogue = Catalogue(
            self.map, self.node, self._index, self.aborted.append, direct=direct
        )
        self._arrived: list[list[Task]] = []
        self._instances: dict[int, _Instance] = {}
        self._ahead: deque[tuple[_Vertex, Worker]] = deque()

    @property
    def ready(self) -> bool:
        return bool(self._ahead or self.aborted) or super().ready

    def advance(self, now: float) -> None:
        super().advance(now)
        arrived, self._arrived = self._arrived, []
        for tasks in arrived:
            instance = self._instances[tasks[0].id] = _Instance(tasks, self._resubmit)
            for task, worker in self._plan(tasks):
                vertex = instance.vertices[task.step.position]
                vertex.state = State.PLANNED
                self._ahead.append((vertex, worker))
            for vertex in instance.vertices:
                self._release(vertex)
        self._pending.reconsider(at_once=True)

    def assign(self, now: float) -> Attempt | None:
        self._clock.now = now
        while self._ahead:
            vertex, worker = self._ahead.popleft()
            if vertex.state is not State.PLANNED:
                continue
            task = vertex.task
            offered = self._narrow(task, [worker] if worker in self._offer.workers else [])
            is_up = (task.origin or self.node) not in self._down
            if is_up and worker in offered and not self._catalogue.missing(task):
                return self._book(task, worker)
            vertex.state = State.WAITING
            self._release(vertex)
            self._pending.reconsider(at_once=True)
        return super().assign(now)

    def observe(self, event: Event) -> list[Change]:
        """A device cannot work on while it is away, as others would wait for its files."""
        changes = super().observe(event._replace(works_on=False))
        if not any(change.cause for change in changes) and not self.map.down:
            return changes
        for spec in (ledger.spec for ledger in self._ledgers.values()):
            gone = self._ledgers[spec.index].obstacles - (set() if spec.serves_others else {LEFT})
            if gone or self.map.is_cut(self.node, spec.name, event.time):
                self._catalogue.lose(spec.name)
        self._catalogue.cut(event.time)
        ready = [self._vertex(task) for task in self._pending if task.step.position >= 0]
        self._take_back([vertex for vertex in ready if self._catalogue.missing(vertex.task)])
        return changes

    def settle(self, attempt: Attempt, status: str, now: float) -> None:
        if status == INPUT_LOST and self._is_orphan(self._vertex(attempt.task)):
            status = PARENT_FAILED
        super().settle(attempt, status, now)

    def _vertex(self, task: Task) -> _Vertex:
        return self._instances[task.first].vertices[task.step.position]

    def _admit(self, task: Task) -> None:
        if task.step.position < 0:
            super()._admit(task)
        elif task.step.position:
            self._arrived[-1].append(task)
        else:
            self._arrived.append([task])

    def _plan(self, tasks: list[Task]) -> list[tuple[Task, Worker]]:
        policy, first = self._policy, tasks[0]
        if not isinstance(policy, Planner) or self.rounds or first.needs:
            return []
        workers = super()._narrow(first, list(self._offer.workers))
        if not workers:
            return []
        origin, direct = first.origin or self.node, self._catalogue.direct
        workflow = Workflow(tasks, self.map, origin, self._clock.now, direct=direct)
        pairs, makespan = checked_plan(policy, workflow, workers)
        self._records.planned.append((first.id, self._clock.now - first.arrival + makespan))
        return pairs

    def _narrow(self, task: Task, workers: list[Worker]) -> list[Worker]:
        workers, now = super()._narrow(task, workers), self._clock.now
        if self.map.down:
            return [w for w in workers if self._catalogue.can_reach(task, w.name, now)]
        return workers

    def _book(self, task: Task, worker: Worker) -> Attempt:
        attempt = super()._book(task, worker)
        if task.step.position >= 0:
            vertex = self._vertex(task)
            is_planned = vertex.state is State.PLANNED
            self._catalogue.stage(attempt, worker.name, self._clock.now, is_planned=is_planned)
            vertex.state, vertex.attempt = State.SENT, attempt
        return attempt

    def _follow_up(self, attempt: Attempt, number: int, status: str) -> None:
        if attempt.staged is None:
            super()._follow_up(attempt, number, status)
            return
        vertex = self._vertex(attempt.task)
        self._resubmitted[attempt.task.id] = number + 1
        self._catalogue.settle(attempt, has_written=status == COMPLETED)
        if status == COMPLETED:
            vertex.state = State.DONE
            for child in self._children(vertex):
                child.unmet -= 1
                self._release(child)
            self._close(vertex)
            return
        is_free = status == INPUT_LOST  # It has not run, so this was not one of its tries.
        may_retry = self._resubmit if is_free else vertex.tries and status in LOSSES
        if may_retry and not self._is_orphan(vertex):
            vertex.tries -= not is_free
            vertex.state = State.WAITING
            self._release(vertex)
        else:
            self._fail(vertex)

    def _release(self, first: _Vertex) -> None:
        """Offer a task that is ready. Parents whose files are lost are made again before it."""
        vertices = [first]
        for vertex in vertices:
            if vertex.unmet or vertex.state is not State.WAITING:
                continue
            lost = {f.writer for f in self._catalogue.missing(vertex.task) if not f.is_signal}
            writers = [vertex.instance.vertices[position] for position in sorted(lost)]
            if not writers:
                vertex.state = State.READY
                super()._admit(vertex.task)
            elif all(w.tries and not self._is_orphan(w) for w in writers):
                for writer in writers:
                    self._reopen(writer)
                vertices += writers
            else:
                self._end_unsent(vertex.task, INPUT_LOST)

    def _reopen(self, vertex: _Vertex) -> None:
        vertex.state, vertex.tries = State.WAITING, vertex.tries - 1
        vertex.instance.open += 1
        for child in self._children(vertex):
            child.unmet += 1
        self._take_back([child for child in self._children(vertex) if child.state is State.READY])

    def _take_back(self, ready: list[_Vertex]) -> None:
        if ready:
            self._pending.remove({vertex.task.id for vertex in ready})
            for vertex in ready:
                vertex.state = State.WAITING
            for vertex in ready:
                self._release(vertex)
            self._pending.reconsider(at_once=True)

    def _end_unsent(self, task: Task, status: str) -> None:
        super()._end_unsent(task, status)
        if task.step.position >= 0:
            self._fail(self._vertex(task))

    def _fail(self, first: _Vertex) -> None:
        """End a task for good, and with it all that still wait for it."""
        first.state, failed = State.FAILED, [first]
        for vertex in failed:
            for child in self._children(vertex):
                if child.state in (State.WAITING, State.PLANNED):
                    child.state = State.FAILED
                    super()._end_unsent(child.task, PARENT_FAILED)
                    failed.append(child)
                elif child.attempt and child.state is State.SENT and isnan(child.attempt.delivered):
                    self.aborted.append(child.attempt)
            self._close(vertex)

    def _close(self, vertex: _Vertex) -> None:
        vertex.instance.open -= 1
        if not vertex.instance.open:
            del self._instances[vertex.task.first]
            self._catalogue.forget(vertex.task.first)

    def _children(self, vertex: _Vertex) -> list[_Vertex]:
        return [vertex.instance.vertices[position] for position in vertex.task.step.children]

    def _is_orphan(self, vertex: _Vertex) -> bool:
        vertices = vertex.instance.vertices
        return any(vertices[parent].state is State.FAILED for parent in vertex.task.step.parents)
