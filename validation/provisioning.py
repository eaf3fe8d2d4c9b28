"""Give nodes what a case needs: its kernel, its policies and its inputs."""

import os
from collections import Counter
from functools import partial
from pathlib import Path

from watsapi.errors import InputError, RunError
from watsapi.experiment.fog.cases import FogCase
from watsapi.experiment.planning.policies import FoundPolicy
from watsapi.experiment.running.trials import try_plan
from watsapi.experiment.tasks.cases import TaskCase, TaskPlan
from watsapi.inputs import bundle
from watsapi.kinds import KINDS
from watsapi.platforms.nodes import Node
from watsapi.scenario.sections import Section
from watsapi.validation.fleet import Fleet, each
from watsapi.validation.node.messages import Pace
from watsapi.validation.node.orders import PolicyAddress, PolicyOrders
from watsapi.validation.remote import RemoteAgent
from watsapi.workloads.work import Work

OLDEST_SCHEDULER_PYTHON = (3, 7)
LEAST_SETUP_TIMEOUT_S = 600.0


def pack(plan: TaskPlan) -> None:
    """Read a plan's inputs, find what users' code reads, and refuse what cannot be pushed."""
    for case in plan.cases:
        _check_batteries_can_be_replayed(case)
        case.source.payloads.load()
        for policy in {policy.label: policy for policy in case.policies}.values():
            policy_on_node(policy)
    try_plan(plan)
    for case in plan.cases:  # The trials have found all the files that kernels read.
        case.source.work.on_node()


def _check_batteries_can_be_replayed(case: TaskCase) -> None:
    concerned = (scheduler.setup.concerned for scheduler in case.deployment.schedulers)
    users = Counter(index for indices in concerned for index in indices)
    for index, device in case.deployment.devices.items():
        if device.battery and users[index] > 1:
            raise case.scenario.error(
                "schedulers",
                f"only one can replay devices on real nodes, and several use the battery of "
                f"{device.name}. Have one scheduler, or one at each origin, or simulate.",
            )


def provision(fleet: Fleet, case: TaskCase | FogCase) -> None:
    """Bring every node of a case up to date. Nothing that a node already has is sent again."""
    fleet.dismiss_lost()
    each(partial(KINDS[case.scenario.kind].provision_node, fleet, case), case.node_names)


def provision_node(fleet: Fleet, case: TaskCase, name: str) -> None:
    """Give a node what its parts in a case need, if it has any."""
    for scheduler, policy in zip(case.deployment.schedulers, case.policies, strict=True):
        if scheduler.node.name == name:
            _provision_scheduler(fleet, case, name, policy)
    for node in case.deployment.workers:
        if node.name == name and node.computes:
            provision_worker(fleet, case, node)
        if node.name == name and node.is_origin:
            _give_inputs(fleet, case, name)


def check_it_can_schedule(agent: RemoteAgent) -> None:
    if agent.python_version < OLDEST_SCHEDULER_PYTHON:
        raise RunError(
            f"{agent.login.label}: has Python {agent.facts['python']}, and a scheduler needs 3.7 "
            "or newer. Set `python` in the inventory, or give another node that role."
        )


def provision_worker(fleet: Fleet, case: TaskCase, node: Node) -> None:
    paced, pace = fleet.testbed.paced, None
    if paced and case.source.knows_flops:
        pace = Pace(node.speed, 0.0)
    elif paced:
        fastest = max(other.speed for other in case.nodes if other.group and other.computes)
        pace = Pace(0.0, fastest / node.speed)
    start_kernel(fleet, node, case.source.work, pace, case.scenario.workload.timeout or 0)


def start_kernel(fleet: Fleet, node: Node, work: Work, pace: Pace | None, timeout: float) -> None:
    kernel, files = work.on_node()
    # Pacing sets the time, so a busy loop would only take a core.
    if pace and kernel.get("name") == "spin":
        kernel = {"idle": True}
    elif pace and kernel.get("default") == {"name": "spin"}:
        kernel = kernel | {"default": {"idle": True}}
    fleet.push(node.name, files)
    cores = {
        "cores": node.cores,
        "shares_time": node.sharing == "time",
        "discipline": node.discipline,
        "pace": pace,
    }
    if fleet.lacks(node.name, "kernel", (kernel, files, cores)):
        timeout = max(timeout, LEAST_SETUP_TIMEOUT_S)
        fleet.agent(node.name).ask("start_kernel", b"", kernel=kernel, timeout=timeout, **cores)


def policy_on_node(policy: FoundPolicy) -> tuple[PolicyAddress, dict[str, Path]]:
    """Return how a node finds a policy, and the files to push for that."""
    folder = f"policy-{id(policy):x}"
    if policy.file and policy.weights:
        return PolicyAddress(f"{folder}/weights", None), {f"{folder}/weights": policy.file}
    if not (code := policy.code):
        return PolicyAddress(None, policy.name), {}
    name = policy.name.rpartition(":")[2]
    if code.gaps:
        raise InputError(
            f"policy: {name} cannot be pushed to a node, as {code.gaps[0]} cannot be written "
            f"out. Move it to a file of its own, and pass 'file.py:{name}'."
        )
    packed = bundle.pack({name: code.file}, {name: code.reads})
    entry = packed.index[name]
    file = f"{folder}/{entry['copy']}"

    def beside(path: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(file), path))

    reads = entry.get("reads", {}).items()
    address = PolicyAddress(
        file,
        name,
        [beside(root) for root in entry.get("roots", [])],
        {given: beside(path) for path, read in reads for given in read["opened_as"]},
    )
    return address, {f"{folder}/{copy}": path for copy, path in packed.copies.items()}


def policy_orders(policy: FoundPolicy, table: Section, first_seed: int) -> PolicyOrders:
    params = policy.accepted(table.model_dump(mode="json")["params"])
    return PolicyOrders(policy_on_node(policy)[0], params, first_seed)


def _provision_scheduler(fleet: Fleet, case: TaskCase, name: str, policy: FoundPolicy) -> None:
    check_it_can_schedule(fleet.agent(name))
    fleet.push(name, case.source.work.on_node()[1])
    provision_policy(fleet, name, policy, placing=False)
    _give_inputs(fleet, case, name)


def provision_policy(fleet: Fleet, name: str, policy: FoundPolicy, *, placing: bool) -> None:
    address, files = policy_on_node(policy)
    fleet.push(name, files)
    if fleet.lacks(name, ("policy", policy.label), address):
        fleet.agent(name).ask("load_policy", address=address, placing=placing)


def _give_inputs(fleet: Fleet, case: TaskCase, name: str) -> None:
    agent, payloads = fleet.agent(name), case.source.payloads
    if fleet.lacks(name, "inputs", payloads):
        sizes = [(payloads.suffix(index), len(item)) for index, item in enumerate(payloads.items)]
        agent.ask("take_inputs", b"".join(payloads.items), files=sizes)
