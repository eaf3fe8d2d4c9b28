"""A fog's nodes: a tree from the cloud down to users' devices, or such trees on a graph's sites."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import Any

from watsapi.core.contracts.placement import CLOUD, CLOUDLET, DEVICE, GATEWAY, HostSpec
from watsapi.core.fog.layout import Mending
from watsapi.core.way import Leg
from watsapi.platforms.hardware import battery_of
from watsapi.platforms.nodes import Node
from watsapi.platforms.supplies import Supplies
from watsapi.platforms.topology import Crossing, Route, Topology, topology_of
from watsapi.scenario.fog import FogScenario, Group, Users
from watsapi.scenario.limits import MAX_NODES
from watsapi.scenario.places import LinkSpec, SiteSpec
from watsapi.scenario.platform import Machine

# A run's power is kept as means over so many slices of its time, or fewer.
SLICES = 100
# The upper end of a link from a node to its site is named by this prefix and the site.
ROUTER = "router:"


@dataclass(eq=False)
class Branch(Node):
    """A node with a link upwards, to its `parent` or else to its site. Its `speed` may be 0.

    SimGrid's routes are fixed, so a device has a branch below each cloudlet that it may connect
    to, all with one `owner`. It computes on the first, which has its own name. `key` names its
    table in the scenario.
    """

    owner: str = ""
    parent: str | None = None
    latency: float = 0.0
    bandwidth: float = 0.0
    key: str = ""

    @property
    def sites(self) -> list[str]:
        return [self.site] if self.site else []

    def host(self, duration: float) -> HostSpec:
        """Describe it for a run of some duration, over whose slices its power is averaged.

        With sun, or a carbon or price that changes, its account keeps every change of load instead.
        """
        is_exact = self.supply.sun or any(steps and steps.times[1:2] for steps in self.supply)
        machine = self.speed, self.cores, self.resources, self.serves_others and self.speed > 0
        figures = self.battery, self.power, self.price, self.supply.tariffs
        return HostSpec(
            self.name, self.kind, *machine, *figures, 0 if is_exact else duration / SLICES
        )


class Hierarchy:
    """A fog's nodes and the ways between them.

    `visits` has each user's group, and the cloudlets that the user may connect to.
    `graph` joins the sites, and `trees` each branch to its parent or its site.
    """

    def __init__(
        self, scenario: FogScenario, visits: Iterable[tuple[str, Users, list[str]]]
    ) -> None:
        self._scenario, cloud = scenario, scenario.cloud
        self.graph, self.way = topology_of(scenario), cache(self._way)
        self._climb = cache(self._ancestors)
        self.nodes: dict[str, Branch] = {}
        self.supplies = Supplies(scenario, {})
        machines = scenario.machines
        self._keys = {id(machine): key for key, machine in machines.items()}
        self._add(cloud.name, CLOUD, cloud.speed, cloud, site=cloud.site or "")
        for kind, groups in (GATEWAY, scenario.gateways), (CLOUDLET, scenario.cloudlets):
            for group in groups:
                for name, above in group.above.items():
                    site, parent = (above, None) if group.site else ("", above)
                    self._add(name, kind, group.speed or 0, group, site=site, parent=parent)
        self.access: dict[tuple[str, str], str] = {}
        for user, users, cloudlets in visits:
            for index, cloudlet in enumerate(cloudlets):
                name = self.access[user, cloudlet] = f"{user} at {cloudlet}" if index else user
                speed, more = 0 if index else users.speed, {"serves_others": users.can_host}
                self._add(name, DEVICE, speed, users, user, site="", parent=cloudlet, **more)
        for node in self.nodes.values():
            node.site = self._climb(node.name)[-1].site
            node.supply = self.supplies.of(node.key, node.site)
            node.battery = battery_of(machines[node.key], node.supply)
        links = [_uplink(node) for node in self.nodes.values() if node.parent or node.site]
        names = dict.fromkeys([*self.nodes, *(link.between[1] for link in links)])
        self.trees = Topology([SiteSpec(name, 0.0, inf) for name in names], links)
        self._uplinks = {link.between[0]: (link, self.label(link)) for link in links}
        self.sites = list(dict.fromkeys(node.site for node in self.nodes.values()))
        for site in self.sites:
            if self.graph.crossings(self.sites[0], site) is None:
                problem = f"no route leads from {self.sites[0]!r} to {site!r}. Add [[links]]."
                raise scenario.error("links", problem)

    @property
    def machines(self) -> list[Branch]:
        """Each machine once, so that a device has only its first branch."""
        return [node for node in self.nodes.values() if node.name == node.owner]

    @property
    def mending(self) -> Mending | None:
        """The graph on which routes avoid failed links, if the scenario has `reroute_after`.

        A `way` then leaves out the links between sites, as those change during a run.
        """
        if self._scenario.platform.reroute_after is None:
            return None
        sites = {name: node.site for name, node in self.nodes.items()}
        return Mending(self.graph.mesh(lambda crossing: self.label(crossing.link)), sites)

    def hops(
        self, source: str, target: str, mended: Sequence[str] = ()
    ) -> list[tuple[LinkSpec, bool]]:
        """Return each link from one branch to another, and whether it is taken upwards."""
        up, across, down = self._path(source, target, mended)
        return [
            *((self._uplinks[node.name][0], True) for node in up),
            *((hop.link, hop.up) for hop in across),
            *((self._uplinks[node.name][0], False) for node in down),
        ]

    def route(self, source: str, target: str, mended: Sequence[str] = ()) -> Route:
        hops = self.hops(source, target, mended)
        rates = {f"{link.between} {up}": link.bandwidth for link, up in hops}
        return Route(sum(link.latency for link, _ in hops), rates)

    def label(self, link: LinkSpec) -> str:
        """Name a link as a failure does. A device's has that name at any cloudlet."""
        ends = (self.nodes[e].owner if e in self.nodes else e for e in link.between)
        return " to ".join(sorted(end.removeprefix(ROUTER) for end in ends))

    def _way(self, source: str, target: str) -> Leg:
        up, across, down = self._path(source, target)
        parts = [self._uplinks[node.name] for node in up + down]
        if self._scenario.platform.reroute_after is None:
            parts[len(up) : len(up)] = [(hop.link, self.label(hop.link)) for hop in across]
        links = [link for link, _ in parts]
        ends = {end for node in up + down for end in (node.name, node.parent) if end}
        gateways = sorted(end for end in ends if self.nodes[end].kind == GATEWAY)
        bandwidth = min([link.bandwidth for link in links], default=inf)
        names = [label for _, label in parts] + gateways
        return Leg(sum([link.latency for link in links]), bandwidth, 0.0, names)

    def _path(
        self, source: str, target: str, mended: Sequence[str] = ()
    ) -> tuple[list[Branch], list[Crossing], list[Branch]]:
        """Return the branches that a way climbs, its links between sites, and those it descends."""
        up, down = self._climb(source)[:], self._climb(target)[:]
        across = self.graph.taken(up[0].site, down[0].site, mended) or []
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        return up, across, down[::-1]

    def _ancestors(self, name: str) -> list[Branch]:
        node = self.nodes[name]
        return [node, *(self._climb(node.parent) if node.parent else ())]

    def _add(
        self, name: str, kind: str, speed: float, machine: Machine, owner: str = "", **more: Any
    ) -> None:
        if name in self.nodes:
            raise self._scenario.error("names", f"{name!r} is taken by a device. Rename it.")
        if len(self.nodes) > 2 * MAX_NODES:
            raise self._scenario.error(
                "users", f"they may make over {MAX_NODES:,} connections, the limit. Let fewer roam."
            )
        if site := self.graph.sites.get(more["site"]):
            more |= {"latency": site.latency / 2, "bandwidth": site.bandwidth}
        if isinstance(machine, Group):
            stated = {"latency": machine.latency, "bandwidth": machine.bandwidth}
            more |= {key: value for key, value in stated.items() if value is not None}
        is_itself = owner in ("", name)
        self.nodes[name] = Branch(
            name=name,
            speed=speed,
            cores=machine.cores or 1,
            group=getattr(machine, "name", None),
            kind=kind,
            resources=machine.resources.limits,
            idle_power=machine.idle_power if is_itself else None,
            busy_power=machine.busy_power if is_itself else None,
            price=machine.price,
            options=machine,
            key=self._keys[id(machine)],
            sharing="time",
            owner=owner or name,
            **more,
        )


def _uplink(node: Branch) -> LinkSpec:
    link = LinkSpec((node.name, node.parent or ROUTER + node.site), node.latency, node.bandwidth)
    if not isinstance(group := node.options, Group):
        return link
    return link._replace(price_per_gb=group.price_per_gb, joules_per_gb=group.joules_per_gb)
