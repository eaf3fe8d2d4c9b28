"""The machines of an inventory, as a testbed."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from watsapi.errors import RunError, warn
from watsapi.validation.connection import BROKEN, LOOPBACK, Stream, hang_up, pump
from watsapi.validation.inventory import Inventory, InventoryNode
from watsapi.validation.node.wire import in_background
from watsapi.validation.remote import Login, RemoteAgent
from watsapi.validation.ssh.connecting import Connector
from watsapi.validation.testbed import Call, Dial, Testbed


class SshTestbed(Testbed):
    """Real machines, reached by SSH. `cast` says which of the inventory's plays each node."""

    source = "measured"

    def __init__(self, inventory: Inventory, cast: Mapping[str, InventoryNode]) -> None:
        self.patience, self._client = inventory.patience, inventory.client
        self._connector = Connector(inventory.ssh_config)
        self._tunnelled: defaultdict[str, set[str]] = defaultdict(set)
        self._machines = cast

    def describe(self) -> dict[str, Any]:
        machines = {node: machine.name for node, machine in self._machines.items()}
        return {"testbed": {"kind": "inventory", "nodes": machines}, "notes": []}

    def log_in(self, node: str) -> Login:
        machine = self._machines[node]
        known_as = machine.ssh if node == machine.name else machine.name
        label = node if known_as == node else f"{node} ({known_as})"
        try:
            connection = self._connector.open(
                machine.ssh,
                machine.jump,
                trusted=machine.trust_host_key,
                client=machine.client or self._client,
            )
        except (RunError, *BROKEN) as error:
            raise RunError(f"{label}: {error}") from None
        return Login(
            connection,
            machine.python,
            label,
            machine.address,
            machine.tunnel,
            machine.tmp,
            machine.meter,
        )

    def listening_host(self, listener: RemoteAgent) -> str:
        """Listen where SSH came in. A stated address may lie beyond a NAT, so then everywhere."""
        if address := listener.login.address:
            return "::" if ":" in address else "0.0.0.0"
        return str(listener.facts["address"] or LOOPBACK)

    def connect(self, call: Call, dial: Dial, cleanup: ExitStack) -> str | None:
        caller, listener = call.caller.login, call.listener.login
        own_host = "localhost" if listener.address else self.listening_host(call.listener)
        if call.caller is call.listener:
            return dial(own_host, call.port)
        tunnelled = self._tunnelled[listener.label]
        if not (caller.tunnel or listener.tunnel or caller.label in tunnelled):
            if not (problem := dial(listener.address or own_host, call.port)):
                return None
            tunnelled.add(caller.label)
            warn(
                f"{caller.label} cannot reach {listener.label} directly ({problem}). Its tasks go "
                "through SSH tunnels and this machine, whose distance is then in the timings. "
                "Set `address` in the inventory, or `tunnel = true` to accept this."
            )
        return _dial_through_tunnel(call, own_host, dial, cleanup)

    def close(self) -> None:
        self._connector.close()


def _dial_through_tunnel(call: Call, host: str, dial: Dial, cleanup: ExitStack) -> str | None:
    """Open a port on the caller's own loopback that leads, through us, to the listener."""
    near, far = call.caller.login.connection, call.listener.login.connection
    refusals = []

    def join(incoming: Stream) -> None:
        try:
            outgoing = far.dial(host, call.port)
        except BROKEN as error:
            refusals.append(_no_tunnel(call.listener, error))
            hang_up(incoming)
            return
        cleanup.callback(hang_up, outgoing)
        in_background(pump, incoming.recv, outgoing.sendall, partial(hang_up, outgoing))
        pump(outgoing.recv, incoming.sendall, partial(hang_up, incoming))

    with ExitStack() as stack:
        try:
            port = stack.enter_context(near.listening(partial(in_background, join)))
        except BROKEN as error:
            return _no_tunnel(call.caller, error)
        problem = dial(LOOPBACK, port)
    return refusals[0] if problem and refusals else problem


def _no_tunnel(agent: RemoteAgent, error: Exception) -> str:
    return (
        f"the SSH server of {agent.login.label} opens no tunnel ({error}). "
        "See AllowTcpForwarding in its settings, or set `address` in the inventory"
    )
