"""Which parts of a platform file act, which cannot change a result, and which are left out.

SimGrid refuses any element or attribute that its DTD lacks, and acts on the rest, but for those
that `unused_fields` names. Properties are free, and only the few that are listed here act.
"""

from collections.abc import Container, Iterator
from xml.etree.ElementTree import Element

from watsapi.core.units import TIME
from watsapi.platforms.xml_tree import XmlTree, hosts_of, props_of

WATTAGE, OLD_WATTAGE = "wattage_per_state", "watt_per_state"
_DESCRIPTIONS = {
    *("author", "authors", "comment", "date", "description", "filename", "label", "license"),
    *("name", "note", "notes", "source", "url", "version", "zone_name"),
}
# The bundled templates repeat these from the scenario, where they act.
OF_OUR_TEMPLATES = {"kind", "battery_j"}
OF_NS3 = {"mcs", "nss", "start_time", "wifi_distance"}
_SMPI_NETWORK_SETTINGS = {"smpi/bw-factor", "smpi/lat-factor", "smpi/IB-penalty-factors"}
_OF_FLAT_CLUSTERS = ("bb_bw", "bb_lat", "bb_sharing_policy")

_DOWN = "has no effect, as a host that is down is charged its idle power."
_LINK_ENERGY = "has no effect. Give the link joules_per_gb in the scenario."
_NOT_INHERITED = "has no effect, as hosts inherit nothing from a zone. Put it on each host."
EXPLANATIONS = {
    "disk": "the disks have no effect, as tasks read and write none.",
    **{
        f"{tag}.{prop}": f"{prop} {why}"
        for tags, props, why in [
            (("host", "cluster"), ("wattage_off", "watt_off"), _DOWN),
            (("link",), ("wattage_range", "watt_range", "wifi_watt_values"), _LINK_ENERGY),
        ]
        for tag in tags
        for prop in props
    },
    **{f"zone.{prop}": f"a zone's {prop} {_NOT_INHERITED}" for prop in (WATTAGE, OLD_WATTAGE)},
}


def is_about_simgrid_itself(setting: str) -> bool:
    """Tell whether a setting only says how SimGrid runs actors, or which traces it writes."""
    return setting.split("/")[0] in ("contexts", "tracing")


def unused_fields(tree: XmlTree, idle_hosts: Container[object], acting: set[str]) -> Iterator[str]:
    """Yield a name, such as `host.sleep_pstates`, each time that an unused field is present.

    `acting` has further properties that act in this scenario.
    """
    harmless = _DESCRIPTIONS | acting
    cells = tree.zones("wifi")
    for element in tree.all("host", "cluster", "link", "zone", "AS"):
        tag, props = "zone" if element.tag == "AS" else element.tag, props_of(element)
        used = {"access_point"} if element in cells else set()
        if tag in ("host", "cluster"):
            used.add(WATTAGE if WATTAGE in props else OLD_WATTAGE)
            # Batsim's master takes no jobs, and nor does a scheduler's host.
            if props.get("role") == "master" and all(h in idle_hosts for h in hosts_of(element)):
                used.add("role")
        yield from (f"{tag}.{name}" for name in props if name not in used and name not in harmless)
    for element in tree.root.iter():
        yield from (f"{element.tag}.{name}" for name in _unused_attributes(element))
    yield from (element.tag for element in tree.all("disk", "random"))
    for config in tree.all("config"):
        for key in props_of(config):
            if key.startswith(("smpi/", "model-check/")) and key not in _SMPI_NETWORK_SETTINGS:
                yield f"config.{key}"


def _unused_attributes(element: Element) -> Iterator[str]:
    tag, get = element.tag, element.get
    if tag in ("host", "cluster") and "," in get("speed", ""):
        yield "further_pstates"
    if tag == "link" and {",", ";"} & {*get("bandwidth", "")}:
        yield "further_wifi_rates"
    if get("availability_file") and get("speed_file"):
        yield "availability_file"
    if get("state_file") and tag not in ("host", "peer", "link"):
        yield "state_file"
    if tag == "peer" and not _is_no_time(get("lat") or "0"):
        yield "lat"
    if tag == "cluster":
        is_flat = get("topology", "FLAT") == "FLAT"
        yield from filter(get, ["topo_parameters"] if is_flat else _OF_FLAT_CLUSTERS)


def _is_no_time(text: str) -> bool:
    try:
        return not TIME.parse(text)
    except ValueError:
        return False
