"""The agents on a testbed's nodes, kept from one run to the next."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from watsapi.errors import InputError, RunError
from watsapi.platforms.topology import Route
from watsapi.validation.node.threads import each as each
from watsapi.validation.remote import MAKE_ROOM, NodeLostError, RemoteAgent
from watsapi.validation.testbed import Call, Testbed

_PUT_BYTES = 1 << 22


# Returns the route from one node to another as it is now.
Routes = Callable[[str, str], Route]


class Pairing(NamedTuple):
    """`caller` connects to `listener`, which knows it by `name`.

    On an emulated network it has a `route` of its own, or else that between the two nodes.
    """

    listener: str
    caller: str
    name: str
    route: Route | None = None


class Fleet:
    """Starts each node's agent on first use, and again after it was lost or dismissed."""

    def __init__(self, testbed: Testbed) -> None:
        self.testbed = testbed
        self._agents: dict[str, RemoteAgent] = {}
        self._given: dict[str, dict[object, object]] = {}

    def agent(self, node: str) -> RemoteAgent:
        if node not in self._agents or self._agents[node].closed.is_set():
            self._agents[node] = RemoteAgent(self.testbed.log_in(node), self.testbed.patience)
            self._given[node] = {}
        return self._agents[node]

    def lacks(self, node: str, what: object, version: object) -> bool:
        """Tell whether a node has yet to get this version of something, and note that it will."""
        self.agent(node)
        had, self._given[node][what] = self._given[node].get(what), version
        return had != version

    def push(self, node: str, files: Mapping[str, Path]) -> None:
        """Copy files into the agent's working folder, by their names there."""
        for name, path in files.items():
            if self.lacks(node, ("file", name), path):
                _put(self.agent(node), name, path)

    @contextmanager
    def connected(self, calls: Sequence[Pairing], routes: Routes) -> Iterator[None]:
        """Connect pairs of nodes under a new secret."""
        secret, testbed = secrets.token_hex(32), self.testbed
        agents = {node: self.agent(node) for call in calls for node in call[:2]}
        listeners = list(dict.fromkeys(call.listener for call in calls))

        def listen(node: str) -> Any:
            host = testbed.listening_host(agents[node])
            return agents[node].ask("listen", host=host, secret=secret)

        def dial_out(node: str) -> None:
            def dial(name: str, host: str, port: int) -> Any:
                return agents[node].ask("work_for", host=host, port=port, secret=secret, name=name)

            for other, _, name, route in (pairing for pairing in calls if pairing.caller == node):
                way = partial(_fixed, route) if route else routes
                there, back = partial(way, node, other), partial(way, other, node)
                call = Call(agents[node], agents[other], ports[other], there, back)
                if problem := testbed.connect(call, partial(dial, name), cleanup):
                    raise RunError(f"{node}: cannot connect to {other}: {problem}.")

        with ExitStack() as cleanup:
            ports = dict(zip(listeners, each(listen, listeners), strict=True))
            each(dial_out, dict.fromkeys(call.caller for call in calls))
            yield
            each(_hang_up, agents.values())

    def dismiss(self, nodes: Iterable[str]) -> None:
        """End some nodes' agents, with whatever they are still doing."""
        each(RemoteAgent.close, [self._agents[node] for node in nodes if node in self._agents])

    def dismiss_lost(self) -> None:
        """End the agents that died or fell silent while idle, so that new ones take their place."""
        self.dismiss([node for node, agent in self._agents.items() if agent.fault])

    def close(self) -> None:
        try:
            self.dismiss(list(self._agents))
        finally:
            self.testbed.close()


def _fixed(route: Route, source: str, target: str) -> Route:
    return route


def _put(agent: RemoteAgent, name: str, path: Path) -> None:
    """Copy a file in pieces, as a small node may not have the memory for all of it."""
    try:
        mode = path.stat().st_mode & 0o777 | 0o600
        with path.open("rb") as file:
            agent.ask("put", file.read(_PUT_BYTES), name=name, mode=mode, append=False)
            while piece := file.read(_PUT_BYTES):
                agent.ask("put", piece, name=name, mode=mode, append=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Mend that, then run again.") from None
    except NodeLostError:
        raise
    except RunError as error:
        raise RunError(f"{error}, while copying {path.name} there. {MAKE_ROOM}") from None


def _hang_up(agent: RemoteAgent) -> None:
    with suppress(RunError):  # An agent that is lost by now is replaced on its next use.
        agent.ask("hang_up")
