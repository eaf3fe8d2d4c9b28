"""The way between two nodes, and how long data is expected to take on it."""

from __future__ import annotations

from math import inf
from typing import NamedTuple, Sequence

# A radio carries messages above this size at a better rate.
BULK_BYTES = 100 * 1024
# A device sends `UP`, and receives `DOWN`.
UP, DOWN = "up", "down"


class Leg(NamedTuple):
    """The way from one site to another. `links` names those on it that may fail.

    Where routes mend, `hops` has SimGrid's names for its links between sites.
    """

    latency: float
    bandwidth: float
    overhead: float = 0.0
    links: Sequence[str] = ()
    hops: Sequence[str] = ()

    def then(self, other: Leg) -> Leg:
        return Leg(
            self.latency + other.latency,
            min(self.bandwidth, other.bandwidth),
            self.overhead + other.overhead,
            (*self.links, *other.links),
            (*self.hops, *other.hops),
        )


SAME_NODE = Leg(0.0, inf)


class Way:
    """The figures between two nodes at some time: their leg's, at the rates that radios allow.

    `back` is the other direction.
    """

    def __init__(self, latency: float, bandwidth: float, bulk: float, overhead: float) -> None:
        self.latency, self.bandwidth, self.overhead, self._bulk = latency, bandwidth, overhead, bulk
        self.back = self

    def seconds(self, size: int) -> float:
        """Estimate a transfer on an idle network."""
        return self.latency + size / (self._bulk if size > BULK_BYTES else self.bandwidth)

    def round_trip(self, there: int, back: int) -> float:
        """Estimate a task's overhead and its two transfers.

        This spells `seconds` out twice, as a policy calls it for every task and worker.
        """
        way = self.back
        inbound = self.latency + there / (self._bulk if there > BULK_BYTES else self.bandwidth)
        outbound = self.latency + back / (way._bulk if back > BULK_BYTES else way.bandwidth)
        return self.overhead + inbound + outbound
