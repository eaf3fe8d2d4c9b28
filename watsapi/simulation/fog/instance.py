"""The actors that are instances of modules, and the sensors and actuators on users' devices."""

from collections.abc import Callable, Mapping
from functools import partial

from watsapi.core.fog.dataflow import Message, ModuleSpec
from watsapi.core.fog.serving import Command, Handle, Lodge, Lose, SendState, Serving, Settle
from watsapi.simulation.backends.agenda import Actor, Flow
from watsapi.simulation.containers import ContainerHost
from watsapi.simulation.cpus import Cpu, Job
from watsapi.simulation.engine import Engine
from watsapi.simulation.fog.channel import Channel, Traffic, User


class Peripheral:
    """A sensor or an actuator. It computes nothing, so it needs no actor."""

    actor: Actor | None = None

    def __init__(self, node: str, traffic: Traffic) -> None:
        self.node = self.destination = node
        self._agenda = traffic.agenda

    def take(self, channel: Channel, message: Message) -> None:
        channel.user.dataflow.handle(message, self._agenda.now + channel.edge.settling)


class InstanceActor(Actor):
    """The actor that carries out an instance's `Serving`. Its items are jobs."""

    def __init__(
        self,
        node: str,
        module: ModuleSpec,
        traffic: Traffic,
        cpus: Mapping[str, Cpu],
        effort: Callable[[str], float] | None,
        lodgings: Mapping[str, ContainerHost],
    ) -> None:
        super().__init__(traffic.agenda)
        self.actor: Actor | None = self
        self.serving = Serving(node, traffic.layout, None, module.threads, bool(module.container))
        self.executions = 0
        self.node = self.destination = node
        self._state, self._traffic, self._cpus, self._effort = module.state, traffic, cpus, effort
        self._crossing: Flow | None = None
        self._function, self._lodgings, self._is_occupied = module.container, lodgings, False

    def begin_warm(self) -> None:
        if self._function:
            self._lodgings[self.node].containers.adopt(self, self._function)
            self._obey([])

    def hear_of_container(self, *, has_started: bool) -> None:
        self._obey(self.serving.lodged(self.agenda.now, has_started=has_started))

    def retire(self) -> None:
        self._obey(self.serving.retire(self.agenda.now))

    def run(self, engine: Engine) -> None:
        while True:
            self.serve()
            engine.move_to(engine.hosts[self.node])

    def take(self, channel: Channel, message: Message) -> None:
        job = Job(self, channel.edge.instructions, self._finish, None)
        job.subject = job, channel.user, message
        self._obey(self.serving.receive(self.agenda.now, job))

    def migrate(self, node: str, *, restarts: bool) -> None:
        self.destination = node
        self._obey(self.serving.migrate(self.agenda.now, node, restarts=restarts))

    def follow_failures(self) -> None:
        self._is_occupied = False
        del self._traffic.occupied[self.follow_failures]
        self._obey(self.serving.follow_failures(self.agenda.now))

    def _finish(self, subject: tuple[Job, User, Message]) -> None:
        job, user, message = subject
        job.subject = None
        self.executions += job.flops > 0
        user.send(user.dataflow.handle(message, self.agenda.now), self)
        if commands := self.serving.finish(self.agenda.now, job):
            self._obey(commands)

    def _obey(self, commands: list[Command]) -> None:
        for command in commands:
            if type(command) is Handle:
                self._compute(command.item)
            elif type(command) is Lose:
                job, user, message = command.item.subject
                self._cpus[self.node].cancel(job)
                user.dataflow.lose(message, self.agenda.now)
            elif type(command) is SendState:
                self._send_state(*command)
            elif type(command) is Lodge and self._function:
                host = self._lodgings[command.node]
                host.request(self, self._function) if command.is_wanted else host.release(self)
            elif type(command) is Settle:
                if self._crossing:
                    self.agenda.cancel(self._crossing)
                self.node, self._crossing = command.node, None
                self.stop_serving()
        if not self._is_occupied and (self.serving.current or self._crossing or self._function):
            self._is_occupied = True
            self._traffic.occupied[self.follow_failures] = None

    def _compute(self, job: Job) -> None:
        if (switches := self._traffic.switches) and self.node in switches:
            if job.is_cancelled:
                return
            if not switches[self.node].is_on:
                switches[self.node].waiting[partial(self._compute, job)] = None
                return
        if self._effort:
            job.flops *= self._effort(self.node)
        if job.flops:
            self._cpus[self.node].start(job)
        else:
            self.at(self.agenda.now, Job.end, job)

    def _send_state(self, node: str, is_cut: bool) -> None:
        def arrive(_: object = None) -> None:
            self._obey(self.serving.settle(self.agenda.now, node))

        if is_cut:
            arrive()
            return
        self._crossing = self._traffic.flow(self.node, node, self._state, arrive)
        self.agenda.start(self._crossing)
