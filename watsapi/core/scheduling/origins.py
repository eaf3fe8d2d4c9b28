"""The part of a scheduler that knows where its tasks come from, and what they can reach."""

from __future__ import annotations

from typing import Iterable, Mapping, Sequence

from watsapi.core.contracts.task import LEFT, WORKER_SILENT
from watsapi.core.contracts.worker import Ledger, Worker
from watsapi.core.events import Change
from watsapi.core.surroundings import Map


class Origins:
    """The nodes that make a scheduler's tasks, on a `map` of the ways between all nodes.

    `names` has those that are among the run's workers, by their index. `sources` has them all,
    with the scheduler's own node if it has tasks that name no origin.
    """

    def __init__(self, map: Map, names: Mapping[int, str], sources: Sequence[str]) -> None:
        self.map, self.names, self._sources = map, names, sources
        self.own: dict[str, Ledger] = {}

    def adopt(self, ledgers: Mapping[int, Ledger]) -> None:
        """Find the origins that compute. Each is offered its own tasks, even out of range."""
        self.own = {name: ledgers[index] for index, name in self.names.items() if index in ledgers}

    def reachable(self, origin: str, workers: list[Worker], now: float) -> list[Worker]:
        """Return those of some workers that an origin can reach, and itself in its place."""
        map, own = self.map, self.own.get(origin)
        if not map.is_connected(origin, now):
            workers = []
        elif map.down:
            workers = [w for w in workers if not map.is_cut(origin, w.name, now)]
        if own and not own.obstacles - {LEFT} and own.view not in workers:
            workers.insert(sum(worker.index < own.spec.index for worker in workers), own.view)
        return workers

    def cut_off(self, ledgers: Iterable[Ledger], now: float) -> list[Change]:
        """Return the losses between origins and busy workers that failed links keep apart."""
        return [
            Change(ledger.spec.index, WORKER_SILENT, origin=origin)
            for ledger in ledgers
            if ledger.spec.serves_others
            for origin in self._sources
            if self.map.is_cut(origin, ledger.spec.name, now)
        ]
