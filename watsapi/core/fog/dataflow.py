"""The messages of one user's application: which follows which, and how long its loops take."""

from __future__ import annotations

from random import Random
from typing import NamedTuple, Sequence, Tuple

from watsapi.core.accounts import AccountLog
from watsapi.core.functions import Function

REPLICA = " replica "
# A pass round a loop that a message is part of: the loop, the edges taken, and when it began.
Mark = Tuple[int, int, float]
# The edge that it travels along, and its marks.
Message = Tuple[int, Sequence[Mark]]
# Why a pass did not finish. One that is `UNSENSED` never began, as its device was down or the
# message that would have set it off was lost.
LOST, UNSENSED, UNDER_WAY = "lost", "unsensed", "under_way"


class EdgeSpec(NamedTuple):
    """An edge of an application. Each message handled at its target sets off its `followers`.

    An edge with a `period` sends by the clock instead. `lag` is its sensor's latency, and
    `settling` its actuator's. `rate` is its messages a second at the most.
    """

    source: str
    target: str
    instructions: float
    size: float
    share: float
    period: float
    lag: float
    settling: float
    rate: float
    followers: Sequence[int]


class ModuleSpec(NamedTuple):
    """A module. All users share its `replicas`, if any, and take the nearest or each `in_turn`."""

    name: str
    reserves: float
    runs_on: str
    state: float
    needs: Sequence[float]
    replicas: int
    in_turn: bool
    has_kernel: bool
    threads: int = 1
    container: Function | None = None


class ApplicationSpec(NamedTuple):
    """An application, with `modules` in the order of the data flow and the edges of its `loops`."""

    name: str
    delay_sensitive: bool
    modules: Sequence[ModuleSpec]
    edges: Sequence[EdgeSpec]
    loops: Sequence[Sequence[int]]
    deadlines: Sequence[float]

    def replica(self, number: int) -> str:
        """Name the owner of a shared module's instance. They count from 0."""
        return f"{self.name}{REPLICA}{number + 1}"


class Tally(NamedTuple):
    """What became of one user's messages and passes, as far as one `Dataflow` saw.

    `passes` has a (loop, end, delay) row for each that finished. `open` counts the marks that were
    sent less those that were received. `broken` has the marks that failures stopped, with the cause
    and the expected number of passes. `resumed` has those that went on by the clock, and when.
    """

    sent: int
    delivered: int
    lost: int
    passes: Sequence[tuple[int, float, float]]
    open: Sequence[tuple[Mark, int]]
    broken: Sequence[tuple[Mark, str, float]]
    resumed: Sequence[tuple[Mark, float]]


class Measured(NamedTuple):
    """What a simulation or one real node saw of a run.

    `accounts` has each node's log, and `sent` has the bytes on each `Course`.
    """

    tallies: Sequence[tuple[str, Tally]]
    accounts: Sequence[tuple[str, AccountLog]]
    sent: Sequence[tuple[str, str, Sequence[str], float]]
    executions: int
    transfers: int


class Dataflow:
    """The messages and passes of one user. A shell carries the messages that this returns.

    Passes begin only while `is_observed`. As their timing travels in the messages, each node may
    have its own `Dataflow`, and their tallies add up.
    """

    def __init__(self, application: ApplicationSpec, user: str, seed: int) -> None:
        self.edges, self._loops = application.edges, application.loops
        self.is_observed = True
        self.passes: list[tuple[int, float, float]] = []
        self._sent = self._delivered = self._lost = 0
        self._open: dict[Mark, int] = {}
        self._broken: list[tuple[Mark, str, float]] = []
        self._resumed: list[tuple[Mark, float]] = []
        self._starts = [
            [loop for loop, edges in enumerate(self._loops) if edges[0] == edge]
            for edge in range(len(self.edges))
        ]
        self._held: list[dict[int, Mark]] = [{} for _ in self.edges]
        self._chances = {
            index: Random(f"selection/{seed}/{user}/{edge.source}/{edge.target}").random
            for index, edge in enumerate(self.edges)
            if edge.share < 1
        }

    @property
    def tally(self) -> Tally:
        counts = self._sent, self._delivered, self._lost
        return Tally(*counts, self.passes, list(self._open.items()), self._broken, self._resumed)

    def lose(self, message: Message, now: float) -> None:
        """End a message that a failure took, with its passes and those it would have begun."""
        self._lost += 1
        for loop, taken, began in message[1]:
            self._count((loop, taken, began), -1)
            self._broken.append(((loop, taken, began), LOST, 1.0))
        for follower in self.edges[message[0]].followers:
            self.skip(follower, now)

    def skip(self, edge: int, now: float, chance: float = 1.0) -> None:
        """Note that a failure kept an edge from sending, so the passes after it never began."""
        for loop in self._starts[edge] if self.is_observed else ():
            self._broken.append(((loop, 0, now), UNSENSED, chance))
        for follower in self.edges[edge].followers:
            self.skip(follower, now, chance * self.edges[edge].share)

    def tick(self, edge: int, now: float) -> list[Message]:
        """Send by the clock. A pass that has waited for this is not charged for the wait."""
        held, self._held[edge] = self._held[edge], {}
        marks = [(loop, taken, now - spent) for loop, taken, spent in held.values()]
        self._resumed += [(mark, now) for mark in marks]
        return self._send([edge], marks, now)

    def handle(self, message: Message, now: float) -> list[Message]:
        """End a message: stop or pause the passes that it is part of, and send what follows it."""
        edge, marks = message
        self._delivered += 1
        for loop, taken, began in marks:
            self._count((loop, taken, began), -1)
            edges = self._loops[loop]
            if taken == len(edges):
                self.passes.append((loop, now, now - began))
            elif self.edges[edges[taken]].period:
                self._held[edges[taken]][loop] = loop, taken, now - began
        followers = self.edges[edge].followers
        return self._send(followers, marks, now) if followers else []

    def _send(self, edges: Sequence[int], before: Sequence[Mark], now: float) -> list[Message]:
        messages: list[Message] = []
        for edge in edges:
            if edge in self._chances and self._chances[edge]() >= self.edges[edge].share:
                continue
            marks = []
            for loop, taken, began in before:
                if taken < len(self._loops[loop]) and self._loops[loop][taken] == edge:
                    marks.append((loop, taken + 1, began))
            for loop in self._starts[edge] if self.is_observed else ():
                marks.append((loop, 1, now))
            for mark in marks:
                self._count(mark, 1)
            self._sent += 1
            messages.append((edge, marks))
        return messages

    def _count(self, mark: Mark, change: int) -> None:
        count = self._open.pop(mark, 0) + change
        if count:
            self._open[mark] = count
