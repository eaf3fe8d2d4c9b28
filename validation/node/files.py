"""A node's copies of workflows' files, which it keeps in memory until the run ends."""

import threading
from typing import Any, Callable, Mapping, Sequence

from watsapi.core.staging import Output, Store
from watsapi.validation.node.messages import Push, Put
from watsapi.validation.node.peers import Outbox, Peer


class Files(Store):
    """A store in which a file is its bytes, or the size of its padding. Any thread may use it."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.RLock()
        self._outboxes = {}  # type: dict[str, Outbox]
        self.prepare({}, [], False)

    def prepare(self, peers: Mapping[str, Peer], inputs: Sequence[bytes], is_real: bool) -> None:
        """With `is_real`, tasks read and write the files, which are otherwise only padding."""
        self._peers, self._inputs, self.is_real = peers, inputs, is_real

    def when(self, keys: Sequence[str], call: Callable[[Any], None], argument: Any) -> None:
        with self._lock:
            super().when(keys, call, argument)

    def put(self, key: str, data: Any = None) -> None:
        with self._lock:
            super().put(key, data)

    def receive(self, put: Put, data: bytes) -> None:
        self.put(put.key, len(data) if put.is_padding else data)

    def write(self, outputs: Sequence[Output], data: bytes) -> None:
        """Put down a task's output files. If they are real, each has all that the task returned."""
        for output in outputs:
            self.put(output.key, data if self.is_real and output.size >= 0 else max(output.size, 0))

    def read(self, key: str) -> bytes:
        return bytes(self.files[key])

    def size(self, key: str) -> int:
        file = self.files[key]
        return file if isinstance(file, int) else len(file)

    def push(self, order: Push) -> None:
        self.when([order.move.key], self._send, order)

    def _send(self, order: Push) -> None:
        move = order.move
        if move.key:
            file = self.files[move.key]
        else:
            file = self._inputs[order.item] if order.item >= 0 else move.size
        if move.target == move.source:
            self.put(move.new_key, file)
            return
        if move.target not in self._outboxes:
            self._outboxes[move.target] = Outbox(self._peers["files " + move.target])
        self._outboxes[move.target].send(Put(move.new_key, isinstance(file, int)), file)
