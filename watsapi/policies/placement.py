"""Placement policies: the three of Bittencourt et al. (2017), and three more."""

from __future__ import annotations

from math import inf
from operator import attrgetter, le
from typing import Callable, Hashable, Iterable, Iterator, Tuple

from watsapi.core.contracts.decider import PolicyError, Trait
from watsapi.core.contracts.placement import CLOUD, DEVICE, FogNode, Instance, Placement, Scope
from watsapi.policies.parameters import check_amounts, seconds

Pairs = Iterator[Tuple[Instance, FogNode]]


class Concurrent(Placement):
    """Everything on the user's cloudlet, however full that is, and also while it is down."""

    _scope = Scope.CLOUDLET
    _traits = (Trait.IGNORES_DELAY_CLASSES, Trait.IGNORES_RESERVATIONS)

    def choose(self, instance: Instance, nodes: list[FogNode]) -> FogNode:
        return instance.cloudlet


class CloudOnly(Placement):
    """Everything in the cloud, also while that is down or cut off."""

    _scope = Scope.CLOUDLET
    _traits = (Trait.IGNORES_DELAY_CLASSES, Trait.IGNORES_RESERVATIONS)

    def choose(self, instance: Instance, nodes: list[FogNode]) -> FogNode:
        return instance.cloud


class FirstComeFirstServed(Placement):
    """Applications in order of arrival. A module that does not fit goes to the cloud, merged."""

    _scope = Scope.CLOUDLET
    _traits: tuple[Trait, ...] = (Trait.IGNORES_DELAY_CLASSES,)

    def place(self, instances: list[Instance], nodes: list[FogNode]) -> Pairs:
        for application in _groups(instances, lambda i: (i.cloudlet, i.application)):
            admitted: list[Instance] = []
            evicted_from = float("inf")
            for instance in application:
                if instance.stage < evicted_from and instance.cloudlet.fits(instance):
                    admitted.append(instance)
                    yield instance, instance.cloudlet
                    continue
                # All instances of its kind and of later kinds go too, and free their reservations.
                evicted_from = min(evicted_from, instance.stage)
                for evicted in [instance, *(i for i in admitted if i.stage >= evicted_from)]:
                    yield evicted, instance.cloud
                admitted = [i for i in admitted if i.stage < evicted_from]


class DelayPriority(FirstComeFirstServed):
    """As fcfs, with delay-sensitive applications first."""

    _scope = Scope.CLOUDLET
    _traits = ()

    def place(self, instances: list[Instance], nodes: list[FogNode]) -> Pairs:
        return super().place(_sensitive_first(instances), nodes)


class NearestFit(Placement):
    """Each instance on the nearest node with room, so on a neighbour before the cloud."""

    _scope = Scope.OVERFLOW

    def place(self, instances: list[Instance], nodes: list[FogNode]) -> Pairs:
        overflow, devices = [], {node.name: node for node in nodes if node.kind == DEVICE}
        for instance in _sensitive_first(instances):  # No visitor may crowd out a cloudlet's own.
            device = devices.get(instance.user)
            if device and device.fits(instance):
                yield instance, device
            elif instance.cloudlet.fits(instance):
                yield instance, instance.cloudlet
            else:
                overflow.append(instance)
        for instance in overflow:
            near = _nearest_with_room(instance) if type(self) is NearestFit else None
            yield instance, near or self.choose(instance, nodes)

    def choose(self, instance: Instance, nodes: list[FogNode]) -> FogNode:
        """Among equally near nodes, stay put, or else take the emptiest."""
        return min(
            (node for node in nodes if node.fits(instance)),
            key=lambda n: (instance.cloudlet.latency_to(n), n is not instance.node, -n.free),
            default=_last_resort(nodes),
        )


