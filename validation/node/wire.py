"""Messages between the controller, schedulers and workers: a JSON object, then raw bytes."""

import json
import struct
import threading
from typing import Any, Callable, Dict

Message = Dict[str, Any]

BEAT_EVERY_S = 0.5
_SIZES = struct.Struct("!IQ")
_JOIN_BELOW_BYTES = 65536


class Wire:
    """One end of a byte stream. Any thread may send; one at a time may receive."""

    def __init__(self, read: Callable[[int], bytes], write_all: Callable[[bytes], object]) -> None:
        self._read, self._write_all = read, write_all
        self._sending = threading.Lock()

    def send(self, message: Message, data: bytes = b"") -> None:
        text = json.dumps(message).encode()
        head = _SIZES.pack(len(text), len(data)) + text
        with self._sending:
            for part in [head + data] if len(data) < _JOIN_BELOW_BYTES else [head, data]:
                self._write_all(part)

    def receive(self) -> "tuple[Message, bytes]":
        """Return the next message other than a heartbeat, or raise EOFError."""
        while True:
            text_size, data_size = _SIZES.unpack(read_exactly(self._read, _SIZES.size))
            message = json.loads(read_exactly(self._read, text_size).decode())
            data = read_exactly(self._read, data_size)
            if message:
                return message, data

    def keep_beating(self, until: threading.Event) -> None:
        """Send empty messages from a thread, so that silence means trouble."""

        def beat() -> None:
            try:
                while not until.wait(BEAT_EVERY_S):
                    self.send({})
            except (OSError, EOFError):
                pass

        in_background(beat)


def read_exactly(read: Callable[[int], bytes], size: int) -> bytes:
    parts = []
    while size:
        part = read(min(size, 1 << 20))
        if not part:
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def in_background(function: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
