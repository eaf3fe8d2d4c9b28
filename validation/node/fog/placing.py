"""The real shell round the placer. It also gives all nodes one clock, which is its own."""

from __future__ import annotations

import time
from typing import Any, Mapping, Sequence, cast

from watsapi.core.fog.observing import Observation
from watsapi.core.fog.placer import Placer, PlacerLog
from watsapi.validation.node.fog.orders import FogOrders, Observe, Start
from watsapi.validation.node.messages import ForFog, Ping
from watsapi.validation.node.peers import Peer, PeerLostError
from watsapi.validation.node.policies import make_policy

PINGS, NOTICE_S = 8, 0.25


class RealPlacer:
    """Sends the placer's updates to all nodes at their times, and asks the nodes what they see."""

    def __init__(self, orders: FogOrders, peers: Mapping[str, Peer]) -> None:
        self._peers = {h.name: peers[f"control {h.name}"] for h in orders.spec.hosts if h.speed}
        for peer in self._peers.values():
            peer.connection.settimeout(orders.patience)
        policy = make_policy(orders.policy, orders.seed, 0, placing=True)
        self._placer = Placer(orders.spec, orders.ways, policy)
        self._first = self._placer.advance(0.0)

    def run(self) -> PlacerLog:
        placer, end = self._placer, self._placer.spec.duration
        clocks = {node: min(self._ping(node) for _ in range(PINGS)) for node in self._peers}
        began = time.monotonic() + NOTICE_S + max(trip for trip, _ in clocks.values())
        for node, (_, offset) in clocks.items():
            self._tell(node, ForFog(Start(began + offset, self._first)))
        while placer.next_due < end:
            due = placer.next_due
            time.sleep(max(0.0, began + due - time.monotonic()))
            update = placer.advance(due, self._observe)
            for node in self._peers if any(update) else ():
                self._tell(node, ForFog(update))
        return placer.close()

    def _ping(self, node: str) -> tuple[float, float]:
        """Return a round trip, and how far a node's clock is ahead of ours."""
        self._tell(node, Ping(time.monotonic()))
        pong = self._hear(node)
        trip = time.monotonic() - pong.sent
        return trip, pong.at - pong.sent - trip / 2

    def _observe(self, nodes: Sequence[str] | None) -> Observation:
        asked = [node for node in self._peers if nodes is None or node in nodes]
        for node in asked:
            self._tell(node, ForFog(Observe(nodes is None)))
        parts = zip(*map(self._hear, asked))
        return Observation(*(cast(Any, [row for rows in part for row in rows]) for part in parts))

    def _tell(self, node: str, message: object) -> None:
        try:
            self._peers[node].send(message)
        except OSError:
            raise PeerLostError(f"{node} died, or its connection broke.") from None

    def _hear(self, node: str) -> Any:
        try:
            return self._peers[node].receive()[0]
        except (OSError, EOFError):
            raise PeerLostError(f"{node} died, fell silent, or its connection broke.") from None
