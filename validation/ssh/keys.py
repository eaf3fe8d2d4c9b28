"""Log in with the user's keys: those of the SSH agent first, then those in files."""

import getpass
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import paramiko

from watsapi.errors import RunError
from watsapi.validation.ssh.config import Target

PASSPHRASE_TRIES = 3
_UNREADABLE = (OSError, ValueError, paramiko.SSHException, paramiko.pkey.UnknownKeyType)


class Keyring:
    """Opens each key file once, so that a passphrase is asked for once for all nodes."""

    def __init__(self) -> None:
        self._opened: dict[Path, paramiko.PKey | str] = {}
        self._lock = threading.Lock()

    def authenticate(self, transport: paramiko.Transport, target: Target) -> None:
        tried: list[paramiko.PKey] = []
        with closing(paramiko.Agent()) as agent:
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

    def _keys(self, agent: paramiko.Agent, target: Target) -> Iterator[paramiko.PKey]:
        named = _public_keys(target)
        held = sorted(agent.get_keys(), key=lambda key: key.get_base64() not in named)
        yield from (key for key in held if key.get_base64() in named or not target.only_key_files)
        for path in filter(Path.is_file, target.key_files):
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


def _public_keys(target: Target) -> set[str]:
    files = [Path(f"{str(path).removesuffix('.pub')}.pub") for path in target.key_files]
    return {word for file in files if file.is_file() for word in file.read_text().split()[1:2]}


def _open(path: Path) -> paramiko.PKey | str:
    """Return a file's key, or a sentence on why it cannot be used."""
    try:
        return paramiko.PKey.from_path(path)
    except TypeError:
        pass  # The cryptography package's way to say that a passphrase is needed.
    except _UNREADABLE:
        return f"{path} holds no private key of a kind that can be used."
    for _ in range(PASSPHRASE_TRIES):
        if not (passphrase := _ask(f"Enter passphrase for key '{path}': ")):
            break
        try:
            return paramiko.PKey.from_path(path, passphrase.encode())  # type: ignore[arg-type]
        except _UNREADABLE:
            continue
    return f"{path} is encrypted: give its passphrase in a terminal, or load it with ssh-add."


def _ask(prompt: str) -> str:
    helper = os.environ.get("SSH_ASKPASS")
    if sys.stdin and sys.stdin.isatty() and os.environ.get("SSH_ASKPASS_REQUIRE") != "force":
        return getpass.getpass(prompt)
    if helper:
        return subprocess.run([helper, prompt], capture_output=True, text=True).stdout.rstrip("\n")
    return ""
