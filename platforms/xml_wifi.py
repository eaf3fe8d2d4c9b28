"""The Wi-Fi zones of a platform file. SimGrid leaves it to a program to attach their stations."""

import re
from collections.abc import Sequence

from watsapi.core.units import BANDWIDTH
from watsapi.errors import InputError
from watsapi.platforms.xml_tree import XmlTree, hosts_of

_USE_RADIO = "or describe the devices with [radio]."


class Wifi:
    """A file's Wi-Fi zones. `stations` has the hosts of each zone, by the zone's link.

    All stations use their link's first rate. The ns-3 network model has a Wi-Fi of its own, so
    under it there are none.
    """

    def __init__(self, tree: XmlTree, label: str, is_ns3: bool) -> None:
        self._label, self._zones = label, tree.zones("wifi")
        cells = [] if is_ns3 else [(k, zone) for zone in self._zones for k in zone.iterfind("link")]
        self._links = {link.get("id", ""): link for link, _ in cells}
        self.stations = {
            link.get("id", ""): [name for member in zone for name in hosts_of(member)]
            for link, zone in cells
        }
        stated = [] if is_ns3 else tree.root.findall(".//link[@sharing_policy='WIFI']")
        self._outside_zones = {link.get("id", "") for link in stated} - self._links.keys()

    def rates(self, source: str, target: str, route: Sequence[str]) -> dict[str, float]:
        """Return the rate of each Wi-Fi link on a route, which SimGrid gives as 1.

        Data between two stations of a zone crosses the air twice, and so gets half the rate.
        """
        for position, name in enumerate(route):
            end = source if position == 0 else target if position == len(route) - 1 else None
            if name in self._outside_zones or end not in self.stations.get(name, [end]):
                raise InputError(
                    f"{self._label}: SimGrid cannot use the Wi-Fi link {name!r} between {source!r} "
                    f'and {target!r}. Put it with its hosts in a zone that has routing="Wifi" '
                    f"and an access_point, {_USE_RADIO}"
                )
        return {name: self._rate(name) / route.count(name) for name in route if name in self._links}

    def remedy(self, source: str, target: str) -> str | None:
        """Say what to do if two hosts lack a route because a Wi-Fi zone lacks a link."""
        for zone in self._zones:
            if zone.find("link") is None and {source, target} <= {host.get("id") for host in zone}:
                return f"Give the Wi-Fi zone {zone.get('id')!r} a link, {_USE_RADIO}"
        return None

    def _rate(self, name: str) -> float:
        try:
            return BANDWIDTH.parse(re.split("[,;]", self._links[name].get("bandwidth", ""))[0])
        except ValueError as error:
            raise InputError(f"{self._label}: the Wi-Fi link {name!r}: {error}") from None
