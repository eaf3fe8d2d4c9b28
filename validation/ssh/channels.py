"""Keep one channel's end from breaking the connection that it shares with others.

paramiko checks that a channel is open and sends a moment later, so data can follow the close that
another thread has sent. OpenSSH answers that by dropping the whole connection.
"""

import threading
from contextlib import suppress
from typing import Any, cast

import paramiko
from paramiko.common import cMSG_CHANNEL_CLOSE, cMSG_CHANNEL_EOF

from watsapi.validation.remote import BROKEN


def orderly(channel: paramiko.Channel) -> paramiko.Channel:
    """Return the channel, which from now on sends nothing after its close."""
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
