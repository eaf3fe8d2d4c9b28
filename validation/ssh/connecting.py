"""Open SSH connections, through jump hosts that all the nodes behind them share."""

import random
import socket
import subprocess
import threading
import time
from functools import cache, partial
from pathlib import Path
from typing import Any

import paramiko

from watsapi.errors import RunError
from watsapi.validation.node.peers import undelayed
from watsapi.validation.node.wire import in_background
from watsapi.validation.remote import BROKEN
from watsapi.validation.ssh.channels import orderly
from watsapi.validation.ssh.config import Target, resolve
from watsapi.validation.ssh.hostkeys import KnownKeys
from watsapi.validation.ssh.keys import Keyring

# By default sshd starts to drop connections when ten have yet to log in, and Dropbear at five.
HANDSHAKES_AT_ONCE = 4
RETRY_AFTER_S = (0.3, 1.0, 3.0)
MAX_JUMPS = 8
KEEPALIVE_S = 30
UNACKNOWLEDGED_S = 60


class Connector:
    def __init__(self, config: Path | None) -> None:
        self._resolve = cache(partial(resolve, config=config))
        self._keyring = Keyring()
        self._handshakes: dict[object, threading.Semaphore] = {}
        self._transports: list[paramiko.Transport] = []
        self._jumps: dict[tuple[str, ...], paramiko.Transport | RunError] = {}
        self._jump_locks: dict[tuple[str, ...], threading.Lock] = {}
        self._closed = False

    def open(self, destination: str, jump: str | None, *, trusted: bool) -> paramiko.Transport:
        """Log in. Only the last hop's key can be `trusted`; jump hosts are always verified."""
        target = self._resolve(destination, jump=jump)
        return self._log_in(target, self._jump_host(self._whole_chain(target.jumps)), trusted)

    def close(self) -> None:
        self._closed = True
        # Jump hosts come first. Closing what is behind one writes to it, which a cut link blocks.
        for transport in self._transports:
            transport.close()

    def _whole_chain(self, chain: tuple[str, ...]) -> tuple[str, ...]:
        """Put the first jump host's own jump hosts before it."""
        while chain and (before := self._resolve(chain[0]).jumps):
            chain = (*before, *chain)
            if len(chain) > MAX_JUMPS:
                raise RunError(f"the ProxyJump settings for {chain[0]} go round in a circle.")
        return chain

    def _jump_host(self, chain: tuple[str, ...]) -> paramiko.Transport | None:
        if not chain:
            return None
        with self._jump_locks.setdefault(chain, threading.Lock()):
            known = self._jumps.get(chain)
            if known is None or (isinstance(known, paramiko.Transport) and not known.is_active()):
                via = self._jump_host(chain[:-1])
                try:
                    known = self._log_in(self._resolve(chain[-1]), via, trusted=False)
                except RunError as error:  # Kept, or each node behind it would knock again.
                    known = RunError(f"jump host {chain[-1]}: {error}")
                self._jumps[chain] = known
        if isinstance(known, RunError):
            raise known
        return known

    def _log_in(
        self, target: Target, via: paramiko.Transport | None, trusted: bool
    ) -> paramiko.Transport:
        known = KnownKeys(target)
        # Proxy commands often lead through one and the same server.
        server = None if target.proxy_command and not via else (via, target.host, target.port)
        with self._handshakes.setdefault(server, threading.Semaphore(HANDSHAKES_AT_ONCE)):
            transport = self._shake_hands(target, via, known)
            try:
                if not trusted:
                    known.verify(transport.get_remote_server_key())
                self._keyring.authenticate(transport, target)
            except BaseException:
                transport.close()
                raise
        transport.set_keepalive(KEEPALIVE_S)
        return transport

    def _shake_hands(
        self, target: Target, via: paramiko.Transport | None, known: KnownKeys
    ) -> paramiko.Transport:
        pauses = list(RETRY_AFTER_S)
        while True:
            transport = paramiko.Transport(_dial(target, via))
            self._transports.append(transport)
            if self._closed:
                transport.sock.close()
                raise RunError("the command has ended.")
            known.prefer(transport)
            transport.banner_timeout = transport.handshake_timeout = target.timeout
            began = time.monotonic()
            try:
                transport.start_client(timeout=target.timeout)
                transport.get_remote_server_key()  # This raises if the time ran out.
                return transport
            except paramiko.ssh_exception.IncompatiblePeer as error:
                raise RunError(
                    f"{error}. A server that offers only SHA-1 ssh-rsa needs an ed25519 host key."
                ) from None
            except BROKEN:
                transport.close()
                if not pauses or time.monotonic() - began >= target.timeout:
                    raise RunError(
                        f"{target.host} port {target.port} does not answer as an SSH server. "
                        "Check the port, and that the node has finished booting."
                    ) from None
            time.sleep(pauses.pop(0) * random.uniform(0.5, 1.5))


def _dial(target: Target, via: paramiko.Transport | None) -> Any:
    address = (target.host, target.port)
    try:
        if via:
            return orderly(
                via.open_channel("direct-tcpip", address, ("", 0), timeout=target.timeout)
            )
        if target.proxy_command:
            return _through_command(target.proxy_command)
        connection = undelayed(socket.create_connection(address, target.timeout))
    except (*BROKEN, UnicodeError) as error:
        why = getattr(error, "text", None) or getattr(error, "strerror", None) or error
        raise RunError(
            f"cannot reach {target.host} port {target.port} ({why}). Check that it is up."
        ) from None
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # Otherwise a cut link blocks writes for 15 minutes.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNACKNOWLEDGED_S * 1000)
    return connection


def _through_command(command: str) -> socket.socket:
    """Unlike paramiko's ProxyCommand, a socket tells when the command has ended."""
    ours, theirs = socket.socketpair()
    with theirs:
        end = theirs.fileno()
        process = subprocess.Popen(["sh", "-c", f"exec {command}"], stdin=end, stdout=end)
    in_background(process.wait)
    return ours
