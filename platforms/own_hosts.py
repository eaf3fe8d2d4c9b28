"""Take the speeds, cores and power of a task scenario's nodes from the user's own platform XML."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from watsapi.errors import suggestion
from watsapi.platforms.nodes import Node, default_site
from watsapi.platforms.own_xml import OwnXml
from watsapi.platforms.supplies import Supplies
from watsapi.platforms.topology import Route
from watsapi.platforms.xml_file import XmlFile
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.schema import Scenario
from watsapi.scenario.sections import MistakeError


@dataclass(frozen=True)
class Survey:
    """What SimGrid found in a platform file: hosts' speeds and cores, links, and some routes."""

    hosts: dict[str, tuple[float, int]]
    links: list[str]
    routes: dict[tuple[str, str], Route] = field(default_factory=dict)

    def require(self, scenario: AnyScenario, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.hosts:
                hint = suggestion(name, self.hosts)
                raise scenario.error("platform", f"it has no host {name!r}. {hint}")


Surveyor = Callable[[XmlFile, Sequence[tuple[str, str]]], Survey]


def adopted(
    scenario: Scenario, listed: Mapping[str, Node], supplies: Supplies, xml: OwnXml, found: Survey
) -> dict[str, Node]:
    """Return the `listed` nodes as the file describes them, or without `[[nodes]]` its hosts."""
    nodes = dict(listed) if scenario.nodes else _all_hosts(scenario, supplies, xml, found)
    for scheduler in scenario.scheduler_tables.values():
        if scheduler.node in found.hosts and scheduler.node not in nodes:
            site = scheduler.site or default_site(scenario)
            nodes[scheduler.node] = Node(scheduler.node, site, 0.0)
    found.require(scenario, nodes)
    _adopt_speeds(scenario, nodes, found)
    _adopt_power(nodes, xml)
    _adopt_profiles(nodes, xml)
    return nodes


def _all_hosts(
    scenario: Scenario, supplies: Supplies, xml: OwnXml, found: Survey
) -> dict[str, Node]:
    """Make each host a group of its own. One without a speed can only host a scheduler."""
    site, hosts, idle = default_site(scenario), found.hosts, scenario.idle_hosts
    still = dict.fromkeys(n for n in hosts if hosts[n][0] <= 0 and n not in idle)
    xml.leave_out("host.speed", "the speed", still, "a worker needs one above 0.")
    supply = supplies.at_site(site)
    return {
        n: Node(n, site, 0.0, group=n, serves_others=n not in idle, supply=supply)
        for n in hosts
        if n not in still
    }


def _adopt_speeds(scenario: Scenario, nodes: dict[str, Node], found: Survey) -> None:
    for name, node in nodes.items():
        speed, cores = found.hosts[name]
        if node.group and node.serves_others and speed <= 0:
            raise scenario.error("platform", f"the worker {name!r} has no speed. Give it one.")
        try:
            node.options.check_speeds(speed)
        except MistakeError as error:
            raise scenario.error(f"nodes.{node.group}.{error.key}", str(error)) from None
        nodes[name] = replace(node, speed=speed, cores=cores)


def _adopt_power(nodes: dict[str, Node], xml: OwnXml) -> None:
    uneven, overridden = [], []
    for name, (idle, busy, is_even) in xml.wattages().items():
        if not (node := nodes.get(name)) or not node.group:
            continue
        if not node.has_power:
            nodes[name] = replace(node, idle_power=idle, busy_power=busy)
            uneven += [name] * (not is_even)
        elif (node.idle_power, node.busy_power) != (idle, busy):
            overridden.append(name)
    why = "power rises evenly from idle."
    xml.leave_out("host.middle_wattage", "the wattage's middle figure", uneven, why)
    why = "the scenario states its power."
    xml.leave_out("host.wattage_per_state", "the wattage", overridden, why)


def _adopt_profiles(nodes: dict[str, Node], xml: OwnXml) -> None:
    devices = []
    for name in xml.profiles("speed"):
        if (node := nodes.get(name)) and (node.device or node.background):
            devices.append(name)
        elif node:
            nodes[name] = replace(node, follows_xml=True)
    why = "it is a device. Use background."
    xml.leave_out("host.speed_file", "the speed profile", devices, why)
