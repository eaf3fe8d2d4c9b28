"""What a user's platform XML says besides its hosts and routes, and the files that it names."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterator
from math import inf, isclose
from pathlib import Path
from typing import NamedTuple

from watsapi.file_reports import FileReport
from watsapi.files import decoded, read_bytes
from watsapi.platforms.devices.availability import Outage
from watsapi.platforms.xml_fields import (
    EXPLANATIONS,
    OF_NS3,
    OF_OUR_TEMPLATES,
    OLD_WATTAGE,
    WATTAGE,
    is_about_simgrid_itself,
    unused_fields,
)
from watsapi.platforms.xml_profiles import profiles_in
from watsapi.platforms.xml_tree import XmlTree, hosts_of, props_of
from watsapi.platforms.xml_wifi import Wifi
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.schema import Scenario

FORMAT = "SimGrid XML"
_LEAST_HEIGHT_MS = "1e-9"


class Wattage(NamedTuple):
    """A host's watts when idle and with all cores busy. It `is_even` if each core adds as much."""

    idle: float
    busy: float
    is_even: bool


class OwnXml:
    """A user's platform XML, with a report of what in it has no effect.

    `file` is a copy for SimGrid to load, with the same line numbers. Its profiles are copied beside
    it, as SimGrid would look for them in the working folder first. `config` has the file's
    settings. `report` is complete once `take_stock` has been called.

    A host that SimGrid turns off loses its actors, so the copy has no state profiles. They become
    `outages`, by the ("host" or "link", name) that they belong to.
    """

    def __init__(self, scenario: AnyScenario, xml: str, scratch: Path) -> None:
        self._scenario, options = scenario, scenario.platform
        self._key = "platform.file" if options.file else "platform.template"
        self.name = str(options.file or options.template)
        self.report = FileReport(scenario.origin.used.get(self.name, Path(self.name)), FORMAT)
        self._said: set[str] = set()
        self.label = self.name if options.file else f"{self.name}, as rendered"
        tree = self.tree = XmlTree(xml, self.label)
        self.config = self._read_config()
        is_ns3 = options.leaves_the_model_to_its_xml and self.config.get("network/model") == "ns-3"
        acting = (OF_OUR_TEMPLATES if options.template else set()) | (OF_NS3 if is_ns3 else set())
        idle = scenario.idle_hosts if isinstance(scenario, Scenario) else set()
        for name, count in Counter(unused_fields(tree, idle, acting)).items():
            self.report.leave_out(name, count, EXPLANATIONS.get(name, ""))
        self.all_profiles = [*profiles_in(tree, lambda f: decoded(self._read(f)), self.report)]
        self.outages = dict(self._read_outages())
        self.wifi = Wifi(tree, self.label, is_ns3)
        self._part_hosts_that_coincide()
        self.file = self._write(scratch)

    def warn(self, problem: str) -> None:
        self._scenario.warn(self._key, f"in {self.report.path.name}, {problem}")

    def leave_out(self, field: str, what: str, owners: Collection[str], why: str) -> None:
        """Report, once, that `what` of some hosts or links has no effect."""
        more = f" and {len(owners) - 1:,} more" * (len(owners) > 1)
        clause = f"{what} of {next(iter(owners), '')}{more} has no effect, as {why}"
        if owners and clause not in self._said:
            self._said.add(clause)
            self.report.leave_out(field, len(owners), clause)
            self._scenario.note(self._key, self.report)

    def take_stock(self, hosts: Collection[str], links: Collection[str]) -> None:
        """Complete the report with the hosts and links that SimGrid has loaded, and note it."""
        self.report.counts = {"hosts": len(hosts), "links": len(links)}
        if self.all_profiles:
            self.report.counts["profiles"] = len(self.all_profiles)
        for flaw in filter(None, (p.flaw() for p in self.all_profiles if p.kind != "state")):
            self.warn(f"{flaw}. Mend that profile.")
        if self.wifi.stations:
            self.report.assume("each Wi-Fi station uses its link's first rate.", warn=False)
        known = {"host": {*hosts}, "link": {*links, *(link.removesuffix("_UP") for link in links)}}
        for tag, names in known.items():
            unknown = [name for kind, name in self.outages if kind == tag and name not in names]
            self.leave_out("trace_connect", "the state profile", unknown, f"it is not a {tag}.")
            for name in unknown:
                del self.outages[tag, name]
        if self._scenario.platform.network_model == "pipelined":
            why = "the pipelined model keeps each route's first latency. Use CM02."
            lagging = self.profiles("latency")
            self.leave_out("link.latency_file", "the latency profile", lagging, why)
        self._scenario.note(self._key, self.report)

    def profiles(self, kind: str) -> list[str]:
        """Return the hosts or links that have a profile of their "speed" or "latency"."""
        return [*dict.fromkeys(p.owner for p in self.all_profiles if p.kind == kind)]

    def wattages(self) -> dict[str, Wattage]:
        """Return the power of each host that states it, in the pstate that it starts in."""
        found, faulty = dict[str, Wattage](), []
        for element in self.tree.all("host", "cluster"):
            props = props_of(element)
            if (key := WATTAGE if WATTAGE in props else OLD_WATTAGE) not in props:
                continue
            try:
                state = props[key].split(",")[int(float(element.get("pstate", "0")))]
                watts = _wattage(state, float(element.get("core", "1")), key == OLD_WATTAGE)
            except (ValueError, IndexError):
                faulty.append(element.get("id", ""))
                continue
            found |= dict.fromkeys(hosts_of(element), watts)
            if key == OLD_WATTAGE:
                self.report.assume(f"{key} is read as {WATTAGE}, its later name.", warn=False)
        self.leave_out(f"host.{WATTAGE}", "the wattage", faulty, "it is not idle:busy in watts.")
        return found

    def loopbacks(self) -> set[str]:
        """Return the hosts for which the file states a route to themselves."""
        routes = (route for route in self.tree.all("route") if route.get("src") == route.get("dst"))
        clusters = (c for c in self.tree.all("cluster") if c.get("loopback_bw"))
        return {route.get("src", "") for route in routes}.union(*map(hosts_of, clusters))

    def sharing(self) -> set[str]:
        """Return the sharing policies of all links, also of those that clusters stand for."""
        policies = {e.get("sharing_policy", "SHARED") for e in self.tree.all("link", "cluster")}
        for cluster in self.tree.all("cluster"):
            if cluster.get("bb_bw"):
                policies.add(cluster.get("bb_sharing_policy", "SHARED"))
            if cluster.get("limiter_link"):
                policies.add("SHARED")
        if self.wifi.stations or self.tree.all("backbone", "cabinet", "peer"):
            policies.add("SHARED")
        return policies

    def _read_config(self) -> dict[str, str]:
        """Return the file's settings, and drop those about SimGrid's contexts and tracing.

        Stacks that suit another program could crash ours, and runs would share a trace file.
        """
        config: dict[str, str] = {}
        for prop in self.tree.root.findall("config/prop"):
            if is_about_simgrid_itself(key := prop.get("id", "")):
                self.tree.drop(prop)
                clause = f"SimGrid's {key.split('/')[0]} settings are not passed on."
                self.report.assume(clause, warn=False)
            else:
                config.setdefault(key, prop.get("value", ""))
        return config

    def _read_outages(self) -> Iterator[tuple[tuple[str, str], Outage]]:
        for profile in (profile for profile in self.all_profiles if profile.kind == "state"):
            try:
                yield (profile.tag, profile.owner), profile.outage()
            except ValueError as error:
                clause = (
                    f"a state profile is ignored, as {error}. "
                    "Give rows of a time and 0 or 1, or use [[failures]]."
                )
                self.report.leave_out(f"{profile.tag}.state_file", 1, clause)

    def _part_hosts_that_coincide(self) -> None:
        """Put a picosecond between hosts that lie at one point of a Vivaldi zone.

        SimGrid takes a route without links or latency for no route at all. Batsim's platforms
        without a network have all their hosts at one point.
        """
        for zone in self.tree.zones("vivaldi"):
            places = {host: host.get("coordinates", "").split() for host in zone.iterfind("host")}
            crowds = Counter(map(tuple, places.values()))
            for host, place in places.items():
                if len(place) == 3 and crowds[tuple(place)] > 1 and not place[2].strip("0."):
                    host.set("coordinates", " ".join([*place[:2], _LEAST_HEIGHT_MS]))
                    clause = "data between hosts at the same coordinates takes no time."
                    self.report.assume(clause, warn=False)

    def _write(self, scratch: Path) -> Path:
        for connect in self.tree.all("trace_connect"):
            if connect.get("kind", "HOST_AVAIL") in ("HOST_AVAIL", "LINK_AVAIL"):
                self.tree.drop(connect)
        for link in self.tree.all("link"):
            link.attrib.setdefault("latency", "0")  # The DTD's default, which SimGrid 3.32 lacks.
        for number, element in enumerate(self.tree.root.iter()):
            element.attrib.pop("state_file", None)
            for key, name in element.items():
                if key.endswith("file") and name and element.tag != "include":
                    # SimGrid refuses to read one file twice, so each use has a copy of its own.
                    copy = write_once(scratch, f"{key}-{number}", ".txt", self._read(name))
                    element.set(key, copy.name)
        return write_once(scratch, "platform", ".xml", self.tree.to_bytes())

    def _read(self, name: str) -> bytes:
        origin, entry = self._scenario.origin, f"{name} of {self.name}"
        beside = origin.used.get(self.name, origin.folder / self.name).parent
        folders = [beside, origin.folder, Path(), beside / self.config.get("path", "")]
        places = [origin.elsewhere.get(entry), *(folder / name for folder in folders)]
        if not (found := next((p for p in places if p and os.path.isfile(p)), None)):
            problem = f"{self.name} names {name}, which is not beside it. Put it there."
            raise self._scenario.error(self._key, problem)
        origin.used[entry] = found.absolute()
        return read_bytes(found)


def _wattage(state: str, cores: float, is_old: bool) -> Wattage:
    """Read a pstate's idle:busy or idle:middle:busy watts.

    The middle figure is for a barely busy host, or under the old name for one busy core.
    """
    idle, *middle, busy = figures = [float(figure) for figure in state.split(":")]
    if len(middle) > 1 or not all(0 <= figure < inf for figure in figures):
        raise ValueError(state)
    even = idle + (busy - idle) / cores * is_old
    return Wattage(idle, busy, cores == 1 or all(isclose(m, even, rel_tol=1e-3) for m in middle))


def write_once(folder: Path, stem: str, suffix: str, data: bytes) -> Path:
    """Write a file that is named by its contents, unless an equal one is already there."""
    path = folder / f"{stem}-{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
    if not path.exists():
        path.write_bytes(data)
    return path
