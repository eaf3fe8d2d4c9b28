"""The books on a worker for a scheduler that has a map, or hears reports of others' load."""

from __future__ import annotations

from operator import sub

from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Ledger, Report, Viewpoint, Worker, WorkerSpec
from watsapi.core.scheduling.replicas import Catalogue
from watsapi.core.surroundings import Load, LoadReports, Map
from watsapi.core.way import DOWN, UP

_NO_LOAD = (0, 0.0, 0)


class InformedLedger(Ledger):
    """A ledger that also knows the ways between nodes, or the load from other schedulers.

    It belongs to the scheduler with the number `scheduler`, which runs on `node`.
    """

    def __init__(
        self,
        spec: WorkerSpec,
        viewpoint: Viewpoint,
        map: Map | None,
        catalogue: Catalogue | None,
        loads: LoadReports | None,
        scheduler: int,
        node: str,
    ) -> None:
        super().__init__(spec, viewpoint)
        self.catalogue = catalogue
        self.map, self.node, self._scheduler = map, node, scheduler
        self.loads = loads if spec.serves_others else None
        self.device = map.devices.get(spec.name) if map else None
        self.reported_at = 0.0
        self._others: Load = _NO_LOAD
        self._source: object = None

    def _view(self) -> Worker:
        return InformedWorker(self)

    def others(self) -> Load:
        """Return what the other schedulers' tasks came to in the worker's latest report."""
        report = self.loads and self.loads(self.spec.index, self.latency)
        if report is None:
            return _NO_LOAD
        self.reported_at, total, parts = report
        if total is not self._source:
            own, self._source = parts.get(self._scheduler), total
            self._others = tuple(map(sub, total, own)) if own else total
        return self._others

    def latency(self) -> float:
        if self.map is None:
            return self.spec.latency
        return self.map.leg(self.spec.name, self.node, self.viewpoint.now).latency

    def awaits_a_route(self) -> bool:
        map, now = self.map, self.viewpoint.now
        return bool(map and map.routes and map.is_blocked_between(self.node, self.spec.name, now))

    def inbound(self, task: Task) -> float:
        now, name = self.viewpoint.now, self.spec.name
        if self.map is None:
            return super().inbound(task)
        if self.catalogue and task.step.position >= 0:
            return self.catalogue.inbound(task, name, now)
        return self.map.way(task.origin or self.node, name, now).seconds(task.input_bytes)

    def outbound(self, task: Task) -> float:
        now, size = self.viewpoint.now, task.output_bytes
        if self.map is None:
            return super().outbound(task)
        if self.catalogue and task.step.position >= 0:
            size = self.catalogue.returned_bytes(task)
        return self.map.way(task.origin or self.node, self.spec.name, now).back.seconds(size)


class InformedWorker(Worker):
    """A view whose load is this scheduler's own tasks, and the others' as of `load_age` ago."""

    __slots__ = ()
    _ledger: InformedLedger

    @property
    def site(self) -> str:
        ledger = self._ledger
        return ledger.device.last_site(ledger.viewpoint.now) if ledger.device else self._spec.site

    @property
    def is_nearby(self) -> bool:
        ledger = self._ledger
        return (self.site if ledger.device else self._spec.site) == ledger.viewpoint.site

    @property
    def signal(self) -> float | None:
        report = self.last_report
        return report.signal if report else None

    @property
    def last_report(self) -> Report | None:
        """Its newest report. That of an origin is current, as it comes with each task."""
        ledger = self._ledger
        is_current = ledger.node == self._spec.name or not self._spec.serves_others
        if ledger.device and ledger.device.radio and is_current:
            return ledger.device.reading(ledger.viewpoint.now)
        return super().last_report

    @property
    def load_age(self) -> float:
        ledger = self._ledger
        return 0.0 if ledger.others() is _NO_LOAD else ledger.viewpoint.now - ledger.reported_at

    @property
    def queued(self) -> int:
        return self._ledger.queued + int(self._ledger.others()[0])

    @property
    def backlog_flops(self) -> float:
        others = self._ledger.others()
        return self._ledger.backlog_flops + (others[1] if others[0] else 0.0)

    @property
    def free(self) -> tuple[float, ...]:
        own, others = self._ledger.free, self._ledger.others()
        return tuple(map(sub, own, others[3:])) if others[0] and others[3:] else own

    @property
    def expected_wait(self) -> float:
        ledger, spec = self._ledger, self._spec
        wait = (
            ledger.foreseen_wait() if ledger.foresees else ledger.first_free - ledger.viewpoint.now
        )
        wait, others = wait if wait > 0 else 0.0, ledger.others() if ledger.loads else _NO_LOAD
        if others[0]:
            task = ledger.viewpoint.in_view
            asked = others[2] + ledger.cores_asked
            if asked + (task.cores if task else 1) > spec.cores:
                wait += others[1] / (spec.speed * min(asked, spec.cores))
        return wait

    @property
    def free_at(self) -> float:
        ledger = self._ledger
        return ledger.viewpoint.now + self.expected_wait if ledger.others()[0] else super().free_at

    def transfer_time(self, task: Task) -> float:
        ledger = self._ledger
        if ledger.map is None:
            return super().transfer_time(task)
        way = ledger.map.way(task.origin or ledger.node, self._spec.name, ledger.viewpoint.now)
        start = ledger.unforeseen_start(task) if ledger.tenancy else 0.0
        if ledger.catalogue:
            return way.overhead + ledger.inbound(task) + ledger.outbound(task) + start
        return way.round_trip(task.input_bytes, task.output_bytes) + start

    def energy(self, task: Task) -> float:
        ledger = self._ledger
        origin = task.origin or ledger.node
        if origin == self._spec.name:
            return self._spec.watts * task.cores * self.runtime(task)
        device = ledger.map.devices.get(origin) if ledger.map else None
        sizes, now = {UP: task.input_bytes, DOWN: task.output_bytes}, ledger.viewpoint.now
        if device is None:
            return 0.0
        return sum(device.joules(size, now, way, ledger.device) for way, size in sizes.items())
