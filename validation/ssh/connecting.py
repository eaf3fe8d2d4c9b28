"""Open SSH connections by the client that can, through jump hosts that nodes share."""

import os
import signal
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import cast

from watsapi.errors import RunError
from watsapi.validation.connection import Connection
from watsapi.validation.ssh import openssh_client, paramiko_login
from watsapi.validation.ssh.config import Client, Target, openssh, resolve
from watsapi.validation.ssh.openssh_client import OpensshConnection
from watsapi.validation.ssh.paramiko_login import BeyondParamikoError

Chain = tuple[str, ...]

# By default sshd starts to drop connections when ten have yet to log in, and Dropbear at five.
HANDSHAKES_AT_ONCE = 4
MAX_JUMPS = 8


class Connector:
    def __init__(self, config: Path | None) -> None:
        self._resolve = cache(partial(resolve, config=config))
        self._handshakes: dict[object, threading.Semaphore] = {}
        self._connections: list[Connection] = []
        self._jumps: dict[tuple[Client, Chain], Connection | RunError] = {}
        self._jump_locks: dict[tuple[Client, Chain], threading.Lock] = {}
        self._cleanup, self._closed = ExitStack(), False
        self._prompting = threading.Lock()
        self._agent: dict[str, str] | None = None

    def open(
        self, destination: str, jump: str | None, *, trusted: bool, client: Client = "auto"
    ) -> Connection:
        """Log in. Only the last hop's key can be `trusted`; jump hosts are always verified."""
        target = self._resolve(destination, jump=jump)
        chain = self._whole_chain(target.jumps)
        if client != "ssh":
            try:
                return self._log_in("paramiko", target, chain, trusted)
            except BeyondParamikoError as error:
                if client == "paramiko":
                    raise RunError(f"{error} Remove `client` from the inventory.") from None
        return self._log_in("ssh", target, chain, trusted)

    def close(self) -> None:
        self._closed = True
        # Jump hosts come first. Closing what is behind one writes to it, which a cut link blocks.
        for connection in self._connections:
            connection.close()
        self._cleanup.close()

    def _keep(self, connection: Connection) -> None:
        self._connections.append(connection)
        if self._closed:
            connection.close()
            raise RunError("the command has ended.")

    def _whole_chain(self, chain: Chain) -> Chain:
        """Put the first jump host's own jump hosts before it."""
        while chain and (before := self._resolve(chain[0]).jumps):
            chain = (*before, *chain)
            if len(chain) > MAX_JUMPS:
                raise RunError(f"the ProxyJump settings for {chain[0]} go round in a circle.")
        return chain

    def _jump_host(self, client: Client, chain: Chain) -> Connection:
        with self._jump_locks.setdefault((client, chain), threading.Lock()):
            known = self._jumps.get((client, chain))
            if known is None or not (isinstance(known, RunError) or known.is_open):
                try:
                    known = self._log_in(client, self._resolve(chain[-1]), chain[:-1], False)
                except RunError as error:  # Kept, or each node behind it would knock again.
                    known = type(error)(f"jump host {chain[-1]}: {error}")
                self._jumps[client, chain] = known
        if isinstance(known, RunError):
            raise known
        return known

    def _log_in(self, client: Client, target: Target, chain: Chain, trusted: bool) -> Connection:
        if (
            target.control_path
            and (shared := OpensshConnection(target.control_path, target)).is_open
        ):
            if client == "paramiko":
                raise BeyondParamikoError("paramiko cannot share an open ControlMaster.")
            self._keep(shared)
            return shared
        via = self._jump_host(client, chain) if chain else None
        # Proxy commands often lead through one and the same server.
        is_proxied = "proxycommand" in target.beyond_paramiko and not via
        server = None if is_proxied else (chain, target.host, target.port)
        with self._handshakes.setdefault(server, threading.Semaphore(HANDSHAKES_AT_ONCE)):
            if client == "paramiko":
                return paramiko_login.log_in(target, via, self._keep, trusted=trusted)
            with self._prompting:  # Any login may ask for a passphrase.
                agent = {} if "identityagent" in target.beyond_paramiko else self._own_agent()
                where = cast(OpensshConnection | None, via), self._folder()
                return openssh_client.log_in(target, *where, agent, self._keep, trusted=trusted)

    def _folder(self) -> Path:
        """Make a folder for sockets in /tmp, as TMPDIR may be too long for a socket's path."""
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))

    def _own_agent(self) -> dict[str, str]:
        """Unless the user's agent has keys, start one, so that a passphrase is asked for once."""
        if self._agent is None:
            self._agent = {}
            if openssh("ssh-add", "-l").returncode:
                path, pipe = str(self._folder() / "agent"), subprocess.PIPE
                command = ["ssh-agent", "-a", path, "sh", "-c", "echo $SSH_AGENT_PID; exec cat"]
                holder = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
                self._cleanup.enter_context(holder)
                if holder.stdout and (pid := holder.stdout.readline()):
                    self._cleanup.callback(_end, int(pid))
                    self._agent = {"IdentityAgent": path, "AddKeysToAgent": "yes"}
        return self._agent


def _end(pid: int) -> None:
    with suppress(OSError):
        os.kill(pid, signal.SIGTERM)
