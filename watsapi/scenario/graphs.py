"""Make sites and links of a graph file, and account for all of its attributes."""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.scenario.graph_files import BRITE, Attributes, GraphFile, parse_graph
from watsapi.scenario.graph_links import LinkMaker
from watsapi.scenario.limits import MAX_LINKS, MAX_SITES
from watsapi.scenario.places import LinkSpec, Place, SiteSource, SiteSpec
from watsapi.scenario.platform import TopologyOptions

# What cannot change a result: names, drawing, and the provenance and statistics that the Internet
# Topology Zoo and TopoHub add.
_ANYWHERE = """id name label comment description note url type graphics labelgraphics color fill
    shape shape_type"""
_HARMLESS = {
    "graph": """creator version author date hierarchic stats access backbone classification
    commercial customer datemodifier datemonth dateobtained datetype dateyear developed geoextent
    geolocation ix lastaccess lastprocessed layer network networkdate provenance source
    sourcegitversion svnversion testbed toolsetversion transit""",
    "node": """pos x y z xy r g b size isgroup gid country city internal hyperedge doubted model
    level geocode_append geocode_country geocode_id geocode_name""",
    "edge": "key linklabel linknote linktype ecmp_fwd ecmp_bwd",
}
_OF_BRITE = {"indegree", "outdegree", "as", "as_from", "as_to", "direction"}
_PLACE = {"latitude", "lat", "longitude", "lon", "lng"}


def read_graph(
    scenario: SiteSource, options: TopologyOptions
) -> tuple[list[SiteSpec], list[LinkSpec]]:
    """Return a site for each vertex of a file, and a link for each two that edges join."""
    path = scenario.path("topology.file", options.file)
    graph, report = parse_graph(path)
    if not 0 < len(graph.vertices) <= MAX_SITES or len(graph.edges) > MAX_LINKS:
        raise InputError(
            f"{path}: has {len(graph.vertices):,} vertices and {len(graph.edges):,} edges. "
            f"Give it 1 to {MAX_SITES:,} vertices, and at most {MAX_LINKS:,} edges."
        )
    sites, maker = _sites(graph, options), LinkMaker(options, report)
    edges = [e._replace(attributes=_folded(e.attributes)) for e in graph.edges if e[0] != e[1]]
    links = maker.links(edges, sites)
    found = {name for edge in edges for name in edge.attributes}
    for key, reason in maker.idle_keys(found):
        scenario.warn(f"topology.{key}", f"has no effect, as {reason}.")
    report.counts = {"sites": len(sites), "edges": len(graph.edges), "links": len(links)}
    report.leave_out("self-loops", len(graph.edges) - len(edges))
    _account_for_attributes(graph, report, maker, found)
    # The points of a sweep read the file anew, and most make the same of it.
    scenario.note("topology.file", scenario.shared(lambda: report, "graph", report.to_dict()))
    return list(sites.values()), links


def _sites(graph: GraphFile, options: TopologyOptions) -> dict[Any, SiteSpec]:
    vertices = {vertex: _folded(data) for vertex, data in graph.vertices.items()}
    labels = {
        v: _label(d.get("label", d.get("name", ""))) or _label(v) for v, d in vertices.items()
    }
    counts = Counter(labels.values())
    return {
        vertex: SiteSpec(
            label if counts[label] == 1 else f"{label} ({_label(vertex)})",
            options.site_latency,
            options.bandwidth,
            _place(vertices[vertex]),
            point=_drawn_at(vertices[vertex]),
            is_to_scale=False,
        )
        for vertex, label in labels.items()
    }


def _account_for_attributes(
    graph: GraphFile, report: FileReport, maker: LinkMaker, found: set[str]
) -> None:
    def unused(kind: str, records: Iterable[Attributes], used: Iterable[str] = ()) -> Counter[str]:
        known = {*_ANYWHERE.split(), *_HARMLESS[kind].split(), *used}
        known |= _OF_BRITE if report.format == BRITE else set()
        return Counter(
            str(name)
            for data in records
            for name, value in data.items()
            if _is_given(value) and str(name).casefold() not in known
            if str(name).casefold() not in _accounted_for(kind, data)
        )

    for kind, records in ("graph", [graph.attributes]), ("node", list(graph.vertices.values())):
        for name, count in unused(kind, records).items():
            report.leave_out(f"{kind}.{name}", count)
    for name, count in unused("edge", (e.attributes for e in graph.edges), maker.used).items():
        report.leave_out(f"edge.{name}", count, maker.advice(name, count, found))


def _accounted_for(kind: str, data: Attributes) -> set[str]:
    """Return the further attributes of one vertex or edge that need no report.

    These are coordinates that make a place, and the words in which the Internet Topology Zoo
    repeats a link's speed.
    """
    if kind == "node" and _place(_folded(data)):
        return _PLACE
    return {"linkspeed", "linkspeedunits"} if "LinkSpeedRaw" in data else set()


def _is_given(value: object) -> bool:
    """Tell whether an attribute has a value. igraph writes NaN for a number that an edge lacks."""
    return value not in ("", None, {}, [], ()) and value == value


def _folded(data: Attributes) -> Attributes:
    return {str(key).casefold(): value for key, value in data.items() if _is_given(value)}


def _label(value: object) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in str(value)).split())[:180]


def _place(data: Attributes) -> Place | None:
    latitude = data.get("latitude", data.get("lat"))
    longitude = data.get("longitude", data.get("lon", data.get("lng")))
    with suppress(TypeError, ValueError, OverflowError):
        if abs(float(latitude)) <= 90 and abs(float(longitude)) <= 360:
            return Place(float(latitude), float(longitude))
    return None


def _drawn_at(data: Attributes) -> tuple[float, float] | None:
    """Read `pos`, which is a list or text such as "3,4", or else `x` and `y`."""
    given = data.get("pos", (data.get("x"), data.get("y")))
    if isinstance(given, str):
        given = given.strip("[]()! ").replace(",", " ").split()
    with suppress(TypeError, ValueError, OverflowError):
        x, y, *_ = map(float, given)
        if math.isfinite(x) and math.isfinite(y):
            return x, y
    return None
