"""Ask OpenSSH how it would reach a destination, as paramiko knows neither Include nor Match."""

import os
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
    agent_socket: str | None
    known_hosts: tuple[Path, ...]
    known_as: str
    accepts_unknown_key: bool
    timeout: float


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


def resolve(destination: str, config: Path | None, jump: str | None = None) -> Target:
    """Resolve an alias or [user@]host[:port]. `jump` takes the place of a configured ProxyJump."""
    command = ["ssh", "-G", *(["-F", str(config)] if config else [])]
    destination, stated_port = split_port(destination)
    done = openssh(*command, *(["-p", stated_port] if stated_port else []), "--", destination)
    if done.returncode:
        raise RunError(f"`ssh -G {destination}` failed: {' '.join(done.stderr.split())}")
    listed = defaultdict(list)
    for line in done.stdout.splitlines():
        key, _, value = line.partition(" ")
        listed[key].append(value)
    one = {key: values[0] for key, values in listed.items() if values[0] != "none"}
    user, host, port = one["user"], one["hostname"], int(one["port"])
    tokens = {"%": "%", "h": host, "p": str(port), "r": user, "d": Path.home()}
    tokens |= {"n": destination.rpartition("@")[2], "i": os.getuid()}

    def expand(text: str) -> str:
        return re.sub("%(.)", lambda token: str(tokens.get(token[1], token[0])), text)

    def path(text: str) -> Path:
        return Path(os.path.expanduser(os.path.expandvars(expand(text))))

    agent = listed["identityagent"][0] if listed["identityagent"] else "SSH_AUTH_SOCK"
    agents = {"none": None, "SSH_AUTH_SOCK": os.environ.get("SSH_AUTH_SOCK")}
    # Several files share a line, with no quotes round those that hold spaces.
    known_hosts = f"{one.get('userknownhostsfile', '')} {one.get('globalknownhostsfile', '')}"
    return Target(
        user=user,
        host=host,
        port=port,
        jumps=tuple(filter(None, (jump or one.get("proxyjump", "")).split(","))),
        proxy_command=expand(one.get("proxycommand", "")) or None,
        key_files=tuple(map(path, listed["identityfile"])),
        only_key_files=one.get("identitiesonly") == "yes",
        agent_socket=agents.get(agent, str(path(agent))),
        known_hosts=tuple(map(path, re.split(" (?=[/~])", known_hosts.strip()))),
        known_as=one.get("hostkeyalias") or (host if port == 22 else f"[{host}]:{port}"),
        accepts_unknown_key=one.get("stricthostkeychecking") in ("false", "no", "accept-new"),
        timeout=float(one.get("connecttimeout", 0)) or 20.0,
    )
