"""A fog's tree of nodes, from the cloud down to the points where users' devices connect."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Any

from watsapi.core.placement import CLOUD, CLOUDLET, GATEWAY
from watsapi.platforms.nodes import Node
from watsapi.platforms.topology import Topology
from watsapi.scenario.fog import FogScenario, Group, Users
from watsapi.scenario.limits import MAX_NODES
from watsapi.scenario.places import LinkSpec, SiteSpec
from watsapi.scenario.platform import Machine

DEVICE = "device"


@dataclass(eq=False)
class Branch(Node):
    """A node that is a site of its own, with a link upwards. Its `speed` may be 0.

    SimGrid's routes are fixed, so a device has a branch below each cloudlet that it may connect
    to, all with one `owner`. It computes on the first, which has its own name.
    """

    owner: str = ""
    parent: str | None = None
    latency: float = 0.0
    bandwidth: float = 0.0


class Hierarchy:
    """`visits` has each user's group, and the cloudlets that the user may connect to."""

    def __init__(
        self, scenario: FogScenario, visits: Iterable[tuple[str, Users, list[str]]]
    ) -> None:
        self._scenario, cloud = scenario, scenario.cloud
        self.nodes: dict[str, Branch] = {}
        self._add(cloud.name, CLOUD, cloud.speed, cloud)
        for kind, groups in (GATEWAY, scenario.gateways), (CLOUDLET, scenario.cloudlets):
            for group in groups:
                for name in group.names:
                    self._add(name, kind, group.speed or 0, group, parent=scenario.parent_of(group))
        self.access: dict[tuple[str, str], str] = {}
        for user, users, cloudlets in visits:
            for index, cloudlet in enumerate(cloudlets):
                name = self.access[user, cloudlet] = f"{user} at {cloudlet}" if index else user
                self._add(name, DEVICE, 0 if index else users.speed, users, user, parent=cloudlet)
        self.topology = Topology(
            [SiteSpec(name, 0.0, inf) for name in self.nodes],
            [
                LinkSpec((node.name, node.parent), node.latency, node.bandwidth)
                for node in self.nodes.values()
                if node.parent
            ],
        )

    def _add(
        self, name: str, kind: str, speed: float, machine: Machine, owner: str = "", **more: Any
    ) -> None:
        if name in self.nodes:
            raise self._scenario.error("names", f"{name!r} is taken by a device. Rename it.")
        if len(self.nodes) > 2 * MAX_NODES:
            raise self._scenario.error(
                "users", f"they may make over {MAX_NODES:,} connections, the limit. Let fewer roam."
            )
        if isinstance(machine, Group):
            more |= {"latency": machine.latency, "bandwidth": machine.bandwidth}
        is_itself = owner in ("", name)
        self.nodes[name] = Branch(
            name,
            name,
            speed,
            machine.cores or 1,
            kind=kind,
            idle_power=(machine.idle_power or 0.0) * is_itself,
            busy_power=(machine.busy_power or 0.0) * is_itself,
            sharing="time",
            owner=owner or name,
            **more,
        )
