"""An origin's part when another node decides: it sends the inputs and gets the results itself."""

from typing import Callable, Mapping, Sequence

from watsapi.validation.node.files import Files
from watsapi.validation.node.messages import Lost, Result, Via
from watsapi.validation.node.peers import Outbox, Peer, status_after
from watsapi.validation.node.wire import in_background

Send = Callable[[object, bytes], None]


class Forwarder:
    """Passes a scheduler's orders on to the workers, and their answers back."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._outboxes = {}  # type: dict[str, Outbox]
        self.prepare({}, [], 0.0, False)

    def prepare(
        self, peers: Mapping[str, Peer], inputs: Sequence[bytes], patience: float, returns: bool
    ) -> None:
        """Get ready for a run. `peers` are the workers that have called this node, by name.

        With `returns`, outputs go on to the scheduler, which checks or keeps them.
        """
        self._peers, self._inputs, self._patience, self._returns = peers, inputs, patience, returns

    def pass_on(self, via: Via, reply: Send) -> None:
        if via.worker not in self._outboxes:
            self._outboxes[via.worker] = Outbox(self._peers[via.worker])
            in_background(self._pass_back, via.worker, reply)
        data = self._inputs[via.item] if via.item >= 0 else bytes(via.size)
        self._outboxes[via.worker].send(via.message, data)

    def _pass_back(self, worker: str, reply: Send) -> None:
        peer = self._peers[worker]
        peer.connection.settimeout(self._patience)
        try:
            while True:
                message, data = peer.receive()
                if isinstance(message, Result):
                    self._files.write(message.returned, data)
                reply(Via(worker, message, len(data), -1), data if self._returns else b"")
        except (OSError, EOFError) as error:
            reply(Via(worker, Lost(status_after(error)), 0, -1), b"")
