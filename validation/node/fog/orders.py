"""What a fog's nodes are told about a run, and what they say to each other."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from watsapi.core.fog.dataflow import Measured, Message
from watsapi.core.fog.layout import Update, Ways
from watsapi.core.fog.placer import FogSpec
from watsapi.core.way import Leg
from watsapi.validation.node.orders import PolicyOrders


class FogOrders(NamedTuple):
    """What every node is told about a fog's run.

    `legs` has the way between any two attachments, and `beats` says when each (user, edge) sends.
    `policy` is the placer's, and `patience` is how long the placer lets a node be silent.
    """

    spec: FogSpec
    legs: dict[str, dict[str, Leg]]
    beats: Sequence[tuple[str, int, Sequence[float]]]
    seed: int
    timeout: float
    policy: PolicyOrders
    patience: float

    @property
    def ways(self) -> Ways:
        return lambda source, target: self.legs[source][target]


class HostReport(NamedTuple):
    """What a node measured, and how well it kept time.

    `behind` counts the jobs that outlasted its pace. `deliveries` has a row for each message that
    came from another node: when it was sent, when it came, its route's latency and its bytes.
    `overrun` is how long after the run's end it had sent its last reading.
    """

    measured: Measured
    behind: int
    deliveries: Sequence[tuple[float, float, float, int]]
    overrun: float


class Start(NamedTuple):
    """The order to begin the run at this time on the node's own clock."""

    at: float
    update: Update


class Observe(NamedTuple):
    """The order to answer with an `Observation`, which has only `readings` unless it `is_whole`."""

    is_whole: bool


class Letter(NamedTuple):
    """A user's message for the instance of `owner`. Its data follows.

    It left `source` at the time `sent`.
    """

    user: str
    owner: str
    message: Message
    source: str
    sent: float = 0.0


class State(NamedTuple):
    """A migrating instance, whose state follows. `updates` counts those that its sender has had."""

    owner: str
    module: str
    updates: int
