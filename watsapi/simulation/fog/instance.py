"""The actors that are instances of modules, and the sensors and actuators on users' devices."""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from functools import partial
from math import ceil

from watsapi.core.dataflow import Dataflow, Message
from watsapi.simulation.actor import Actor, Flow
from watsapi.simulation.cpus import Cpu, Job
from watsapi.simulation.engine import move_to
from watsapi.simulation.fog.channel import Channel, Endpoint, Traffic


class User:
    """One user's `dataflow`. An edge has one channel, or else a switch that picks among several."""

    def __init__(self, dataflow: Dataflow) -> None:
        self.dataflow = dataflow
        self.channels: list[Channel | None] = []
        self.switches: dict[int, Callable[[Endpoint], Channel]] = {}

    def send(self, messages: list[Message], source: Endpoint) -> None:
        for message in messages:
            (self.channels[message[0]] or self.switches[message[0]](source)).send(message)


class Peripheral:
    """A sensor or an actuator. It computes nothing, so it needs no actor."""

    actor: Actor | None = None

    def __init__(self, node: str, traffic: Traffic) -> None:
        self.node = self.destination = self.sends_from = self.receives_at = node
        self._clock = traffic.clock

    def take(self, channel: Channel, message: Message) -> None:
        channel.user.dataflow.handle(message, self._clock.now + channel.edge.settling)


class InstanceActor(Actor):
    """Serves its messages in order, on a CPU that it shares with its node's other busy instances.

    If it has an `only_input`, it leaves messages in that channel while it is busy, and so need not
    be woken for them. `work` counts the instructions done on each node.
    """

    def __init__(
        self,
        node: str,
        state: float,
        traffic: Traffic,
        cpus: Mapping[str, Cpu],
        effort: Callable[[str], float] | None,
    ) -> None:
        super().__init__(traffic.clock)
        self.actor: Actor | None = self
        self.only_input: Channel | None = None
        self.node = self.destination = self.sends_from = self.receives_at = node
        self.work: defaultdict[str, float] = defaultdict(float)
        self.executions = 0
        self._state, self._traffic, self._cpus, self._effort = state, traffic, cpus, effort
        self._is_busy = False
        self._inbox: deque[tuple[Channel, Message]] = deque()
        self._job: Job | None = None
        self._migration: tuple[Flow, str] | None = None

    @property
    def holds(self) -> int:
        return len(self._inbox) + (self._job is not None)

    def take(self, channel: Channel, message: Message) -> None:
        if self._is_busy:
            self._inbox.append((channel, message))
            return
        self._set_busy()
        instructions = channel.edge.instructions
        if self._effort:
            instructions *= self._effort(self.node)
        job = self._job = Job(self, instructions, self._handle, (channel, message))
        if instructions:
            self._cpus[self.node].start(job)
        else:
            self.at(self.clock.now, Job.end, job)

    def migrate(self, node: str, *, restarts: bool) -> None:
        """Move after the message that is being received or handled. New ones go there at once."""
        self.destination = node
        if restarts:
            self._crash()
            self._settle_at(node)
        elif not (self._is_busy or (self.only_input and self.only_input.under_way)):
            self._go_on()

    def follow_failures(self) -> None:
        """Lose all messages with its node. If its state is lost on the way, start afresh."""
        layout = self._traffic.layout
        if self._migration and layout.is_cut(self.node, self._migration[1]):
            self._crash()
            self._settle_at(self.destination)
        elif self.node in layout.down:
            self._crash()
            self._go_on()

    def _crash(self) -> None:
        if job := self._job:
            self._inbox.append(job.subject)
            self._cpus[self.node].cancel(job)
        if self._migration:
            self.clock.running.cancel(self._migration[0])
        self._job = self._migration = None
        while self._inbox:
            channel, message = self._inbox.popleft()
            channel.user.dataflow.lose(message, self.clock.now)

    def _set_busy(self) -> None:
        self._is_busy = True
        if self.only_input:
            self.only_input.is_paused, self.listens = True, None

    def _go_on(self) -> None:
        self._is_busy = False
        if self.destination != self.node:
            self._set_busy()
            self._move()
        elif self._inbox:
            self.take(*self._inbox.popleft())
        elif self.only_input:
            self.only_input.is_paused = False
            self.only_input.deliver()

    def _handle(self, item: tuple[Channel, Message]) -> None:
        if self._job and self._job.flops:
            self.work[self.node] += self._job.flops
            self.executions += 1
        user, self._job = item[0].user, None
        user.send(user.dataflow.handle(item[1], self.clock.now), self)
        self._go_on()

    def _move(self) -> None:
        traffic, node = self._traffic, self.destination
        if traffic.layout.is_cut(self.node, node):
            self._settle_at(node)
            return
        route = self.sends_from, traffic.layout.attachments.get(node, node)
        ends = traffic.hosts[route[0]], traffic.hosts[route[1]]
        traffic.sent[route] += self._state
        traffic.transfers += 1
        flow = Flow(ends, ceil(self._state), lambda _: self._settle_at(node), None)
        self._migration = flow, node
        self.at(self.clock.now, self.start, flow)

    def _settle_at(self, node: str) -> None:
        self.node, self._migration = node, None
        self.sends_from = self._traffic.layout.attachments.get(node, node)
        self.chores.append(partial(move_to, self._traffic.hosts[node]))
        self._go_on()
