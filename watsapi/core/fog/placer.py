"""A fog's orchestrator: it follows users and failures, and asks the policy where modules run."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from functools import lru_cache, partial
from itertools import count, cycle, islice
from math import inf
from typing import Iterator, Mapping, NamedTuple, Sequence

from watsapi.core.accounts import AccountLog
from watsapi.core.contracts.decider import PolicyError, Recorded, Requests
from watsapi.core.contracts.placement import (
    DEVICE,
    FogNode,
    HostSpec,
    Instance,
    Placement,
    Scope,
    place_all,
)
from watsapi.core.contracts.powered import Gauge
from watsapi.core.contracts.task import DEPLETED
from watsapi.core.events import FAILED, RECHARGED, REPAIRED
from watsapi.core.fog.batteries import BatteryWatch
from watsapi.core.fog.dataflow import REPLICA, ApplicationSpec, ModuleSpec
from watsapi.core.fog.layout import Key, Layout, Mending, Update, Ways
from watsapi.core.fog.observing import ALL_OF, Observation, Observer, RecentLoad
from watsapi.core.fog.scaling import Scaling
from watsapi.core.outlook import Outlook, Tariffs
from watsapi.core.power import PowerOrder
from watsapi.core.routes import AVOIDED

HANDED_OVER, REROUTED, ADDED, REMOVED = "handed_over", "rerouted", "added", "removed"
MOST_TIMERS_AT_ONCE = 10_000


class Arrival(NamedTuple):
    """A user's connection to a cloudlet, by one of its attachments."""

    time: float
    user: str
    cloudlet: str
    attachment: str = ""
    is_observed: bool = True


class FogSpec(NamedTuple):
    """The figures of one run of a fog.

    `users` has the position of each user's application, and `outages` has (time, subject, is down)
    rows. The first of the `hosts` is the cloud. Instances are placed again once in `every` seconds.
    """

    hosts: Sequence[HostSpec]
    applications: Sequence[ApplicationSpec]
    users: Mapping[str, int]
    arrivals: Sequence[Arrival]
    outages: Sequence[tuple[float, str, bool]]
    every: float
    duration: float
    tariffs: Tariffs
    seed: int
    mending: Mending | None

    def module(self, owner: str, name: str) -> ModuleSpec:
        """Return the module of an instance, by its key."""
        if owner in self.users:
            application = self.applications[self.users[owner]]
        else:
            [application] = [a for a in self.applications if a.name == owner.rpartition(REPLICA)[0]]
        return next(module for module in application.modules if module.name == name)


class PlacerLog(NamedTuple):
    """What a placer did. `accounts` are those of the nodes that compute nothing.

    `history` has (time, user, module, node, cloudlet) rows, and `events` (time, what, who).
    """

    history: list[tuple[float, str, str, str, str]]
    events: list[tuple[float, str, str]]
    recorded: list[Recorded]
    overcommitted: list[str]
    accounts: Sequence[tuple[str, AccountLog]]


