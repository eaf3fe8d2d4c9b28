"""A scheduler for tasks that come from other nodes, or from one that moves."""

from __future__ import annotations

from typing import Any, Iterable, Mapping, Sequence

from watsapi.core.events import FAILED, JOINED, REPAIRED, Change, Event
from watsapi.core.policy import Policy
from watsapi.core.scheduler import Scheduler
from watsapi.core.surroundings import Map
from watsapi.core.task import DEPLETED, LEFT, ORIGIN_DOWN, WORKER_SILENT, Task
from watsapi.core.worker import Ledger, Worker, WorkerSpec


class OffloadingScheduler(Scheduler):
    """Offers each task its own origin, and the workers that this can reach.

    `origins` has the names of the nodes whose tasks it gets, by their index among the workers.
    """

    def __init__(
        self,
        policy: Policy,
        workers: Sequence[WorkerSpec],
        tasks: Iterable[Task],
        map: Map,
        origins: Mapping[int, str],
        **options: Any,
    ) -> None:
        self.map, self._origins = map, origins
        self._down: set[str] = set()
        super().__init__(policy, workers, tasks, **options)
        self._locals = {origins[i]: self._ledgers[i] for i in origins.keys() & self._ledgers.keys()}
        self._offer.narrow, self._offer.has_more = self._narrow, bool(self._locals)

    def observe(self, event: Event) -> list[Change]:
        time, kind, subject = event[:3]
        if isinstance(subject, str):
            return self._observe_link(time, kind, subject)
        changes, origin = super().observe(event), self._origins.get(subject)
        if origin is None:
            return changes
        if kind in (JOINED, REPAIRED):
            self._pending.reconsider(at_once=True)
        if kind == REPAIRED:
            self._down.discard(origin)
        if kind not in (FAILED, DEPLETED):
            return changes
        self._down.add(origin)
        stranded = [task for task in self._pending if (task.origin or self.node) == origin]
        self._pending.remove({task.id for task in stranded})
        for task in stranded:
            self._end_unsent(task, ORIGIN_DOWN)
        return changes + [Change(index, ORIGIN_DOWN, origin=origin) for index in self._ledgers]

    def _observe_link(self, now: float, kind: str, link: str) -> list[Change]:
        self._pending.reconsider(at_once=True)
        if kind == REPAIRED:
            self.map.down.discard(link)
            return []
        self.map.down.add(link)
        return [
            Change(index, WORKER_SILENT, origin=origin)
            for index, ledger in self._ledgers.items()
            if ledger.queued and ledger.spec.serves_others
            for origin in self._origins.values() or [self.node]
            if self.map.is_cut(origin, ledger.spec.name, now)
        ]

    def _ledger(self, spec: WorkerSpec, map: Map | None = None) -> Ledger:
        return super()._ledger(spec, self.map)

    def _admit(self, task: Task) -> None:
        if (task.origin or self.node) in self._down:
            self._end_unsent(task, ORIGIN_DOWN)
        else:
            super()._admit(task)

    def _narrow(self, task: Task, workers: list[Worker]) -> list[Worker]:
        clock, map = self._clock, self.map
        origin = clock.origin = task.origin or self.node
        clock.site, local = map.site(origin, clock.now), self._locals.get(origin)
        if not map.is_connected(origin, clock.now):
            workers = []
        elif map.down:
            workers = [w for w in workers if not map.is_cut(origin, w.name, clock.now)]
        if local and not local.obstacles - {LEFT} and local.view not in workers:
            place = sum(worker.index < local.spec.index for worker in workers)
            workers.insert(place, local.view)
        return workers
