"""Give nodes what a case needs: its kernel, its policies and its inputs."""

import inspect
from pathlib import Path
from typing import Any

from watsapi.errors import InputError, RunError
from watsapi.experiment.plan import Case
from watsapi.experiment.policies import FoundPolicy
from watsapi.platforms.nodes import Node
from watsapi.policies import BUNDLED
from watsapi.validation.fleet import Fleet, each
from watsapi.workloads.sources import with_imported_neighbours

OLDEST_SCHEDULER_PYTHON = (3, 8)


def equip(fleet: Fleet, case: Case) -> None:
    """Bring every node of a case up to date. Nothing that a node already has is sent again."""
    deployment = case.deployment
    workers = {node.name: node for node in deployment.workers}
    hosts = [post.node.name for post in deployment.schedulers]

    def prepare(name: str) -> None:
        if name in hosts:
            _equip_scheduler(fleet, case, name, case.policies[hosts.index(name)])
        if name in workers:
            equip_worker(fleet, case, workers[name])

    each(prepare, dict.fromkeys([*hosts, *workers]))


def equip_worker(fleet: Fleet, case: Case, node: Node) -> None:
    work, paced = case.source.work, fleet.testbed.paced
    kernel, pace = work.kernel, {}
    if paced and case.source.knows_flops:
        pace = {"speed": node.speed}
    elif paced:
        pace = {"stretch": max(other.speed for other in case.nodes if other.group) / node.speed}
    if paced and kernel.get("name") == "spin":
        kernel = {"name": "idle"}
    fleet.push(node.name, work.files)
    if fleet.lacks(node.name, "kernel", (kernel, work.files, node.cores, pace)):
        fleet.agent(node.name).ask("start_kernel", kernel=kernel, cores=node.cores, pace=pace)


def policy_on_node(policy: FoundPolicy) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return how a node finds a policy, and the files to push for that."""
    if BUNDLED.get(policy.label) is policy.cls:
        return {"file": None, "policy": policy.label}, {}
    name = policy.label.rpartition(":")[2]
    file = policy.file or _file_of(policy.cls)
    folder = f"policy-{id(policy):x}"
    files = {f"{folder}/{path.name}": path for path in with_imported_neighbours(file)}
    return {"file": f"{folder}/{file.name}", "policy": name}, files


def _file_of(cls: type) -> Path:
    if cls.__module__ == "__main__" or cls.__qualname__ != cls.__name__:
        raise InputError(
            f"policy: {cls.__name__} cannot be pushed to a node from where it is defined. "
            f"Move it to a file of its own, and pass 'file.py:{cls.__name__}'."
        )
    return Path(inspect.getfile(cls))


def _equip_scheduler(fleet: Fleet, case: Case, name: str, policy: FoundPolicy) -> None:
    agent, payloads = fleet.agent(name), case.source.payloads
    if agent.python_version < OLDEST_SCHEDULER_PYTHON:
        raise RunError(
            f"{agent.login.label}: has Python {agent.facts['python']}, and a scheduler needs 3.8 "
            "or newer. Set `python` in the inventory, or give another node that role."
        )
    fleet.push(name, case.source.work.files | policy_on_node(policy)[1])
    if fleet.lacks(name, "inputs", payloads):
        files = [(payloads.suffix(index), len(item)) for index, item in enumerate(payloads.items)]
        agent.ask("take_inputs", b"".join(payloads.items), files=files)
