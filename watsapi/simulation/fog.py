"""Wire up every user's application, and drive sensors, periodic edges and hand-overs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from heapq import merge
from itertools import count, takewhile
from operator import itemgetter
from random import Random

from watsapi.deployments.itineraries import Arrival
from watsapi.deployments.placing import Key, Placer
from watsapi.platforms.hierarchy import Hierarchy
from watsapi.scenario.applications import Application
from watsapi.scenario.fog import FogScenario
from watsapi.simulation.engine import Engine, sleep_for
from watsapi.simulation.messages import Channel, Endpoint, Stopwatch, Traffic
from watsapi.simulation.modules import ModuleActor, Peripheral
from watsapi.workloads.applications import peak_rates, periods

Event = tuple[float, Callable[[], None]]


class Fog:
    """`modules` has each instance's actor, and `watches` each stopwatch, by user and name."""

    def __init__(
        self, engine: Engine, scenario: FogScenario, hierarchy: Hierarchy, placer: Placer, seed: int
    ) -> None:
        self.traffic = Traffic(engine, hierarchy)
        self.modules: dict[Key, ModuleActor] = {}
        self.watches: dict[Key, Stopwatch] = {}
        self._scenario, self._hierarchy, self._placer = scenario, hierarchy, placer
        self._now, self._seed = engine.now, seed
        self._observed = set(scenario.observe or scenario.cloudlet_names)
        self._clocked: defaultdict[tuple[float, float], list[Channel]] = defaultdict(list)
        for user, application in placer.applications.items():
            self._wire(user, application)

    def keep_time(self, moves: Sequence[list[Arrival]]) -> None:
        """Go through the hand-overs and all that sends by the clock, to the end of the run."""
        end = self._scenario.duration
        hand_overs: list[Event] = [
            (group[0].time, partial(self._hand_over, group)) for group in moves
        ]
        ticks = [_ticks(*pace, channels) for pace, channels in self._clocked.items()]
        events = merge(hand_overs, *ticks, key=itemgetter(0))
        for time, act in takewhile(lambda event: event[0] < end, events):
            if time - self._now() > 1e-9:
                sleep_for(time - self._now())
            act()
        sleep_for(end - self._now())

    def _hand_over(self, arrivals: list[Arrival]) -> None:
        for key, node in self._placer.follow(arrivals).items():
            self.modules[key].migrate(node)

    def _door(self, node: str) -> str:
        cloudlet = self._placer.cloudlets.get(node)
        return self._hierarchy.access[node, cloudlet] if cloudlet else node

    def _wire(self, user: str, application: Application) -> None:
        ends = self._endpoints(user, application)
        channels = [
            Channel(
                edge,
                (ends[edge.source], ends[edge.target]),
                rate,
                self.traffic,
                Random(f"selection/{self._seed}/{user}/{edge.source}/{edge.target}"),
            )
            for edge, rate in zip(application.edges, peak_rates(application), strict=True)
        ]
        for index, causes in application.causes().items():
            for cause in causes:
                channels[cause].followers.append(channels[index])
        lags = {sensor.name: sensor.latency for sensor in application.sensors}
        for edge, period, own in zip(
            application.edges, periods(application), channels, strict=True
        ):
            if period:
                self._clocked[period, lags.get(edge.source, 0.0)].append(own)
        for loop in application.loops:
            watch = self.watches[user, loop.name] = Stopwatch(
                [channels[index] for index in application.edges_of(loop)],
                lambda: self._placer.cloudlets[user] in self._observed,
            )
            watch.channels[0].starts.append(watch)

    def _endpoints(self, user: str, application: Application) -> dict[str, Endpoint]:
        ends: dict[str, Endpoint] = {
            part.name: Peripheral(user, part.latency, self._door, self._now)
            for parts in (application.sensors, application.actuators)
            for part in parts
        }
        on_device = [module for module in application.modules if module.runs_on == "device"]
        for module in application.modules:
            alone = on_device == [module] and not self._scenario.platform.template
            ends[module.name] = self.modules[user, module.name] = ModuleActor(
                self._placer.nodes[user, module.name],
                module.state,
                self.traffic,
                self._door,
                inputs=sum(edge.target == module.name for edge in application.edges),
                alone_at=self._hierarchy.branches[user].speed if alone else None,
            )
        return ends


def _ticks(period: float, lag: float, channels: list[Channel]) -> Iterator[Event]:
    """A reading is taken on the beat, and reaches its device `lag` later."""

    def tick(beat: float) -> None:
        for channel in channels:
            channel.tick(beat)

    return ((n * period + lag, partial(tick, n * period)) for n in count())
