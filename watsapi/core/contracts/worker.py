"""What a scheduler knows of a worker: its ledger, and the view that a policy has of it."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace
from heapq import heappush
from math import inf
from operator import add, le, sub
from typing import Container, NamedTuple, Sequence

from watsapi.core.cold_tasks import COLD
from watsapi.core.contracts.powered import Gauge, Powered
from watsapi.core.contracts.task import RESOURCES, Attempt, Task, work_on
from watsapi.core.contracts.tenancy import Tenancy
from watsapi.core.forecast import Forecast
from watsapi.core.functions import UNLIMITED, Function, Room, fits
from watsapi.core.node_queue import FIFO, Discipline
from watsapi.core.outlook import Outlook
from watsapi.core.power import OFF, SWITCH_ON, UNPOWERED, PowerOrder, PowerSpec
from watsapi.core.way import BULK_BYTES, SAME_NODE, Leg, Way

REPORTS_KEPT = 16


@dataclass
class WorkerSpec:
    """A worker's advertised figures, and those of the route from one scheduler to it.

    `links` names those on that route which may fail. `watts` is what a busy core adds to its power.
    One that `serves_others` is offered for any task, and not only for those that it makes. `slot`
    is its place in a learned policy's observation, where all other origins share the last.
    `tariffs` names its tables of carbon and of the price of electricity. It has `room`
    for containers, whose images come by the leg `from_registry`.
    """

    index: int
    name: str
    site: str
    speed: float
    cores: int = 1
    latency: float = 0.0
    bandwidth: float = inf
    overhead: float = 0.0
    price: float = 0.0
    kind: str = ""
    slowdown: float = 1.0
    resources: tuple[float, ...] = (inf,) * len(RESOURCES)
    links: tuple[str, ...] = ()
    tier: str = ""
    shares_time: bool = False
    refuses: bool = False
    watts: float = 0.0
    serves_others: bool = True
    slot: int = 0
    group: str | None = None
    discipline: Discipline = FIFO
    power: PowerSpec = UNPOWERED
    tariffs: Sequence[str] = ("", "")
    room: Room = UNLIMITED
    from_registry: Leg = SAME_NODE


class Report(NamedTuple):
    """What a device says of itself. One on a wire has no signal, and keeps its stated bandwidth."""

    time: float
    battery: float
    signal: float | None = None
    bandwidth: float | None = None
    bulk_bandwidth: float | None = None


class Worker(Powered):
    """A policy's read-only view of a worker, valid during the call that received it."""

    __slots__ = ("_ledger", "_spec")

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._spec = ledger.spec

    def __repr__(self) -> str:
        return f"<Worker {self.name}>"

    @property
    def _gauge(self) -> Gauge:
        return self._ledger.gauge

    @property
    def index(self) -> int:
        """Its position among the run's workers, from 0."""
        return self._spec.index

    @property
    def name(self) -> str:
        return self._spec.name

    @property
    def site(self) -> str:
        return self._spec.site

    @property
    def tier(self) -> str:
        """Free text from the scenario; by convention "device", "edge" or "cloud"."""
        return self._spec.tier

    @property
    def is_local(self) -> bool:
        """Whether it is the origin of the task that is on offer."""
        return self._spec.name == self._ledger.viewpoint.origin

    @property
    def is_nearby(self) -> bool:
        """Whether it is in the site where that origin is now."""
        return self._spec.site == self._ledger.viewpoint.site

    @property
    def shares_time(self) -> bool:
        """Whether its tasks share the cores, rather than queue for them."""
        return self._spec.shares_time

    @property
    def load_age(self) -> float:
        """The seconds since it reported the load that others gave it; 0 if it reports none."""
        return 0.0

    @property
    def speed(self) -> float:
        """The advertised flop/s of one core, at the level that it is set to."""
        return self._spec.speed

    @property
    def cores(self) -> int:
        """How many tasks of one core it runs at once."""
        return self._spec.cores

    @property
    def price(self) -> float:
        """The cost of a second of its time."""
        return self._spec.price

    @property
    def kind(self) -> str:
        """The kind of task that it suits; empty if it suits all."""
        return self._spec.kind

    @property
    def resources(self) -> tuple[float, ...]:
        """Its cpu, ram, bandwidth and storage, in the order of a task's `needs`."""
        return tuple(self._spec.resources)

    @property
    def free(self) -> tuple[float, ...]:
        """What its `queued` tasks leave of its `resources`."""
        return self._ledger.free

    @property
    def free_at(self) -> float:
        """When it last had a core come free, or is next expected to."""
        ledger = self._ledger
        return ledger.viewpoint.now + self.expected_wait if ledger.foresees else ledger.first_free

    @property
    def queued(self) -> int:
        """Tasks assigned to it whose results are not back."""
        return self._ledger.queued

    @property
    def backlog_flops(self) -> float:
        """The flops of the `queued` tasks."""
        return self._ledger.backlog_flops

    @property
    def expected_wait(self) -> float:
        """Estimated seconds until the task on offer, or else any one more, would start there."""
        ledger = self._ledger
        if ledger.foresees:
            return ledger.foreseen_wait()
        wait = ledger.first_free - ledger.viewpoint.now
        return wait if wait > 0 else 0.0

    @property
    def battery(self) -> float:
        """The charge it last reported, from 0 to 1; 1 on mains."""
        return self._ledger.battery

    @property
    def signal(self) -> float | None:
        """The signal strength it last reported, or an origin's own now, in dBm; None on a wire."""
        return self._ledger.signal

    @property
    def reports(self) -> tuple[Report, ...]:
        """Its latest reports since it last joined, oldest first."""
        return tuple(self._ledger.reports)

    @property
    def last_report(self) -> Report | None:
        """The newest of `reports`."""
        reports = self._ledger.reports
        return reports[-1] if reports else None

    @property
    def connected_for(self) -> float:
        """The seconds since it last joined."""
        ledger = self._ledger
        return 0.0 if ledger.obstacles else ledger.viewpoint.now - ledger.connected_since

    @property
    def past_connections(self) -> tuple[float, ...]:
        """The seconds that each of its finished connections lasted."""
        return tuple(self._ledger.past_connections)

    @property
    def reliability(self) -> float:
        """The mean seconds of its finished connections; with none, the time since the start."""
        past = self._ledger.past_connections
        return sum(past) / len(past) if past else self._ledger.viewpoint.now

    def runtime(self, task: Task) -> float:
        """Estimate the seconds it would compute `task` for."""
        spec = self._spec
        return (work_on(task, spec) if task.kind or task.step.runtimes else task.flops) / spec.speed

    def fits(self, task: Task) -> bool:
        """Tell whether it has enough cores for `task`, and the resources free that it needs."""
        if task.cores > self._spec.cores:
            return False
        return not task.needs or all(map(le, task.needs, self.free))

    def transfer_time(self, task: Task) -> float:
        """Estimate the seconds to send `task` and get its result back, on an idle network."""
        way, there, back = self._ledger.way, task.input_bytes, task.output_bytes
        if there > BULK_BYTES or back > BULK_BYTES or self._ledger.tenancy:
            return way.round_trip(there, back) + self._ledger.unforeseen_start(task)
        # The usual case is spelt out, as a policy asks this for every task and worker.
        return way.overhead + 2 * way.latency + (there + back) / way.bandwidth

    def warm(self, task: Task) -> int:
        """Return the free places that its containers have for a task, as far as is known."""
        tenancy = self._ledger.tenancy
        return tenancy.warm(task.application) if tenancy else 0

    def containers(self, application: str) -> int:
        """Return how many containers of a function it last reported to be ready."""
        tenancy = self._ledger.tenancy
        return tenancy.ready(application) if tenancy else 0

    def can_host(self, function: Function, used: float = 0.0) -> bool:
        """Tell whether it serves any origin, and has room for a container beside `used` bytes."""
        spec = self._spec
        return spec.serves_others and fits(function, spec.room._replace(ram=spec.room.ram - used))

    def cold_start(self, task: Task) -> float:
        """Estimate the seconds that a task would wait there for a container, with any pull."""
        return self._ledger.cold_start(task)

    def energy(self, task: Task) -> float:
        """Estimate the joules that the task's origin would spend on it, beyond idling."""
        return self._spec.watts * task.cores * self.runtime(task) if self.is_local else 0.0


