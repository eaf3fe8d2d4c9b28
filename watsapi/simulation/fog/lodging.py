"""The containers of a simulated fog's instances, whose images come from the cloud."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from watsapi.core.functions import UNLIMITED, Life
from watsapi.simulation.backends.agenda import Actor
from watsapi.simulation.containers import ContainerHost
from watsapi.simulation.fog.channel import Traffic

if TYPE_CHECKING:
    from watsapi.simulation.fog.instance import InstanceActor


class Lodgings(dict[str, ContainerHost]):
    """Each node's containers. Placement sees to their memory, so they have no limit here."""

    def __init__(self, owner: Actor, traffic: Traffic, cloud: str) -> None:
        self._owner, self._traffic, self._cloud = owner, traffic, cloud

    def __missing__(self, node: str) -> ContainerHost:
        registry = _FromTheCloud(self._traffic, self._cloud, node)
        self[node] = ContainerHost(self._owner, UNLIMITED, registry, _grant, _refuse)
        return self[node]

    @property
    def lives(self) -> dict[str, list[Life]]:
        return {node: host.containers.lives for node, host in self.items()}


def _grant(instance: "InstanceActor", cold: Sequence[float]) -> None:
    instance.hear_of_container(has_started=True)


def _refuse(instance: "InstanceActor") -> None:
    instance.hear_of_container(has_started=False)


class _FromTheCloud:
    """The way of images to one node. A pull fails as soon as that way is cut."""

    def __init__(self, traffic: Traffic, cloud: str, node: str) -> None:
        self._traffic, self._ends = traffic, (cloud, node)

    def send(self, size: int, done: Callable[[bool], None]) -> None:
        def arrive(_: object) -> None:
            traffic.occupied.pop(follow_failures, None)
            done(True)

        def follow_failures() -> None:
            if traffic.layout.is_cut(*self._ends):
                del traffic.occupied[follow_failures]
                agenda.cancel(flow)
                agenda.running.at(agenda.now, done, False)

        traffic, agenda = self._traffic, self._traffic.agenda
        is_cut = traffic.layout.is_cut(*self._ends)
        if is_cut or self._ends[0] == self._ends[1]:
            agenda.running.at(agenda.now, done, not is_cut)
        else:
            flow = traffic.flow(*self._ends, size, arrive)
            traffic.occupied[follow_failures] = None
            agenda.start(flow)
