"""The messages of one user's application: which follows which, and how long its loops take."""

from __future__ import annotations

from random import Random
from typing import NamedTuple, Sequence, Tuple

# A pass round a loop that a message is part of: the loop, the edges taken, and when it began.
Mark = Tuple[int, int, float]
# The edge that it travels along, and its marks.
Message = Tuple[int, Sequence[Mark]]


class EdgeSpec(NamedTuple):
    """Each message handled at its target sets off the edges in `followers`.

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
    """One with `replicas` is shared by all users. Its messages go to the nearest, or `in_turn`."""

    name: str
    reserves: float
    runs_on: str
    state: float
    needs: Sequence[float]
    replicas: int
    in_turn: bool
    has_kernel: bool


class ApplicationSpec(NamedTuple):
    """`modules` are in the order of the data flow. `loops` has the edges of each loop."""

    name: str
    delay_sensitive: bool
    modules: Sequence[ModuleSpec]
    edges: Sequence[EdgeSpec]
    loops: Sequence[Sequence[int]]
    deadlines: Sequence[float]

    def owners(self, module: ModuleSpec, user: str) -> list[str]:
        """Name whose instances of a module serve a user: the user's own, or its replicas."""
        return [f"{self.name} replica {n + 1}" for n in range(module.replicas)] or [user]


class Tally(NamedTuple):
    """What became of one user's messages, and by loop of the passes that did not finish.

    `passes` has a (loop, end, delay) row for each that did. Of those that are `open` at the end,
    the `overdue` are past their deadline.
    """

    sent: int
    delivered: int
    lost: int
    passes: Sequence[tuple[int, float, float]]
    open: Sequence[int]
    overdue: Sequence[int]
    broken: Sequence[int]


class Measured(NamedTuple):
    """What a simulation or one real node saw of a run.

    `work` has instructions by node, and `sent` has bytes between two attachments.
    """

    tallies: Sequence[tuple[str, Tally]]
    work: Sequence[tuple[str, float]]
    sent: Sequence[tuple[str, str, float]]
    executions: int
    transfers: int


class Dataflow:
    """A shell carries the messages that this returns, and has their targets compute.

    Passes begin only while `is_observed`. As their timing travels in the messages, each node may
    have its own `Dataflow`, and their tallies add up. The run ends at `end`.
    """

    def __init__(self, application: ApplicationSpec, user: str, seed: int, end: float) -> None:
        self.edges, self._loops = application.edges, application.loops
        self.is_observed = True
        self.passes: list[tuple[int, float, float]] = []
        self._sent = self._delivered = self._lost = 0
        self._open, self._overdue, self._broken = ([0] * len(self._loops) for _ in range(3))
        self._in_time_from = [end - deadline for deadline in application.deadlines]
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
        return Tally(*counts, self.passes, self._open, self._overdue, self._broken)

    def lose(self, message: Message) -> None:
        self._lost += 1
        for loop, _, began in message[1]:
            self._open[loop] -= 1
            self._overdue[loop] -= began < self._in_time_from[loop]
            self._broken[loop] += 1

    def tick(self, edge: int, now: float) -> list[Message]:
        """Send by the clock. A pass that has waited for this is not charged for the wait."""
        held, self._held[edge] = self._held[edge], {}
        return self._send([edge], [(loop, n, now - spent) for loop, n, spent in held.values()], now)

    def handle(self, message: Message, now: float) -> list[Message]:
        """End a message: stop or pause the passes that it is part of, and send what follows it."""
        edge, marks = message
        self._delivered += 1
        for loop, taken, began in marks:
            self._open[loop] -= 1
            self._overdue[loop] -= began < self._in_time_from[loop]
            edges = self._loops[loop]
            if taken == len(edges):
                self.passes.append((loop, now, now - began))
            elif self.edges[edges[taken]].period:
                self._held[edges[taken]][loop] = loop, taken, now - began
        return self._send(self.edges[edge].followers, marks, now)

    def _send(self, edges: Sequence[int], before: Sequence[Mark], now: float) -> list[Message]:
        messages: list[Message] = []
        for edge in edges:
            if edge in self._chances and self._chances[edge]() >= self.edges[edge].share:
                continue
            marks = []
            for loop, taken, began in before:
                if edge in self._loops[loop][taken : taken + 1]:
                    marks.append((loop, taken + 1, began))
            for loop in self._starts[edge] if self.is_observed else ():
                marks.append((loop, 1, now))
            for loop, _, began in marks:
                self._open[loop] += 1
                self._overdue[loop] += began < self._in_time_from[loop]
            self._sent += 1
            messages.append((edge, marks))
        return messages
