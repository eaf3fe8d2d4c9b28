"""The contract between a placement policy and the fog that it places modules on."""

from __future__ import annotations

from typing import Callable, Iterable, NamedTuple, Sequence

from watsapi.core.decider import Decider, PolicyError

CLOUD, GATEWAY, CLOUDLET = "cloud", "gateway", "cloudlet"


class FogNode:
    """A policy's read-only view of a node that can host modules."""

    def __init__(
        self, name: str, kind: str, capacity: float, latency: Callable[[str, str], float]
    ) -> None:
        self._name, self._kind, self._capacity, self._latency = name, kind, capacity, latency
        self._reserved = 0.0

    def __repr__(self) -> str:
        return f"<FogNode {self._name}>"

    @property
    def name(self) -> str:
        return self._name

    @property
    def kind(self) -> str:
        """One of "cloudlet", "gateway" and "cloud"."""
        return self._kind

    @property
    def capacity(self) -> float:
        """Its instructions per second."""
        return self._capacity

    @property
    def free(self) -> float:
        """The capacity that the instances placed so far do not reserve. It may be negative."""
        return self._capacity - self._reserved

    def fits(self, instance: Instance) -> bool:
        return instance.reserves <= self.free + 1e-9 * self._capacity

    def latency_to(self, other: FogNode) -> float:
        """The one-way latency in seconds."""
        return self._latency(self._name, other._name)


class Instance(NamedTuple):
    """One user's copy of a module. `stage` is the module's place in the application's data flow.

    `cloudlet` is the one that its user is connected to, and `node` where it has run until now.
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


class Placement(Decider):
    """Decides where modules run. Write `choose`, or `place` to reorder or revise.

    Every instance is placed at the start, and again whenever a user moves or a timer is due.
    """

    def choose(self, instance: Instance, nodes: list[FogNode]) -> FogNode:
        """Return one of `nodes`, which go from the nearest to its user to the furthest."""
        raise NotImplementedError

    def place(
        self, instances: list[Instance], nodes: list[FogNode]
    ) -> Iterable[tuple[Instance, FogNode]]:
        """Yield an (instance, node) pair for every instance. A later pair moves it again.

        Instances come user by user, in order of arrival at their cloudlets, and then by stage.
        The nodes' views are brought up to date after each pair.
        """
        for instance in instances:
            yield instance, self.choose(instance, sorted(nodes, key=instance.cloudlet.latency_to))


def place_all(
    policy: Placement, instances: Sequence[Instance], nodes: dict[FogNode, float]
) -> dict[Instance, FogNode]:
    """Ask a policy for a whole placement. `nodes` has what is reserved on each beforehand."""
    for node, reserved in nodes.items():
        node._reserved = reserved
    offered = set(instances)
    placed: dict[Instance, FogNode] = {}
    for pair in policy.place(list(instances), list(nodes)) or ():
        if not (isinstance(pair, tuple) and list(map(type, pair)) == [Instance, FogNode]):
            answer = pair[1] if isinstance(pair, tuple) and len(pair) == 2 else pair
            raise PolicyError(
                f"the policy answered {answer!r:.80}. Return one of the nodes from choose(), or "
                "yield (instance, node) pairs from place()."
            )
        instance, node = pair
        if instance not in offered or node not in nodes:
            raise PolicyError("place() yielded something of its own. Use those that it was given.")
        if instance in placed:
            placed[instance]._reserved -= instance.reserves
        placed[instance] = node
        node._reserved += instance.reserves
    for instance in offered - placed.keys():
        raise PolicyError(f"place() left out {instance.user}'s {instance.module}. Place them all.")
    return placed
