"""Wire up every user's application, drive its sensors, and carry out what the placer says."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from watsapi.core.contracts.placement import DEVICE
from watsapi.core.fog.dataflow import ApplicationSpec, Dataflow
from watsapi.core.fog.layout import Key, Update
from watsapi.core.fog.observing import Observation
from watsapi.core.fog.placer import Placer
from watsapi.core.power import changes_by_itself
from watsapi.platforms.hierarchy import Hierarchy
from watsapi.platforms.nodes import Node
from watsapi.simulation.backends.agenda import PRECISION_S, Actor, Agenda
from watsapi.simulation.backends.choice import new_agenda
from watsapi.simulation.cpus import Cpu, cpu_of
from watsapi.simulation.engine import Engine
from watsapi.simulation.fog.channel import Channel, Endpoint, Traffic, User
from watsapi.simulation.fog.instance import InstanceActor, Peripheral
from watsapi.simulation.fog.lodging import Lodgings
from watsapi.simulation.power import Switch

# Returns the times at which one of a user's edges sends by the clock.
Beats = Callable[[str, int], Sequence[float]]


class Fog:
    """A simulated fog. `instances` has each instance's actor, by user and module."""

    def __init__(
        self,
        engine: Engine,
        hierarchy: Hierarchy,
        placer: Placer,
        seed: int,
        beats: Beats,
        effort: Callable[[str], float] | None,
    ) -> None:
        agenda = self._agenda = new_agenda(engine)
        self._actor = agenda.running = Actor(agenda)
        self.traffic = Traffic(engine, agenda, hierarchy.way, placer.spec)
        self.users: dict[str, User] = {}
        self._placer, self._spec, self._beats = placer, placer.spec, beats
        self._peripherals = {user: Peripheral(user, self.traffic) for user in self._spec.users}
        self._inputs: defaultdict[Endpoint, list[Channel]] = defaultdict(list)
        self._delays: dict[str, tuple[int, float]] = dict.fromkeys(self._spec.users, (0, 0.0))
        hosted = Counter(placer.nodes.values())
        self._nodes = hierarchy.nodes
        cpus = self._cpus = {
            name: _cpu(node, hosted[name], agenda, engine)
            for name, node in hierarchy.nodes.items()
            if node.speed
        }
        for name in (name for name in cpus if changes_by_itself(self._nodes[name].power)):
            self._add_switch(name)
        self.instances: dict[Key, InstanceActor] = {}
        self._engine, self._effort = engine, effort
        self.lodgings = Lodgings(self._actor, self.traffic, self._spec.hosts[0].name)
        for user, index in self._spec.users.items():
            application = self._spec.applications[index]
            for module in application.modules:
                for key in (
                    (o, module.name) for o in placer.layout.owners(application, module, user)
                ):
                    if key not in self.instances:
                        self._add_instance(key, placer.nodes[key]).begin_warm()
            self._wire(user, application, seed)

    @property
    def under_way(self) -> int:
        """The messages that are in a channel or with an instance."""
        held = sum(instance.serving.holds for instance in self.instances.values())
        return held + sum(channel.holds for channel in self.traffic.loaded)

    def keep_time(self) -> None:
        """Go through the placer's events, to the end of the run."""
        while True:
            time, end = self._placer.next_due, self._spec.duration
            # A move comes before the messages that are sent at the same time.
            self._actor.serve(min(time - 3 * PRECISION_S, end))
            if time >= end:
                return
            self.carry_out(self._placer.advance(time, self.observe))

    def carry_out(self, update: Update) -> None:
        traffic, has_failures = self.traffic, any(is_down for _, is_down in update.switches)
        traffic.layout.apply(update, self._agenda.now)
        for name, order in update.orders:
            (traffic.switches.get(name) or self._add_switch(name)).obey(order)
        for user, _, is_observed in update.hand_overs:
            self.users[user].dataflow.is_observed = is_observed
        for channel in list(traffic.loaded) if has_failures else ():
            channel.drop_if_cut()
        self._move(update)
        for follow_failures in list(traffic.occupied) if update.switches else ():
            follow_failures()

    def _move(self, update: Update) -> None:
        for user, module, node, restarts in update.moves:
            instance = self.instances.get((user, module))
            if instance is None:
                instance = self._add_instance((user, module), node)
                instance.serving.lodging, instance.serving.is_retired = None, True
                self._agenda.chores.append(
                    partial(self._engine.spawn, partial(instance.run, self._engine))
                )
            if instance.destination != node or instance.serving.is_retired:
                instance.migrate(node, restarts=restarts)
        for key in filter(self.instances.__contains__, update.retired):
            self.instances[key].retire()

    def _add_instance(self, key: Key, node: str) -> InstanceActor:
        parts = self._spec.module(*key), self.traffic, self._cpus, self._effort, self.lodgings
        self.instances[key] = InstanceActor(node, *parts)
        return self.instances[key]

    def observe(self, nodes: Sequence[str] | None) -> Observation:
        readings, instances = self.traffic.layout.readings(nodes, self._agenda.now), []
        if nodes is not None:
            return Observation(readings)
        for key, instance in self.instances.items():
            inputs, queued = self._inputs[instance], instance.serving.holds
            instructions = sum(channel.count * channel.edge.instructions for channel in inputs)
            instances.append((*key, queued, sum(c.count for c in inputs), instructions))
        for user, (count, seconds) in self._delays.items():
            new = self.users[user].dataflow.passes[count:]
            self._delays[user] = count + len(new), seconds + sum(delay for _, _, delay in new)
        return Observation(readings, instances, [(u, *sums) for u, sums in self._delays.items()])

    def _add_switch(self, name: str) -> Switch:
        account, agenda = self.traffic.layout.accounts[name], self._agenda
        switch = self.traffic.switches[name] = Switch(
            self._actor,
            self._nodes[name].power,
            self._cpus[name],
            lambda state: account.follow(agenda.now, state),
        )
        account.on_work = switch.work
        switch.work(account.jobs)
        return switch

    def _wire(self, name: str, application: ApplicationSpec, seed: int) -> None:
        user = self.users[name] = User(Dataflow(application, name, seed))
        modules = {module.name: module for module in application.modules}
        for index, edge in enumerate(application.edges):
            source, target = (
                self.instances.get((name, end)) if end in modules else self._peripherals[name]
                for end in (edge.source, edge.target)
            )
            if source and target:
                user.channels.append(self._channel(user, index, source, target))
            else:
                user.channels.append(None)
                user.switches[index] = self._switch(name, application, index, target)
            if edge.period and source:
                self._keep_ticking(
                    source.actor or (target and target.actor) or self._actor, name, index, source
                )

    def _channel(self, user: User, edge: int, source: Endpoint, target: Endpoint) -> Channel:
        self._inputs[target].append(Channel(user, edge, source, target, self.traffic))
        return self._inputs[target][-1]

    def _switch(
        self, user: str, application: ApplicationSpec, edge: int, target: Endpoint | None
    ) -> Callable[[Endpoint], Channel]:
        """Return what picks the channel of an edge that starts or ends at a shared module."""
        channel = cache(lambda *ends: self._channel(self.users[user], edge, *ends))
        if target:
            return lambda source: channel(source, target)
        module = next(m for m in application.modules if m.name == application.edges[edge].target)
        layout = self.traffic.layout

        def pick(source: Endpoint) -> Channel:
            owners = layout.owners(application, module, user)
            owner = layout.replica(source.node, owners, module.name, in_turn=module.in_turn)
            return channel(source, self.instances[owner, module.name])

        return pick

    def _keep_ticking(self, actor: Actor, name: str, index: int, source: Endpoint) -> None:
        """Have an edge send on each of its beats. A reading reaches its device `lag` later."""
        user, layout, end = self.users[name], self.traffic.layout, self._spec.duration
        beats, lag = iter(self._beats(name, index)), user.dataflow.edges[index].lag

        def tick(beat: float | None) -> None:
            if beat is not None and source.node in layout.down:
                user.dataflow.skip(index, beat)
            elif beat is not None:
                user.send(user.dataflow.tick(index, beat), source)
            if (beat := next(beats, end)) + lag < end:
                actor.at(beat + lag, tick, beat)

        tick(None)


def _cpu(node: Node, instances: int, agenda: Agenda, engine: Engine) -> Cpu:
    """Return a node's cores as SimGrid has them, since a user's template may give other figures."""
    host = engine.hosts[node.name]
    has_room = node.kind == DEVICE and not node.serves_others and instances <= host.core_count
    node = replace(
        node, speed=host.speed, cores=host.core_count, sharing="queue" if has_room else "time"
    )
    return cpu_of(node, agenda, engine)
