"""The scenario's tables about applications: graphs of sensors, modules and actuators."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from watsapi.core.units import FLOPS
from watsapi.scenario.containers import ModuleContainer
from watsapi.scenario.distributions import VaryingDuration
from watsapi.scenario.limits import MAX_CORES, MAX_INSTANCES
from watsapi.scenario.sections import MistakeError, Name, Section, check_distinct, check_known
from watsapi.scenario.units import Bandwidth, Bytes, Count, Duration, Seconds, written_as

Instructions = Annotated[float, Field(ge=0), written_as(FLOPS)]


class Sensor(Section):
    name: Name
    every: VaryingDuration
    phase: Literal["zero", "random"] = "zero"
    latency: Seconds = 0.0


class Actuator(Section):
    name: Name
    latency: Seconds = 0.0


class Module(Section):
    name: Name
    reserves: Instructions = 0.0
    runs_on: Literal["placed", "device", "cloud"] = "placed"
    state: Bytes = 0.0
    cpu: Count | None = None
    ram: Bytes | None = None
    bandwidth: Bandwidth | None = None
    storage: Bytes | None = None
    replicas: int | None = Field(None, ge=1, le=MAX_INSTANCES)
    routing: Literal["nearest", "round-robin"] = "nearest"
    kernel: str = "spin"
    threads: int = Field(1, ge=1, le=MAX_CORES)
    container: ModuleContainer | None = None

    def why_unused(self, key: str) -> str | None:
        if key == "state" and self.runs_on != "placed":
            return "a module that is tied to the device or the cloud never migrates"
        if key == "routing" and not self.replicas:
            return "the module has no replicas to choose from"
        return None

    @model_validator(mode="after")
    def _check_it_can_be_shared(self) -> Self:
        if self.replicas and self.runs_on == "device":
            raise MistakeError("replicas", "a module on a user's device is not shared. Remove it.")
        if self.kernel != "spin" and ":" not in self.kernel:
            raise MistakeError("kernel", 'should be "spin", or your own as file.py:function.')
        return self


class Edge(Section):
    source: Name
    target: Name
    instructions: Instructions = 0.0
    size: Bytes = 0.0
    after: Name | None = None
    share: float = Field(1.0, gt=0, le=1)
    every: Duration | None = None

    def follows(self, other: "Edge") -> bool:
        """Tell whether a message on `other` sets off one on this edge."""
        return not self.every and self.source == other.target and self.after in (None, other.source)


class Loop(Section):
    name: Name
    path: list[Name] = Field(min_length=2)
    deadline: Duration | None = None


class Application(Section):
    name: Name
    delay_class: Literal["sensitive", "tolerant"] = "tolerant"
    sensors: list[Sensor] = Field(default_factory=list)
    modules: list[Module] = Field(min_length=1)
    actuators: list[Actuator] = Field(default_factory=list)
    edges: list[Edge] = Field(min_length=1, max_length=1000)
    loops: list[Loop] = Field(default_factory=list)

    def edges_of(self, loop: Loop) -> list[int]:
        """Return the positions of a loop's edges."""
        positions = {(edge.source, edge.target): index for index, edge in enumerate(self.edges)}
        return [positions[hop] for hop in pairwise(loop.path)]

    def causes(self) -> dict[int, list[int]]:
        """Return, for each edge, the edges whose messages set it off."""
        return {
            index: [cause for cause, other in enumerate(self.edges) if edge.follows(other)]
            for index, edge in enumerate(self.edges)
        }

    @model_validator(mode="after")
    def _check_graph(self) -> Self:
        sensors, modules, actuators = (
            [part.name for part in parts] for parts in (self.sensors, self.modules, self.actuators)
        )
        check_distinct("modules", [*sensors, *modules, *actuators])
        check_distinct("edges", (f"{edge.source} to {edge.target}" for edge in self.edges))
        check_distinct("loops", (loop.name for loop in self.loops))
        for index, edge in enumerate(self.edges):
            check_known(f"edges.{index}.source", edge.source, "sensor or module", sensors + modules)
            check_known(
                f"edges.{index}.target", edge.target, "module or actuator", modules + actuators
            )
        for index, edge in enumerate(self.edges):
            self._check_timing(f"edges.{index}", edge, from_sensor=edge.source in sensors)
        self._check_cycles()
        for index, loop in enumerate(self.loops):
            self._check_loop(f"loops.{index}.path", loop)
        return self

    def _check_timing(self, key: str, edge: Edge, *, from_sensor: bool) -> None:
        senders = [other.source for other in self.edges if other.target == edge.source]
        if from_sensor and edge.every:
            raise MistakeError(f"{key}.every", "a sensor sets its own pace. Remove this key.")
        if edge.every and any(m.replicas for m in self.modules if m.name == edge.source):
            raise MistakeError(f"{key}.every", "a shared module only answers. Remove this key.")
        if edge.after and edge.every:
            raise MistakeError(f"{key}.after", "cannot go with every. Keep one of them.")
        if edge.after:
            check_known(f"{key}.after", edge.after, f"sender to {edge.source!r}", senders)
        if not (from_sensor or edge.every or senders):
            raise MistakeError(
                key, f"nothing reaches {edge.source!r}. Add an edge to it, or every."
            )

    def _check_cycles(self) -> None:
        try:
            TopologicalSorter(self.causes()).prepare()
        except CycleError as error:
            cycle = error.args[1]
            names = " → ".join(self.edges[index].source for index in cycle)
            raise MistakeError(
                f"edges.{cycle[0]}",
                f"{names} is a cycle without a delay, so its messages would never stop. Give one "
                'of its edges a period (every = "100ms"), or say which input sets it off (after).',
            ) from None

    def _check_loop(self, key: str, loop: Loop) -> None:
        for source, target in pairwise(loop.path):
            check_known(key, source, "sender", (edge.source for edge in self.edges))
            targets = (edge.target for edge in self.edges if edge.source == source)
            check_known(key, target, f"edge from {source!r} to", targets)
        for first, second in pairwise(self.edges[index] for index in self.edges_of(loop)):
            if not (second.every or second.follows(first)):
                raise MistakeError(
                    key,
                    f"{second.source!r} sends to {second.target!r} after {second.after!r}, "
                    f"and not after {first.source!r}. Follow the messages' way.",
                )
