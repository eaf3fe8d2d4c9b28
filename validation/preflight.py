"""Find out, before anything runs, whether each node of a testbed can take part."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Unpack

from rich.console import Group

from watsapi.analysis.text.grids import Grid, literal
from watsapi.analysis.text.numbers import ABSENT
from watsapi.errors import InputError, RunError
from watsapi.experiment.planning.options import RunOptions, planned
from watsapi.kinds import KINDS
from watsapi.scenario.loading import ScenarioLike
from watsapi.validation.campaign import TestbedLike
from watsapi.validation.fleet import Fleet, each
from watsapi.validation.inventory import read_inventory
from watsapi.validation.local.testbed import LocalTestbed
from watsapi.validation.provisioning import (
    OLDEST_SCHEDULER_PYTHON,
    check_it_can_schedule,
)
from watsapi.validation.remote import MAKE_ROOM, NodeLostError, RemoteAgent
from watsapi.validation.ssh.testbed import SshTestbed
from watsapi.wording import counted

LEAST_FREE_BYTES = 1_000_000


@dataclass
class Finding:
    """What is known of one machine. A `problem` keeps it from taking part; `notes` do not."""

    name: str
    site: str
    role: str | None = None
    plays: str | None = None
    reachable: bool = False
    python: str | None = None
    cores: int | None = None
    free_bytes: int | None = None
    scikit_image: bool | None = None
    problem: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Preflight:
    nodes: list[Finding]

    @property
    def ready(self) -> bool:
        return not any(node.problem for node in self.nodes)

    def to_dict(self) -> dict[str, Any]:
        nodes = [asdict(node) | {"ready": not node.problem} for node in self.nodes]
        return {"ready": self.ready, "nodes": nodes}

    def __rich__(self) -> Group:
        header = ["Node", "Site", "Plays", "SSH", "Python", "Ready", "Notes"]
        rows = [
            [
                node.name,
                node.site,
                node.plays or ABSENT,
                "yes" if node.reachable else "no",
                node.python or ABSENT,
                "no" if node.problem else "yes",
                "; ".join(node.notes),
            ]
            for node in self.nodes
        ]
        problems = [node.problem for node in self.nodes if node.problem]
        title = f"{len(rows) - len(problems)} of {counted(len(rows), 'node')} can take part"
        lines = [literal(line) for problem in problems for line in problem.splitlines()]
        return Group(Grid(title, header, rows, labels=len(header)), *lines)


def check(
    testbed: TestbedLike, scenario: ScenarioLike | None = None, **options: Unpack[RunOptions]
) -> Preflight:
    """Visit every node. With a scenario, also match it, and load its kernel and policies there."""
    if scenario is None and (given := [name for name, value in options.items() if value]):
        raise InputError(f"--{given[0]} changes a scenario, and there is none. Name one.")
    with ExitStack() as stack:
        cases: Sequence[Any] = []
        if scenario is not None:
            plan = stack.enter_context(planned(scenario, options))
            KINDS[plan.scenario.kind].pack(plan)
            cases = plan.cases
        fleet, findings = _local(cases) if testbed == "local" else _listed(Path(testbed), cases)
        with closing(fleet):
            each(lambda node: _visit(fleet, cases, node, findings[node]), findings)
    return Preflight(list(findings.values()))


def _local(cases: Sequence[Any]) -> tuple[Fleet, dict[str, Finding]]:
    findings = {
        node.name: Finding(node.name, node.site, plays=node.name)
        for case in cases
        for node in case.nodes
        if node.name in case.node_names
    }
    return Fleet(LocalTestbed(paced=True)), findings or {"local": Finding("local", "local")}


def _listed(path: Path, cases: Sequence[Any]) -> tuple[Fleet, dict[str, Finding]]:
    """Return an inventory's fleet, and an empty finding for each of its machines.

    A machine goes by the name of the node that it plays, or else by its own.
    """
    inventory = read_inventory(path)
    parts = {machine.name: node for node, machine in inventory.cast(cases).items()}
    machines = {parts.get(m.name, m.name): m for m in inventory.machines}
    findings = {
        node: Finding(m.name, m.site, m.role, parts.get(m.name)) for node, m in machines.items()
    }
    return Fleet(SshTestbed(inventory, machines)), findings


def _visit(fleet: Fleet, cases: Sequence[Any], node: str, finding: Finding) -> None:
    try:
        agent = fleet.agent(node)
        _take_stock(agent, finding)
        for case in cases:
            KINDS[case.scenario.kind].provision_node(fleet, case, node)
    except RunError as error:
        finding.reachable |= isinstance(error, NodeLostError)
        finding.problem = str(error)
    fleet.dismiss([node])


def _take_stock(agent: RemoteAgent, finding: Finding) -> None:
    facts = agent.facts
    finding.reachable = True
    finding.python, finding.cores = facts["python"], facts["cores"]
    finding.free_bytes, finding.scikit_image = facts["free_bytes"], facts["scikit_image"]
    if agent.python_version < OLDEST_SCHEDULER_PYTHON and finding.role != "worker":
        finding.notes.append("Python too old for a scheduler")
    if not finding.scikit_image and finding.role != "scheduler":
        finding.notes.append("no scikit-image: Otsu uses the standard library")
    if finding.role == "scheduler":
        check_it_can_schedule(agent)
    if facts["free_bytes"] < LEAST_FREE_BYTES:
        raise RunError(
            f"{agent.login.label}: only {facts['free_bytes'] // 1000} kB are free in its temporary "
            f"folder. {MAKE_ROOM}"
        )
