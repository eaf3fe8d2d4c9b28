"""A fog's orchestrator: it follows users and failures, and asks the policy where modules run."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from itertools import cycle, islice
from math import inf
from typing import Callable, Iterator, Mapping, NamedTuple, Sequence

from watsapi.core.dataflow import ApplicationSpec, ModuleSpec
from watsapi.core.decider import PolicyError, Recorded, Requests
from watsapi.core.events import FAILED, REPAIRED
from watsapi.core.layout import Key, Layout, Update, Ways
from watsapi.core.placement import FogNode, HostSpec, Instance, Placement, place_all
from watsapi.core.task import DEPLETED

HANDED_OVER = "handed_over"
# A battery is empty once it would last no longer than this at its busy power.
LAST_SECONDS = 1e-3
MOST_TIMERS_AT_ONCE = 10_000


class Arrival(NamedTuple):
    """A user connects to a cloudlet, by one of its attachments."""

    time: float
    user: str
    cloudlet: str
    attachment: str = ""
    is_observed: bool = True


class FogSpec(NamedTuple):
    """One run. `users` has each one's application, and `outages` (time, subject, is down) rows."""

    hosts: Sequence[HostSpec]
    applications: Sequence[ApplicationSpec]
    users: Mapping[str, int]
    arrivals: Sequence[Arrival]
    outages: Sequence[tuple[float, str, bool]]
    every: float
    duration: float


class Observation(NamedTuple):
    """Totals since the start: `work` has the instructions done by node, and `loops` each user's
    finished passes with the sum of their delays. `instances` has (user, module, queued, messages,
    instructions) rows. Rows of one name add up, as several nodes may have some.
    """

    work: Sequence[tuple[str, float]] = ()
    instances: Sequence[tuple[str, str, int, int, float]] = ()
    loops: Sequence[tuple[str, int, float]] = ()


class PlacerLog(NamedTuple):
    """`history` has (time, user, module, node, cloudlet) rows, and `events` (time, what, who)."""

    history: list[tuple[float, str, str, str, str]]
    events: list[tuple[float, str, str]]
    recorded: list[Recorded]
    overcommitted: list[str]


