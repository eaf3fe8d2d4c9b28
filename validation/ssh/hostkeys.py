"""Check servers against the user's known_hosts files, which are never written."""

import os

import paramiko

from watsapi.errors import RunError
from watsapi.validation.ssh.config import Target, openssh


class KnownKeys:
    """The keys on record for one host. ssh-keygen finds them, hashed or under wildcards."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self.has_authority = False
        self._revoked: set[tuple[str, str]] = set()
        self._files = self._look_up(target.known_as)
        # Like ssh, take a key that is on record for the host without its port.
        has_port = target.known_as.startswith("[")
        self._portless = self._look_up(target.host) if has_port and not self._files else {}

    def prefer(self, transport: paramiko.Transport) -> None:
        """Have the server show a kind of key that we can check, if it has several."""
        kinds = {kind for kind, _ in self._files | self._portless}
        if "ssh-rsa" in kinds:
            kinds |= {"rsa-sha2-256", "rsa-sha2-512"}
        options = transport.get_security_options()
        options.key_types = sorted(options.key_types, key=lambda kind: kind not in kinds)

    def verify(self, key: paramiko.PKey) -> None:
        target, shown = self._target, (key.get_name(), key.get_base64())
        if shown in self._revoked:
            raise RunError(f"the host key of {target.known_as} is revoked in known_hosts.")
        if shown in self._files | self._portless:
            return
        if self._files:
            raise RunError(
                f"the host key of {target.known_as} has changed, to {key.fingerprint}. "
                f"If you know why, remove the old one from {next(iter(self._files.values()))} "
                "with `ssh-keygen -R`, and log in once with ssh."
            )
        if not target.accepts_unknown_key:
            raise RunError(
                f"the host key of {target.known_as} ({key.fingerprint}) is not in known_hosts. "
                "Log in once with ssh to check and record it."
            )

    def _look_up(self, name: str) -> dict[tuple[str, str], str]:
        """Return the file of each (kind, key) on record, and note those that are revoked."""
        files = {}
        for file in map(str, filter(os.path.isfile, self._target.known_hosts)):
            for line in openssh("ssh-keygen", "-F", name, "-f", file).stdout.split("\n"):
                match line.split():
                    case ["@revoked", _, kind, key, *_]:
                        self._revoked.add((kind, key))
                    case ["@cert-authority", *_]:
                        self.has_authority = True
                    case [hosts, kind, key, *_] if hosts[0] not in "#@":
                        files[kind, key] = file
        return files
