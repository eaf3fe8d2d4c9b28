"""An open SSH connection to a node, by whichever client."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress

import paramiko

LOOPBACK = "127.0.0.1"
BROKEN = (OSError, EOFError, paramiko.SSHException)
Stream = socket.socket | paramiko.Channel


class Connection(ABC):
    """A connection to a node. Its methods raise one of `BROKEN` if the server refuses or dies."""

    @property
    @abstractmethod
    def is_open(self) -> bool: ...

    @abstractmethod
    def start(self, command: str, timeout: float) -> tuple[Stream, Iterator[bytes]]:
        """Return a command's standard input and output, and what it writes to standard error."""

    @abstractmethod
    def dial(self, host: str, port: int, timeout: float | None = None) -> Stream:
        """Connect to a port from the node."""

    @abstractmethod
    def listening(self, accept: Callable[[Stream], object]) -> AbstractContextManager[int]:
        """Open a port on the node's loopback for one caller. `accept` must not block."""

    @abstractmethod
    def close(self) -> None: ...


def pump(
    read: Callable[[int], bytes], write: Callable[[bytes], object], finish: Callable[[], object]
) -> None:
    """Copy bytes until the source ends or either side breaks, then call `finish`."""
    with suppress(*BROKEN):
        while data := read(65536):
            write(data)
    with suppress(*BROKEN):
        finish()


def hang_up(stream: Stream) -> None:
    """Close a stream, and wake whoever reads it."""
    with suppress(*BROKEN):
        stream.shutdown(socket.SHUT_RDWR)
    with suppress(*BROKEN):
        stream.close()
