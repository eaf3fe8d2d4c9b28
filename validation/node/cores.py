"""A real node's cores: which jobs run now, in which process, and on an emulated one how long."""

import os
import threading
import time
from functools import partial
from typing import Callable, Container, Sequence

from watsapi.core.node_queue import NodeQueue
from watsapi.platforms.loads import LoadMeter
from watsapi.platforms.sharing import ProcessorSharing
from watsapi.validation.node.messages import Compute, Load, Pace, Result
from watsapi.validation.node.slot import Slot
from watsapi.validation.node.wire import Message, in_background

# Under time sharing, further jobs wait for one of this many processes.
MOST_SLOTS = 64
NEVER = float("nan")


class Work:
    """An order with its input. `report` gets the result, unless it is dropped first."""

    def __init__(
        self, order: Compute, data: bytes, report: Callable[[Result, bytes], None]
    ) -> None:
        self.order, self.data, self.report = order, data, report
        self.slot = None  # type: Slot | None
        self.is_dropped = False


class Cores:
    """The real shell round a node's queue. It computes what that starts.

    With a `pace`, each job is held after its real work until it has lasted as long as it should.
    Without, jobs that share time each get a process, and the operating system shares `count` cores.
    """

    def __init__(
        self,
        kernel: Message,
        count: int,
        shares_time: bool,
        pace: "Pace | None",
        setup_timeout: float,
    ) -> None:
        cpus = _some_cpus(count) if shares_time and not pace else []
        self._new_slot = partial(Slot, kernel, setup_timeout, cpus)
        self._queue = NodeQueue(float("inf") if shares_time else count)  # type: NodeQueue[Work]
        self._spare_slots = MOST_SLOTS - count if shares_time and not pace else 0
        self._pace, self._changed = pace, threading.Condition()
        self._paced = ProcessorSharing(count)  # type: ProcessorSharing[Work]
        self._paced_until = 0.0
        self._meter = LoadMeter()
        self.on_change = []  # type: list[Callable[[Load], None]]
        self._slots = [self._new_slot() for _ in range(count)]
        for slot in self._slots:
            slot.wait_until_ready()
        self._free = list(self._slots)

    def submit(self, work: Work) -> None:
        with self._changed:
            order = work.order
            self._queue.resources, self._queue.refuses = order.resources, order.refuses
            if not self._queue.admit(work, order.needs):
                work.report(Result(order.key, "refused", "", NEVER, NEVER, False, ()), b"")
                return
            self._note(work, self._meter.add)
            self._start_next()

    def load(self) -> Load:
        with self._changed:
            return Load(time.monotonic(), self._meter.total, list(self._meter.parts.items()))

    def drop(self, report: object, keys: "Container[int] | None" = None) -> None:
        """Give up the work that reports to one place, or with None to any: some `keys`, or all."""
        with self._changed:
            for work in [*self._queue.waiting, *self._queue.running]:
                if report in (None, work.report) and (keys is None or work.order.key in keys):
                    work.is_dropped = True
                    if work in self._queue.waiting:
                        self._queue.remove(work)
                        self._note(work, self._meter.remove)
                    elif work.slot:
                        work.slot.kill()
            self._start_next()
            self._changed.notify_all()

    def close(self) -> None:
        for slot in self._slots:
            slot.stop()

    def _start_next(self) -> None:
        for work in iter(self._queue.start_next, None):
            in_background(self._run, work, time.monotonic())

    def _note(self, work: Work, change: "Callable[[int, float, Sequence[float]], None]") -> None:
        change(work.order.scheduler, work.order.flops, work.order.needs)
        for tell in list(self.on_change):
            tell(self.load())

    def _run(self, work: Work, start: float) -> None:
        job, pace = work.order.job, self._pace
        due = job.flops / pace.speed if pace and pace.speed else 0.0
        if due:
            self._share(work, due)
        status, error, output, seconds = self._compute(work)
        if pace and pace.stretch > 1:
            self._share(work, seconds * (pace.stretch - 1))
        is_done = status == "completed"
        if pace and not self._hold(work, (start + job.timeout) * is_done) and is_done:
            status, error, output = "timed_out", "a task ran past workload.timeout.", b""
        result = Result(
            work.order.key, status, error, start, time.monotonic(), 0 < due * 1.05 < seconds, ()
        )
        with self._changed:
            self._queue.remove(work)
            self._note(work, self._meter.remove)
            self._start_next()
            if not work.is_dropped:
                work.report(result, output)

    def _compute(self, work: Work) -> "tuple[str, str, bytes, float]":
        with self._changed:
            self._changed.wait_for(lambda: self._free or self._spare_slots or work.is_dropped)
            if work.is_dropped:
                return "", "", b"", 0.0
            slot = work.slot = self._free.pop() if self._free else None
            self._spare_slots -= slot is None
        if slot is None:
            slot = self._new_slot()
            self._slots.append(slot)
            slot.wait_until_ready()
            work.slot = slot
        began = time.monotonic()
        status, error, output = slot.run(work.order.job, work.data)
        with self._changed:
            work.slot = None
            self._free.append(slot)
            self._changed.notify_all()
        return status, error, output, time.monotonic() - began

    def _share(self, work: Work, seconds: float) -> None:
        with self._changed:
            self._catch_up()
            self._paced.add(work, seconds)
            self._changed.notify_all()

    def _hold(self, work: Work, limit: float) -> bool:
        """Wait until a job has had its time on the cores, and tell whether it has by `limit`."""
        with self._changed:
            self._catch_up()
            while work in self._paced.jobs and not work.is_dropped and self._paced_until < limit:
                self._changed.wait(min(self._paced.first()[1], limit - self._paced_until))
                self._catch_up()
            is_done = work not in self._paced.jobs
            self._paced.jobs.discard(work)
            self._changed.notify_all()
        return is_done

    def _catch_up(self) -> None:
        now = time.monotonic()
        passed, self._paced_until = now - self._paced_until, now
        while self._paced.jobs:
            work, seconds = self._paced.first()
            self._paced.run_for(min(seconds, passed))
            if seconds > passed:
                return
            self._paced.jobs.remove(work)
            passed -= seconds


def _some_cpus(count: int) -> "list[int]":
    """Nodes that are on one machine start at different CPUs. Only Linux lets us choose."""
    cpus = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    return [cpus[(os.getpid() + index) % len(cpus)] for index in range(min(count, len(cpus)))]
