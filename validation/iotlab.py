"""Turn what `iotlab-experiment get` prints into an inventory."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tomli_w
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from watsapi.errors import InputError
from watsapi.files import read_text, replacing
from watsapi.validation.inventory import FORMAT

T = TypeVar("T")

LINUX_BOARDS = ("a8", "rpi3")
DEAD_STATES = ("absent", "dead", "suspected")
DEPLOYED, FAILED = "0", "1"
MAX_JSON_BYTES = 10_000_000
_HEADER = """\
# The nodes of an IoT-LAB experiment. A front end is the jump host to its site's nodes, and can
# run a scheduler. Its host key must be in known_hosts. The nodes get new keys with every
# deployment, so theirs are trusted unseen: see trust_host_key below.
"""

# As in a8-101.grenoble.iot-lab.info.
Address = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9-]*(\.[A-Za-z0-9][A-Za-z0-9-]*){3}$")
]


class _Node(BaseModel):
    network_address: Address
    archi: str = ""
    state: str = ""


class _Listing(BaseModel):
    items: list[_Node]


def import_iotlab(
    nodes: Path, login: str, out: Path, deployment: Path | None = None, *, overwrite: bool = False
) -> dict[str, str]:
    """Write an inventory to `out`, and return why each node that it lacks was left out."""
    if not re.fullmatch(r"\w[\w.-]*", login, re.ASCII):
        raise InputError(f"--login: {login!r} is no user name. Give the one you use at IoT-LAB.")
    if out.is_dir() or (out.exists() and not overwrite):
        raise InputError(f"{out}: exists. Choose another --out, or replace it with --overwrite.")
    listed = {node.network_address: node for node in _read(nodes, _Listing, "-n").items}
    deployed = _deployed(deployment) if deployment else None
    reasons = {address: _why_not(node, deployed) for address, node in listed.items()}
    usable = [address for address, why in reasons.items() if not why]
    left_out = {_name(address): why for address, why in reasons.items() if why}
    if not usable:
        details = "".join(f" {name}: {why}." for name, why in list(left_out.items())[:5])
        raise InputError(f"{nodes}: lists no working A8 or Raspberry Pi 3. Reserve some.{details}")
    front_ends = dict.fromkeys(address.partition(".")[2] for address in usable)
    tables = [_front_end(host, login) for host in front_ends]
    tables += [_worker(address, login) for address in usable]
    blocks = [f"[[nodes]]\n{tomli_w.dumps(table)}" for table in tables]
    with replacing(out) as draft:
        draft.write_text("\n".join([f"{_HEADER}format = {FORMAT}\n", *blocks]), encoding="utf-8")
    return left_out


def _read(path: Path, shape: type[T], option: str) -> T:
    try:
        return TypeAdapter(shape).validate_json(read_text(path, MAX_JSON_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}." for part in first["loc"]).removesuffix(".")
        problem = (
            f"{first['input']!r:.80} is no address like a8-1.saclay.iot-lab.info"
            if first["type"] == "string_pattern_mismatch"
            else first["msg"]
        )
        raise InputError(
            f"{path}: {place and f'{place}: '}{problem}. "
            f"Save the output of `iotlab-experiment get {option}` as it is."
        ) from None


def _deployed(path: Path) -> set[str]:
    outcomes = _read(path, dict[str, list[Address]], "-d")
    if not outcomes.keys() & {DEPLOYED, FAILED}:
        raise InputError(f"{path}: names no node. Save it again once the experiment is running.")
    return set(outcomes.get(DEPLOYED, []))


def _why_not(node: _Node, deployed: set[str] | None) -> str | None:
    board = node.archi.partition(":")[0] or _host(node.network_address).partition("-")[0]
    if board.lower() not in LINUX_BOARDS:
        return "it does not run Linux"
    if node.state.lower() in DEAD_STATES:
        return f"it is {node.state.lower()}"
    if deployed is not None and node.network_address not in deployed:
        return "it was not deployed"
    return None


def _host(address: str) -> str:
    return address.removeprefix("node-")


def _name(address: str) -> str:
    """Keep the site, as each site numbers its nodes from 1."""
    return ".".join(_host(address).split(".")[:2])


def _front_end(host: str, login: str) -> dict[str, Any]:
    site = host.partition(".")[0]
    name = f"front-end.{site}"
    return {"name": name, "ssh": f"{login}@{host}", "site": site, "role": "scheduler"}


def _worker(address: str, login: str) -> dict[str, Any]:
    front_end = _front_end(address.partition(".")[2], login)
    return {
        "name": _name(address),
        "ssh": f"root@node-{_host(address)}",
        "site": front_end["site"],
        "jump": front_end["ssh"],
        "trust_host_key": True,
    }
