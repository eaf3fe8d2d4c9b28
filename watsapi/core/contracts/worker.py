"""What a policy sees of a worker: its advertised figures, its reports and its load."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from operator import le
from typing import TYPE_CHECKING, NamedTuple, Sequence

from watsapi.core.contracts.powered import Gauge, Powered
from watsapi.core.contracts.task import RESOURCES, Task, work_on
from watsapi.core.functions import UNLIMITED, Function, Room, fits
from watsapi.core.node_queue import FIFO, Discipline
from watsapi.core.power import UNPOWERED, PowerSpec
from watsapi.core.way import BULK_BYTES, SAME_NODE, Leg

if TYPE_CHECKING:
    from watsapi.core.scheduling.ledger import Ledger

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
