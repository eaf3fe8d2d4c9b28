"""How an instance of a module serves its messages and migrates, in simulation and on real nodes."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple, Union

from watsapi.core.fog.layout import Layout


class Handle(NamedTuple):
    """The command to compute for a message, and then to call `finish`."""

    item: Any


class Lose(NamedTuple):
    """The command to end a message that a failure took, and its computing if that has begun."""

    item: Any


class Forward(NamedTuple):
    """The command to pass a message on to the instance's destination."""

    item: Any


class SendState(NamedTuple):
    """The command to send the state, or nothing if the way `is_cut`, and then to call `settle`."""

    target: str
    is_cut: bool


class Settle(NamedTuple):
    """The command to be on a node from now on, and to give up any state that is still crossing."""

    node: str


class Lodge(NamedTuple):
    """The command to start a container on a node and then to call `lodged`, or to end it there."""

    node: str
    is_wanted: bool


Command = Union[Handle, Lose, Forward, SendState, Settle, Lodge]


class Serving:
    """An instance's queue and whereabouts. Each method takes an event and returns commands.

    The instance starts its messages in order on its `node`, up to `threads` at once. When the
    policy gives it another `destination`, it finishes the `current` ones and stands still while its
    state crosses. New messages go to the destination at once, and wait there. A failure takes all
    that it holds.

    One that `has_container` also stands still while that starts. `lodging` names the node that the
    container is on, and the first container is there from the start. An instance that `is_retired`
    keeps its container only for as long as it has messages.

    A simulation has one of these for each instance. On a testbed every node has its own, which acts
    only for that node, `here`. An `item` is a shell's own record of a message.
    """

    def __init__(
        self,
        node: str,
        layout: Layout,
        here: str | None = None,
        threads: int = 1,
        has_container: bool = False,
    ) -> None:
        self.node = self.destination = node
        self.current: list[Any] = []
        self.waiting: deque[Any] = deque()
        self.crosses_to: str | None = None
        self._layout, self._threads, self._here = layout, threads, here
        self.has_container, self.is_retired, self._is_ready = has_container, False, True
        self.lodging = node if has_container and here in (None, node) else None

    @property
    def holds(self) -> int:
        return len(self.current) + len(self.waiting)

    def receive(self, now: float, item: Any) -> list[Command]:
        self.waiting.append(item)
        return self._go_on(now)

    def finish(self, now: float, item: Any) -> list[Command]:
        self.current.remove(item)
        account = self._layout.accounts[self.node]
        account.work(now, account.jobs - 1)
        return (
            self._go_on(now)
            if self.waiting or self.is_retired or self.destination != self.node
            else []
        )

    def lodged(self, now: float, *, has_started: bool) -> list[Command]:
        """Hear of its container. One that could not start is tried again at the next event."""
        self._is_ready, self.lodging = has_started, self.lodging if has_started else None
        return self._go_on(now) if has_started else []

    def retire(self, now: float) -> list[Command]:
        self.is_retired = True
        return self._go_on(now)

    def migrate(self, now: float, node: str, *, restarts: bool) -> list[Command]:
        """Follow the policy to another node. An instance that `restarts` there has no state."""
        if self._here and (self.crosses_to or self.node != self._here):
            # This node cannot see the state, and takes it to have come where it was last sent.
            self.node, self.crosses_to = self.destination, node
        self.destination, self.is_retired = node, False
        return self._restart(now) if restarts else self._go_on(now)

    def settle(self, now: float, node: str) -> list[Command]:
        """Take the state's arrival at a node."""
        self.node, self.crosses_to = node, None
        return [Settle(node), *self._go_on(now)]

    def follow_failures(self, now: float) -> list[Command]:
        """Take the news that a node or a link has gone down."""
        if self.crosses_to and self._layout.is_cut(self.node, self.crosses_to):
            return self._restart(now)
        return self._go_on(now)

    def _restart(self, now: float) -> list[Command]:
        return self._lose_all(now) + self.settle(now, self.destination)

    def _lose_all(self, now: float) -> list[Command]:
        if self.current:
            account = self._layout.accounts[self.node]
            account.work(now, account.jobs - len(self.current))
        lost: list[Command] = [Lose(item) for item in (*self.waiting, *self.current)]
        self.waiting, self.current = deque(), []
        return lost + self._lodge(None)

    def _lodge(self, node: str | None) -> list[Command]:
        """Have its container on a node, or on none."""
        if not self.has_container or node == self.lodging:
            return []
        commands: list[Command] = [Lodge(self.lodging, False)] if self.lodging else []
        self.lodging, self._is_ready = node, False
        return commands + ([Lodge(node, True)] if node else [])

    def _go_on(self, now: float) -> list[Command]:
        """Do what is next, if anything can be done."""
        node, here, commands = self.node, self._here, []
        if not self.crosses_to and here in (None, node):
            if node in self._layout.down:
                commands = self._lose_all(now)
            if self.destination == node:
                account = self._layout.accounts[node]
                if self.has_container and node not in self._layout.down:
                    commands += self._lodge(node if self.holds or not self.is_retired else None)
                while self.waiting and len(self.current) < self._threads and self._is_ready:
                    account.work(now, account.jobs + 1)
                    self.current.append(self.waiting.popleft())
                    commands.append(Handle(self.current[-1]))
            elif not self.current:
                target = self.crosses_to = self.destination
                commands += [
                    *self._lodge(None),
                    SendState(target, self._layout.is_cut(node, target)),
                ]
        while here and here != self.destination and self.waiting:
            commands.append(Forward(self.waiting.popleft()))
        return commands