class Reactive(Placement):
    """Moves an instance where its observed load is served sooner, if that is clearly so.

    It looks every `interval` seconds. So as not to flap, it moves an instance only for a `gain`
    in expected delay, and then leaves it alone for `patience` seconds.
    """

    _traits = (Trait.READS_LOAD,)

    def __init__(
        self, interval: float | str = 1.0, gain: float = 0.3, patience: float | str = 3.0
    ) -> None:
        check_amounts(gain=gain)
        interval, patience = seconds("interval", interval), seconds("patience", patience)
        if not interval:
            raise PolicyError("interval is 0. Give the seconds between two placements.")
        self.interval, self.gain, self.patience = interval, gain, patience
        self.demands: dict[tuple[str, str], float] = {}
        self.moved_at: dict[tuple[str, str], float] = {}

    def place(self, instances: list[Instance], nodes: list[FogNode]) -> Pairs:
        self.wake_at((round(self.now / self.interval, 6) // 1 + 1) * self.interval)
        loads = dict.fromkeys(nodes, 0.0)
        for instance in instances:
            key = instance.user, instance.module
            seen = instance.demand if instance.node else instance.reserves
            self.demands[key] = (self.demands.get(key, seen) + seen) / 2
            if instance.node in loads:
                loads[instance.node] += self.demands[key]
        for instance in sorted(instances, key=lambda i: (not i.delay_sensitive, i.deadline)):
            key, here = (instance.user, instance.module), instance.node
            demand = self.demands[key]
            if here in loads:
                loads[here] -= demand
            able = [n for n in nodes if n.can_serve(instance) and _has_resources(n, instance)]
            delays = {node: _delay(instance, node, loads[node] + demand) for node in able}
            best = min(able, key=delays.__getitem__, default=here or _last_resort(nodes))
            if here in delays:
                is_settling = self.now < self.moved_at.get(key, -inf) + self.patience
                if is_settling or delays[best] > (1 - self.gain) * delays[here]:
                    best = here
            if here and best is not here:
                self.moved_at[key] = self.now
            loads[best] = loads.get(best, 0.0) + demand
            yield instance, best


def _nearest_with_room(instance: Instance) -> FogNode | None:
    """Find what `NearestFit.choose` would, without a look at the nodes that are further away."""
    here = instance.node
    for ring in instance.cloudlet._rings():
        if here in ring and here.fits(instance):
            return here
        for node in sorted(ring, key=attrgetter("free"), reverse=True):
            if node.fits(instance):
                return node
    return None


def _has_resources(node: FogNode, instance: Instance) -> bool:
    return all(map(le, instance.needs, node.free_resources))


def _delay(instance: Instance, node: FogNode, load: float) -> float:
    """Estimate a message's delay on a node: a round trip, and its time under processor sharing.

    Each 1 % of load beyond 95 % of the capacity adds 10 ms.
    """
    trip = 0.0 if node.kind == DEVICE else 2 * instance.cloudlet.latency_to(node)
    service = instance.demand / instance.rate / (node.capacity / node.cores) if instance.rate else 0
    share = load / node.capacity
    return trip + service / max(1 - share, 0.05) + max(share - 0.95, 0.0)


def _last_resort(nodes: list[FogNode]) -> FogNode:
    """Return the cloud, or while that is down the largest node."""
    return max(nodes, key=lambda node: (node.kind == CLOUD, node.kind != DEVICE, node.capacity))


def _sensitive_first(instances: list[Instance]) -> list[Instance]:
    return sorted(instances, key=lambda instance: not instance.delay_sensitive)


def _groups(
    instances: list[Instance], key: Callable[[Instance], Hashable]
) -> Iterable[list[Instance]]:
    groups: dict[Hashable, list[Instance]] = {}
    for instance in instances:
        groups.setdefault(key(instance), []).append(instance)
    return groups.values()


PLACEMENTS: dict[str, type[Placement]] = {
    "concurrent": Concurrent,
    "fcfs": FirstComeFirstServed,
    "delay-priority": DelayPriority,
    "cloud-only": CloudOnly,
    "nearest-fit": NearestFit,
    "reactive": Reactive,
}
