"""Wire up every user's application, and drive its sensors, its periodic edges and hand-overs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from watsapi.core.dataflow import ApplicationSpec, Dataflow
from watsapi.deployments.itineraries import Arrival
from watsapi.deployments.placing import Key, Placer
from watsapi.platforms.hierarchy import DEVICE, Hierarchy
from watsapi.platforms.nodes import Node
from watsapi.scenario.applications import Application
from watsapi.scenario.fog import FogScenario
from watsapi.simulation.actor import PRECISION_S, Actor, Clock
from watsapi.simulation.cpus import Cpu, cpu_of
from watsapi.simulation.engine import Engine
from watsapi.simulation.fog.channel import Channel, Traffic
from watsapi.simulation.fog.instance import InstanceActor, Peripheral, User
from watsapi.workloads.applications import spec_of


class Fog:
    """`instances` has each instance's actor, by user and module."""

    def __init__(
        self, engine: Engine, scenario: FogScenario, hierarchy: Hierarchy, placer: Placer, seed: int
    ) -> None:
        clock = self._clock = Clock(engine)
        self._actor = clock.running = Actor(clock)
        self.traffic = Traffic(engine, clock, hierarchy.topology)
        self.instances: dict[Key, InstanceActor] = {}
        self.users: dict[str, User] = {}
        self._scenario, self._hierarchy, self._placer = scenario, hierarchy, placer
        self._observed = set(scenario.observe or scenario.cloudlet_names)
        self._on_device: defaultdict[str, list[InstanceActor | Peripheral]] = defaultdict(list)
        hosted = Counter(placer.nodes.values())
        self._cpus = {
            name: _cpu(node, hosted[name], clock, engine)
            for name, node in hierarchy.nodes.items()
            if node.speed
        }
        specs = {application.name: spec_of(application) for application in scenario.applications}
        for user, application in placer.applications.items():
            self._wire(user, application, specs[application.name], seed)
            self._connect(user)

    def keep_time(self, moves: Sequence[list[Arrival]]) -> None:
        """Go through the hand-overs and the policy's timers, to the end of the run."""
        end, coming = self._scenario.duration, list(reversed(moves))
        while True:
            timer = self._placer.requests.next_timer
            arrivals = coming.pop() if coming and coming[-1][0].time <= timer else []
            time = arrivals[0].time if arrivals else timer
            # A move comes before the messages that are sent at the same time.
            self._actor.serve(min(time - 3 * PRECISION_S, end))
            if time >= end:
                return
            for key, node in self._placer.follow(time, arrivals).items():
                self.instances[key].migrate(node)
            for arrival in arrivals:
                self._connect(arrival.user)

    def _connect(self, user: str) -> None:
        cloudlet = self._placer.cloudlets[user]
        self.users[user].dataflow.is_observed = cloudlet in self._observed
        for part in self._on_device[user]:
            part.sends_from = part.receives_at = self._hierarchy.access[user, cloudlet]

    def _wire(self, name: str, application: Application, spec: ApplicationSpec, seed: int) -> None:
        user = self.users[name] = User(Dataflow(spec, name, seed))
        peripheral = Peripheral(user, name, self.traffic)
        ends: dict[str, InstanceActor | Peripheral] = defaultdict(lambda: peripheral)
        for module in application.modules:
            ends[module.name] = self.instances[name, module.name] = InstanceActor(
                user,
                self._placer.nodes[name, module.name],
                module.state,
                self.traffic,
                self._cpus,
            )
        self._on_device[name] = [p for p in (peripheral, *ends.values()) if p.node == name]
        inputs = Counter(edge.target for edge in spec.edges)
        for index, edge in enumerate(spec.edges):
            source, target = ends[edge.source], ends[edge.target]
            user.channels.append(Channel(edge, source, target, self.traffic))
            if isinstance(target, InstanceActor) and inputs[edge.target] == 1:
                target.only_input = user.channels[-1]
            if edge.period:
                self._keep_ticking(source.actor or target.actor or self._actor, user, index)

    def _keep_ticking(self, actor: Actor, user: User, index: int) -> None:
        """A reading is taken on the beat, and reaches its device `lag` later."""
        edge, end = user.dataflow.edges[index], self._scenario.duration

        def tick(beat: int) -> None:
            if beat >= 0:
                user.send(user.dataflow.tick(index, beat * edge.period))
            if (due := (beat + 1) * edge.period + edge.lag) < end:
                actor.at(due, tick, beat + 1)

        tick(-1)


def _cpu(node: Node, instances: int, clock: Clock, engine: Engine) -> Cpu:
    """A user's template may give a host another speed. No instance ever joins those on a device."""
    host = engine.hosts[node.name]
    has_room = node.kind == DEVICE and instances <= host.core_count
    node = replace(
        node, speed=host.speed, cores=host.core_count, sharing="queue" if has_room else "time"
    )
    return cpu_of(node, clock, engine)
