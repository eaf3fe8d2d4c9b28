"""Fit a fog's hierarchy to the user's own platform XML."""

from dataclasses import replace

from watsapi.core.contracts.placement import DEVICE
from watsapi.errors import InputError
from watsapi.platforms.hierarchy import Hierarchy
from watsapi.platforms.xml_file import XmlFile
from watsapi.scenario.fog import FogScenario
from watsapi.simulation.survey import survey


def adopt(scenario: FogScenario, hierarchy: Hierarchy, file: XmlFile) -> None:
    """Check that a file has the fog's hosts, follow its speed profiles, and report the unused."""
    own, nodes = file.own, hierarchy.nodes
    assert own
    found = survey(file, [])
    own.take_stock(found.hosts, found.links)
    ends = [name for name, node in nodes.items() if node.speed or node.kind == DEVICE]
    found.require(scenario, ends)
    cloud, *others = ends
    try:
        survey(file, [pair for name in others for pair in ((name, cloud), (cloud, name))])
    except InputError as error:  # A placement may never use that route.
        scenario.warn("platform", str(error))
    for name in nodes.keys() & own.profiles("speed"):
        nodes[name] = replace(nodes[name], follows_xml=True)
    overridden = [
        name
        for name, watts in own.wattages().items()
        if name in nodes and watts != (*nodes[name].power.levels[-1][1:], True)
    ]
    own.leave_out("host.wattage_per_state", "the wattage", overridden, "the scenario's is used.")
    for tag in "host", "link":
        failing = [name for kind, name in own.outages if kind == tag]
        why = "this is a fog scenario. Use [[failures]]."
        own.leave_out(f"{tag}.state_file", "the state profile", failing, why)
