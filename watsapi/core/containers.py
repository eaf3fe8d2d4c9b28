"""A node's containers and images, simulated or real, for tasks and fog. It keeps to Python 3.5."""

from collections import OrderedDict
from heapq import heapify, heappop, heappush
from itertools import accumulate, count
from typing import TYPE_CHECKING, Any, Optional, Sequence

from watsapi.core.functions import Census, Function, Life, Room, fits
from watsapi.core.node_queue import ROUNDING

NEVER = float("inf")
# Jobs are refused once they have waited for so long on a node where nothing runs or starts.
PATIENCE_S = 3600.0
# After a pull has failed, a container that no job waits for is tried again so much later.
BACK_OFF_S = 10.0
# The cause that ends the containers of a node which is switched off.
SWITCHED_OFF = "switch_off"
# A job that comes at the very moment that a container would end finds it.
_LAST_MOMENT_S = 1e-8

if TYPE_CHECKING:
    from typing import Protocol

    class Shell(Protocol):
        """What carries the commands out. It answers the first two later, and never at once."""

        def pull(self, container: "Container") -> None:
            """Fetch a container's image, and then call `pulled`. None asks twice."""

        def start(self, container: "Container") -> None:
            """Start a container, and then call `started`."""

        def stop(self, container: "Container") -> None: ...

        def grant(self, job: Any, container: "Container", cold: Sequence[float]) -> None:
            """Let a job go on. If it is `cold`, that has its seconds of pulling and of starting."""

        def refuse(self, job: Any) -> None: ...

        def tell(self, census: Census) -> None: ...


class Container:
    """One container of a function, and the times of its life. Those still to come are `NEVER`.

    Each of its `jobs` holds a place in it. One that `is_draining` takes no more jobs, and ends once
    it has none. Once it has ended, `row` is the position of its record among the node's lives.
    """

    def __init__(self, tenant: "Tenant", now: float) -> None:
        self.tenant, self.function, self.created = tenant, tenant.function, now
        self.pulled = self.ready = self.end = self.idle_since = self.expires = NEVER
        self.jobs = []  # type: list[Any]
        self.pulled_bytes, self.tasks, self.idle_s, self.row = 0, 0, 0.0, -1
        self.is_draining = self.is_timed = False

    def life(self, ended_by: str) -> Life:
        function, times = self.function, (self.created, self.pulled, self.ready, self.end)
        use = ended_by, self.tasks, self.idle_s, self.idle_since
        return Life._make((function.name, function.ram, self.pulled_bytes, *times, *use))


class Tenant:
    """A function on one node: its containers, oldest first, and the `line` of jobs that wait.

    `kept` is the number of containers that a policy has set, or None if they start on demand.
    `worth` ranks its containers for greedy-dual eviction. It `backs_off` after a failed pull.
    """

    def __init__(self, function: Function) -> None:
        self.function, self.has_image = function, not function.image
        self.containers = []  # type: list[Container]
        self.line = []  # type: list[tuple[float, int, Any]]
        self.kept = None  # type: int | None
        self.uses, self.worth, self.backs_off = 0, 0.0, False

    @property
    def lacks_one(self) -> bool:
        """Whether another container should be started for it."""
        if self.kept is None or (self.backs_off and not self.line):
            return bool(self.line)
        return sum(not container.is_draining for container in self.containers) < self.kept

    @property
    def turn(self) -> "tuple[float, int, str]":
        """Its place among the tenants to be served, which is that of the first job in its line."""
        return (self.line[0][:2] if self.line else (-NEVER, 0)) + (self.function.name,)

    def free(self) -> Optional[Container]:
        """Return the newest container with a free place. Those that are ready come first."""
        found, places = None, self.function.concurrency
        for container in reversed(self.containers):
            if len(container.jobs) < places and not container.is_draining:
                if container.ready < NEVER:
                    return container
                found = container if self.kept is None else None
        return found


