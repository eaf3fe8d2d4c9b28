"""A connection by the system's ssh, for all that paramiko does not do."""

import os
import re
import shlex
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from watsapi.errors import RunError
from watsapi.validation.connection import LOOPBACK, Connection, Stream, hang_up
from watsapi.validation.node.peers import undelayed
from watsapi.validation.node.wire import in_background
from watsapi.validation.ssh.config import Target, openssh

_OPTIONS = {
    "ControlMaster": "yes",
    "ControlPersist": "no",
    "ClearAllForwardings": "yes",
    "PermitLocalCommand": "no",
    "RemoteCommand": "none",
    "UpdateHostKeys": "no",
    "ServerAliveInterval": "30",
    "LogLevel": "DEBUG1",
}
_SHA_1 = "Use an ed25519 key, or add `PubkeyAcceptedAlgorithms ^ssh-rsa` to its Host."
# What to do about some of the things that ssh may log. The first that is found is shown.
_REMEDIES = {
    "REVOKED|revoked by file": "Its host key is revoked.",
    "HAS CHANGED": "If you know why its host key changed, remove the old one with `ssh-keygen -R`.",
    "Host key verification failed": "Log in once with ssh to check and record its host key.",
    "no matching host key type": "For an old server, add `HostKeyAlgorithms +ssh-rsa` to its Host.",
    "no mutual signature algorithm": f"This server takes RSA keys only with SHA-1. {_SHA_1}",
    "Server accepts key": "It knows your key, which could not be used. Load it with ssh-add.",
    r"Offering public key: .* RSA (?s:.*)Permission denied": (
        f"It accepted none of your keys. If it has your RSA key, it may need SHA-1. {_SHA_1} "
        "If not, give it a key with ssh-copy-id."
    ),
    "Permission denied": "It accepted none of your keys. Check the user, or use ssh-copy-id.",
}


class OpensshConnection(Connection):
    """Sessions and tunnels share a master connection: the user's own, or one that we hold."""

    def __init__(self, control: str, target: Target, *processes: "subprocess.Popen[bytes]") -> None:
        # Without its master, ssh must not look for a host of that name.
        self._ssh = ["ssh", "-F", os.devnull, "-o", "ProxyCommand=false", "-S", _literal(control)]
        self._sent = [f"-oSendEnv={name}" for name, _ in target.environment]
        self._processes = list(processes)
        self._streams: list[socket.socket] = []

    @property
    def is_open(self) -> bool:
        return not openssh(*self._ssh, "-O", "check", "node").returncode

    def proxy_command(self, target: Target) -> str:
        """Return the command that reaches another host through this one."""
        return shlex.join([*self._ssh, "-W", _literal(f"[{target.host}]:{target.port}"), "node"])

    def start(self, command: str, timeout: float) -> tuple[Stream, Iterator[bytes]]:
        errors, theirs = socket.socketpair()
        with theirs:
            stream = self._spawn(*self._sent, "-T", "node", command, stderr=theirs.fileno())
        self._streams.append(errors)
        return stream, _received(errors)

    def dial(self, host: str, port: int, timeout: float | None = None) -> Stream:
        return self._spawn("-W", f"[{host}]:{port}", "node", stderr=subprocess.DEVNULL)

    @contextmanager
    def listening(self, accept: Callable[[Stream], object]) -> Iterator[int]:
        def take() -> None:
            with suppress(OSError):
                accept(undelayed(server.accept()[0]))

        server = socket.create_server((LOOPBACK, 0))
        forward = "-R", f"{LOOPBACK}:0:{LOOPBACK}:{server.getsockname()[1]}", "node"
        try:
            done = openssh(*self._ssh, "-O", "forward", *forward)
            if done.returncode:
                raise OSError(done.stderr.strip().rpartition("\n")[2])
            in_background(take)
            yield int(done.stdout)
            openssh(*self._ssh, "-O", "cancel", *forward)
        finally:
            hang_up(server)

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            with suppress(OSError), process:
                pass
        for stream in self._streams:
            hang_up(stream)

    def _spawn(self, *arguments: str, stderr: int) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            end = theirs.fileno()
            process = subprocess.Popen(
                [*self._ssh, *arguments], stdin=end, stdout=end, stderr=stderr
            )
        self._processes.append(process)
        self._streams.append(ours)
        return ours


def log_in(
    target: Target,
    via: OpensshConnection | None,
    folder: Path,
    more: Mapping[str, str],
    keep: Callable[[Connection], object],
    *,
    trusted: bool,
) -> OpensshConnection:
    """Start a master connection, and wait until it has logged in.

    `keep` gets the connection before that, so that it can be closed meanwhile.
    """
    options = {**_OPTIONS, **more, "ConnectTimeout": f"{target.timeout:.0f}"}
    options |= _host_key_options(target, folder / "known_hosts", trusted=trusted)
    if target.forks:  # Older versions of ssh do not know this option.
        options["ForkAfterAuthentication"] = "no"
    if via:
        options["ProxyCommand"] = via.proxy_command(target)
    log, control = folder / "log", str(folder / "c")
    flags = ["-Nax", "-E", str(log), "-S", _literal(control)]
    flags += [f"-o{name}={value}" for name, value in options.items()]
    quiet = subprocess.DEVNULL
    master = subprocess.Popen(["ssh", *flags, *target.command[1:]], stdin=quiet, stderr=quiet)
    # Should this process be killed, the guard's input ends, and the guard then ends the master.
    guard = subprocess.Popen(["sh", "-c", f"read line; kill {master.pid}"], stdin=subprocess.PIPE)
    keep(connection := OpensshConnection(control, target, guard, master))
    while master.poll() is None:
        if os.path.exists(control):
            return connection
        time.sleep(0.01)
    connection.close()
    text = log.read_text(errors="replace") if log.exists() else ""
    said = [line for line in text.splitlines() if line.strip() and not line.startswith("debug")]
    remedy = next((remedy for sign, remedy in _REMEDIES.items() if re.search(sign, text)), "")
    raise RunError(f"ssh does not log in: {''.join(said[-1:]).rstrip('.')}. {remedy}".strip())


def _host_key_options(target: Target, scratch: Path, *, trusted: bool) -> dict[str, str]:
    """Return options with which ssh asks no question, and adds new keys only to `scratch`."""
    files = [scratch, *(() if trusted else target.known_hosts)]
    accepts = trusted or target.accepts_unknown_key
    return {
        "StrictHostKeyChecking": "accept-new" if accepts else "yes",
        "UserKnownHostsFile": " ".join(f'"{_literal(str(file))}"' for file in files),
        "GlobalKnownHostsFile": os.devnull,
    }


def _literal(text: str) -> str:
    return text.replace("%", "%%")


def _received(stream: socket.socket) -> Iterator[bytes]:
    with suppress(OSError):
        yield from iter(partial(stream.recv, 65536), b"")
