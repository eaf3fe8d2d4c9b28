"""Log in with the user's keys: those of the SSH agent first, then those in files."""

import atexit
import getpass
import os
import socket
import subprocess
import sys
import termios
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import paramiko
from paramiko.pkey import UnknownKeyType

from watsapi.errors import RunError
from watsapi.validation.ssh.config import Target

PASSPHRASE_TRIES = 3
_UNREADABLE = (OSError, TypeError, ValueError, paramiko.SSHException, UnknownKeyType)
_OPENSSH_KEY = "BEGIN OPENSSH PRIVATE KEY"
_CIPHER_NONE = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU"  # How such a key begins when it is not encrypted.


class _SshAgent(paramiko.agent.AgentSSH):
    """The agent at a socket. As with ssh, one that does not answer just holds no keys."""

    def __init__(self, path: str | None) -> None:
        super().__init__()
        self._socket = socket.socket(socket.AF_UNIX)
        if path:
            with suppress(OSError, paramiko.SSHException):
                self._socket.connect(path)
                self._connect(self._socket)  # type: ignore[attr-defined]

    def close(self) -> None:
        self._socket.close()


class Keyring:
    """Opens each key file once, so that a passphrase is asked for once for all nodes."""

    def __init__(self) -> None:
        self._opened: dict[Path, paramiko.PKey | str] = {}
        self._lock = threading.Lock()

    def authenticate(self, transport: paramiko.Transport, target: Target) -> None:
        tried: list[paramiko.PKey] = []
        with closing(_SshAgent(target.agent_socket)) as agent:
            for key in self._keys(agent, target):
                if any(key.asbytes() == other.asbytes() for other in tried):
                    continue
                tried.append(key)
                try:
                    transport.auth_publickey(target.user, key)
                except paramiko.SSHException:
                    if not transport.is_active():
                        break
                if transport.is_authenticated():
                    return
        raise RunError(self._refusal(target, tried))

    def _keys(self, agent: _SshAgent, target: Target) -> Iterator[paramiko.PKey]:
        """Go from keys that cost nothing to those that need a passphrase."""
        named = {path: _public_key(path) for path in target.key_files}
        held = {key.get_base64(): key for key in agent.get_keys()}
        yield from (key for public, key in held.items() if public in named.values())
        if not target.only_key_files:
            yield from held.values()
        for path in sorted(filter(os.path.isfile, target.key_files), key=_is_encrypted):
            if named[path] in held:
                continue
            with self._lock:
                if path not in self._opened:
                    self._opened[path] = _open(path)
            if not isinstance(key := self._opened[path], str):
                yield key

    def _refusal(self, target: Target, tried: list[paramiko.PKey]) -> str:
        problems = [self._opened.get(path) for path in target.key_files]
        hints = [problem for problem in problems if isinstance(problem, str)]
        if any(key.get_name() == "ssh-rsa" for key in tried):
            hints.append("Old servers take RSA keys only with SHA-1, which is no longer offered.")
            hints.append("An ed25519 key avoids that.")
        what = (
            f"refused the {len(tried)} key(s) offered" if tried else "needs a key, and we have none"
        )
        return " ".join(
            [f"{target.user}@{target.host} {what}. Try ssh-copy-id or ssh-add.", *hints]
        )


def _text(path: str | Path) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def _public_key(path: Path) -> str:
    return "".join(_text(f"{str(path).removesuffix('.pub')}.pub").split()[1:2])


def _is_encrypted(path: Path) -> bool:
    text = _text(path)
    return _CIPHER_NONE not in text if _OPENSSH_KEY in text else "ENCRYPTED" in text


def _open(path: Path) -> paramiko.PKey | str:
    """Return a file's key, or a sentence on why it cannot be used."""
    if not _is_encrypted(path):
        with suppress(*_UNREADABLE):
            return paramiko.PKey.from_path(path)
        return f"{path} holds no private key of a kind that can be used."
    for _ in range(PASSPHRASE_TRIES):
        if not (passphrase := _ask(f"Enter passphrase for key '{path}': ")):
            break
        with suppress(*_UNREADABLE):
            return paramiko.PKey.from_path(path, passphrase.encode())  # type: ignore[arg-type]
    return f"{path} is encrypted: give its passphrase in a terminal, or load it with ssh-add."


def _ask(prompt: str) -> str:
    with suppress(OSError, EOFError):
        if sys.stdin and sys.stdin.isatty() and os.environ.get("SSH_ASKPASS_REQUIRE") != "force":
            return _ask_in_terminal(prompt)
        if helper := os.environ.get("SSH_ASKPASS"):
            answer = subprocess.run([helper, prompt], capture_output=True, text=True)
            return answer.stdout.rstrip("\n")
    return ""


def _ask_in_terminal(prompt: str) -> str:
    # Ctrl-C does not reach this thread, so getpass would leave the terminal without echo.
    restore = partial(termios.tcsetattr, sys.stdin, termios.TCSANOW, termios.tcgetattr(sys.stdin))
    atexit.register(restore)
    try:
        return getpass.getpass(prompt)
    finally:
        atexit.unregister(restore)
