"""The contract between a placement policy and the fog that it places modules on."""

from __future__ import annotations

from enum import Enum
from math import inf
from numbers import Integral
from operator import le, sub
from typing import Callable, Iterable, NamedTuple, Sequence

from watsapi.core.battery import BatterySpec
from watsapi.core.contracts.decider import Decider, PolicyError, Requests
from watsapi.core.contracts.powered import Gauge, Powered
from watsapi.core.power import PowerSpec

CLOUD, GATEWAY, CLOUDLET, DEVICE = "cloud", "gateway", "cloudlet", "device"
MOST_REPLICAS = 1000


class Scope(Enum):
    """What a bundled policy's choices depend on, which spares asking it about every instance.

    With `CLOUDLET`, an instance's node follows from its cloudlet and that cloudlet's users alone.
    With `OVERFLOW`, so it does unless the instance fits neither there nor on its device.
    """

    CLOUDLET, OVERFLOW, EVERYTHING = range(3)


class HostSpec(NamedTuple):
    """The figures of a fog's node, which computes only if it has a `speed`.

    A node that `is_offered` may be given instances, and a device only those of its own user.
    `tariffs` names its tables of carbon and prices. Its account is sampled once in `every` seconds.
    """

    name: str
    kind: str
    speed: float
    cores: int
    resources: Sequence[float]
    is_offered: bool
    battery: BatterySpec | None
    power: PowerSpec
    price: float
    tariffs: Sequence[str]
    every: float


class FogNode(Powered):
    """A policy's read-only view of a node that can host modules."""

    _cloud: FogNode
    # Returns the nodes other than devices, up or down, in rings of equal latency from this one.
    _rings: Callable[[], list[dict[FogNode, None]]]

    def __init__(self, spec: HostSpec, latency: Callable[[str, str], float], gauge: Gauge) -> None:
        self._own_gauge = gauge
        self._spec, self._name, self._kind, self._latency = spec, spec.name, spec.kind, latency
        self._capacity = spec.speed * spec.cores
        self._reserved, self._held = 0.0, [0.0] * len(spec.resources)
        self._utilization, self._queued, self._battery = 0.0, 0, 1.0

    def __repr__(self) -> str:
        return f"<FogNode {self._name}>"

    @property
    def _gauge(self) -> Gauge:
        return self._own_gauge

    @property
    def name(self) -> str:
        return self._name

    @property
    def kind(self) -> str:
        """One of "cloudlet", "gateway", "cloud" and "device"."""
        return self._kind

    @property
    def capacity(self) -> float:
        """Its instructions per second, at its top speed."""
        return self._capacity

    @property
    def speed(self) -> float:
        """The instructions per second of one core, at the level that it is set to."""
        return self._spec.speed * self._own_gauge.state.aim

    @property
    def price(self) -> float:
        """The cost of a second of one core's time."""
        return self._spec.price

    @property
    def free(self) -> float:
        """The capacity that the instances placed so far do not reserve. It may be negative."""
        return self._capacity - self._reserved

    @property
    def cores(self) -> int:
        """How many instances can compute at once. Each has `capacity / cores` at the most."""
        return self._spec.cores

    @property
    def free_resources(self) -> tuple[float, ...]:
        """What the instances placed so far leave of its cpu, ram, bandwidth and storage."""
        return tuple(map(sub, self._spec.resources, self._held))

    @property
    def utilization(self) -> float:
        """The share of its capacity that was used since the placement before this one."""
        return self._utilization

    @property
    def queued(self) -> int:
        """The messages that its instances have yet to finish."""
        return self._queued

    @property
    def battery(self) -> float:
        """The share of its first charge that is left; 1 on mains."""
        return self._battery

    def fits(self, instance: Instance) -> bool:
        """Tell whether it can serve an instance, and has room for what that reserves and needs."""
        has_room = instance.reserves <= self.free + 1e-9 * self._capacity
        return (
            has_room
            and self.can_serve(instance)
            and all(map(le, instance.needs, self.free_resources))
        )

    def can_serve(self, instance: Instance) -> bool:
        """Tell whether it is up, within reach of an instance's user, and not another's device."""
        if self._kind == DEVICE:
            return self._name == instance.user and self.latency_to(self) < inf
        return instance.cloudlet.latency_to(self) < inf

    def latency_to(self, other: FogNode) -> float:
        """The one-way latency in seconds; infinite if the other is down or cut off."""
        return self._latency(self._name, other._name)

    def _hold(self, reserves: float, needs: Sequence[float], sign: int = 1) -> None:
        self._reserved += sign * reserves
        for resource, amount in enumerate(needs):
            self._held[resource] += sign * amount


