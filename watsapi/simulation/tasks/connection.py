"""Carry attempts from their origin to one worker, and their results back."""

from collections.abc import Callable
from math import isnan
from typing import Protocol

from watsapi.core.events import Change
from watsapi.core.surroundings import Leg
from watsapi.core.task import (
    COMPLETED,
    IN_FLIGHT,
    QUEUED,
    REFUSED,
    RUNNING,
    WORKER_SILENT,
    Attempt,
    loss_status,
)
from watsapi.simulation.network import Network, Stream, Transfer
from watsapi.simulation.tasks.worker import WorkerActor


class Owner(Protocol):
    """The scheduler whose attempts a connection carries."""

    index: int
    waits_for_deliveries: bool
    sees_workers: bool

    def settle(self, attempt: Attempt, status: str) -> None: ...

    def hear_of_finish(self, attempt: Attempt) -> None: ...

    def stop_serving(self) -> None: ...

    def news_time(self, origin: str) -> float: ...


class Connection:
    """`open` has the attempts that have not ended, each with its latest transfer."""

    def __init__(
        self, network: Network, owner: Owner, origin: str, worker: WorkerActor, leg: Leg
    ) -> None:
        self.open: dict[Attempt, Transfer | None] = {}
        self._receiver = None if owner.waits_for_deliveries else worker
        self._origin = origin
        self._find_paths(network, worker, leg)
        self._network, self._clock, self._owner, self._worker = (
            network,
            network.clock,
            owner,
            worker,
        )
        self._inputs, self._results = Stream(network), worker.results
        self._statuses: dict[Attempt, str] = {}
        self._kept: list[Attempt] | None = None

    def send(self, attempt: Attempt) -> None:
        attempt.dispatch = self._clock.now
        self._send_input(attempt)

    def follow(self, change: Change) -> None:
        """End the attempts that go with the worker, or send the results that it has kept."""
        kept = self._kept or []
        if not change.cause:
            self._kept = None
            for attempt in sorted(kept, key=lambda attempt: attempt.finish):
                self._send_result(attempt)
            return
        kept = []
        for attempt, transfer in list(self.open.items()):
            if not change.works_on or isnan(attempt.delivered):
                self._lose(attempt, loss_status(change.cause, _phase(attempt)))
            elif not (isnan(attempt.finish) or (transfer and transfer.has_left)):
                self.open[attempt] = None
                kept.append(attempt)
                if transfer:
                    transfer.stream.cancel(transfer)
        if change.works_on or self._kept:
            self._kept = kept

    def _find_paths(self, network: Network, worker: WorkerActor, leg: Leg) -> None:
        self.there = network.path(self._origin, worker.node.name, leg, self._receiver)
        self._back = network.path(worker.node.name, self._origin, leg, None)

    def _lose(self, attempt: Attempt, status: str) -> None:
        if transfer := self.open.pop(attempt):
            transfer.stream.cancel(transfer)
        self._worker.drop(attempt)
        self._owner.settle(attempt, status)
        if self._receiver is None:
            self._owner.stop_serving()

    def _send_input(self, attempt: Attempt) -> None:
        self.open[attempt] = self._inputs.send(
            self.there, attempt.input_bytes, self._arrive, attempt
        )

    def _arrive(self, attempt: Attempt) -> None:
        attempt.delivered = self._clock.now
        self._worker.take(attempt, self._owner.index, self._finish)
        if self._receiver is None:
            self._owner.stop_serving()

    def _finish(self, attempt: Attempt, status: str) -> None:
        if status != COMPLETED:
            attempt.output_bytes, self._statuses[attempt] = 0, status
        self.open[attempt] = None
        if self._owner.sees_workers:
            self._owner.hear_of_finish(attempt)
        if self._kept is None:
            self._send_result(attempt)
        else:
            self._kept.append(attempt)

    def _send_result(self, attempt: Attempt) -> None:
        self.open[attempt] = self._results.send(
            self._back, attempt.output_bytes, self._return, attempt
        )

    def _return(self, attempt: Attempt) -> None:
        del self.open[attempt]
        self._settle(attempt, self._statuses.pop(attempt, COMPLETED))

    def _settle(self, attempt: Attempt, status: str) -> None:
        self._owner.settle(attempt, status)


class MobileConnection(Connection):
    """One whose ends may change sites, and whose origin may be out of range.

    The scheduler's answer first has to reach the origin. A transfer ends where it began.
    """

    def __init__(self, network: Network, owner: Owner, origin: str, worker: WorkerActor) -> None:
        assert network.map
        self._map, self._leg = (
            network.map,
            network.map.leg(origin, worker.node.name, network.clock.now),
        )
        super().__init__(network, owner, origin, worker, self._leg)
        self._device = network.map.devices.get(origin) if origin != worker.node.name else None
        self._results = Stream(network)

    def send(self, attempt: Attempt) -> None:
        now = attempt.dispatch = self._clock.now
        self.open[attempt] = None
        if answer := self._owner.news_time(self._origin):
            self._clock.running.at(now + answer, self._send_input, attempt)
        else:
            self._send_input(attempt)

    def _send_input(self, attempt: Attempt) -> None:
        if self._can_cross(attempt, self._send_input):
            super()._send_input(attempt)

    def _send_result(self, attempt: Attempt) -> None:
        if self._can_cross(attempt, self._send_result):
            super()._send_result(attempt)

    def _return(self, attempt: Attempt) -> None:
        if self._statuses.get(attempt) == REFUSED or self._can_cross(attempt, self._return):
            super()._return(attempt)

    def _can_cross(self, attempt: Attempt, again: Callable[[Attempt], None]) -> bool:
        """If not, the attempt is lost, or gets `again` when its origin is back in range."""
        if attempt not in self.open:
            return False
        time = now = self._clock.now
        if (leg := self._map.leg(self._origin, self._worker.node.name, now)) is not self._leg:
            self._leg = leg
            self._find_paths(self._network, self._worker, leg)
        loss = "" if self._map.down.isdisjoint(leg.links) else WORKER_SILENT
        if self._device and not loss:
            time, loss = self._device.reachable(attempt.dispatch, now)
        if loss:
            self._lose(attempt, self._statuses.pop(attempt, loss))
        elif time > now:
            self._clock.running.at(time, again, attempt)
        return not loss and time <= now


def _phase(attempt: Attempt) -> str:
    if isnan(attempt.delivered) or not isnan(attempt.finish):
        return IN_FLIGHT
    return QUEUED if isnan(attempt.start) else RUNNING
