"""A node's part in a fog: its sensors and actuators, and the instances that are placed on it."""

from __future__ import annotations

import time
from collections import Counter, defaultdict, deque
from functools import partial
from math import ceil
from queue import Empty, Queue
from typing import Any, Mapping

from watsapi.core.dataflow import ApplicationSpec, Dataflow, Measured, Message, ModuleSpec
from watsapi.core.layout import Key, Layout, Update
from watsapi.core.placer import Observation
from watsapi.validation.node.cores import Cores, Work
from watsapi.validation.node.fog.orders import FogOrders, HostReport, Letter, Observe, Start, State
from watsapi.validation.node.messages import Compute, ForFog, Result
from watsapi.validation.node.peers import Outbox, Peer
from watsapi.workloads.kernels.loading import Job, KernelError


class _Instance:
    """What a node has of an instance. Its first message is being handled while it `is_busy`."""

    def __init__(self) -> None:
        self.inbox: deque[tuple[Letter, bytes]] = deque()
        self.is_busy, self.messages, self.instructions = False, 0, 0.0
        # With its state here, how many updates must have come before it may move on.
        self.here_since: int | None = None


class FogHost:
    """One thread takes all that happens from `news`, as (message, data, reply) triples."""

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
        self._layout, self._updates = Layout(orders.ways), 0
        self._outboxes = {n[5:]: Outbox(peer) for n, peer in peers.items() if n.startswith("data ")}
        self._applications = {user: spec.applications[i] for user, i in spec.users.items()}
        self._dataflows = {
            user: Dataflow(application, user, orders.seed)
            for user, application in self._applications.items()
        }
        self._states = {
            (owner, module.name): module.state
            for user, application in self._applications.items()
            for module in application.modules
            for owner in application.owners(module, user)
        }
        self._instances: defaultdict[Key, _Instance] = defaultdict(_Instance)
        self._speed = next(host.speed for host in spec.hosts if host.name == node)
        self._sent: defaultdict[tuple[str, str], float] = defaultdict(float)
        self._counts: Counter[str] = Counter()
        self._deliveries: list[tuple[float, float, float, int]] = []
        self._work = self._began = 0.0

    def run(self) -> HostReport:
        start: Start = self._news.get()[0]
        self._began, end = start.at, self._spec.duration
        self._update(start.update)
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
        self._serve(end)
        self._cores.drop(None)
        tallies = [(user, dataflow.tally) for user, dataflow in self._dataflows.items()]
        sent, counts = [(*ends, size) for ends, size in self._sent.items()], self._counts
        work = [(self._node, self._work)]
        measured = Measured(tallies, work, sent, counts["jobs"], counts["sends"])
        return HostReport(measured, counts["behind"], self._deliveries)

    def _now(self) -> float:
        return time.monotonic() - self._began

    def _serve(self, until: float) -> None:
        while self._now() < until:
            try:
                message, data, reply = self._news.get(timeout=max(0.0, until - self._now()))
            except Empty:
                return
            if isinstance(message, Letter):
                latency = self._layout.way(message.source, self._node).latency
                self._deliveries.append((message.sent, self._now(), latency, len(data)))
                self._receive(message, data)
            elif isinstance(message, Result):
                reply(message, data)
            elif isinstance(message, State):
                self._instances[message[:2]].here_since = message.updates
                self._go_on(message[:2])
            elif isinstance(message, Observe):
                reply(self._observation())
            else:
                self._update(message)

    def _update(self, update: Update) -> None:
        self._layout.apply(update)
        self._updates += 1
        for user, _, is_observed in update.hand_overs:
            self._dataflows[user].is_observed = is_observed
        for owner, module, node, restarts in update.moves:
            if restarts:
                self._crash((owner, module))
                self._instances[owner, module].here_since = 0 if node == self._node else None
        for key in list(self._instances):
            if self._node in self._layout.down:
                self._crash(key)
            self._go_on(key)

    def _crash(self, key: Key) -> None:
        instance = self._instances[key]
        while instance.inbox:
            letter = instance.inbox.popleft()[0]
            self._dataflows[letter.user].lose(letter.message, self._now())
        instance.is_busy = False

    def _module(self, letter: Letter) -> ModuleSpec | None:
        return _target(self._applications[letter.user], letter.message)

    def _send(self, user: str, messages: list[Message], output: bytes | None = None) -> None:
        """Messages carry a kernel's real `output`, or else padding."""
        application, pick = self._applications[user], self._layout.replica
        for message in messages:
            edge, module, owner = application.edges[message[0]], _target(application, message), user
            if module:
                owners = application.owners(module, user)
                owner = pick(self._node, owners, module.name, in_turn=module.in_turn)
                instance = self._instances[owner, module.name]
                instance.messages += 1
                instance.instructions += edge.instructions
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
        places = self._layout.attachments
        self._sent[places.get(self._node, self._node), places.get(node, node)] += len(data)
        self._counts["sends"] += 1
        self._outboxes[node].send(ForFog(message), data)

    def _receive(self, letter: Letter, data: bytes) -> None:
        dataflow, module = self._dataflows[letter.user], self._module(letter)
        if self._layout.is_cut(letter.source, self._node):
            dataflow.lose(letter.message, self._now())
        elif module:
            self._instances[letter.owner, module.name].inbox.append((letter, data))
            self._go_on((letter.owner, module.name))
        else:
            dataflow.handle(
                letter.message, self._now() + dataflow.edges[letter.message[0]].settling
            )

    def _go_on(self, key: Key) -> None:
        """Handle an instance's next message, or else send it and its messages where it belongs."""
        instance, node = self._instances[key], self._layout.nodes[key]
        if instance.is_busy or (instance.here_since or 0) > self._updates:
            return
        if node != self._node:
            if instance.here_since is not None:
                instance.here_since = None
                self._transmit(node, State(*key, self._updates), bytes(ceil(self._states[key])))
            while instance.inbox:
                self._post(*instance.inbox.popleft())
        elif instance.inbox and instance.here_since is not None:
            instance.is_busy = True
            self._compute(key, instance.inbox[0])

    def _compute(self, key: Key, item: tuple[Letter, bytes]) -> None:
        (letter, data), module = item, self._module(item[0])
        application = self._applications[letter.user]
        flops, done = (
            application.edges[letter.message[0]].instructions,
            partial(self._end, key, item),
        )
        if not (flops or (module and module.has_kernel)):
            self._news.put((Result(0, "completed", "", 0.0, 0.0, False, ()), b"", done))
            return
        self._counts["jobs"] += 1
        seed, names = (
            f"{self._orders.seed}/{self._counts['jobs']}",
            [f"{application.name}/{key[1]}"],
        )
        job = Job(flops, 0, "", seed, self._orders.timeout, names, ())
        order = Compute(0, job, (), (), False, flops, 0, None)
        self._cores.submit(Work(order, data, lambda *both: self._news.put((*both, done))))

    def _end(self, key: Key, item: tuple[Letter, bytes], result: Result, output: bytes) -> None:
        instance, letter, module = self._instances[key], item[0], self._module(item[0])
        if result.error:
            raise KernelError(f"{key[1]}: {result.error}")
        if not (instance.inbox and instance.inbox[0] is item):
            return  # It was lost with a failure.
        dataflow = self._dataflows[letter.user]
        stated = dataflow.edges[letter.message[0]].instructions
        self._work += (
            stated if self._orders.is_paced else (result.finish - result.start) * self._speed
        )
        self._counts["behind"] += result.is_behind
        instance.inbox.popleft()
        following = dataflow.handle(letter.message, self._now())
        self._send(letter.user, following, output if module and module.has_kernel else None)
        instance.is_busy = False
        self._go_on(key)

    def _observation(self) -> Observation:
        instances = [
            (*key, len(i.inbox), i.messages, i.instructions) for key, i in self._instances.items()
        ]
        loops = [
            (user, len(dataflow.passes), sum(delay for _, _, delay in dataflow.passes))
            for user, dataflow in self._dataflows.items()
        ]
        return Observation([(self._node, self._work)], instances, loops)


def _target(application: ApplicationSpec, message: Message) -> ModuleSpec | None:
    """Return the module that a message is for, or None if it is for an actuator."""
    name = application.edges[message[0]].target
    return next((module for module in application.modules if module.name == name), None)
