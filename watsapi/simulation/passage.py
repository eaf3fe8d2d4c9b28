"""A transfer that follows its devices from one access point to the next, and routes that mend."""

from collections.abc import Callable
from math import ceil, inf
from typing import Any, Protocol

from watsapi.core.way import DOWN, UP
from watsapi.simulation.airtime import Air, Airing
from watsapi.simulation.backends.agenda import Actor, Agenda, Flow
from watsapi.simulation.path import Path


class Cargo(Protocol):
    """What a passage needs of its transfer."""

    path: Path
    size: int
    bytes: int
    has_ended: bool
    receiver: Actor | None


class Ways(Protocol):
    """What a passage needs of the network."""

    agenda: Agenda
    air: Air
    pipelined: bool
    passages: dict["Passage", None]

    def is_blocked(self, path: Path) -> bool: ...

    def path_now(self, path: Path) -> Path: ...

    def review_at(self, time: float, passage: "Passage") -> None: ...


class Passage:
    """A transfer under way, whose rate or route may change before it ends.

    Its bytes cross the wires as one flow, and the air of each radio as another, side by side. They
    have arrived when the wires have carried them, and the route's latency after the air has. `done`
    then gets the transfer. While a device is out of range or the route is blocked, all flows stand
    still. What is left then goes on by the way that there is.
    """

    def __init__(self, network: Ways, transfer: Cargo, done: Callable[[Any], None]) -> None:
        self._network, self._agenda = network, network.agenda
        self._transfer, self._done = transfer, done
        self._left = float(transfer.size)
        self._wired: Flow | None = None
        path = transfer.path
        self._airings = [
            Airing(
                network.air,
                index,
                UP if device.spec.name == path.source else DOWN,
                transfer.bytes,
                self._leave_the_air,
            )
            for index, device in path.radios.items()
            if path.has_airtime and transfer.bytes
        ]
        self._sites: list[str] = []
        self._due = inf
        network.passages[self] = None
        self.review()

    def review(self) -> None:
        """Look at the devices and the route, and go on as those now allow."""
        network, transfer, now = self._network, self._transfer, self._agenda.now
        if self not in network.passages:
            return
        devices = [airing.device for airing in self._airings if airing.left]
        sites = [device.last_site(now) for device in devices if device.is_followed]
        is_awaited = any(device.is_awaited(now) for device in devices)
        if self._wired and (
            is_awaited or sites != self._sites or network.is_blocked(transfer.path)
        ):
            self._halt()
        if not self._wired:
            transfer.path, self._sites = network.path_now(transfer.path), sites
            if not (is_awaited or network.is_blocked(transfer.path)):
                self._wired = Flow(transfer.path.ends, ceil(self._left), None, transfer.receiver)
                self._agenda.start(self._wired)
                if not devices:
                    self._await_the_wires(self._wired)
        due = until = min((device.next_change(now) for device in devices), default=inf)
        for airing in self._airings if self._wired else ():
            if airing.left:
                airing.follow(until)
                due = min(due, airing.next_payment())
        if due < inf and not now < self._due <= due:
            self._due = due
            network.review_at(due, self)

    def cancel(self) -> None:
        self._halt()
        self._network.passages.pop(self, None)

    def _halt(self) -> None:
        for airing in self._airings:
            airing.halt()
        if self._wired:
            self._left = max([self._wired.remaining, *(airing.left for airing in self._airings)])
            self._agenda.cancel(self._wired)
            self._wired = None

    def _leave_the_air(self) -> None:
        now = self._agenda.now
        self._sites = [
            a.device.last_site(now) for a in self._airings if a.left and a.device.is_followed
        ]
        if self._wired and not any(airing.left for airing in self._airings):
            latency = 0.0 if self._network.pipelined else self._transfer.path.latency
            self._agenda.running.at(now + latency, self._await_the_wires, self._wired)

    def _await_the_wires(self, flow: Flow) -> None:
        if flow is self._wired:
            self._agenda.watch(flow, self._arrive)

    def _arrive(self, _: Flow) -> None:
        del self._network.passages[self]
        self._transfer.has_ended, self._wired = True, None
        self._done(self._transfer)