class Viewpoint:
    """The time and the origin that a scheduler's views of its workers give their estimates for.

    `task` is the one that `choose` is deciding on, and `batch` has the ids of those that `schedule`
    is deciding on. `promised` has the workers that are to get a copy of such a task once it is
    sent. Without a `task`, estimates are for the `subject`, which a policy has asked `all_workers`
    about. `alarms` is a heap of the times at which the policy is to be asked again, such as the
    ends of boots.
    """

    def __init__(self, origin: str, site: str, outlook: Outlook | None = None) -> None:
        self.now, self.origin, self.site, self.outlook = 0.0, origin, site, outlook or Outlook()
        self.alarms: list[float] = []
        self.task: Task | None = None
        self.subject: Task | None = None
        self.batch: Container[int] = ()
        self.promised: dict[int, list[Worker]] = {}

    @property
    def in_view(self) -> Task | None:
        """The task that estimates are for."""
        return self.task or self.subject


class Ledger:
    """The scheduler's own account of a worker. Policies read it through `Worker`.

    `obstacles` has whatever keeps the worker away now. One that `works_offline` keeps its tasks
    meanwhile. `spec` has the speed that the worker is believed to be set to.

    As a rule, a task waits until `first_free`, the earliest of the cores' `free_at`. The ledger
    `foresees` if there is more to the wait: a `forecast` of a ranked queue or of wide tasks, a boot
    while the worker `is_off`, or a container's start by its `tenancy`.
    """

    def __init__(self, spec: WorkerSpec, viewpoint: Viewpoint) -> None:
        self.spec = spec
        self.viewpoint = viewpoint
        self.view = self._view()
        self.forecast: Forecast | None = None
        self.tenancy: Tenancy | None = None
        self.foresees = self.is_off = False
        self.latest: Attempt | None = None
        self._gauge: Gauge | None = None
        self.queued = self.cores_asked = 0
        self.backlog_flops = 0.0
        self.free_at = [0.0] * spec.cores
        self.first_free = 0.0
        self.free = tuple(spec.resources)
        self._slot_backlog = [0.0] * spec.cores
        self.way = Way(spec.latency, spec.bandwidth, spec.bandwidth, spec.overhead)
        self.battery = 1.0
        self.signal: float | None = None
        self.reports: deque[Report] = deque(maxlen=REPORTS_KEPT)
        self.obstacles: set[str] = set()
        self.works_offline = False
        self.connected_since = 0.0
        self.past_connections: list[float] = []

    def _view(self) -> Worker:
        return Worker(self)

    @property
    def gauge(self) -> Gauge:
        if self._gauge is None:
            spec, viewpoint = self.spec, self.viewpoint
            figures = spec.power, spec.speed, spec.cores, spec.tariffs, viewpoint.outlook
            self._gauge = Gauge(*figures, lambda: viewpoint.now)
            self._gauge.latency, self._gauge.changed = self.latency, self._follow_power
        return self._gauge

    def latency(self) -> float:
        """The seconds that news of the worker takes, or an order to it."""
        return self.spec.latency

    def awaits_a_route(self) -> bool:
        """Tell whether the route to the worker is blocked, until another takes its place."""
        return False

    def _follow_power(self) -> None:
        """Stretch the booked work by a change of speed, and put it off by a boot."""
        state, now = self.gauge.state, self.viewpoint.now
        if self.tenancy:  # Calls that are warm by now began at the speed so far.
            self.tenancy.cold.advance(now)
        speed, since = self.gauge.top_speed * state.aim, max(now, state.ready_at)
        if speed != self.spec.speed:
            stretch = self.spec.speed / speed
            self.free_at = [at + max(at - since, 0.0) * (stretch - 1) for at in self.free_at]
            self._slot_backlog = [seconds * stretch for seconds in self._slot_backlog]
            self.spec = self.view._spec = replace(self.spec, speed=speed, watts=self.view.watts())
        if state.mode != OFF and (state.ready_at > now or self.is_off):
            booked = zip(self.free_at, self._slot_backlog)
            self.free_at = [max(at, since + seconds) for at, seconds in booked]
            heappush(self.viewpoint.alarms, since)
        self.first_free, self.is_off = min(self.free_at), state.mode == OFF
        self.foresees = self.is_off or bool(self.forecast or self.tenancy)
        if self.forecast:
            self.forecast.set_pace(now, state.aim, since)

    def note(self, report: Report) -> None:
        self.reports.append(report)
        self.battery, self.signal = report.battery, report.signal
        if report.bandwidth and report.bulk_bandwidth:
            rates = report.bandwidth, report.bulk_bandwidth
            if rates[0] == rates[1] > self.spec.bandwidth:  # The wires are slower than the radio.
                rates = self.spec.bandwidth, self.spec.bandwidth
            self.way = Way(self.spec.latency, *rates, self.spec.overhead)

    def inbound(self, task: Task) -> float:
        """Estimate the seconds that a task's input takes to the worker."""
        return self.way.seconds(task.input_bytes)

    def outbound(self, task: Task) -> float:
        return self.way.seconds(task.output_bytes)

    def foreseen_wait(self) -> float:
        """Estimate the wait of the task in view, with any boot and any start of a container."""
        task, now = self.viewpoint.in_view, self.viewpoint.now
        runtime, tenancy = self.view.runtime(task) if task else 0.0, self.tenancy
        if tenancy:
            tenancy.cold.advance(now)
        if self.is_off:
            wait = self.spec.power.boot_time
        elif self.forecast:
            wait = self.forecast.wait(task, runtime, now)
        else:
            wait = max(self.first_free - now, 0.0)
        if tenancy is None:
            return wait
        cold = tenancy.cold
        if task:
            on = self.on_from()
            ready = on + tenancy.delay(task, runtime, self.spec.speed, on)
        else:  # This is the wait behind all tasks.
            ready = cold.ready[-1] if cold.ready else now
        if not cold.ready:
            return max(wait, ready - now)
        free_at = [now + wait] * self.spec.cores if self.forecast else list(self.free_at)
        rank, cores = (self._rank(task, runtime), task.cores) if task else (inf, 1)
        start = cold.start(ready, rank, cores, free_at, self.spec.speed)
        return max(wait, start - now)

    def _rank(self, task: Task, runtime: float) -> float:
        return self.forecast.rank(task, runtime) if self.forecast else 0.0

    def on_from(self) -> float:
        """Return from when the worker is on, or would be if a task booted it now."""
        if self.is_off:
            return self.viewpoint.now + self.spec.power.boot_time
        return self._after_boot(self.viewpoint.now)

    def _after_boot(self, time: float) -> float:
        return max(time, self._gauge.state.ready_at) if self._gauge else time

    def cold_start(self, task: Task) -> float:
        """Estimate the seconds that a task would wait for a container once the worker is on."""
        if self.tenancy is None:
            return 0.0
        return self.tenancy.delay(task, self.view.runtime(task), self.spec.speed, self.on_from())

    def unforeseen_start(self, task: Task) -> float:
        """Return the wait for a container, unless `foreseen_wait` is about this task and has it."""
        known = self.viewpoint.in_view
        return 0.0 if known and known.application == task.application else self.cold_start(task)

    def book(self, task: Task) -> int:
        """Count a task as assigned, and return the slot that is expected to run it, or `COLD`."""
        spec, runtime, tenancy = self.spec, self.view.runtime(task), self.tenancy
        there = self.viewpoint.now + spec.overhead + self.inbound(task)
        on = self.on_from() if tenancy else 0.0
        delay = tenancy.book(task, self.viewpoint.now, on) if tenancy else 0.0
        if self.is_off:
            self.gauge.expect(PowerOrder(SWITCH_ON, 0.0), there)
        self.queued += 1
        self.cores_asked += task.cores
        self.backlog_flops += task.flops * task.cores
        if task.needs:
            self.free = tuple(map(sub, self.free, task.needs))
        if tenancy and delay:
            rank, inbound = self._rank(task, runtime), self._after_boot(there) - on
            tenancy.cold.add(task, on + delay, rank, runtime * spec.speed, inbound)
            return COLD
        return self._seat(task, runtime, self.viewpoint.now, there)

    def _seat(self, task: Task, runtime: float, since: float, there: float) -> int:
        """Put a task in the queue for the cores. It cannot start before it is `there`."""
        free_at, has_several = self.free_at, self.spec.cores > 1
        slot = free_at.index(self.first_free) if has_several else 0
        free_at[slot] = (there if there > free_at[slot] else free_at[slot]) + runtime
        self.first_free = min(free_at) if has_several else free_at[0]
        self._slot_backlog[slot] += runtime
        if self.forecast:
            self.forecast.book(task, there - since, runtime, since)
        return slot

    def seat_warm(self, task: Task, ready: float) -> int:
        """Put a task in the queue for the cores, now that its container should be `ready`."""
        return self._seat(task, self.view.runtime(task), ready, ready)

    def release(self, task: Task, slot: int) -> None:
        """Count a task as returned, and correct its slot's estimate by when that happened."""
        spec, now = self.spec, self.viewpoint.now
        finished = now - self.outbound(task)
        if self.tenancy:
            slot = self.tenancy.release(task, slot, now)
        if self.forecast and slot != COLD:
            self.forecast.release(task, finished, now)
        self.queued -= 1
        self.cores_asked -= task.cores
        if self.queued:
            self.backlog_flops -= task.flops * task.cores
            if slot != COLD:
                self._slot_backlog[slot] -= self.view.runtime(task)
                self.free_at[slot] = finished + self._slot_backlog[slot]
        else:  # Rounding must not make one idle worker look busier than another.
            slot = 0 if slot == COLD else slot
            self.backlog_flops, self.free_at[slot] = 0.0, finished
            self._slot_backlog[slot] = 0.0
            if spec.cores > 1:
                self._slot_backlog = [0.0] * spec.cores
                self.free_at = [min(at, finished) for at in self.free_at]
        if task.needs:
            self.free = tuple(map(add, self.free, task.needs) if self.queued else spec.resources)
        self.first_free = min(self.free_at) if spec.cores > 1 else self.free_at[0]
