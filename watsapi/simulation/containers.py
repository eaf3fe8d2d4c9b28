"""The simulated shell round a node's containers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

from watsapi.core.containers import Container, Containers
from watsapi.core.functions import Census, Function, Keep, Room
from watsapi.simulation.alarm import Alarm
from watsapi.simulation.backends.agenda import Actor


class Registry(Protocol):
    def send(self, size: int, done: Callable[[bool], None]) -> None:
        """Move an image to the node, and later say whether it has arrived."""


class ContainerHost:
    """Carries out the commands of one node's `Containers`, with timers of the actor `owner`.

    `log` has what the node says of its containers. `granted` gets each job with its cold start, and
    `refused` each job that gets no container.
    """

    def __init__(
        self,
        owner: Actor,
        room: Room,
        registry: Registry,
        granted: Callable[[Any, Sequence[float]], None],
        refused: Callable[[Any], None],
    ) -> None:
        self.containers, self.log = Containers(room, self), list[Census]()
        self._owner, self._agenda, self._registry = owner, owner.agenda, registry
        self._granted, self._refused = granted, refused
        self._alarm = Alarm(owner, self._advance)

    def request(self, job: object, function: Function, rank: float = 0.0) -> None:
        self.containers.request(self._agenda.now, job, function, rank)
        self._alarm.set(self.containers.next_due)

    def release(self, job: object) -> None:
        self.containers.release(self._agenda.now, job)
        self._alarm.set(self.containers.next_due)

    def obey(self, order: Keep) -> None:
        self.containers.keep(self._agenda.now, *order)
        self._alarm.set(self.containers.next_due)

    def switch(self, cause: str, *, is_down: bool) -> None:
        self.containers.switch(self._agenda.now, cause, is_down)
        self._alarm.set(self.containers.next_due)

    def pull(self, container: Container) -> None:
        function = container.function
        self._registry.send(function.image, partial(self._hear_of_image, function))

    def start(self, container: Container) -> None:
        self._owner.at(self._agenda.now + container.function.start, self._hear_of_start, container)

    def stop(self, container: Container) -> None:
        """A simulated container is only its record."""

    def grant(self, job: Any, container: Container, cold: Sequence[float]) -> None:
        self._granted(job, cold)

    def refuse(self, job: Any) -> None:
        self._refused(job)

    def tell(self, census: Census) -> None:
        self.log.append(census)

    def _hear_of_image(self, function: Function, has_arrived: bool) -> None:
        self.containers.pulled(self._agenda.now, function, has_arrived)
        self._alarm.set(self.containers.next_due)

    def _hear_of_start(self, container: Container) -> None:
        self.containers.started(self._agenda.now, container)
        self._alarm.set(self.containers.next_due)

    def _advance(self) -> None:
        self.containers.advance(self._agenda.now)
        self._alarm.set(self.containers.next_due)
