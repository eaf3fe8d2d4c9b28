"""A fog's tree of nodes, from the cloud down to the points where users' devices connect."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from watsapi.core.placement import CLOUD, CLOUDLET, GATEWAY
from watsapi.scenario.fog import FogScenario, Group, Users
from watsapi.scenario.limits import MAX_NODES

DEVICE = "device"


@dataclass(frozen=True)
class Branch:
    """A SimGrid host and its link upwards. `speed` is 0 where nothing can be computed.

    SimGrid's routes are fixed, so a device has a branch below each cloudlet that it may connect
    to. It computes on the first, which has its own name.
    """

    name: str
    owner: str
    kind: str
    speed: float
    idle_power: float
    busy_power: float
    parent: str | None = None
    latency: float = 0.0
    bandwidth: float = 0.0


class Hierarchy:
    """`visits` has each user's group, and the cloudlets that the user may connect to."""

    def __init__(
        self, scenario: FogScenario, visits: Iterable[tuple[str, Users, list[str]]]
    ) -> None:
        self._scenario, cloud = scenario, scenario.cloud
        root = Branch(
            cloud.name, cloud.name, CLOUD, cloud.speed, cloud.idle_power, cloud.busy_power
        )
        self.branches = {cloud.name: root}
        for kind, groups in (GATEWAY, scenario.gateways), (CLOUDLET, scenario.cloudlets):
            for group in groups:
                for name in group.names:
                    self._add(name, name, kind, group.speed or 0, group, scenario.parent_of(group))
        self.access: dict[tuple[str, str], str] = {}
        for user, users, cloudlets in visits:
            for index, cloudlet in enumerate(cloudlets):
                name = self.access[user, cloudlet] = f"{user} at {cloudlet}" if index else user
                self._add(name, user, DEVICE, 0 if index else users.speed, users, cloudlet)
        self.route = cache(self._route)

    def latency(self, source: str, target: str) -> float:
        return sum(branch.latency for branch, _ in self.route(source, target))

    def _add(self, name: str, owner: str, kind: str, speed: float, group: Group, up: str) -> None:
        if name in self.branches:
            raise self._scenario.error("names", f"{name!r} is taken by a device. Rename it.")
        if len(self.branches) > 2 * MAX_NODES:
            raise self._scenario.error(
                "users", f"they may make over {MAX_NODES:,} connections, the limit. Let fewer roam."
            )
        power = (group.idle_power, group.busy_power) if name == owner else (0.0, 0.0)
        self.branches[name] = Branch(
            name, owner, kind, speed, *power, up, group.latency, group.bandwidth
        )

    def _route(self, source: str, target: str) -> list[tuple[Branch, bool]]:
        """Return the branches whose links a message crosses, and whether upwards."""
        up, down = self._to_cloud(source), self._to_cloud(target)
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        return [*((branch, True) for branch in up), *((branch, False) for branch in down[::-1])]

    def _to_cloud(self, name: str) -> list[Branch]:
        chain = [self.branches[name]]
        while chain[-1].parent:
            chain.append(self.branches[chain[-1].parent])
        return chain
