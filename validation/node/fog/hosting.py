"""A node's part in a fog: its sensors and actuators, and the instances that are placed on it."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from functools import partial
from math import ceil
from queue import Empty, Queue
from typing import Any, Mapping, Sequence

from watsapi.core.fog.dataflow import ApplicationSpec, Dataflow, Measured, Message, ModuleSpec
from watsapi.core.fog.layout import Course, Key, Layout, Update
from watsapi.core.fog.observing import Observation
from watsapi.core.fog.serving import Command, Forward, Handle, Lodge, Lose, SendState, Serving
from watsapi.core.node_queue import PLAIN
from watsapi.core.power import ON, PowerState
from watsapi.validation.node.containers import Lodger
from watsapi.validation.node.cores import Cores, Work
from watsapi.validation.node.fog.orders import FogOrders, HostReport, Letter, Observe, Start, State
from watsapi.validation.node.messages import Compute, ForFog, Pull, Reach, Result
from watsapi.validation.node.peers import Outbox, Peer
from watsapi.validation.node.slot import Slots
from watsapi.workloads.kernels.loading import Job, KernelError


class _Item:
    """A message that an instance holds. Two that look alike are still two."""

    def __init__(self, letter: Letter, data: bytes) -> None:
        self.letter, self.data = letter, data


class _Lodger(Lodger):
    """An instance's wish for a container. It goes into the `news` once it has been answered."""

    def __init__(self, key: Key, news: Queue[Any]) -> None:
        self.key, self._news = key, news
        self.slots: Slots | None = None

    def granted(self, slots: Slots, cold: Sequence[float]) -> None:
        self.slots = slots
        self._news.put((self, b"", None))

    def refused(self, error: str) -> None:
        self._news.put((self, b"", None))


