"""Where a fog's instances and users are, what is down, and so where each message goes."""

from __future__ import annotations

from collections import Counter
from math import inf
from typing import Callable, Iterable, Mapping, NamedTuple, Sequence, Tuple

from watsapi.core.accounts import Account, AccountLog
from watsapi.core.contracts.placement import HostSpec
from watsapi.core.fog.dataflow import ApplicationSpec, ModuleSpec
from watsapi.core.power import PowerOrder, PowerState
from watsapi.core.routes import Mesh, Routes
from watsapi.core.way import Leg

# An instance's user, or its name as a replica, and its module.
Key = Tuple[str, str]
# The attachments between which a message goes, and the hops of its route if that mends.
Course = Tuple[str, str, Tuple[str, ...]]
# Returns the way between two attachments. Its `links` name all that may fail on the way.
Ways = Callable[[str, str], Leg]


class Mending(NamedTuple):
    """The links between sites, where routes mend, and each attachment's site."""

    mesh: Mesh
    sites: Mapping[str, str]


class Update(NamedTuple):
    """What changes at one time.

    `moves` has (user, module, node, restarts) rows, `hand_overs` (user, attachment, is observed),
    `switches` (node or link, is down), and `orders` (node, order about its power). `replicas` has
    (application, module, how many get messages), and `retired` the keys of those that are to end.
    """

    moves: Sequence[tuple[str, str, str, bool]] = ()
    hand_overs: Sequence[tuple[str, str, bool]] = ()
    switches: Sequence[tuple[str, bool]] = ()
    orders: Sequence[tuple[str, PowerOrder]] = ()
    replicas: Sequence[tuple[str, str, int]] = ()
    retired: Sequence[Key] = ()


class Reading(NamedTuple):
    """A node's account at some time."""

    node: str
    busy_s: float
    charge: float
    power: PowerState


class Layout:
    """The state of a fog as one party knows it, with an account of each of some `hosts`.

    A device has an attachment for each cloudlet that it visits. Any other node is its own.
    """

    def __init__(
        self, ways: Ways, hosts: Iterable[HostSpec], mending: Mending | None = None
    ) -> None:
        self.nodes: dict[Key, str] = {}
        self.attachments: dict[str, str] = {}
        self.down: set[str] = set()
        self.accounts = {h.name: Account(h.power, h.cores, h.battery, h.every) for h in hosts}
        self.routes = Routes(mending.mesh) if mending else None
        self._ways, self._sites = ways, mending.sites if mending else {}
        self._replicas: dict[tuple[str, str], int] = {}
        self._turns: Counter[tuple[str, str]] = Counter()

    def apply(self, update: Update, now: float) -> None:
        self.nodes.update(((user, module), node) for user, module, node, _ in update.moves)
        self.attachments.update((user, place) for user, place, _ in update.hand_overs)
        self._replicas.update(((name, module), count) for name, module, count in update.replicas)
        for name, is_down in update.switches:
            (self.down.add if is_down else self.down.discard)(name)
            if self.routes:
                self.routes.switch(name, is_down)
            if name in self.accounts:
                self.accounts[name].switch(now, "down", is_down)

    def readings(self, nodes: Sequence[str] | None, now: float) -> list[Reading]:
        """Read the accounts that it has of some nodes, or with None all."""
        found = []
        for name in self.accounts if nodes is None else filter(self.accounts.__contains__, nodes):
            account = self.accounts[name]
            account.update(now)
            charge = account.battery.charge if account.battery else 1.0
            found.append(Reading(name, account.busy_s, charge, account.power))
        return found

    def logs(self, end: float) -> list[tuple[str, AccountLog]]:
        return [(name, account.log(end)) for name, account in self.accounts.items()]

    def way(self, source: str, target: str) -> Leg:
        here, there = self.attachments.get(source, source), self.attachments.get(target, target)
        way = self._ways(here, there)
        return (
            way.then(self.routes.between(self._sites[here], self._sites[there]))
            if self.routes
            else way
        )

    def course(self, source: str, target: str) -> Course:
        hops = tuple(self.way(source, target).hops) if self.routes else ()
        return self.attachments.get(source, source), self.attachments.get(target, target), hops

    def is_cut(self, source: str, target: str) -> bool:
        """Tell whether a message from one node to another would be lost."""
        down = self.down
        return bool(down) and not down.isdisjoint([source, target, *self.way(source, target).links])

    def latency(self, source: str, target: str) -> float:
        """Return a way's latency, or infinity if it is cut. A failed source still forwards."""
        way = self.way(source, target)
        is_cut = self.down and not self.down.isdisjoint([target, *way.links])
        return inf if is_cut else way.latency

    def owners(self, application: ApplicationSpec, module: ModuleSpec, user: str) -> list[str]:
        """Name whose instances of a module serve a user: the user's own, or its replicas."""
        count = self._replicas.get((application.name, module.name), module.replicas)
        return [application.replica(number) for number in range(count)] or [user]

    def replica(self, source: str, owners: Sequence[str], module: str, *, in_turn: bool) -> str:
        """Return whose instance gets a message from a node. Those that are as good take turns."""
        if len(owners) == 1:
            return owners[0]
        latencies = [self.latency(source, self.nodes[owner, module]) for owner in owners]
        if in_turn:
            latencies = [0.0 if latency < inf else inf for latency in latencies]
        least = min(latencies)
        best = [owner for owner, latency in zip(owners, latencies) if latency == least]
        self._turns[source, module] += 1
        return best[(self._turns[source, module] - 1) % len(best)]
