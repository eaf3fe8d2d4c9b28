"""The actors that are instances of modules, and the sensors and actuators on users' devices."""

from collections import defaultdict, deque
from collections.abc import Mapping
from functools import partial
from math import ceil

from watsapi.core.dataflow import Dataflow, Message
from watsapi.simulation.actor import Actor, Flow
from watsapi.simulation.cpus import Cpu, Job
from watsapi.simulation.engine import move_to
from watsapi.simulation.fog.channel import Channel, Traffic


class User:
    """One user's `dataflow`, and a channel for each of its edges."""

    def __init__(self, dataflow: Dataflow) -> None:
        self.dataflow = dataflow
        self.channels: list[Channel] = []

    def send(self, messages: list[Message]) -> None:
        for message in messages:
            self.channels[message[0]].send(message)


class Peripheral:
    """A sensor or an actuator. It computes nothing, so it needs no actor."""

    actor: Actor | None = None

    def __init__(self, user: User, node: str, traffic: Traffic) -> None:
        self.node = self.sends_from = self.receives_at = node
        self._user, self._clock = user, traffic.clock

    def take(self, channel: Channel, message: Message) -> None:
        self._user.dataflow.handle(message, self._clock.now + channel.edge.settling)


class InstanceActor(Actor):
    """Serves its messages in order, on a CPU that it shares with its node's other busy instances.

    If it has an `only_input`, it leaves messages in that channel while it is busy, and so need not
    be woken for them. `work` counts the instructions done on each node.
    """

    def __init__(
        self, user: User, node: str, state: float, traffic: Traffic, cpus: Mapping[str, Cpu]
    ) -> None:
        super().__init__(traffic.clock)
        self.actor: Actor | None = self
        self.only_input: Channel | None = None
        self.node = self.sends_from = self.receives_at = self._destination = node
        self.work: defaultdict[str, float] = defaultdict(float)
        self.executions = 0
        self._user, self._state, self._traffic, self._cpus = user, state, traffic, cpus
        self._is_busy = False
        self._inbox: deque[tuple[Channel, Message]] = deque()

    def take(self, channel: Channel, message: Message) -> None:
        if self._is_busy:
            self._inbox.append((channel, message))
            return
        self._set_busy()
        if instructions := channel.edge.instructions:
            self._cpus[self.node].start(Job(self, instructions, self._handle, (channel, message)))
        else:
            self.at(self.clock.now, self._handle, (channel, message))

    def migrate(self, node: str) -> None:
        """Move after the message that is being received or handled. New ones go there at once."""
        self.receives_at = self._destination = node
        if not (self._is_busy or (self.only_input and self.only_input.under_way)):
            self._go_on()

    def _set_busy(self) -> None:
        self._is_busy = True
        if self.only_input:
            self.only_input.is_paused, self.listens = True, None

    def _go_on(self) -> None:
        self._is_busy = False
        if self._destination != self.node:
            self._set_busy()
            self._move()
        elif self._inbox:
            self.take(*self._inbox.popleft())
        elif self.only_input:
            self.only_input.is_paused = False
            self.only_input.deliver()

    def _handle(self, item: tuple[Channel, Message]) -> None:
        if instructions := item[0].edge.instructions:
            self.work[self.node] += instructions
            self.executions += 1
        user = self._user
        user.send(user.dataflow.handle(item[1], self.clock.now))
        self._go_on()

    def _move(self) -> None:
        traffic, route = self._traffic, (self.node, self._destination)
        source, target = (traffic.hosts[name] for name in route)

        def arrive(_: Flow) -> None:
            self.node = self.sends_from = route[1]
            self.chores.append(partial(move_to, target))
            self._go_on()

        traffic.sent[route] += self._state
        traffic.transfers += 1
        self.at(self.clock.now, self.start, Flow((source, target), ceil(self._state), arrive, None))
