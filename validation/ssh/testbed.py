"""The machines of an inventory, as a testbed."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import paramiko

from watsapi.errors import InputError, RunError, WatsapiWarning
from watsapi.experiment.plan import Case
from watsapi.validation.inventory import Inventory, Machine
from watsapi.validation.node.wire import in_background
from watsapi.validation.remote import BROKEN, Agent, Login, pump
from watsapi.validation.ssh.connecting import Connector
from watsapi.validation.testbed import Call, Dial, Testbed

_LOOPBACK = "127.0.0.1"


def log_in(connector: Connector, machine: Machine, node: str) -> Login:
    label = f"{node} ({machine.ssh if node == machine.name else machine.name})"
    try:
        transport = connector.open(machine.ssh, machine.jump, trusted=machine.trust_host_key)
    except (RunError, *BROKEN) as error:
        raise RunError(f"{label}: {error}") from None
    return Login(transport, machine.python, label, machine.address, machine.tunnel)


class SshTestbed(Testbed):
    source = "measured"

    def __init__(self, inventory: Inventory, cases: Sequence[Case]) -> None:
        self.patience = inventory.patience
        self._connector = Connector(inventory.ssh_config)
        self._tunnelled: set[tuple[str, str]] = set()
        self._machines = cast(inventory, cases)

    def describe(self) -> dict[str, Any]:
        machines = {node: machine.name for node, machine in self._machines.items()}
        return {"testbed": {"kind": "inventory", "nodes": machines}, "notes": []}

    def log_in(self, node: str) -> Login:
        return log_in(self._connector, self._machines[node], node)

    def listening_host(self, listener: Agent) -> str:
        """Listen where SSH came in. A stated address may lie beyond a NAT, so then everywhere."""
        if address := listener.login.address:
            return "::" if ":" in address else "0.0.0.0"
        return str(listener.facts["address"] or _LOOPBACK)

    def connect(self, call: Call, dial: Dial, cleanup: ExitStack) -> str | None:
        caller, listener = call.caller.login, call.listener.login
        own_host = "localhost" if listener.address else self.listening_host(call.listener)
        if call.caller is call.listener:
            return dial(own_host, call.port)
        pair = (caller.label, listener.label)
        if not (caller.tunnel or listener.tunnel or pair in self._tunnelled):
            if not (problem := dial(listener.address or own_host, call.port)):
                return None
            self._tunnelled.add(pair)
            warnings.warn(
                f"{caller.label} cannot reach {listener.label} directly ({problem}). Its tasks go "
                "through SSH tunnels and this machine, whose distance is then in the timings. "
                "Set `address` in the inventory, or `tunnel = true` to accept this.",
                WatsapiWarning,
                stacklevel=1,
            )
        return _dial_through_tunnel(call, own_host, dial, cleanup)

    def close(self) -> None:
        self._connector.close()


def cast(inventory: Inventory, cases: Sequence[Case]) -> dict[str, Machine]:
    """Match the whole scenario if possible, so that `--workers` never changes who plays whom."""
    nodes = list({node.name: node for case in cases for node in case.nodes}.values())
    hosts = {post.node.name for case in cases for post in case.deployment.schedulers}
    needed = {name for case in cases for name in case.node_names}
    with suppress(InputError):
        return {name: m for name, m in inventory.cast(nodes, hosts).items() if name in needed}
    return inventory.cast([node for node in nodes if node.name in needed], hosts)


def _dial_through_tunnel(call: Call, host: str, dial: Dial, cleanup: ExitStack) -> str | None:
    """Open a port on the caller's own loopback that leads, through us, to the listener."""
    near, far = call.caller.login.transport, call.listener.login.transport

    def join(incoming: paramiko.Channel) -> None:
        try:
            outgoing = far.open_channel("direct-tcpip", (host, call.port), ("", 0))
        except BROKEN:
            incoming.close()
            return
        cleanup.callback(_close, outgoing)
        in_background(pump, incoming.recv, outgoing.sendall, outgoing.close)
        pump(outgoing.recv, incoming.sendall, incoming.close)

    def accept(incoming: paramiko.Channel, *addresses: object) -> None:
        in_background(join, incoming)

    try:
        port = near.request_port_forward(_LOOPBACK, 0, accept)
    except BROKEN:
        return "its SSH server allows no tunnels either (AllowTcpForwarding)"
    problem = dial(_LOOPBACK, port)
    near.cancel_port_forward(_LOOPBACK, port)
    return problem


def _close(channel: paramiko.Channel) -> None:
    with suppress(*BROKEN):
        channel.close()