class Instance(NamedTuple):
    """One user's copy of a module. `stage` is the module's place in the application's data flow.

    `cloudlet` is the one that its user is connected to, and `node` where it has run until now.
    A replica of a shared module has a name of its own as `user`. Since the placement before, it got
    `rate` messages and `demand` instructions a second, and its users' loops took a mean `delay`.
    """

    user: str
    application: str
    module: str
    stage: int
    reserves: float
    state_bytes: float
    delay_sensitive: bool
    cloudlet: FogNode
    node: FogNode | None
    needs: tuple[float, ...] = ()
    queued: int = 0
    rate: float = 0.0
    demand: float = 0.0
    delay: float | None = None
    deadline: float = inf

    @property
    def cloud(self) -> FogNode:
        """The cloud. Like `cloudlet` and `node`, it may be chosen while it is down or cut off."""
        return self.cloudlet._cloud


class Placement(Decider):
    """A policy that decides where modules run. Write `choose`, or `place` to reorder or revise.

    Every instance is placed at the start, and again whenever a user moves, a node or a link goes
    down or up, or a timer is due.
    """

    def choose(self, instance: Instance, nodes: list[FogNode]) -> FogNode:
        """Return one of `nodes`, which go from the nearest to its user to the furthest."""
        raise NotImplementedError

    def set_replicas(self, application: str, module: str, count: int) -> None:
        """Give a module that has `replicas` another number of them. New ones are placed at once."""
        if not (isinstance(count, Integral) and 1 <= count <= MOST_REPLICAS):
            remedy = f"Give a whole number from 1 to {MOST_REPLICAS:,}."
            raise PolicyError(f"set_replicas() got {count!r:.80}. {remedy}")
        Requests.of(self).replicas[str(application), str(module)] = int(count)

    def place(
        self, instances: list[Instance], nodes: list[FogNode]
    ) -> Iterable[tuple[Instance, FogNode]]:
        """Yield an (instance, node) pair for every instance. A later pair moves it again.

        Instances come user by user, in order of arrival at their cloudlets, and then by stage.
        The nodes' views are brought up to date after each pair.
        """
        devices = {node.name: node for node in nodes if node.kind == DEVICE}
        shared = [node for node in nodes if node.kind != DEVICE]
        near: dict[FogNode, list[FogNode]] = {}
        for instance in instances:
            home, own = instance.cloudlet, devices.get(instance.user)
            if home not in near:
                near[home] = sorted(
                    (n for n in shared if n.can_serve(instance)), key=home.latency_to
                )
            able = ([own] if own and own.can_serve(instance) else []) + near[home]
            able = able or sorted(nodes, key=lambda node: node.kind != DEVICE)
            yield instance, self.choose(instance, able)


def place_all(
    policy: Placement, instances: Sequence[Instance], nodes: Sequence[FogNode]
) -> dict[Instance, FogNode]:
    """Ask a policy to place some instances on the nodes that are up."""
    offered, up = set(instances), set(nodes)
    placed: dict[Instance, FogNode] = {}
    for pair in policy.place(list(instances), list(nodes)) or ():
        if not (isinstance(pair, tuple) and list(map(type, pair)) == [Instance, FogNode]):
            answer = pair[1] if isinstance(pair, tuple) and len(pair) == 2 else pair
            raise PolicyError(
                f"the policy answered {answer!r:.80}. Return one of the nodes from choose(), or "
                "yield (instance, node) pairs from place()."
            )
        instance, node = pair
        if instance not in offered or not (
            node in up or node in (instance.cloudlet, instance.cloud, instance.node)
        ):
            raise PolicyError("place() yielded something of its own. Use those that it was given.")
        if instance in placed:
            placed[instance]._hold(instance.reserves, instance.needs, -1)
        placed[instance] = node
        node._hold(instance.reserves, instance.needs)
    for instance in offered - placed.keys():
        raise PolicyError(f"place() left out {instance.user}'s {instance.module}. Place them all.")
    return placed
