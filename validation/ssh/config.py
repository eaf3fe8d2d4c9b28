"""Ask OpenSSH how it would reach a destination, and whether paramiko can do the same."""

import os
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from watsapi.errors import RunError

Client = Literal["auto", "paramiko", "ssh"]

# The settings that we carry out under paramiko, and those that do not bear on a login of ours.
_UNDERSTOOD = """
    host user hostname port proxyjump identityfile identitiesonly hostkeyalias connecttimeout
    userknownhostsfile globalknownhostsfile stricthostkeychecking
    addkeystoagent batchmode compression controlmaster controlpath controlpersist forwardagent
    forwardx11 forwardx11trusted gssapiauthentication hashknownhosts loglevel requesttty sendenv
    forkafterauthentication sessiontype stdinnull
    serveralivecountmax serveraliveinterval tcpkeepalive updatehostkeys visualhostkey
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Target:
    """One hop's resolved settings. `jumps` are the destinations that lead to it, in order.

    `command` is ssh with the arguments that name it. `beyond_paramiko` has its other settings that
    differ from ssh's defaults. `environment` has the variables that `SendEnv` picks.
    """

    command: tuple[str, ...]
    beyond_paramiko: tuple[str, ...]
    control_path: str | None
    user: str
    host: str
    port: int
    jumps: tuple[str, ...]
    key_files: tuple[Path, ...]
    only_key_files: bool
    known_hosts: tuple[Path, ...]
    known_as: str
    accepts_unknown_key: bool
    timeout: float
    environment: tuple[tuple[str, str], ...]
    forks: bool


def openssh(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, input="", capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise RunError(f"{command[0]} is missing. Install OpenSSH's client.") from None


def split_port(destination: str) -> tuple[str, str | None]:
    """Return [user@]host as ssh takes it, and the port if one is stated."""
    destination, port = destination.removeprefix("ssh://"), None
    if with_port := re.fullmatch(r"([^:]*|.*\]):([0-9]+)", destination):
        destination, port = with_port.groups()
    return re.sub(r"[][]", "", destination), port


def _settings(ssh: str, *arguments: str) -> dict[str, list[str]]:
    done = openssh(ssh, "-GN", *arguments)  # Without a command, some settings insist on -N.
    if done.returncode:
        raise RunError(f"`ssh -G {arguments[-1]}` failed: {' '.join(done.stderr.split())}")
    listed = defaultdict(list)
    for line in done.stdout.splitlines():
        key, _, value = line.partition(" ")
        listed[key].append(value)
    return dict(listed)


def resolve(destination: str, config: Path | None, jump: str | None = None) -> Target:
    """Resolve an alias or [user@]host[:port]. `jump` takes the place of a configured ProxyJump."""
    destination, stated_port = split_port(destination)
    command = ["ssh", *(["-F", str(config)] if config else [])]
    command += [*(["-p", stated_port] if stated_port else []), "--", destination]
    listed, usual = _settings(*command), _settings("ssh", "-F", os.devnull, "any")
    one = {key: values[0] for key, values in listed.items() if values[0] != "none"}
    user, host, port = one["user"], one["hostname"], int(one["port"])
    tokens = {"%": "%", "h": host, "p": str(port), "r": user, "d": Path.home()}
    tokens |= {"n": destination.rpartition("@")[2], "i": os.getuid()}

    def expand(text: str) -> str:
        return re.sub("%(.)", lambda token: str(tokens.get(token[1], token[0])), text)

    def path(text: str) -> Path:
        return Path(os.path.expanduser(os.path.expandvars(expand(text))))

    # Several files share a line, with no quotes round those that hold spaces.
    known_hosts = f"{one.get('userknownhostsfile', '')} {one.get('globalknownhostsfile', '')}"
    return Target(
        command=tuple(command),
        beyond_paramiko=tuple(
            sorted(k for k in {*listed, *usual} - {*_UNDERSTOOD} if listed.get(k) != usual.get(k))
        ),
        control_path=one.get("controlpath"),
        user=user,
        host=host,
        port=port,
        jumps=tuple(filter(None, (jump or expand(one.get("proxyjump", ""))).split(","))),
        key_files=tuple(map(path, listed.get("identityfile", []))),
        only_key_files=one.get("identitiesonly") == "yes",
        known_hosts=tuple(map(path, re.split(" (?=[/~])", known_hosts.strip()))),
        known_as=one.get("hostkeyalias") or (host if port == 22 else f"[{host}]:{port}"),
        accepts_unknown_key=one.get("stricthostkeychecking") in ("false", "no", "accept-new"),
        timeout=float(one.get("connecttimeout", 0)) or 20.0,
        environment=tuple(
            (name, value)
            for name, value in os.environ.items()
            if any(fnmatchcase(name, pattern) for pattern in listed.get("sendenv", []))
        ),
        forks=one.get("forkafterauthentication") == "yes",
    )
