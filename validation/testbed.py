"""What a run needs from a set of nodes, real or emulated."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from watsapi.platforms.topology import Route
from watsapi.validation.remote import Login, RemoteAgent

PATIENCE_S = 15.0


@dataclass(frozen=True)
class Call:
    """A connection that one node is to make to a port on another, and the routes both ways."""

    caller: RemoteAgent
    listener: RemoteAgent
    port: int
    there: Callable[[], Route]
    back: Callable[[], Route]


Dial = Callable[[str, int], str | None]


class Testbed(ABC):
    """A set of nodes. One that is silent for `patience` seconds counts as lost.

    `source` is "emulated" or "measured". If it is `paced`, nodes keep to their stated speeds.
    """

    source: str
    paced = False
    patience = PATIENCE_S

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Return the manifest's `testbed` and `notes`."""

    @abstractmethod
    def log_in(self, node: str) -> Login:
        """Open an SSH connection to the machine that plays a scenario's node."""

    @abstractmethod
    def listening_host(self, listener: RemoteAgent) -> str:
        """Return the address at which a node should wait for others."""

    @abstractmethod
    def connect(self, call: Call, dial: Dial, cleanup: ExitStack) -> str | None:
        """Have the caller `dial` some host and port that lead there. Return why not, on failure."""

    @abstractmethod
    def close(self) -> None: ...
