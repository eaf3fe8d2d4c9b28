"""A real node's cores: which jobs run now, in which process, and on an emulated one how long."""

import os
import threading
import time
from functools import partial
from typing import Callable, Container, Sequence

from watsapi.core.containers import SWITCHED_OFF
from watsapi.core.functions import Room
from watsapi.core.node_queue import Discipline, NodeQueue
from watsapi.core.power import ON, PowerSpec, PowerState
from watsapi.platforms.loads import LoadMeter
from watsapi.validation.node.containers import Lodger, RealContainers
from watsapi.validation.node.messages import Compute, Load, Pace, Result, Turn
from watsapi.validation.node.pacing import Pacing
from watsapi.validation.node.peers import Peer
from watsapi.validation.node.slot import PausingTimer, Slot, Slots
from watsapi.validation.node.switch import Switch
from watsapi.validation.node.wire import Message, in_background
from watsapi.workloads.kernels.loading import KernelError

# Under time sharing, further jobs wait for one of this many processes.
MOST_SLOTS = 64
READY_SLOTS = 2
# The start and the finish of a job that never ran.
NO_TIME = float("nan")


class Work(Lodger):
    """An order with its input. `report` gets the result, unless it is dropped first.

    While it is paused, `left` has the seconds for which a pace is still to hold it. A function's
    job has the `slots` of its container once that has `granted` it a place.
    """

    def __init__(
        self, order: Compute, data: bytes, report: Callable[[Result, bytes], None]
    ) -> None:
        self.order, self.data, self.report = order, data, report
        self.slot = None  # type: Slot | None
        self.expiry = None  # type: PausingTimer | None
        self.is_dropped, self.start, self.left = False, NO_TIME, 0.0
        self.pauses = []  # type: list[float]
        self.slots = None  # type: Slots | None
        self.cold = ()  # type: Sequence[float]
        self.cores = None  # type: Cores | None
        self.tell = None  # type: Callable[[Turn], None] | None

    def granted(self, slots: Slots, cold: Sequence[float]) -> None:
        assert self.cores
        self.slots, self.cold = slots, cold
        self.cores.admit(self)

    def refused(self, error: str) -> None:
        assert self.cores
        self.cores.end_early(self, "kernel_error" if error else "refused", error)

    def turn(self, now: float) -> None:
        """Note that it starts, pauses or goes on."""
        if self.start >= 0:
            self.pauses.append(now)
        else:
            self.start = now
        if self.tell:
            self.tell(Turn(self.order.key, now))

    @property
    def is_paused(self) -> bool:
        return len(self.pauses) % 2 == 1

    def computed(self, now: float) -> float:
        """Return the seconds that it has held its cores for."""
        times = [self.start, *self.pauses, now]
        return sum(end - start for start, end in zip(times[::2], times[1::2]))


def unstarted(key: int, status: str) -> Result:
    return Result(key, status, "", NO_TIME, NO_TIME, False, (), (), ())