class Containers:
    """The containers and images of one node, and the jobs that use them or wait for them.

    A job takes a free place in a container of its function, or has a new one started. If there is
    no room for that, even without the idle containers, the job waits in line. Images are pulled one
    at a time, as in Kubernetes, and a pull that has begun goes on even if its container ends. A
    shell calls `advance` at `next_due`.
    """

    def __init__(self, room: Room, shell: "Shell") -> None:
        self._room, self._shell, self._turns = room, shell, count()
        self._tenants = {}  # type: dict[str, Tenant]
        self._needy = set()  # type: set[Tenant]
        # Each job's tenant, when it asked and its rank. Then the container of each with a place.
        self.jobs = {}  # type: dict[Any, tuple[Tenant, float, float]]
        self._places = {}  # type: dict[Any, Container]
        # The containers that may be evicted, and the images, least recently used first.
        self._idle = OrderedDict()  # type: OrderedDict[Container, None]
        self._images = OrderedDict()  # type: OrderedDict[Tenant, None]
        # The tenants that wait for an image, and the container that the first one's pull is for.
        self._to_pull = OrderedDict()  # type: OrderedDict[Tenant, None]
        self._puller = None  # type: Container | None
        self._expiries = []  # type: list[tuple[float, int, Container]]
        self._retries = OrderedDict()  # type: OrderedDict[Tenant, float]
        self._causes = set()  # type: set[str]
        self._lives = []  # type: list[Life]
        self._ram, self._starting, self._clock, self._last_served = 0.0, 0, 0.0, 0.0

    @property
    def next_due(self) -> float:
        due = self._expiries[0][0] + _LAST_MOMENT_S if self._expiries else NEVER
        if self._retries:
            due = min(due, next(iter(self._retries.values())))
        is_stuck = self.jobs and not (self._places or self._starting or self._causes)
        return min(due, self._last_served + PATIENCE_S) if is_stuck else due

    @property
    def lives(self) -> "list[Life]":
        alive = (own for tenant in self._tenants.values() for own in tenant.containers)
        return self._lives + [container.life("") for container in alive]

    def advance(self, now: float) -> None:
        while self._expiries and self._expiries[0][0] + _LAST_MOMENT_S <= now:
            time, _, container = heappop(self._expiries)
            container.is_timed = False
            if container in self._idle and container.expires <= time:
                self._end(time, container, "keep_alive")
            elif container in self._idle:
                self._time(container)
        for tenant in [own for own, time in self._retries.items() if time <= now]:
            del self._retries[tenant]
            tenant.backs_off = False
            if tenant.kept and not tenant.containers:
                self._needy.add(tenant)
                self._serve(now)
        if self.next_due <= now:
            for job in sorted(self.jobs, key=lambda job: self.jobs[job][1]):
                self._refuse(now, job)

    def request(self, now: float, job: Any, function: Function, rank: float = 0.0) -> None:
        """Find a job a container. Those that wait go by least `rank`, and then by age."""
        tenant = self._tenants.get(function.name) or self._tenant(function)
        self.jobs[job] = tenant, now, rank
        container = None if tenant.line else tenant.free()
        if container:
            self._seat(now, job, container)
        elif fits(function, self._room):
            heappush(tenant.line, (rank, next(self._turns), job))
            self._needy.add(tenant)
            self._serve(now)
        else:
            self._refuse(now, job)

    def adopt(self, job: Any, function: Function) -> None:
        """Give a job a container that has been running since before the run."""
        tenant = self._tenant(function)
        container = self._places[job] = self._add(0.0, tenant)
        container.pulled = container.ready = 0.0
        container.jobs, container.tasks, tenant.has_image = [job], 1, True
        self.jobs[job] = tenant, 0.0, 0.0

    def release(self, now: float, job: Any) -> bool:
        """Let go of a job that has ended or is dropped, and tell whether it was here."""
        tenant = self.jobs.pop(job, (None,))[0]
        if tenant is None:
            return False
        container = self._places.pop(job, None)
        if container is None:
            tenant.line = [entry for entry in tenant.line if entry[2] is not job]
            heapify(tenant.line)
        else:
            container.jobs.remove(job)
            if not container.jobs and container.ready < NEVER:
                self._rest(now, container)
            elif not (container.jobs or tenant.function.keep_alive) and tenant.kept is None:
                self._end(now, container, "keep_alive")  # Nothing would be left of its start.
        if self._needy:
            self._serve(now)
        return True

    def keep(self, now: float, function: Function, number: Optional[int]) -> None:
        """Keep exactly `number` containers from now on, or with None go by demand again.

        If there are too many, the least busy go, and of those the newest.
        """
        tenant = self._tenant(function)
        was_kept, tenant.kept = tenant.kept is not None, number
        by_need = sorted(tenant.containers, key=lambda own: (-len(own.jobs), own.ready))
        for place, container in enumerate(by_need):
            container.is_draining = number is not None and place >= number
            if number is not None:
                self._idle.pop(container, None)
            if container.is_draining and not container.jobs:
                self._end(now, container, "policy")
            elif number is None and was_kept and container.idle_since < NEVER:
                self._let_expire(now, container)
        if fits(function, self._room):
            self._needy.add(tenant)
            self._serve(now)

    def switch(self, now: float, cause: str, is_down: bool) -> None:
        """Add or lift a cause for which the node is down. Its containers end, and images stay."""
        if is_down == (cause in self._causes):
            return
        self._causes.add(cause) if is_down else self._causes.discard(cause)
        for tenant in self._tenants.values():
            for container in list(tenant.containers) if is_down else ():
                self._end(now, container, cause)
            if tenant.kept and fits(tenant.function, self._room):
                self._needy.add(tenant)
        self._serve(now)

    def pulled(self, now: float, function: Function, has_arrived: bool) -> None:
        """Hear that a pull has ended. If it failed, the jobs that need the image are refused."""
        tenant = self._tenants[function.name]
        puller, self._puller, tenant.has_image = self._puller, None, has_arrived
        del self._to_pull[tenant]
        self._pull_next()
        self._report(now, tenant)
        if not has_arrived:
            self._do_without(now, tenant)
            return
        assert puller
        puller.pulled, puller.pulled_bytes = now, function.image
        if puller.end < NEVER:
            self._lives[puller.row] = puller.life(self._lives[puller.row].ended_by)
        for container in tenant.containers:
            container.pulled = now
            self._shell.start(container)
        if not tenant.containers:  # Its image may now make room for another.
            self._serve(now)

    def started(self, now: float, container: Container) -> None:
        if container.end < NEVER:
            return
        container.ready, self._starting = now, self._starting - 1
        self._report(now, container.tenant)
        if not container.jobs:
            self._rest(now, container)
        for job in sorted(container.jobs, key=lambda job: self.jobs[job][2]):
            self._grant(job, container, True)
        self._serve(now)

    def _do_without(self, now: float, tenant: Tenant) -> None:
        jobs = [job for job, (own, _, _) in self.jobs.items() if own is tenant]
        tenant.line, tenant.backs_off = [], True
        self._retries.setdefault(tenant, now + BACK_OFF_S)
        for container in list(tenant.containers):
            self._end(now, container, "no_image")
        self._images.pop(tenant, None)
        for job in jobs:
            self._refuse(now, job)
        self._serve(now)

    def _tenant(self, function: Function) -> Tenant:
        return self._tenants.setdefault(function.name, Tenant(function))

    def _serve(self, now: float) -> None:
        """Seat the jobs in line. One that lacks room for a container is not overtaken."""
        turns = [] if self._causes else [(tenant.turn, tenant) for tenant in self._needy]
        self._last_served, is_full = now, False
        heapify(turns)
        while turns:
            tenant = heappop(turns)[1]
            container = tenant.free() if tenant.line else None
            if container:
                self._seat(now, heappop(tenant.line)[2], container)
            elif not tenant.lacks_one:
                self._needy.add(tenant) if tenant.line else self._needy.discard(tenant)
                continue
            elif is_full or not self._make_room(now, tenant):
                is_full |= bool(tenant.line and self._places)
                continue
            else:
                self._create(now, tenant)
            heappush(turns, (tenant.turn, tenant))

    def _seat(self, now: float, job: Any, container: Container) -> None:
        tenant, function = container.tenant, container.function
        if container.idle_since < NEVER:
            container.idle_s += now - container.idle_since
            container.idle_since = NEVER
            self._idle.pop(container, None)
        self._places[job] = container
        container.jobs.append(job)
        container.tasks += 1
        tenant.uses += 1
        tenant.worth = self._clock + tenant.uses * function.start / (function.ram or 1)
        if container.ready < NEVER:
            self._grant(job, container, self.jobs[job][1] < container.ready)

    def _grant(self, job: Any, container: Container, is_cold: bool) -> None:
        cold = ()  # type: Sequence[float]
        if is_cold:
            since = max(self.jobs[job][1], container.created)
            pulled = max(container.pulled, since)
            cold = pulled - since, container.ready - pulled
        self._shell.grant(job, container, cold)

    def _refuse(self, now: float, job: Any) -> None:
        if self.release(now, job):
            self._shell.refuse(job)

    def _rest(self, now: float, container: Container) -> None:
        container.idle_since = now
        if container.is_draining:
            self._end(now, container, "policy")
        elif container.tenant.kept is None:
            self._let_expire(now, container)

    def _let_expire(self, now: float, container: Container) -> None:
        self._idle[container], container.expires = None, now + container.function.keep_alive
        if not container.is_timed:
            self._time(container)

    def _time(self, container: Container) -> None:
        container.is_timed = True
        heappush(self._expiries, (container.expires, next(self._turns), container))

    def _make_room(self, now: float, tenant: Tenant) -> bool:
        """Evict idle containers until one more of a tenant's fits. Tell whether it does."""

        def lacking() -> float:
            return self._ram + tenant.function.ram - self._room.ram * ROUNDING

        needed, freed = lacking(), accumulate(container.function.ram for container in self._idle)
        if needed > 0 and not any(ram >= needed for ram in freed):
            return False
        while lacking() > 0 or not self._store(now, tenant):
            if not self._idle:
                return False
            victim = next(iter(self._idle))
            if self._room.evict == "greedy-dual":
                victim = min(self._idle, key=lambda container: container.tenant.worth)
                self._clock = victim.tenant.worth
            self._end(now, victim, "evicted")
        return True

    def _store(self, now: float, tenant: Tenant) -> bool:
        """Make room for an image by dropping those that have no container."""
        if tenant in self._images or self._room.storage == NEVER:
            return True
        held = sum(other.function.image for other in self._images)
        lacking = held + tenant.function.image - self._room.storage
        unused = [
            t for t in self._images if t.function.image and not (t.containers or t in self._to_pull)
        ]
        if lacking > sum(other.function.image for other in unused):
            return False
        while lacking > 0:
            other = unused.pop(0)
            del self._images[other]
            other.has_image, lacking = False, lacking - other.function.image
            self._report(now, other)
        return True

    def _add(self, now: float, tenant: Tenant) -> Container:
        self._images[tenant], self._ram = None, self._ram + tenant.function.ram
        tenant.containers.append(Container(tenant, now))
        return tenant.containers[-1]

    def _create(self, now: float, tenant: Tenant) -> None:
        container, self._starting = self._add(now, tenant), self._starting + 1
        if tenant.has_image:
            container.pulled = now
            self._shell.start(container)
        else:
            self._to_pull[tenant] = None
            self._pull_next()

    def _pull_next(self) -> None:
        if self._to_pull and not self._puller:
            self._puller = next(iter(self._to_pull)).containers[0]
            self._shell.pull(self._puller)

    def _end(self, now: float, container: Container, cause: str) -> None:
        tenant, container.end, container.row = container.tenant, now, len(self._lives)
        tenant.containers.remove(container)
        tenant.uses -= container.tasks
        self._idle.pop(container, None)
        self._images.move_to_end(tenant)
        has_begun = self._puller and self._puller.tenant is tenant
        if tenant in self._to_pull and not (tenant.containers or has_begun):
            del self._to_pull[tenant], self._images[tenant]
        self._ram -= container.function.ram
        self._starting -= container.ready == NEVER
        for job in container.jobs:
            del self._places[job]
        self._lives.append(container.life(cause))
        self._shell.stop(container)
        self._report(now, tenant)

    def _report(self, now: float, tenant: Tenant) -> None:
        ready = sum(own.ready < NEVER for own in tenant.containers)
        image = tenant.has_image, tenant in self._to_pull
        self._shell.tell(Census(now, tenant.function.name, ready, *image))
