"""Placement policies: the three of Bittencourt et al. (2017), and two more."""

from __future__ import annotations

from typing import Callable, Hashable, Iterable, Iterator, Tuple

from watsapi.core.placement import CLOUD, FogNode, Instance, Placement

Pairs = Iterator[Tuple[Instance, FogNode]]


class Concurrent(Placement):
    """Everything on the user's cloudlet, however full that is."""

    def choose(self, instance: Instance, nodes: list[FogNode]) -> FogNode:
        return instance.cloudlet


class CloudOnly(Placement):
    """Everything in the cloud."""

    def choose(self, instance: Instance, nodes: list[FogNode]) -> FogNode:
        return _cloud(nodes)


class FirstComeFirstServed(Placement):
    """Applications in order of arrival. A module that does not fit goes to the cloud, merged."""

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
                    yield evicted, _cloud(nodes)
                admitted = [i for i in admitted if i.stage < evicted_from]


class DelayPriority(FirstComeFirstServed):
    """As fcfs, with delay-sensitive applications first."""

    def place(self, instances: list[Instance], nodes: list[FogNode]) -> Pairs:
        return super().place(_sensitive_first(instances), nodes)


class NearestFit(Placement):
    """Each instance on the nearest node with room, so on a neighbour before the cloud."""

    def place(self, instances: list[Instance], nodes: list[FogNode]) -> Pairs:
        overflow = []
        for instance in _sensitive_first(instances):  # No visitor may crowd out a cloudlet's own.
            if instance.cloudlet.fits(instance):
                yield instance, instance.cloudlet
            else:
                overflow.append(instance)
        for instance in overflow:
            yield instance, self.choose(instance, nodes)

    def choose(self, instance: Instance, nodes: list[FogNode]) -> FogNode:
        """Among equally near nodes, stay put, or else take the emptiest."""
        return min(
            (node for node in nodes if node.fits(instance)),
            key=lambda n: (instance.cloudlet.latency_to(n), n is not instance.node, -n.free),
            default=_cloud(nodes),
        )


def _cloud(nodes: list[FogNode]) -> FogNode:
    return next(node for node in nodes if node.kind == CLOUD)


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
}