class Placer:
    """A shell calls `advance` at time 0 and at each `next_due`, and carries the update out."""

    def __init__(self, spec: FogSpec, ways: Ways, policy: Placement) -> None:
        self.spec, self.layout = spec, Layout(ways)
        self.nodes = self.layout.nodes
        self.cloudlets: dict[str, str] = {}
        self._policy, self._requests = policy, Requests.of(policy)
        self.log = PlacerLog([], [], self._requests.recorded, [])
        self._views = {host.name: FogNode(host, self.layout.latency) for host in spec.hosts}
        for view in self._views.values():
            view._cloud = self._views[spec.hosts[0].name]
        self._arrivals, self._outages = deque(spec.arrivals), deque(spec.outages)
        self._causes: Counter[str] = Counter()
        self._rounds, self._placed_at, self._timers_at_once = 1, 0.0, 0
        self._totals: dict[tuple[str, ...], float] = {}
        self._recent: dict[tuple[str, ...], float] = {}
        self._check_batteries_at = 0.0

    @property
    def next_due(self) -> float:
        coming = (queue[0][0] for queue in (self._arrivals, self._outages) if queue)
        beat = self._rounds * self.spec.every
        return min(beat, self._requests.next_timer, self._check_batteries_at, *coming)

    def advance(self, now: float, observe: Callable[[], Observation]) -> Update:
        self._policy.now, before = now, set(self.layout.down)
        seen = observe() if now else Observation()
        is_due = bool(self._arrivals and self._arrivals[0].time <= now)
        hand_overs = list(self._hand_over(now))
        self._follow_outages(now, seen)
        self.layout.apply(Update((), hand_overs, [name for name, n in self._causes.items() if n]))
        if self._rounds * self.spec.every <= now:
            self._rounds, is_due = self._rounds + 1, True
        if self._requests.next_timer <= now:
            self._ring(now)
            is_due = True
        moves = []
        if is_due or before != self.layout.down:
            self._note(seen, now)
            moves = list(self._moves(now))
        update = Update(moves, hand_overs, sorted(self.layout.down))
        self.layout.apply(update)
        return update

    def _ring(self, now: float) -> None:
        self._timers_at_once = self._timers_at_once + 1 if now == self._placed_at else 0
        if self._timers_at_once > MOST_TIMERS_AT_ONCE:
            raise PolicyError("wake_at() keeps asking for the present. Give it a later time.")
        self._requests.pop_timer()
        self._policy.on_timer()

    def _hand_over(self, now: float) -> Iterator[tuple[str, str, bool]]:
        while self._arrivals and self._arrivals[0].time <= now:
            _, user, cloudlet, attachment, is_observed = self._arrivals.popleft()
            if self.cloudlets.get(user) != cloudlet:
                self.cloudlets.pop(user, None)  # It is now the last to have arrived.
                self.cloudlets[user] = cloudlet
                if now:
                    self.log.events.append((now, HANDED_OVER, user))
                yield user, attachment, is_observed

    def _follow_outages(self, now: float, seen: Observation) -> None:
        while self._outages and self._outages[0][0] <= now:
            _, subject, is_down = self._outages.popleft()
            self._causes[subject] += 1 if is_down else -1
            if self._causes[subject] == is_down:
                self.log.events.append((now, FAILED if is_down else REPAIRED, subject))
        self._check_batteries_at = inf
        for view in self._views.values():
            host = view._spec
            if host.battery < inf and view.battery:
                busy = sum(work for node, work in seen.work if node == host.name) / view.capacity
                left = host.battery - host.idle_power * (now - busy) - host.busy_power * busy
                seconds = left / max(host.busy_power, host.idle_power, 1e-12)
                view._battery = left / host.battery if seconds > LAST_SECONDS else 0.0
                if view.battery:
                    self._check_batteries_at = min(self._check_batteries_at, now + seconds)
                else:
                    self._causes[host.name] += 1
                    self.log.events.append((now, DEPLETED, host.name))

    def _note(self, seen: Observation, now: float) -> None:
        """Work out the rates since the placement before."""
        totals: dict[tuple[str, ...], float] = defaultdict(float)
        for node, work in seen.work:
            totals["work", node] += work
        for user, passes, seconds in seen.loops:
            totals["passes", user] += passes
            totals["delay", user] += seconds
        queued: Counter[tuple[str, ...]] = Counter()
        for user, module, waiting, messages, instructions in seen.instances:
            totals["rate", user, module] += messages
            totals["demand", user, module] += instructions
            queued["queued", user, module] += waiting
        if now > self._placed_at:
            window = now - self._placed_at
            self._recent = {
                key: (n - self._totals.get(key, 0)) / window for key, n in totals.items()
            }
            self._totals, self._placed_at = totals, now
        self._recent.update(queued)
        for name, view in self._views.items():
            view._utilization = min(1.0, self._recent.get(("work", name), 0.0) / view.capacity)
            view._reserved, view._held, view._queued = 0.0, [0.0] * len(view._held), 0
        for key, node in self.nodes.items():
            self._views[node]._queued += queued[("queued", *key)]

    def _moves(self, now: float) -> Iterator[tuple[str, str, str, bool]]:
        nodes, homes, instances = {}, {}, []
        for owner, users, cloudlet, application, stage in self._wanted():
            module = application.modules[stage]
            key = owner, module.name
            homes[key] = cloudlet
            nodes[key] = owner if module.runs_on == "device" else self.spec.hosts[0].name
            if module.runs_on == "placed":
                instances.append(self._instance(key, users, cloudlet, application, stage))
            else:
                self._views[nodes[key]]._hold(module.reserves, module.needs)
        offered = [view for view in self._views.values() if view._spec.is_offered]
        up = [view for view in offered if view.name not in self.layout.down] or offered
        placed = place_all(self._policy, instances, up)
        nodes.update(((i.user, i.module), node.name) for i, node in placed.items())
        for view in self._views.values():
            if min(view.free_resources) < -1e-6 and view.name not in self.log.overcommitted:
                self.log.overcommitted.append(view.name)
        for key, node in nodes.items():
            before = self.nodes.get(key)
            if before != node:
                self.log.history.append((now, *key, node, homes[key]))
                yield (*key, node, before is None or self.layout.is_cut(before, node))

    def _wanted(self) -> Iterator[tuple[str, list[str], str, ApplicationSpec, int]]:
        """Yield each instance's owner, users, cloudlet, application and stage. Replicas go last."""
        applications, users = self.spec.applications, self.spec.users
        for user, cloudlet in self.cloudlets.items():
            for stage, module in enumerate(applications[users[user]].modules):
                if not module.replicas:
                    yield user, [user], cloudlet, applications[users[user]], stage
        for index, application in enumerate(applications):
            for stage, module in enumerate(application.modules):
                own = [user for user in self.cloudlets if module.replicas and users[user] == index]
                crowds = Counter(self.cloudlets[user] for user in own).most_common()
                homes = islice(cycle(crowds), module.replicas)
                for owner, (cloudlet, _) in zip(application.owners(module, ""), homes):
                    yield owner, own, cloudlet, application, stage

    def _instance(
        self, key: Key, users: list[str], cloudlet: str, application: ApplicationSpec, stage: int
    ) -> Instance:
        module: ModuleSpec = application.modules[stage]
        recent = self._recent.get
        passes, seconds = (
            sum(recent((n, user), 0.0) for user in users) for n in ("passes", "delay")
        )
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
            queued=int(recent(("queued", *key), 0)),
            rate=recent(("rate", *key), 0.0),
            demand=recent(("demand", *key), 0.0),
            delay=seconds / passes if passes else None,
            deadline=min(application.deadlines, default=inf),
        )
