"""Log in with paramiko, by the agent's keys and those in unencrypted files."""

import random
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress

import paramiko
from paramiko.pkey import UnknownKeyType

from watsapi.errors import RunError
from watsapi.validation.connection import BROKEN, Connection, Stream
from watsapi.validation.node.peers import undelayed
from watsapi.validation.ssh.config import Target
from watsapi.validation.ssh.hostkeys import KnownKeys
from watsapi.validation.ssh.paramiko_client import ParamikoConnection

RETRY_AFTER_S = (0.3, 1.0, 3.0)
KEEPALIVE_S = 30
UNACKNOWLEDGED_S = 60


class BeyondParamikoError(RunError):
    """The system's ssh may still log in. A refused host key is never such an error."""


def log_in(
    target: Target, via: Connection | None, keep: Callable[[Connection], object], *, trusted: bool
) -> ParamikoConnection:
    """Connect, check the host key and log in.

    `keep` gets each connection as soon as there is something to close.
    """
    known = KnownKeys(target)
    if unknown := [*target.beyond_paramiko, *["@cert-authority"] * known.has_authority]:
        raise BeyondParamikoError(f"paramiko does not do {', '.join(unknown)}.")
    connection = _shake_hands(target, via, known, keep)
    transport = connection.transport
    try:
        if not trusted:
            known.verify(transport.get_remote_server_key())
        _authenticate(transport, target)
    except BaseException:
        transport.close()
        raise
    transport.set_keepalive(KEEPALIVE_S)
    return connection


def _shake_hands(
    target: Target, via: Connection | None, known: KnownKeys, keep: Callable[[Connection], object]
) -> ParamikoConnection:
    pauses = list(RETRY_AFTER_S)
    while True:
        transport = paramiko.Transport(_dial(target, via))
        keep(connection := ParamikoConnection(transport, target.environment))
        known.prefer(transport)
        transport.banner_timeout = transport.handshake_timeout = target.timeout
        began = time.monotonic()
        try:
            transport.start_client(timeout=target.timeout)
            transport.get_remote_server_key()  # This raises if the time ran out.
            return connection
        except BROKEN as error:
            transport.close()
            if transport.remote_version.startswith("SSH-"):
                raise BeyondParamikoError(f"paramiko cannot negotiate ({error}).") from None
            if not pauses or time.monotonic() - began >= target.timeout:
                raise RunError(
                    f"{target.host} port {target.port} does not answer as an SSH server. "
                    "Check the port, and that the node has finished booting."
                ) from None
        time.sleep(pauses.pop(0) * random.uniform(0.5, 1.5))


def _dial(target: Target, via: Connection | None) -> Stream:
    try:
        if via:
            return via.dial(target.host, target.port, target.timeout)
        connection = undelayed(socket.create_connection((target.host, target.port), target.timeout))
    except (*BROKEN, UnicodeError) as error:
        why = getattr(error, "text", None) or getattr(error, "strerror", None) or error
        raise RunError(
            f"cannot reach {target.host} port {target.port} ({why}). Check that it is up."
        ) from None
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # Otherwise a cut link blocks writes for 15 minutes.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNACKNOWLEDGED_S * 1000)
    return connection


def _authenticate(transport: paramiko.Transport, target: Target) -> None:
    with ExitStack() as stack:
        for key in _keys(target, stack):
            with suppress(*BROKEN):
                transport.auth_publickey(target.user, key)
            if transport.is_authenticated():
                return
    raise BeyondParamikoError(f"{target.user}@{target.host} took no key that paramiko can use.")


def _keys(target: Target, stack: ExitStack) -> Iterator[paramiko.PKey]:
    for path in target.key_files:
        with suppress(OSError, TypeError, ValueError, paramiko.SSHException, UnknownKeyType):
            yield paramiko.PKey.from_path(path)
    if not target.only_key_files:
        with suppress(*BROKEN):
            yield from stack.enter_context(closing(paramiko.Agent())).get_keys()
