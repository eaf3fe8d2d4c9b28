"""Carry the files of one scheduler's workflows from node to node."""

from collections.abc import Mapping
from math import isnan

from watsapi.core.staging import Move, Store
from watsapi.core.task import COMPLETED, INPUT_LOST, Attempt
from watsapi.simulation.network import Network, Stream, Transfer
from watsapi.simulation.tasks.connection import MobileConnection, Owner
from watsapi.simulation.tasks.worker import WorkerActor


class FileExchange(Store):
    """Files between two nodes go one after the other, unless the network has no contention."""

    def __init__(self, network: Network, owner: Owner, workers: Mapping[str, WorkerActor]) -> None:
        super().__init__()
        assert network.map
        self._network, self._map, self._clock = network, network.map, network.clock
        self._owner, self._workers = owner, workers
        self._streams: dict[tuple[str, str], Stream] = {}
        self._under_way: dict[Move, Transfer] = {}

    def order(self, move: Move) -> None:
        """Tell a move's source of it."""
        if news := self._owner.news_time(move.source):
            self._clock.running.at(self._clock.now + news, self._await, move)
        else:
            self._await(move)

    def cut_off(self, node: str) -> None:
        for move in [move for move in self._under_way if node in (move.source, move.target)]:
            transfer = self._under_way.pop(move)
            transfer.stream.cancel(transfer)

    def _await(self, move: Move) -> None:
        self.when([move.key], self._send, move)

    def _send(self, move: Move) -> None:
        network, ends, now = self._network, (move.source, move.target), self._clock.now
        if (device := self._map.devices.get(move.source)) and not device.spec.serves_others:
            back, loss = device.reachable(now, now)
            if back > now and not loss and move.source != move.target:
                self._clock.running.at(back, self._send, move)
                return
        if ends not in self._streams or network.is_uncontended:
            self._streams[ends] = Stream(network)
        path = network.path(*ends, self._map.leg(*ends, now), self._workers[move.target])
        self._under_way[move] = self._streams[ends].send(path, move.size, self._arrive, move)

    def _arrive(self, move: Move) -> None:
        del self._under_way[move]
        self.put(move.new_key)


class WorkflowConnection(MobileConnection):
    """A staged attempt's order has no data, and nor has its result unless an output returns."""

    def __init__(
        self, network: Network, owner: Owner, origin: str, worker: WorkerActor, files: FileExchange
    ) -> None:
        super().__init__(network, owner, origin, worker)
        self._files = files

    def send(self, attempt: Attempt) -> None:
        for move in attempt.staged.moves if attempt.staged else ():
            self._files.order(move)
        super().send(attempt)

    def abort(self, attempt: Attempt) -> None:
        if attempt in self.open and isnan(attempt.delivered):
            self._lose(attempt, INPUT_LOST)

    def _lose(self, attempt: Attempt, status: str) -> None:
        super()._lose(attempt, status)
        if attempt.staged:  # Not at once, as the next in turn may be about to be lost too.
            self._clock.running.at(self._clock.now, self._files.put, attempt.staged.turn)

    def _send_input(self, attempt: Attempt) -> None:
        if not attempt.staged:
            super()._send_input(attempt)
        elif self._can_cross(attempt, self._send_input):
            self._clock.running.at(self._clock.now + self._leg.latency, self._await_files, attempt)

    def _await_files(self, attempt: Attempt) -> None:
        assert attempt.staged
        self._files.when([*attempt.staged.inputs, *attempt.staged.follows], self._arrive, attempt)

    def _arrive(self, attempt: Attempt) -> None:
        if attempt in self.open:
            super()._arrive(attempt)
            if attempt.staged:
                self._files.put(attempt.staged.turn)

    def _finish(self, attempt: Attempt, status: str) -> None:
        super()._finish(attempt, status)
        if status == COMPLETED:
            self._put_outputs(attempt, returned=False)

    def _send_result(self, attempt: Attempt) -> None:
        if attempt.output_bytes or not attempt.staged:
            super()._send_result(attempt)
        elif self._can_cross(attempt, self._send_result):
            self._clock.running.at(self._clock.now + self._leg.latency, self._return, attempt)

    def _return(self, attempt: Attempt) -> None:
        if attempt in self.open:
            super()._return(attempt)

    def _settle(self, attempt: Attempt, status: str) -> None:
        if status == COMPLETED:
            self._put_outputs(attempt, returned=True)
        super()._settle(attempt, status)

    def _put_outputs(self, attempt: Attempt, *, returned: bool) -> None:
        for output in attempt.staged.outputs if attempt.staged else ():
            if output.returns == returned:
                self._files.put(output.key)
