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


Command = Union[Handle, Lose, Forward, SendState, Settle]


class Serving:
    """An instance's queue and whereabouts. Each method takes an event and returns commands.

    The instance starts its messages in order on its `node`, up to `threads` at once.
    When the policy gives it another
    `destination`, it finishes the `current` ones and stands still while its state crosses. New
    messages go to the destination at once, and wait there. A failure takes all that it holds.

    A simulation has one of these for each instance. On a testbed every node has its own, which
    acts only for that node, `here`. An `item` is a shell's own record of a message.
    """

    def __init__(
        self, node: str, layout: Layout, here: str | None = None, threads: int = 1
    ) -> None:
        self.node = self.destination = node
        self.current: list[Any] = []
        self.waiting: deque[Any] = deque()
        self.crosses_to: str | None = None
        self._layout, self._threads, self._here = layout, threads, here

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
        return self._go_on(now) if self.waiting or self.destination != self.node else []

    def migrate(self, now: float, node: str, *, restarts: bool) -> list[Command]:
        """Follow the policy to another node. An instance that `restarts` there has no state."""
        if self._here and (self.crosses_to or self.node != self._here):
            # This node cannot see the state, and takes it to have come where it was last sent.
            self.node, self.crosses_to = self.destination, node
        self.destination = node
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
        return lost

    def _go_on(self, now: float) -> list[Command]:
        """Do what is next, if anything can be done."""
        node, here, commands = self.node, self._here, []
        if not self.crosses_to and here in (None, node):
            if node in self._layout.down:
                commands = self._lose_all(now)
            if self.destination == node:
                account = self._layout.accounts[node]
                while self.waiting and len(self.current) < self._threads:
                    account.work(now, account.jobs + 1)
                    self.current.append(self.waiting.popleft())
                    commands.append(Handle(self.current[-1]))
            elif not self.current:
                target = self.crosses_to = self.destination
                commands.append(SendState(target, self._layout.is_cut(node, target)))
        while here and here != self.destination and self.waiting:
            commands.append(Forward(self.waiting.popleft()))
        return commands
