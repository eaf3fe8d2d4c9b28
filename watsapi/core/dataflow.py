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


class ApplicationSpec(NamedTuple):
    """`loops` has the edges of each loop."""

    edges: Sequence[EdgeSpec]
    loops: Sequence[Sequence[int]]


class Dataflow:
    """A shell carries the messages that this returns, and has their targets compute.

    `passes` has a (loop, end, delay) row for each finished pass, and `open` counts those under way
    on each loop. Passes begin only while `is_observed`.
    """

    def __init__(self, application: ApplicationSpec, user: str, seed: int) -> None:
        self.edges, self._loops = application
        self.is_observed = True
        self.passes: list[tuple[int, float, float]] = []
        self.open = [0] * len(self._loops)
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

    def tick(self, edge: int, now: float) -> list[Message]:
        """Send by the clock. A pass that has waited for this is not charged for the wait."""
        held, self._held[edge] = self._held[edge], {}
        return self._send([edge], [(loop, n, now - spent) for loop, n, spent in held.values()], now)

    def handle(self, message: Message, now: float) -> list[Message]:
        """End a message: stop or pause the passes that it is part of, and send what follows it."""
        edge, marks = message
        for loop, taken, began in marks:
            self.open[loop] -= 1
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
            for mark in marks:
                self.open[mark[0]] += 1
            messages.append((edge, marks))
        return messages
