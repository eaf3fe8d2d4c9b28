"""Ask OpenSSH how it would reach a destination, as paramiko knows neither Include nor Match."""

import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from watsapi.errors import RunError


@dataclass(frozen=True)
class Target:
    """One hop's resolved settings. `jumps` are the destinations that lead to it, in order."""

    user: str
    host: str
    port: int
    jumps: tuple[str, ...]
    proxy_command: str | None
    key_files: tuple[Path, ...]
    only_key_files: bool
    known_hosts: tuple[Path, ...]
    known_as: str
    accepts_unknown_key: bool
    timeout: float


def openssh(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise RunError(f"{command[0]} is missing. Install OpenSSH's client.") from None


def resolve(destination: str, config: Path | None, jump: str | None = None) -> Target:
    """Resolve an alias or [user@]host[:port]. `jump` takes the place of a configured ProxyJump."""
    command = ["ssh", "-G", *(["-F", str(config)] if config else [])]
    if with_port := re.fullmatch(r"(?:ssh://)?([^:]*|.*\]):(\d+)", destination):
        command += ["-p", with_port[2]]
        destination = re.sub(r"[][]", "", with_port[1])
    done = openssh(*command, "--", destination)
    if done.returncode:
        raise RunError(f"`ssh -G {destination}` failed: {done.stderr.strip()}")
    listed = defaultdict(list)
    for line in done.stdout.splitlines():
        key, _, value = line.partition(" ")
        listed[key].append(value)
    one = {key: values[0] for key, values in listed.items() if values[0] != "none"}
    user, host, port = one["user"], one["hostname"], int(one["port"])
    tokens = {"%": "%", "h": host, "p": str(port), "r": user, "n": destination, "d": Path.home()}

    def expand(text: str) -> str:
        return re.sub("%(.)", lambda token: str(tokens.get(token[1], token[0])), text)

    # Several files share a line, with no quotes round those that hold spaces.
    known_hosts = f"{one.get('userknownhostsfile', '')} {one.get('globalknownhostsfile', '')}"
    return Target(
        user=user,
        host=host,
        port=port,
        jumps=tuple(filter(None, (jump or one.get("proxyjump", "")).split(","))),
        proxy_command=expand(one.get("proxycommand", "")) or None,
        key_files=tuple(Path(expand(file)).expanduser() for file in listed["identityfile"]),
        only_key_files=one.get("identitiesonly") == "yes",
        known_hosts=tuple(
            Path(expand(file)).expanduser() for file in re.split(" (?=[/~])", known_hosts.strip())
        ),
        known_as=one.get("hostkeyalias") or (host if port == 22 else f"[{host}]:{port}"),
        accepts_unknown_key=one.get("stricthostkeychecking") in ("false", "no", "accept-new"),
        timeout=float(one.get("connecttimeout", 0)) or 20.0,
    )
