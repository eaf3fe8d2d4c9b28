"""Messages between the controller, schedulers and workers: JSON, then raw bytes.

Watsapi's own named tuples and dataclasses arrive as what they were. No other type is ever made.
"""

import json
import struct
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, Callable, Dict

Message = Dict[str, Any]

BEAT_EVERY_S = 0.5
# Up to Python 3.9, a thread can see a module that another has only begun to import from a zip file.
IMPORTING = threading.Lock()
_TYPE = "watsapi type"
_SIZES = struct.Struct("!IQ")
_JOIN_BELOW_BYTES = 65536


class Wire:
    """One end of a byte stream. Any thread may send; one at a time may receive."""

    def __init__(self, read: Callable[[int], bytes], write_all: Callable[[bytes], object]) -> None:
        self._read, self._write_all = read, write_all
        self._sending = threading.Lock()

    def send(self, message: object, data: bytes = b"") -> None:
        text = json.dumps(_plain(message)).encode()
        head = _SIZES.pack(len(text), len(data)) + text
        with self._sending:
            for part in [head + data] if len(data) < _JOIN_BELOW_BYTES else [head, data]:
                self._write_all(part)

    def receive(self) -> "tuple[Any, bytes]":
        """Return the next message other than a heartbeat, or raise EOFError."""
        while True:
            text_size, data_size = _SIZES.unpack(read_exactly(self._read, _SIZES.size))
            message = json.loads(read_exactly(self._read, text_size).decode(), object_hook=_typed)
            data = read_exactly(self._read, data_size)
            if message != {}:
                return message, data

    def keep_beating(self, until: threading.Event) -> None:
        """Send empty messages from a thread, so that silence means trouble."""

        def beat() -> None:
            with suppress(OSError, EOFError):
                while not until.wait(BEAT_EVERY_S):
                    self.send({})

        in_background(beat)


def _fields(kind: type) -> Any:
    if not kind.__module__.startswith("watsapi."):
        return None
    return getattr(kind, "_fields", getattr(kind, "__dataclass_fields__", None))


def _plain(value: Any) -> Any:
    if isinstance(value, (int, float, str)):
        return value
    kind = type(value)
    fields = _fields(kind)
    if fields is not None:
        return {
            _TYPE: [kind.__module__, kind.__name__, [_plain(getattr(value, f)) for f in fields]]
        }
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, (list, tuple)) else value


def _typed(table: Message) -> Any:
    if _TYPE not in table:
        return table
    module, name, values = table[_TYPE]
    with IMPORTING:
        kind = getattr(import_module(module), name) if module.startswith("watsapi.") else object
    if _fields(kind) is None:
        raise ConnectionError("a message has a type that is not one of ours")
    return kind(*(tuple(value) if isinstance(value, list) else value for value in values))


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
