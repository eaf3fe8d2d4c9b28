"""Inventories: which machines there are, and which of them plays each node of a scenario."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from watsapi.errors import InputError, suggestion
from watsapi.platforms.nodes import Node
from watsapi.scenario.limits import MAX_NODES
from watsapi.scenario.sections import Name, Section, check_distinct, parse, read_toml
from watsapi.scenario.units import Duration
from watsapi.validation.testbed import PATIENCE_S

FORMAT = 1


def _destination(text: str) -> str:
    if text.startswith("-") or any(c.isspace() or c in "'\"`$;&|<>()\\" for c in text):
        raise ValueError(f"{text!r} is no SSH destination. Write an alias or user@host[:port].")
    return text


Destination = Annotated[Name, AfterValidator(_destination)]


class Machine(Section):
    name: Name
    ssh: Destination
    site: Name
    role: Literal["scheduler", "worker"] | None = None
    python: Name = "python3"
    jump: Destination | None = None
    address: Name | None = None
    tunnel: bool = False
    trust_host_key: bool = False


class InventoryFile(Section):
    format: int = Field(FORMAT, ge=1)
    ssh_config: str | None = None
    patience: Annotated[Duration, Field(ge=1, le=3600)] = PATIENCE_S
    nodes: list[Machine] = Field(min_length=1, max_length=MAX_NODES)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        check_distinct("nodes", (machine.name for machine in self.nodes))
        return self


@dataclass(frozen=True)
class Inventory:
    path: Path
    machines: list[Machine]
    ssh_config: Path | None
    patience: float

    def cast(self, nodes: Sequence[Node], hosts: Collection[str]) -> dict[str, Machine]:
        """Match nodes to machines by name, else in order within a site.

        `hosts` names the nodes that run a scheduler. They choose first.
        """
        by_name = {machine.name: machine for machine in self.machines}
        cast = {node.name: by_name.pop(node.name) for node in nodes if node.name in by_name}
        for node in sorted(nodes, key=lambda node: node.name not in hosts):
            role = "scheduler" if node.name in hosts else "worker"
            if node.name not in cast:
                cast[node.name] = by_name.pop(self._spare(node, role, by_name.values()).name)
            elif cast[node.name].site != node.site:
                raise InputError(
                    f"{self.path}: {node.name!r} is in {cast[node.name].site!r} here, but in "
                    f"{node.site!r} in the scenario. Make them agree."
                )
        return cast

    def _spare(self, node: Node, role: str, spare: Collection[Machine]) -> Machine:
        sites = dict.fromkeys(machine.site for machine in self.machines)
        if node.site not in sites:
            raise InputError(
                f"{self.path}: has no node in the scenario's site {node.site!r}. "
                + suggestion(node.site, sites)
            )
        fitting = [m for m in spare if m.site == node.site and m.role in (role, None)]
        if fitting:
            return min(fitting, key=lambda machine: machine.role != "scheduler")
        raise InputError(
            f"{self.path}: has no node left in {node.site!r} to be the {role} {node.name!r}. "
            "Add one, or use fewer --workers."
        )


def read_inventory(path: Path) -> Inventory:
    file = parse(InventoryFile, read_toml(path, FORMAT), path)
    config = path.parent / Path(file.ssh_config).expanduser() if file.ssh_config else None
    if config and not config.is_file():
        raise InputError(f"{path}: ssh_config: {config} does not exist. Paths start at this file.")
    return Inventory(path, file.nodes, config, file.patience)
