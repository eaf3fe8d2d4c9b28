"""Which of a scheduler's workers are there, as far as it knows, and which are on offer."""

from __future__ import annotations

from typing import Callable, Collection, Mapping

from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import LEFT
from watsapi.core.contracts.worker import Ledger
from watsapi.core.scheduling.pending import Offer


class Roster:
    """Keeps the workers of an `offer` up to date, and tells the policy who joins and leaves.

    A worker is away for as long as any of its ledger's obstacles holds. Those in `absent` have yet
    to join. In rounds, a worker that is `served` is not on offer until the next round.
    `changed` is called whenever the offer has changed.
    """

    def __init__(
        self,
        policy: Policy,
        ledgers: Mapping[int, Ledger],
        absent: Collection[int],
        offer: Offer,
        changed: Callable[[], None],
    ) -> None:
        self._policy, self._offer, self._changed = policy, offer, changed
        self.served: set[int] = set()
        self.servers = [ledger for ledger in ledgers.values() if ledger.spec.serves_others]
        for index, ledger in ledgers.items():
            if index in absent:
                ledger.obstacles.add(LEFT)
        self.start_round()
        for ledger in ledgers.values():
            if not (ledger.obstacles and ledger.spec.serves_others):
                policy.on_join(ledger.view)

    def serve(self, ledger: Ledger) -> None:
        """Take a worker that has had its task of this round off the offer."""
        if self._offer.workers.pop(ledger.view, None):
            self.served.add(ledger.spec.index)
            self._changed()

    def start_round(self) -> None:
        self.served.clear()
        self._update()

    def clear(self, ledger: Ledger, obstacle: str, now: float) -> bool:
        """Lift an obstacle, and tell whether the worker is back."""
        ledger.obstacles.discard(obstacle)
        if ledger.obstacles:
            return False
        ledger.connected_since = now
        self._update()
        if ledger.spec.serves_others or obstacle != LEFT:  # An origin never leaves itself.
            self._policy.on_join(ledger.view)
        return True

    def obstruct(self, ledger: Ledger, obstacle: str, now: float, *, is_idle: bool) -> None:
        """Add an obstacle. If the scheduler `is_idle` and the round has nobody left, it ends."""
        was_there = not ledger.obstacles
        ledger.obstacles.add(obstacle)
        if was_there:
            ledger.past_connections.append(now - ledger.connected_since)
            self._update()
            if is_idle and not self._offer.workers:
                self.start_round()
            if ledger.spec.serves_others or obstacle != LEFT:
                self._policy.on_leave(ledger.view)

    def _update(self) -> None:
        self._offer.workers = {
            ledger.view: ledger
            for ledger in self.servers
            if not ledger.obstacles and ledger.spec.index not in self.served
        }
        self._changed()
