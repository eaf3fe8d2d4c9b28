"""Inventories: which machines there are, and which of them plays each node of a scenario."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from watsapi.errors import InputError, suggestion
from watsapi.experiment.fog.cases import FogCase
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.platforms.nodes import Node
from watsapi.scenario.limits import MAX_NODES
from watsapi.scenario.sections import Name, Section, check_distinct, parse, read_toml
from watsapi.scenario.units import Duration
from watsapi.validation.ssh.config import Client, split_port
from watsapi.validation.testbed import PATIENCE_S

FORMAT = 1
_DESTINATION = re.compile(r"(ssh://)?(\w[\w.@+-]*@)?(\w[\w.:%+-]*|\[[\w.:%]+\](:\d+)?)")


def _destination(text: str) -> str:
    """Refuse what ssh would read as an option, or the shell of a ProxyCommand as code."""
    if not _DESTINATION.fullmatch(text):
        raise ValueError(f"{text!r} is no SSH destination. Write an alias or user@host[:port].")
    if (port := split_port(text)[1]) and not 0 < int(port) < 65536:
        raise ValueError(f"there is no port {port}. Ports go from 1 to 65535.")
    return text


def _destinations(text: str) -> str:
    return ",".join(_destination(hop.strip()) for hop in text.split(","))


class InventoryNode(Section):
    name: Name
    ssh: Annotated[Name, AfterValidator(_destination)]
    site: Name
    role: Literal["scheduler", "worker"] | None = None
    python: Name = "python3"
    tmp: Name | None = None
    jump: Annotated[Name, AfterValidator(_destinations)] | None = None
    address: Name | None = None
    tunnel: bool = False
    trust_host_key: bool = False
    client: Client | None = None
    meter: str | None = Field(None, min_length=1)

    def is_at(self, node: Node) -> bool:
        """A fog without sites takes machines from any."""
        return not node.sites or self.site in node.sites

    def can_play(self, roles: set[str]) -> bool:
        return self.role is None or roles <= {self.role}


class InventoryFile(Section):
    format: int = Field(FORMAT, ge=1)
    ssh_config: str | None = None
    client: Client = "auto"
    patience: Annotated[Duration, Field(ge=1, le=3600)] = PATIENCE_S
    nodes: list[InventoryNode] = Field(min_length=1, max_length=MAX_NODES)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        check_distinct("nodes", (machine.name for machine in self.nodes))
        return self


@dataclass(frozen=True)
class Inventory:
    path: Path
    machines: list[InventoryNode]
    ssh_config: Path | None
    patience: float
    client: Client

    def cast(self, cases: Sequence[TaskCase | FogCase]) -> dict[str, InventoryNode]:
        """Say which machine plays each node that takes part.

        The whole scenario is matched if it can be, so that `--workers` never changes who is who.
        """
        nodes = {node.name: node for case in cases for node in case.nodes}
        roles: defaultdict[str, set[str]] = defaultdict(set)
        for name, own in (item for case in cases for item in case.roles.items()):
            roles[name] |= own
        whole = {node: roles.get(name, {"worker"}) for name, node in nodes.items()}
        try:
            cast = self._match(whole)
        except InputError:
            cast = self._match({node: whole[node] for node in whole if node.name in roles})
        return {name: cast[name] for name in nodes if name in roles}

    def _match(self, roles: Mapping[Node, set[str]]) -> dict[str, InventoryNode]:
        """Match by name, else in order within a site, where schedulers choose first."""
        spare = {machine.name: machine for machine in self.machines}
        cast = {node.name: spare.pop(node.name) for node in roles if node.name in spare}
        for node in sorted(roles, key=lambda node: "scheduler" not in roles[node]):
            if node.name in cast:
                self._check_namesake(cast[node.name], node, roles[node])
            else:
                cast[node.name] = spare.pop(self._choose(spare.values(), node, roles[node]).name)
        return cast

    def _check_namesake(self, machine: InventoryNode, node: Node, roles: set[str]) -> None:
        if not machine.is_at(node):
            raise InputError(
                f"{self.path}: {node.name!r} is in {machine.site!r} here, but in "
                f"{node.site!r} in the scenario. Make them agree."
            )
        if not machine.can_play(roles):
            raise InputError(
                f"{self.path}: {node.name!r} may only be a {machine.role} here, but is the "
                f"{' and '.join(sorted(roles))} in the scenario. Remove its role, or rename it."
            )

    def _choose(self, spare: Iterable[InventoryNode], node: Node, roles: set[str]) -> InventoryNode:
        if fitting := [m for m in spare if m.is_at(node) and m.can_play(roles)]:
            return min(fitting, key=lambda machine: machine.role != "scheduler")
        sites = dict.fromkeys(machine.site for machine in self.machines)
        if not node.sites:
            raise InputError(f"{self.path}: has no node left to be {node.name!r}. Add one.")
        if node.site not in sites:
            raise InputError(
                f"{self.path}: has no node in the scenario's site {node.site!r}. "
                + suggestion(node.site, sites)
            )
        raise InputError(
            f"{self.path}: has no node left in {node.site!r} to be the "
            f"{' and '.join(sorted(roles))} {node.name!r}. Add one, or use fewer --workers."
        )


def read_inventory(path: Path) -> Inventory:
    file = parse(InventoryFile, read_toml(path, FORMAT), path)
    config = path.parent / os.path.expanduser(file.ssh_config) if file.ssh_config else None
    if config and not config.is_file():
        raise InputError(f"{path}: ssh_config: {config} does not exist. Paths start at this file.")
    return Inventory(path, file.nodes, config, file.patience, file.client)
