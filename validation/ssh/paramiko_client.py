"""A connection by paramiko."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import paramiko
from paramiko.common import cMSG_CHANNEL_CLOSE, cMSG_CHANNEL_EOF

from watsapi.validation.connection import BROKEN, LOOPBACK, Connection, Stream

# paramiko logs each broken connection with a traceback; we report those ourselves.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class ParamikoConnection(Connection):
    def __init__(
        self, transport: paramiko.Transport, environment: Iterable[tuple[str, str]] = ()
    ) -> None:
        self.transport, self._environment = transport, dict(environment)

    @property
    def is_open(self) -> bool:
        return self.transport.is_active()

    def start(self, command: str, timeout: float) -> tuple[Stream, Iterator[bytes]]:
        channel = self.transport.open_session(timeout=timeout)
        channel.update_environment(self._environment)
        channel.exec_command(command)
        return channel, _errors(channel)

    def dial(self, host: str, port: int, timeout: float | None = None) -> Stream:
        open_channel = self.transport.open_channel
        return _orderly(open_channel("direct-tcpip", (host, port), ("", 0), timeout=timeout))

    @contextmanager
    def listening(self, accept: Callable[[Stream], object]) -> Iterator[int]:
        def take(channel: paramiko.Channel, *addresses: object) -> None:
            accept(_orderly(channel))

        port = self.transport.request_port_forward(LOOPBACK, 0, take)
        yield port
        with suppress(*BROKEN):
            self.transport.cancel_port_forward(LOOPBACK, port)

    def close(self) -> None:
        self.transport.close()


def _errors(channel: paramiko.Channel) -> Iterator[bytes]:
    while not channel.closed or channel.recv_stderr_ready():
        with suppress(TimeoutError):
            if not (data := channel.recv_stderr(65536)):
                return
            yield data


def _orderly(channel: paramiko.Channel) -> paramiko.Channel:
    """Return the channel, which from now on sends nothing after its close.

    paramiko checks that a channel is open and sends a moment later, so data can follow the close
    that another thread has sent. OpenSSH answers that by dropping the whole connection.
    """
    channel.transport = cast(paramiko.Transport, _Gate(channel.transport))
    return channel


class _Gate:
    """A transport, as one of its channels sees it."""

    def __init__(self, transport: Any) -> None:
        self._transport = transport
        self._sending = threading.Lock()
        self._shut = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _send_user_message(self, message: paramiko.Message) -> None:
        kind = message.asbytes()[:1]
        # A connection that is already broken needs no goodbye.
        harmless = BROKEN if kind in (cMSG_CHANNEL_EOF, cMSG_CHANNEL_CLOSE) else ()
        with self._sending, suppress(*harmless):
            if not self._shut:
                self._shut = kind == cMSG_CHANNEL_CLOSE
                self._transport._send_user_message(message)