class FogHost:
    """A node's shell. One thread takes all that happens from `news`, as (message, data, reply)."""

    def __init__(
        self,
        orders: FogOrders,
        node: str,
        peers: Mapping[str, Peer],
        cores: Cores,
        news: Queue[Any],
    ) -> None:
        spec = self._spec = orders.spec
        self._orders, self._node, self._cores, self._news = orders, node, cores, news
        [self._host] = [host for host in spec.hosts if host.name == node]
        self._layout, self._updates = Layout(orders.ways, [self._host], spec.mending), 0
        self._outboxes = {n[5:]: Outbox(peer) for n, peer in peers.items() if n.startswith("data ")}
        self._applications = {user: spec.applications[i] for user, i in spec.users.items()}
        self._dataflows = {
            user: Dataflow(application, user, orders.seed)
            for user, application in self._applications.items()
        }
        self._lodgers: dict[Key, _Lodger] = {}
        self._instances: dict[Key, Serving] = {}
        self._early: list[State] = []  # These have overtaken the update that sent them here.
        # The messages and the instructions that this node has sent to each instance.
        self._posted: defaultdict[Key, list[float]] = defaultdict(lambda: [0, 0.0])
        self._sent: defaultdict[Course, float] = defaultdict(float)
        self._counts: Counter[str] = Counter()
        self._deliveries: list[tuple[float, float, float, int]] = []
        self._began, self._cloud = 0.0, spec.hosts[0].name

    def run(self) -> HostReport:
        overtaking = []  # Other nodes may have started before this one is told to.
        news = self._news.get()
        while not isinstance(news[0], Start):
            overtaking.append(news)
            news = self._news.get()
        for early in overtaking:
            self._news.put(early)
        start = news[0]
        self._began, end = start.at, self._spec.duration
        if self._cores.containers:
            self._cores.containers.serves_fog = True
        self._cores.begin(
            self._host.power, start.at, lambda state: self._news.put((state, b"", None))
        )
        self._layout.apply(Update(start.update.moves), 0.0)
        for owner, module, node, _ in start.update.moves:
            self._add((owner, module), node)
        for key in (key for key, instance in self._instances.items() if instance.lodging):
            function, host = self._spec.module(*key).container, self._cores.containers
            assert function
            assert host
            host.containers.adopt(self._lodgers.setdefault(key, _Lodger(key, self._news)), function)
        self._update(start.update._replace(moves=()), 0.0)
        ticks = [
            (beat + self._dataflows[user].edges[edge].lag, beat, user, edge)
            for user, edge, beats in self._orders.beats
            for beat in beats
        ]
        for due, beat, user, edge in sorted(tick for tick in ticks if tick[0] < end):
            self._serve(due)
            source = user, self._dataflows[user].edges[edge].source
            if self._layout.nodes.get(source, user) != self._node:
                continue
            if self._node in self._layout.down:
                self._dataflows[user].skip(edge, beat)
            else:
                self._send(user, self._dataflows[user].tick(edge, beat))
        overrun = self._now() - end
        self._serve(end)
        self._cores.drop(None)
        tallies = [(user, dataflow.tally) for user, dataflow in self._dataflows.items()]
        sent, counts = [(*ends, size) for ends, size in self._sent.items()], self._counts
        measured = Measured(tallies, self._layout.logs(end), sent, counts["jobs"], counts["sends"])
        return HostReport(measured, counts["behind"], self._deliveries, overrun)

    def _now(self) -> float:
        return time.monotonic() - self._began

    def _serve(self, until: float) -> None:
        while self._now() < until:
            try:
                message, data, reply = self._news.get(timeout=max(0.0, until - self._now()))
            except Empty:
                return
            self._hear(message, data, reply)

    def _hear(self, message: object, data: bytes, reply: Any) -> None:
        if isinstance(message, Letter):
            latency = self._layout.way(message.source, self._node).latency
            self._deliveries.append((message.sent, self._now(), latency, len(data)))
            self._receive(message, data)
        elif isinstance(message, Result):
            reply(message, data)
        elif isinstance(message, State):
            self._early.append(message)
            self._settle()
        elif isinstance(message, _Lodger):
            self._hear_of_container(message)
        elif isinstance(message, PowerState):
            self._layout.accounts[self._node].follow(self._now(), message)
        elif isinstance(message, Pull):
            self._sent[self._layout.course(self._cloud, self._node)] += message.size
        elif isinstance(message, Observe):
            reply(self._observation(is_whole=message.is_whole))
        elif isinstance(message, Update):
            self._update(message, self._now())

    def _update(self, update: Update, now: float) -> None:
        self._layout.apply(update, now)
        self._updates += 1
        if self._cores.containers:
            self._cores.containers.act_out(
                Reach(self._layout.is_cut(self._cloud, self._node), False)
            )
        for node, order in update.orders:
            if node == self._node and self._cores.switch:
                self._cores.switch.obey(order)
        for user, _, is_observed in update.hand_overs:
            self._dataflows[user].is_observed = is_observed
        for owner, module, node, restarts in update.moves:
            key = owner, module
            if key not in self._instances:
                self._add(key, node).lodging = None
            self._obey(key, self._instances[key].migrate(now, node, restarts=restarts))
        for key in ((o, m) for o, m in update.retired if (o, m) in self._instances):
            self._obey(key, self._instances[key].retire(now))
        for key, instance in self._instances.items() if update.switches else ():
            self._obey(key, instance.follow_failures(now))
        self._settle()

    def _add(self, key: Key, node: str) -> Serving:
        module = self._spec.module(*key)
        self._instances[key] = Serving(
            node, self._layout, self._node, module.threads, bool(module.container)
        )
        return self._instances[key]

    def _lodge(self, key: Key, *, is_wanted: bool) -> None:
        host = self._cores.containers
        assert host
        if is_wanted:
            lodger = self._lodgers[key] = _Lodger(key, self._news)
            host.call(host.containers.request, lodger, self._spec.module(*key).container)
        else:
            host.call(host.containers.release, self._lodgers.pop(key))

    def _hear_of_container(self, lodger: _Lodger) -> None:
        if self._lodgers.get(lodger.key) is lodger:
            instance, has_started = self._instances[lodger.key], bool(lodger.slots)
            self._obey(lodger.key, instance.lodged(self._now(), has_started=has_started))

    def _settle(self) -> None:
        """Take in the states that have come, once we have had the update that sent each of them."""
        for state in [state for state in self._early if state.updates <= self._updates]:
            self._early.remove(state)
            self._obey(state[:2], self._instances[state[:2]].settle(self._now(), self._node))

    def _obey(self, key: Key, commands: list[Command]) -> None:
        for command in commands:
            if isinstance(command, Handle):
                self._compute(key, command.item)
            elif isinstance(command, Lose):
                letter = command.item.letter
                self._dataflows[letter.user].lose(letter.message, self._now())
            elif isinstance(command, Forward):
                self._post(command.item.letter, command.item.data)
            elif isinstance(command, Lodge):
                self._lodge(key, is_wanted=command.is_wanted)
            elif isinstance(command, SendState):
                data = bytes(0 if command.is_cut else ceil(self._spec.module(*key).state))
                self._transmit(command.target, State(*key, self._updates), data)

    def _module(self, letter: Letter) -> ModuleSpec | None:
        return _target(self._applications[letter.user], letter.message)

    def _send(self, user: str, messages: list[Message], output: bytes | None = None) -> None:
        """Messages carry a kernel's real `output`, or else padding."""
        application, pick = self._applications[user], self._layout.replica
        for message in messages:
            edge, module, owner = application.edges[message[0]], _target(application, message), user
            if module:
                owners = self._layout.owners(application, module, user)
                owner = pick(self._node, owners, module.name, in_turn=module.in_turn)
                self._posted[owner, module.name][0] += 1
                self._posted[owner, module.name][1] += edge.instructions
            data = bytes(ceil(edge.size)) if output is None else output
            self._post(Letter(user, owner, message, self._node), data)

    def _post(self, letter: Letter, data: bytes) -> None:
        module = self._module(letter)
        node = self._layout.nodes[letter.owner, module.name] if module else letter.user
        if self._layout.is_cut(self._node, node):
            self._dataflows[letter.user].lose(letter.message, self._now())
        elif node == self._node:
            self._receive(letter._replace(source=node), data)
        else:
            self._transmit(node, letter._replace(source=self._node, sent=self._now()), data)

    def _transmit(self, node: str, message: object, data: bytes) -> None:
        self._sent[self._layout.course(self._node, node)] += len(data)
        self._counts["sends"] += 1
        self._outboxes[node].send(ForFog(message), data)

    def _receive(self, letter: Letter, data: bytes) -> None:
        dataflow, module = self._dataflows[letter.user], self._module(letter)
        if self._layout.is_cut(letter.source, self._node):
            dataflow.lose(letter.message, self._now())
        elif module:
            key = letter.owner, module.name
            self._obey(key, self._instances[key].receive(self._now(), _Item(letter, data)))
        else:
            dataflow.handle(
                letter.message, self._now() + dataflow.edges[letter.message[0]].settling
            )

    def _compute(self, key: Key, item: _Item) -> None:
        module, application = self._module(item.letter), self._applications[item.letter.user]
        flops = application.edges[item.letter.message[0]].instructions
        done = partial(self._end, key, item)
        is_on = self._layout.accounts[self._node].power.mode == ON
        if is_on and not (flops or (module and module.has_kernel)):
            self._news.put((Result(0, "completed", "", 0.0, 0.0, False, (), (), ()), b"", done))
            return
        self._counts["jobs"] += 1
        seed, name = f"{self._orders.seed}/{self._counts['jobs']}", f"{application.name}/{key[1]}"
        job = Job(flops, 0, "", seed, self._orders.timeout, [name], ())
        order = Compute(0, job, PLAIN, (), False, flops, 0.0, 0, None, None, False)
        work = Work(order, item.data, lambda *both: self._news.put((*both, done)))
        work.slots = self._lodgers[key].slots if key in self._lodgers else None
        self._cores.submit(work)

    def _end(self, key: Key, item: _Item, result: Result, output: bytes) -> None:
        instance, letter, module = self._instances[key], item.letter, self._module(item.letter)
        if result.error and item in instance.current:
            raise KernelError(f"{key[1]}: {result.error}")
        if item in instance.current:  # Otherwise a failure has taken it.
            self._counts["behind"] += result.is_behind
            following = self._dataflows[letter.user].handle(letter.message, self._now())
            self._send(letter.user, following, output if module and module.has_kernel else None)
            self._obey(key, instance.finish(self._now(), item))

    def _observation(self, *, is_whole: bool) -> Observation:
        readings = self._layout.readings(None, self._now())
        if not is_whole:
            return Observation(readings)
        instances = [
            (*key, instance.holds, int(self._posted[key][0]), self._posted[key][1])
            for key, instance in self._instances.items()
        ]
        loops = [
            (user, len(dataflow.passes), sum(delay for _, _, delay in dataflow.passes))
            for user, dataflow in self._dataflows.items()
        ]
        return Observation(readings, instances, loops)


def _target(application: ApplicationSpec, message: Message) -> ModuleSpec | None:
    """Return the module that a message is for, or None if it is for an actuator."""
    name = application.edges[message[0]].target
    return next((module for module in application.modules if module.name == name), None)
