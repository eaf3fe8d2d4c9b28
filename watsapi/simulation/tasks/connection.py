"""Carry attempts from their origin to one worker, and their results back."""

from collections.abc import Callable
from math import isnan
from typing import Protocol

from watsapi.core.contracts.task import CANCELLED, COMPLETED, Attempt
from watsapi.core.life_cycle import DELIVERED, SENT, LifeCycle
from watsapi.core.way import Leg
from watsapi.simulation.network import Network, Stream, Transfer
from watsapi.simulation.path import Path
from watsapi.simulation.tasks.files import FileExchange
from watsapi.simulation.tasks.worker import WorkerActor


class Owner(Protocol):
    """The scheduler whose attempts a connection carries."""

    index: int
    waits_for_deliveries: bool
    sees_workers: bool
    files: FileExchange

    def settle(self, attempt: Attempt, status: str) -> None: ...

    def hear_of_finish(self, attempt: Attempt) -> None: ...

    def stop_serving(self) -> None: ...


class Connection(LifeCycle):
    """The simulated way between an origin and a worker: a stream of inputs, and one of results.

    A transfer ends on the `leg` where it began. A workflow's files travel by themselves, so its
    orders have no data, and nor have its results unless an output returns.
    """

    def __init__(
        self, network: Network, owner: Owner, origin: str, worker: WorkerActor, leg: Leg
    ) -> None:
        super().__init__(origin, worker.node.name, network.map)
        self._network, self._agenda = network, network.agenda
        self._owner, self._worker = owner, worker
        self._receiver = None if owner.waits_for_deliveries else worker
        self._inputs = Stream(network)
        self._results = Stream(network) if network.map else worker.results
        self._transfers: dict[Attempt, Transfer] = {}
        devices = network.map.devices if network.map else ()
        self._may_move = origin in devices or self.worker in devices
        self._may_move |= bool(network.map and network.map.routes)
        self._take(leg)

    def _now(self) -> float:
        return self._agenda.now

    def _call_at(self, time: float, call: Callable[[Attempt], None], attempt: Attempt) -> None:
        self._agenda.running.at(time, call, attempt)

    def _is_running(self, attempt: Attempt) -> bool:
        return not isnan(attempt.start)

    def _send_input(self, attempt: Attempt) -> None:
        if self._may_move:
            self._follow_the_ends()
        if attempt.staged:
            self._call_at(self._agenda.now + self._leg.latency, self._await_files, attempt)
        else:
            size = attempt.input_bytes
            self._transfers[attempt] = self._inputs.send(self._there, size, self._arrive, attempt)

    def _send_result(self, attempt: Attempt) -> None:
        if self._may_move:
            self._follow_the_ends()
        if attempt.staged and not attempt.output_bytes:
            self._call_at(self._agenda.now + self._leg.latency, self.come_back, attempt)
        else:
            size = attempt.output_bytes
            self._transfers[attempt] = self._results.send(self._back, size, self.come_back, attempt)

    def _send_stop(self, attempt: Attempt) -> None:
        self._call_at(self._agenda.now + self._leg.latency, self._hear_stop, attempt)

    def _hear_stop(self, attempt: Attempt) -> None:
        stage = self.open.get(attempt)
        if stage is SENT:
            self._withdraw(attempt)
            self.finish(attempt, CANCELLED)
        elif stage is DELIVERED and not self._is_offline:
            self._worker.stop(attempt, CANCELLED)

    def _recall_result(self, attempt: Attempt) -> bool:
        transfer = self._transfers.get(attempt)
        if transfer is None or transfer.has_ended:
            return False
        transfer.stream.cancel(self._transfers.pop(attempt))
        return True

    def _withdraw(self, attempt: Attempt) -> None:
        if transfer := self._transfers.pop(attempt, None):
            transfer.stream.cancel(transfer)
        self._worker.drop(attempt)
        if self._receiver is None:
            self._owner.stop_serving()
        if attempt.staged:  # Not at once, as the next in turn may be about to be lost too.
            self._agenda.running.at(self._agenda.now, self._owner.files.put, attempt.staged.turn)

    def _settle(self, attempt: Attempt, status: str) -> None:
        self._transfers.pop(attempt, None)
        if attempt.staged and status == COMPLETED:
            self._owner.files.write(attempt.staged, returned=True)
        self._owner.settle(attempt, status)

    def _take(self, leg: Leg) -> None:
        self._leg = leg
        self._there: Path = self._network.path(self.origin, self.worker, leg, self._receiver)
        self._back = self._network.path(self.worker, self.origin, leg, None)

    def _follow_the_ends(self) -> None:
        assert self._map
        if (leg := self._map.leg(self.origin, self.worker, self._agenda.now)) is not self._leg:
            self._take(leg)

    def _await_files(self, attempt: Attempt) -> None:
        assert attempt.staged
        keys = [*attempt.staged.inputs, *attempt.staged.follows]
        self._owner.files.when(keys, self._arrive, attempt)

    def _arrive(self, attempt: Attempt) -> None:
        if self.deliver(attempt, self._agenda.now):
            self._worker.take(attempt, self._owner.index, self._finish)
            if self._receiver is None:
                self._owner.stop_serving()
            if attempt.staged:
                self._owner.files.put(attempt.staged.turn)

    def _finish(self, attempt: Attempt, status: str) -> None:
        if self._owner.sees_workers:
            self._owner.hear_of_finish(attempt)
        self.finish(attempt, status)
        if attempt.staged and status == COMPLETED:
            self._owner.files.write(attempt.staged, returned=False)