class Placer:
    """The keeper of a fog's placement. A shell carries out what `advance` returns.

    It calls that at time 0 and at each `next_due`, and `close` at the end. A node or a link is down
    for as long as any cause holds: each of its failures, and an empty battery.
    """

    def __init__(self, spec: FogSpec, ways: Ways, policy: Placement) -> None:
        self.spec = spec
        self.layout = Layout(ways, (host for host in spec.hosts if not host.speed), spec.mending)
        self.nodes = self.layout.nodes
        self.cloudlets: dict[str, str] = {}
        self._policy, self._requests = policy, Requests.of(policy)
        self._log = PlacerLog([], [], self._requests.recorded, [], ())
        # A subclass may look at more than its parent does, so a scope is not inherited.
        scope = vars(type(policy)).get("_scope")
        self._scope = scope if isinstance(scope, Scope) else Scope.EVERYTHING
        self._views, outlook, self._now = {}, Outlook(spec.tariffs, spec.seed), 0.0
        for h in spec.hosts:
            gauge = Gauge(h.power, h.speed, h.cores, h.tariffs, outlook, lambda: self._now)
            self._views[h.name] = FogNode(h, self.layout.latency, gauge)
        self._cloud = self._views[spec.hosts[0].name]
        for view in self._views.values():
            view._cloud = self._cloud
        self._forget_the_rings()
        self._offered = [view for view in self._views.values() if view._spec.is_offered]
        self._arrivals, self._outages = deque(spec.arrivals), deque(spec.outages)
        self._causes: Counter[str] = Counter()
        self._batteries = BatteryWatch(spec.hosts)
        self._scaling = Scaling(spec.applications, self.layout, self._cloud.name)
        self._rounds, self._timers_at_once = 1, 0
        self._recent = RecentLoad({u: spec.applications[i].name for u, i in spec.users.items()})
        # Each cloudlet's users with their turns of arrival, and each replica's home.
        self._crowds: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._turns = count()
        self._replicas: list[tuple[str, str, ApplicationSpec, int]] = []
        # The cloudlets whose instances must be placed again, and what each one's hold on nodes.
        self._stale: set[str] = set()
        self._holds: dict[str, list[tuple[FogNode, float, Sequence[float]]]] = {}

    @property
    def next_due(self) -> float:
        coming = [queue[0][0] for queue in (self._arrivals, self._outages) if queue]
        timers = self._requests.next_timer, self._batteries.next_due, self._scaling.next_due
        return min(self._rounds * self.spec.every, *timers, *coming)

    def advance(self, now: float, observe: Observer = lambda _: Observation()) -> Update:
        """Take in what has happened by `now`, place again if need be, and return the changes."""
        self._now = self._policy.now = now
        is_due = bool(self._arrivals and self._arrivals[0].time <= now)
        hand_overs = list(self._hand_over(now))
        touched = dict.fromkeys([*self._follow_outages(now), *self._check_batteries(now, observe)])
        down, causes = self.layout.down, self._causes
        switches = [(n, n not in down) for n in touched if bool(causes[n]) != (n in down)]
        self.layout.apply(Update((), hand_overs, switches), now)
        self._stale.update(self.cloudlets.get(name, name) for name, _ in switches)
        if any(name.startswith(AVOIDED) for name, _ in switches):
            self._forget_the_rings()
        if self._rounds * self.spec.every <= now:
            self._rounds, is_due = self._rounds + 1, True
        has_timer = self._requests.next_timer <= now
        if not (is_due or switches or has_timer):
            return self._applied(Update(replicas=list(self._scaling.routed(now))), now)
        seen = self._observe(observe, None, now) if self._scope is Scope.EVERYTHING else None
        for reading in seen.readings if seen else ():
            self._views[reading.node]._gauge.believe(reading.power)
        if has_timer:
            self._ring(now)
        has_scaled, retired = self._scale(now)
        if hand_overs or has_scaled:
            self._find_homes()
        if seen:
            self._note(seen, now)
        moves = self._applied(Update(list(self._moves(now))), now).moves
        has_scaled, more = self._scale(now)  # The policy has asked for that while it placed.
        if has_scaled:
            self._find_homes()
            moves = [*moves, *self._applied(Update(list(self._moves(now))), now).moves]
            moves = [move for move in moves if move[:2] in self.nodes]
        replicas = self._applied(Update(replicas=list(self._scaling.routed(now))), now).replicas
        retired = [key for key in retired + more if key not in self.nodes]
        return Update(moves, hand_overs, switches, list(self._orders()), replicas, retired)

    def _applied(self, update: Update, now: float) -> Update:
        self.layout.apply(update, now)
        return update

    def _scale(self, now: float) -> tuple[bool, list[Key]]:
        has_scaled, retired = self._scaling.take(self._requests)
        for key in retired:
            if self.nodes.pop(key, None):
                self._log.events.append((now, REMOVED, " of ".join(key[::-1])))
        return has_scaled, retired

    def close(self) -> PlacerLog:
        return self._log._replace(accounts=self.layout.logs(self.spec.duration))

    def _observe(self, observe: Observer, nodes: Sequence[str] | None, now: float) -> Observation:
        seen = observe(nodes)
        return seen._replace(readings=[*seen.readings, *self.layout.readings(nodes, now)])

    def _orders(self) -> Iterator[tuple[str, PowerOrder]]:
        """Yield the policy's orders. One to a node that is down or cut off is lost."""
        while self._requests.orders:
            view, order = self._requests.orders.popleft()
            is_reached = view.name not in self.layout.down and self._cloud.latency_to(view) < inf
            if is_reached and isinstance(order, PowerOrder):
                yield view.name, order

    def _ring(self, now: float) -> None:
        """Tell the policy of its timer."""
        self._timers_at_once = self._timers_at_once + 1 if now == self._recent.time else 0
        if self._timers_at_once > MOST_TIMERS_AT_ONCE:
            raise PolicyError("wake_at() keeps asking for the present. Give it a later time.")
        self._requests.pop_timer()
        self._policy.on_timer()

    def _hand_over(self, now: float) -> Iterator[tuple[str, str, bool]]:
        while self._arrivals and self._arrivals[0].time <= now:
            _, user, cloudlet, attachment, is_observed = self._arrivals.popleft()
            if self.cloudlets.get(user) != cloudlet:
                before = self.cloudlets.pop(user, cloudlet)  # It is now the last to have arrived.
                self._crowds[before].pop(user, None)
                self.cloudlets[user], self._crowds[cloudlet][user] = cloudlet, next(self._turns)
                self._stale |= {before, cloudlet}
                if now:
                    self._log.events.append((now, HANDED_OVER, user))
                yield user, attachment, is_observed

    def _follow_outages(self, now: float) -> Iterator[str]:
        while self._outages and self._outages[0][0] <= now:
            _, subject, is_down = self._outages.popleft()
            self._causes[subject] += 1 if is_down else -1
            if self._causes[subject] == is_down:
                event = now, FAILED if is_down else REPAIRED, subject
                is_route = subject.startswith(AVOIDED)
                self._log.events.append(
                    (now, REROUTED, subject[len(AVOIDED) :]) if is_route else event
                )
            self._batteries.wake(subject, now)
            yield subject

    def _check_batteries(self, now: float, observe: Observer) -> Iterator[str]:
        """Yield the nodes that have run empty, or are back from that."""

        def read(names: list[str]) -> dict[str, float]:
            first = {name: getattr(self._views[name]._spec.battery, "charge", 1) for name in names}
            readings = self._observe(observe, names, now).readings
            return {**first, **{reading.node: reading.charge for reading in readings}}

        if self._batteries.next_due > now:
            return
        failed = {n for n, causes in self._causes.items() if causes > (n in self._batteries.empty)}
        for name in self._batteries.check(now, read, failed):
            is_empty = name in self._batteries.empty
            self._causes[name] += 1 if is_empty else -1
            self._log.events.append((now, DEPLETED if is_empty else RECHARGED, name))
            if not is_empty and self._causes[name]:
                self._log.events.append((now, FAILED, name))
            self._views[name]._battery = 0.0
            yield name

    def _note(self, seen: Observation, now: float) -> None:
        """Bring the nodes' views up to date with an observation."""
        recent = self._recent
        recent.note(seen, now)
        for node, _, charge, _ in seen.readings:
            battery = self._views[node]._spec.battery
            if battery and node not in self._batteries.empty:
                self._views[node]._battery = charge / battery.charge
        for name, view in self._views.items():
            view._utilization, view._queued = min(1.0, recent.busy.per_second.get(name, 0.0)), 0
        for key, node in self.nodes.items():
            self._views[node]._queued += recent.queued.get(key, 0)

    def _moves(self, now: float) -> Iterator[tuple[str, str, str, bool]]:
        """Place the instances that may have to move, and yield a row for each that does."""
        nodes, homes, instances, down = {}, {}, [], self.layout.down
        for owner, cloudlet, application, stage in self._release():
            module = application.modules[stage]
            key = owner, module.name
            homes[key] = cloudlet, module
            nodes[key] = self._views[owner] if module.runs_on == "device" else self._cloud
            if module.runs_on == "placed":
                instances.append(self._instance(key, cloudlet, application, stage))
            else:
                nodes[key]._hold(module.reserves, module.needs)
        up = [view for view in self._offered if view._name not in down] or self._offered
        for instance, view in place_all(self._policy, instances, up).items():
            nodes[instance.user, instance.module] = view
            is_at_home = view is instance.cloudlet or view.name == instance.user
            # While the cloud is down, what fits nowhere may end up at home too.
            if self._scope is Scope.OVERFLOW and (not is_at_home or self._cloud.name in down):
                self._stale.add(instance.cloudlet.name)
        for view in dict.fromkeys(nodes.values()):
            if min(view.free_resources) < -1e-6 and view.name not in self._log.overcommitted:
                self._log.overcommitted.append(view.name)
        for key, view in nodes.items():
            (cloudlet, module), before, node = homes[key], self.nodes.get(key), view.name
            self._holds.setdefault(cloudlet, []).append((view, module.reserves, module.needs))
            if before != node:
                self._log.history.append((now, *key, node, cloudlet))
                self._scaling.expect(now, key, module, node)
                if now and before is None:
                    self._log.events.append((now, ADDED, " of ".join(key[::-1])))
                yield (*key, node, before is None or self.layout.is_cut(before, node))

    def _release(self) -> Iterator[tuple[str, str, ApplicationSpec, int]]:
        """Free what the instances to be placed hold. Yield their owners, homes and modules."""
        stale, self._stale = self._stale, set()
        if self._scope is Scope.EVERYTHING:
            stale, self._holds = set(self._crowds), {}
            for view in self._views.values():
                view._reserved, view._held = 0.0, [0.0] * len(view._held)
        for cloudlet in sorted(stale):
            for view, reserves, needs in self._holds.pop(cloudlet, ()):
                view._hold(reserves, needs, -1)
        turns = ((turn, user) for home in stale for user, turn in self._crowds[home].items())
        for _, user in sorted(turns):
            application = self.spec.applications[self.spec.users[user]]
            for stage, module in enumerate(application.modules):
                if not module.replicas:
                    yield user, self.cloudlets[user], application, stage
        yield from (replica for replica in self._replicas if replica[1] in stale)

    def _find_homes(self) -> None:
        """Deal each shared module's replicas to the cloudlets with most of its users."""
        users, before, self._replicas = self.spec.users, self._replicas, []
        for index, application in enumerate(self.spec.applications):
            for stage, module in enumerate(application.modules):
                if module.replicas:
                    crowds = Counter(c for u, c in self.cloudlets.items() if users[u] == index)
                    count = self._scaling.counts[application.name, module.name]
                    for n, (home, _) in enumerate(islice(cycle(crowds.most_common()), count)):
                        self._replicas.append((application.replica(n), home, application, stage))
        self._stale.update(replica[1] for replica in before + self._replicas)

    def _forget_the_rings(self) -> None:
        for view in self._views.values():
            view._rings = lru_cache()(partial(self._rings, view.name))

    def _rings(self, source: str) -> list[dict[FogNode, None]]:
        """Group the nodes other than devices by their latency from one, the nearest first."""
        rings: defaultdict[float, dict[FogNode, None]] = defaultdict(dict)
        for view in (view for view in self._offered if view.kind != DEVICE):
            rings[self.layout.way(source, view.name).latency][view] = None
        return [rings[latency] for latency in sorted(rings)]

    def _instance(
        self, key: Key, cloudlet: str, application: ApplicationSpec, stage: int
    ) -> Instance:
        module, recent = application.modules[stage], self._recent
        served = (ALL_OF, application.name) if module.replicas else key[:1]
        passes = recent.passes.per_second.get(served)
        return Instance(
            user=key[0],
            application=application.name,
            module=module.name,
            stage=stage,
            reserves=module.reserves,
            state_bytes=module.state,
            delay_sensitive=application.delay_sensitive,
            cloudlet=self._views[cloudlet],
            node=self._views.get(self.nodes.get(key, "")),
            needs=tuple(module.needs),
            queued=recent.queued.get(key, 0),
            rate=recent.messages.per_second.get(key, 0.0),
            demand=recent.instructions.per_second.get(key, 0.0),
            delay=recent.delays.per_second[served] / passes if passes else None,
            deadline=min(application.deadlines, default=inf),
        )