class Cores:
    """The real shell round a node's queue. It computes what that starts.

    With a `pace`, each job is held after its real work until it has lasted as long as it should.
    Without, jobs that share time each get a process, and the operating system shares `count` cores.
    A job that is pre-empted keeps its process, which is stopped until the job goes on. Below the
    top speed, any job is held until it has lasted as long as it would at that level.
    """

    def __init__(
        self,
        kernel: Message,
        count: int,
        shares_time: bool,
        discipline: Discipline,
        pace: "Pace | None",
        setup_timeout: float,
    ) -> None:
        cpus = _some_cpus(count) if shares_time and not pace else []
        self._new_slot = partial(Slot, kernel, setup_timeout, cpus)
        slots = float("inf") if shares_time else count
        self._queue = NodeQueue(slots, discipline=discipline)  # type: NodeQueue[Work]
        self._spare_slots = MOST_SLOTS - count if shares_time and not pace else 0.0
        if discipline.preempt:  # Each paused job has a process, and a few more stand ready.
            self._spare_slots = float("inf")
        self._pace, self._lock = pace, threading.RLock()
        self._changed = threading.Condition(self._lock)
        self.switch = None  # type: Switch | None
        self._pacing = Pacing(count)  # type: Pacing[Work]
        self._meter = LoadMeter()
        self.on_change = []  # type: list[Callable[[Load], None]]
        self._held = {}  # type: dict[Work, None]
        self.containers = None  # type: RealContainers | None
        self._slots, self._count = Slots(self._new_slot), count
        self._slots.add(count + READY_SLOTS * discipline.preempt)

    def host_containers(self, room: Room, registry: "Peer | None") -> None:
        """Make room for a run's containers."""
        is_paced = bool(self._pace)
        self.containers = RealContainers(
            room, self._new_slot, self._count, is_paced, registry, self._lock
        )

    def time_a_start(self) -> float:
        """Return the seconds that a fresh process takes until it could compute."""
        slots, began = Slots(self._new_slot), time.monotonic()
        slots.add(1)
        seconds = time.monotonic() - began
        slots.close()
        return seconds

    def begin(self, spec: PowerSpec, at: float, tell: Callable[[object], None]) -> None:
        """Start a run's power states, unless another scheduler has. `tell` hears of each."""
        with self._changed:
            if self.switch is None:
                self.switch = Switch(spec, at, self._lock, self._follow)
                self._follow(self.switch.power.state)
            self.switch.listeners.append(tell)
            if self.containers:
                self.containers.listeners.append(tell)
            for state in self.switch.log[-1:]:
                tell(state)

    def end(self) -> "Switch | None":
        """Go back to the top speed after a run, and return its switch."""
        with self._changed:
            switch, self.switch = self.switch, None
            self._pacing.set_level(1.0)
            containers, self.containers = self.containers, None
        if containers:
            containers.close()
        if switch:
            switch.close()
        return switch

    def submit(self, work: Work) -> None:
        with self._changed:
            order, self._held[work], work.cores = work.order, None, self
            self._note(work, self._meter.add)
            left = self._queue.expiry(order.demand) - time.monotonic()
            if left <= 0:
                self.end_early(work, "expired")
                return
            if left < float("inf"):
                work.expiry = PausingTimer(left, partial(self.end_early, work, "expired"))
                work.expiry.pause(False)
            if order.function and self.containers:
                ranking, containers = self._queue.ranking, self.containers
                rank = ranking.key(order.demand, order.seconds) if ranking else 0.0
                self._start_next()
                containers.call(containers.containers.request, work, order.function, rank)
            else:
                self.admit(work)

    def admit(self, work: Work) -> None:
        order = work.order
        self._queue.resources, self._queue.refuses = order.resources, order.refuses
        if self._queue.admit(work, order.demand, order.seconds):
            self._start_next()
        else:
            self.end_early(work, "refused")

    def load(self) -> Load:
        with self._changed:
            return Load(time.monotonic(), self._meter.total, list(self._meter.parts.items()))

    def drop(self, report: object, keys: "Container[int] | None" = None) -> None:
        """Give up the work that reports to one place, or with None to any: some `keys`, or all."""
        with self._changed:
            for work in sorted(self._held, key=lambda work: work.slots is not None):
                if report in (None, work.report) and (keys is None or work.order.key in keys):
                    self._take_out(work)
            self._start_next()

    def stop(self, report: object, key: int) -> bool:
        """End a job at once and report so. Tell whether it was here."""
        with self._changed:
            for work in list(self._held):
                if work.report == report and work.order.key == key:
                    self.end_early(work, "cancelled")
                    return True
        return False

    def close(self) -> None:
        self._slots.close()

    def end_early(self, work: Work, status: str, error: str = "") -> None:
        with self._changed:
            if self._take_out(work):
                self._start_next()
                work.report(self._result(work, status, error, False), b"")

    def _take_out(self, work: Work) -> bool:
        """Free a job's cores, and end its process if it still has one."""
        if work not in self._held:
            return False
        del self._held[work]
        self._queue.remove(work)
        work.is_dropped = True
        if work.slot:
            work.slot.kill()
        if work.expiry:
            work.expiry.pause(True)
        self._pacing.remove(work)
        self._note(work, self._meter.remove)
        self._changed.notify_all()
        if self.containers and work.order.function:
            self.containers.call(self.containers.containers.release, work)
        return True

    def _follow(self, state: PowerState) -> None:
        self._pacing.set_level(state.pace)
        self._changed.notify_all()
        if self.containers and not self.containers.serves_fog:
            self.containers.call(self.containers.containers.switch, SWITCHED_OFF, state.mode != ON)
        if state.mode == ON and state.time == state.ready_at and self._queue.waiting:
            self._start_next()

    def _start_next(self) -> None:
        if self.switch:
            self.switch.work(bool(self._held), bool(self._queue.running or self._queue.waiting))
        while not self.switch or self.switch.power.state.mode == ON:
            self._pacing.catch_up()
            now = time.monotonic()
            for victim in self._queue.preempt(now - self._pacing.lag):
                self._pause(victim, now)
            work = self._queue.start_next(now - self._pacing.lag)
            if work is None:
                return
            if work.pauses:
                self._pause(work, now)
            else:
                work.turn(now)
                self._share(work, self._paced_seconds(work))
                in_background(self._run, work)

    def _pause(self, work: Work, now: float) -> None:
        """Stop a job that runs, or let one that was stopped go on."""
        work.turn(now)
        if work.slot:
            work.slot.pause(work.is_paused)
        left, work.left = work.left + self._pacing.remove(work), 0.0
        self._share(work, left)

    def _note(self, work: Work, change: Callable[[int, float, int, Sequence[float]], None]) -> None:
        order = work.order
        change(order.scheduler, order.flops, order.demand.cores, order.demand.needs)
        for tell in list(self.on_change):
            tell(self.load())

    def _paced_seconds(self, work: Work) -> float:
        """Return how long a job is to last at the top speed, or 0 if its real work decides."""
        return work.order.job.flops / self._pace.speed if self._pace and self._pace.speed else 0.0

    def _run(self, work: Work) -> None:
        """Compute a job in this thread, hold it for as long as it should last, and report it."""
        since, lag = self._pacing.updated, self._pacing.lag
        status, error, output, seconds = self._compute(work)
        with self._changed:
            self._pacing.catch_up()
            if not (work.is_dropped or self._paced_seconds(work)):
                slowing = (self._pacing.lag - lag) / max(
                    self._pacing.updated - since, seconds, 1e-9
                )
                stretch = max(self._pace.stretch, 1.0) if self._pace else 1.0
                self._share(work, seconds * (stretch - 1 + slowing))
            if status == "completed" and not self._hold(work):
                status, error, output = "timed_out", "a task ran past workload.timeout.", b""
            if self._take_out(work):
                due = self._paced_seconds(work) / self._pacing.level
                result = self._result(work, status, error, 0 < due * 1.05 < seconds)
                self._start_next()
                work.report(result, output)

    def _result(self, work: Work, status: str, error: str, is_behind: bool) -> Result:
        now = time.monotonic() if work.start >= 0 else NO_TIME
        pauses = work.pauses + [now] * work.is_paused
        return Result(
            work.order.key, status, error, work.start, now, is_behind, (), pauses, work.cold
        )

    def _compute(self, work: Work) -> "tuple[str, str, bytes, float]":
        """Return the job's status, error and output, and the seconds that its kernel took."""
        slots = work.slots or self._slots
        with self._changed:
            self._changed.wait_for(
                lambda: slots.free or work.slots or self._spare_slots or work.is_dropped
            )
            slot = slots.free.pop() if slots.free else None
            self._spare_slots -= slot is None and not (work.is_dropped or work.slots)
        if slot is None and not work.is_dropped:
            try:
                [slot] = slots.start(1)
            except KernelError as error:
                return "kernel_error", str(error), b"", 0.0
        with self._changed:
            self._changed.wait_for(lambda: work.is_dropped or not work.is_paused)
            work.slot, before = None if work.is_dropped else slot, work.computed(time.monotonic())
        outcome = work.slot.run(work.order.job, work.data) if work.slot else ("", "", b"")
        with self._changed:
            was_killed = bool(work.slot) and work.is_dropped and outcome[0] == "completed"
            work.slot = None
            seconds = work.computed(time.monotonic()) - before
        if slot:
            self._release(slots, slot, was_killed)
        return outcome[0], outcome[1], outcome[2], seconds

    def _release(self, slots: Slots, slot: Slot, was_killed: bool) -> None:
        """Free a slot, whose process may have been stopped or killed just after it had answered."""
        slot.pause(False)
        if was_killed:
            slot.restart()
        with self._changed:
            slots.free.append(slot)
            self._changed.notify_all()

    def _share(self, work: Work, seconds: float) -> None:
        """Have the pace hold a job for some seconds on its cores, once it is not paused."""
        if work.is_paused:
            work.left += seconds
        elif seconds > 0:
            self._pacing.extend(work, seconds, work.order.demand.cores)
        self._changed.notify_all()

    def _hold(self, work: Work) -> bool:
        """Wait until a job has had its time on the cores, and tell whether its timeout allowed."""
        self._pacing.catch_up()
        while (self._pacing.holds(work) or work.left > 0) and not work.is_dropped:
            allowed = work.order.job.timeout - work.computed(self._pacing.updated)
            if allowed <= 0:
                return False
            if work.is_paused:
                self._changed.wait()
            else:
                self._changed.wait(min(self._pacing.seconds_to_next_end(), allowed))
            self._pacing.catch_up()
        return True


def _some_cpus(count: int) -> "list[int]":
    """Choose CPUs, where Linux lets us. Nodes that are on one machine start at different ones."""
    cpus = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    return [cpus[(os.getpid() + index) % len(cpus)] for index in range(min(count, len(cpus)))]
