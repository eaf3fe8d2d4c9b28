"""Give nodes what a case needs: its kernel, its policies and its inputs."""

import inspect
from functools import partial
from pathlib import Path
from typing import Any

from watsapi.errors import InputError, RunError
from watsapi.experiment.policies import FoundPolicy
from watsapi.experiment.task_cases import Case, TaskPlan
from watsapi.platforms.nodes import Node
from watsapi.validation.fleet import Fleet, each
from watsapi.validation.remote import Agent
from watsapi.workloads.sources import with_imported_neighbours

OLDEST_SCHEDULER_PYTHON = (3, 8)
LEAST_SETUP_TIMEOUT_S = 600.0


def pack(plan: TaskPlan) -> None:
    """Read a plan's inputs, and refuse policies that cannot be pushed."""
    for case in plan.cases:
        if case.deployment.devices and len(case.deployment.schedulers) > 1:
            raise case.scenario.error(
                "schedulers", "only one can replay devices on real nodes. Keep one, or simulate."
            )
        case.source.payloads.load()
        for policy in case.policies:
            policy_on_node(policy)


def equip(fleet: Fleet, case: Case) -> None:
    """Bring every node of a case up to date. Nothing that a node already has is sent again."""
    fleet.dismiss_lost()
    each(partial(equip_node, fleet, case), case.node_names)


def equip_node(fleet: Fleet, case: Case, name: str) -> None:
    """Give a node what its parts in a case need, if it has any."""
    for post, policy in zip(case.deployment.schedulers, case.policies, strict=True):
        if post.node.name == name:
            _equip_scheduler(fleet, case, name, policy)
    for node in case.deployment.workers:
        if node.name == name:
            equip_worker(fleet, case, node)


def check_it_can_schedule(agent: Agent) -> None:
    if agent.python_version < OLDEST_SCHEDULER_PYTHON:
        raise RunError(
            f"{agent.login.label}: has Python {agent.facts['python']}, and a scheduler needs 3.8 "
            "or newer. Set `python` in the inventory, or give another node that role."
        )


def equip_worker(fleet: Fleet, case: Case, node: Node) -> None:
    work, paced = case.source.work, fleet.testbed.paced
    kernel, pace = work.kernel, {}
    if paced and case.source.knows_flops:
        pace = {"speed": node.speed}
    elif paced:
        pace = {"stretch": max(other.speed for other in case.nodes if other.group) / node.speed}
    if paced and kernel.get("name") == "spin":
        kernel = {"idle": True}  # Pacing sets the time, so a busy loop would only take a core.
    fleet.push(node.name, work.files)
    if fleet.lacks(node.name, "kernel", (kernel, work.files, node.cores, pace)):
        timeout = max(case.scenario.workload.timeout or 0, LEAST_SETUP_TIMEOUT_S)
        fleet.agent(node.name).ask(
            "start_kernel", kernel=kernel, cores=node.cores, pace=pace, timeout=timeout
        )


def policy_on_node(policy: FoundPolicy) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return how a node finds a policy, and the files to push for that. Weights have no name."""
    if policy.is_bundled:
        return {"file": None, "policy": policy.label}, {}
    folder = f"policy-{id(policy):x}"
    if policy.file and policy.weights:
        return {"file": f"{folder}/weights", "policy": None}, {f"{folder}/weights": policy.file}
    name = policy.label.rpartition(":")[2]
    file = policy.file or _file_of(policy.cls)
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
    check_it_can_schedule(agent)
    address, files = policy_on_node(policy)
    fleet.push(name, case.source.work.files | files)
    if fleet.lacks(name, ("policy", policy.label), address):
        agent.ask("load_policy", **address)
    if fleet.lacks(name, "inputs", payloads):
        sizes = [(payloads.suffix(index), len(item)) for index, item in enumerate(payloads.items)]
        agent.ask("take_inputs", b"".join(payloads.items), files=sizes)
