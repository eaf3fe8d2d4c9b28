"""The actors that are instances of modules, and the sensors and actuators on users' devices."""

from collections import defaultdict
from collections.abc import Callable
from typing import NoReturn

from watsapi.simulation.engine import move_to, sleep_for, start_executing
from watsapi.simulation.messages import Message, Traffic, handled
from watsapi.simulation.queues import Line

# Returns the host through which a node now sends and receives. That of a device changes.
Door = Callable[[str], str]


class Peripheral:
    """A sensor or an actuator, which is `latency` away from its device."""

    waits_itself = False

    def __init__(self, user: str, latency: float, door: Door, now: Callable[[], float]) -> None:
        self._user, self._latency, self._door, self._now = user, latency, door, now

    def sends_from(self) -> str:
        return self._door(self._user)

    receives_at = sends_from

    def take(self, message: Message) -> None:
        handled(message[0], message[1], self._now() + self._latency)


class ModuleActor:
    """Serves its messages in order, and shares its host's CPU with the other busy instances.

    One that has a device to itself is given that speed as `alone_at`, and only sleeps, which
    takes a quarter of the hand-offs. `work` counts the instructions done on each node.
    """

    def __init__(
        self,
        node: str,
        state: float,
        traffic: Traffic,
        door: Door,
        *,
        inputs: int,
        alone_at: float | None,
    ) -> None:
        self.waits_itself = inputs == 1  # With more, a slow message would hold up the others.
        self.work: defaultdict[str, float] = defaultdict(float)
        self.executions = 0
        self._node = self._destination = node
        self._state, self._traffic, self._door, self._alone_at = state, traffic, door, alone_at
        engine = traffic.engine
        self._now = engine.now
        self._inbox: Line[Message | None] = Line(engine, engine.hosts[node], self._handle, 0)

    def take(self, message: Message) -> None:
        self._inbox.put(message)

    def run(self) -> NoReturn:
        self._inbox.serve()

    def sends_from(self) -> str:
        return self._door(self._node)

    def receives_at(self) -> str:
        return self._door(self._destination)

    def migrate(self, node: str) -> None:
        """Move once the present message is done. New ones go to the new node at once."""
        self._destination = node
        self._inbox.put(None, first=True)

    def _handle(self, message: Message | None) -> None:
        if message is None:
            self._move()
            return
        channel, marks, transfer = message
        if transfer:
            channel.wait_for(transfer)
        if instructions := channel.instructions:
            if self._alone_at:
                sleep_for(instructions / self._alone_at)
            else:
                start_executing(instructions).wait()
            self.work[self._node] += instructions
            self.executions += 1
        handled(channel, marks, self._now())

    def _move(self) -> None:
        route = self._node, self._destination
        if route[0] != route[1]:
            self._traffic.sent[route] += self._state
            self._traffic.start(*route, self._state).wait()
            self._node = route[1]
            move_to(self._traffic.engine.hosts[self._node])
