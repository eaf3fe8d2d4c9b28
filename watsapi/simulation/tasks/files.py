"""Carry the files of one scheduler's workflows from node to node."""

from collections.abc import Callable, Mapping

from watsapi.core.staging import Move, Staged, Store
from watsapi.simulation.network import Network, Stream, Transfer
from watsapi.simulation.path import Path
from watsapi.simulation.tasks.worker import WorkerActor


class FileExchange(Store):
    """The copies of files on all nodes. `news_time` says how long an order takes to a node.

    Files between two nodes go one after the other, unless the network has no contention.
    """

    def __init__(
        self,
        network: Network,
        news_time: Callable[[str], float],
        workers: Mapping[str, WorkerActor],
    ) -> None:
        super().__init__()
        self._network, self._agenda = network, network.agenda
        self._news_time, self._workers = news_time, workers
        self._streams: dict[tuple[str, str], Stream] = {}
        self._paths: dict[tuple[str, str], Path] = {}
        self._under_way: dict[Move, Transfer] = {}

    def order(self, move: Move) -> None:
        """Tell a move's source of it."""
        if news := self._news_time(move.source):
            self._agenda.running.at(self._agenda.now + news, self._await, move)
        else:
            self._await(move)

    def write(self, staged: Staged, *, returned: bool) -> None:
        """Put down the outputs that stay on the worker, or else those that have `returned`."""
        for output in staged.outputs:
            if output.returns == returned:
                self.put(output.key)

    def cut_off(self, node: str) -> None:
        for move in [move for move in self._under_way if node in (move.source, move.target)]:
            transfer = self._under_way.pop(move)
            transfer.stream.cancel(transfer)

    def _await(self, move: Move) -> None:
        self.when([move.key], self._send, move)

    def _send(self, move: Move) -> None:
        network, ends, now = self._network, (move.source, move.target), self._agenda.now
        assert network.map
        device = network.map.devices.get(move.source)
        is_away = device and move.source != move.target and not device.connected
        if device and is_away and device.spec.works_offline and device.spec.serves_others:
            return  # Its scheduler gives this copy up.
        if device and not device.spec.serves_others:
            back, loss = device.reachable(now, now)
            if back > now and not loss and move.source != move.target:
                self._agenda.running.at(back, self._send, move)
                return
        if ends not in self._streams or network.is_uncontended:
            self._streams[ends] = Stream(network)
        path = self._paths.get(ends)
        if path is None or device or move.target in network.map.devices or network.map.routes:
            leg, receiver = network.map.leg(*ends, now), self._workers[move.target]
            path = self._paths[ends] = network.path(*ends, leg, receiver)
        self._under_way[move] = self._streams[ends].send(path, move.size, self._arrive, move)

    def _arrive(self, move: Move) -> None:
        del self._under_way[move]
        self.put(move.new_key)
