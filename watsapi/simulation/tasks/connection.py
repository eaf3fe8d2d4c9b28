"""Carry a scheduler's attempts to one worker, and their results back."""

from collections.abc import Callable
from math import isnan

from watsapi.core.events import Change
from watsapi.core.task import COMPLETED, IN_FLIGHT, QUEUED, RUNNING, Attempt, loss_status
from watsapi.simulation.network import Network, Stream, Transfer
from watsapi.simulation.tasks.worker import WorkerActor


class Connection:
    """`open` has the attempts that have not ended, each with its latest transfer.

    `delivered` is called when an input has arrived.
    """

    def __init__(
        self,
        network: Network,
        origin: str,
        worker: WorkerActor,
        latency: float,
        settle: Callable[[Attempt, str], None],
        delivered: Callable[[], None] | None,
    ) -> None:
        self.open: dict[Attempt, Transfer | None] = {}
        self.there = network.path(origin, worker.node.name, latency, None if delivered else worker)
        self._back = network.path(worker.node.name, origin, latency, None)
        self._clock, self._worker, self._inputs = network.clock, worker, Stream(network)
        self._settle, self._delivered = settle, delivered
        self._statuses: dict[Attempt, str] = {}
        self._kept: list[Attempt] | None = None

    def send(self, attempt: Attempt) -> None:
        attempt.dispatch = self._clock.now
        self.open[attempt] = self._inputs.send(
            self.there, attempt.input_bytes, self._arrive, attempt
        )

    def follow(self, change: Change) -> None:
        """End the attempts that go with the worker, or send the results that it has kept."""
        kept = self._kept or []
        if not change.cause:
            self._kept = None
            for attempt in sorted(kept, key=lambda attempt: attempt.finish):
                self._bring_back(attempt, self._statuses.get(attempt, COMPLETED))
            return
        kept = self._kept = []
        for attempt, transfer in list(self.open.items()):
            if change.works_on and not isnan(attempt.delivered):
                if isnan(attempt.finish) or (transfer and transfer.has_left):
                    continue
                self.open[attempt] = None
                kept.append(attempt)
            else:
                del self.open[attempt]
                self._worker.drop(attempt)
                self._settle(attempt, loss_status(change.cause, _phase(attempt)))
            if transfer:
                transfer.stream.cancel(transfer)

    def _arrive(self, attempt: Attempt) -> None:
        attempt.delivered = self._clock.now
        self._worker.take(attempt, self._bring_back)
        if self._delivered:
            self._delivered()

    def _bring_back(self, attempt: Attempt, status: str) -> None:
        if status != COMPLETED:
            attempt.output_bytes, self._statuses[attempt] = 0, status
        if self._kept is None:
            self.open[attempt] = self._worker.results.send(
                self._back, attempt.output_bytes, self._return, attempt
            )
        else:
            self.open[attempt] = None
            self._kept.append(attempt)

    def _return(self, attempt: Attempt) -> None:
        del self.open[attempt]
        self._settle(attempt, self._statuses.pop(attempt, COMPLETED))


def _phase(attempt: Attempt) -> str:
    if isnan(attempt.delivered) or not isnan(attempt.finish):
        return IN_FLIGHT
    return QUEUED if isnan(attempt.start) else RUNNING
