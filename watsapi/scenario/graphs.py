"""Read the sites and links of a graph file: GraphML, GML or node-link JSON."""

import io
import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import networkx

from watsapi.errors import InputError
from watsapi.files import read_bytes, read_text
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.limits import MAX_LINKS, MAX_SITES
from watsapi.scenario.places import LIGHT_IN_FIBRE, LinkSpec, Place, SiteSpec, fibre_latency
from watsapi.scenario.platform import TopologyOptions
from watsapi.scenario.units import BANDWIDTH, TIME, Dimension

MAX_GRAPH_BYTES = 50_000_000
_ALIKE = {
    "latency": re.compile(r"pr$|.*(latency|delay|rtt)"),
    "bandwidth": re.compile(r"bw$|.*(bandwidth|capacity|speedraw)"),
}
Attributes = Mapping[str, Any]


def read_graph(
    scenario: AnyScenario, options: TopologyOptions
) -> tuple[list[SiteSpec], list[LinkSpec]]:
    """Edges go both ways. Of several between two vertices, the one of least latency is kept."""
    path = scenario.path("topology.file", options.file)
    graph = _parsed(path)
    if not 0 < len(graph) <= MAX_SITES or graph.number_of_edges() > MAX_LINKS:
        raise InputError(
            f"{path}: has {len(graph):,} vertices and {graph.number_of_edges():,} edges. "
            f"Give it 1 to {MAX_SITES:,} vertices, and at most {MAX_LINKS:,} edges."
        )
    vertices = {vertex: _folded(data) for vertex, data in graph.nodes(data=True)}
    labels = {
        v: _label(d.get("label", d.get("name", ""))) or _label(v) for v, d in vertices.items()
    }
    counts = Counter(labels.values())
    sites = {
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
    edges = [(sites[a], sites[b], _folded(data)) for a, b, data in graph.edges(data=True) if a != b]
    _name_unused_attributes(scenario, options, {key for *_, data in edges for key in data})
    known = {options.latency_attribute.casefold(), "dist"}
    if options.latency is not None and all(
        known & data.keys() or (a.place and b.place) for a, b, data in edges
    ):
        scenario.warn("topology.latency", "has no effect, as every edge has a latency or a length.")
    links: dict[frozenset[str], LinkSpec] = {}
    for first, second, data in edges:
        link, ends = _link(path, options, first, second, data), frozenset([first.name, second.name])
        if link.latency < links.setdefault(ends, link).latency:
            links[ends] = link
    return list(sites.values()), list(links.values())


def _parsed(path: Path) -> "networkx.Graph[Any]":
    graph: networkx.Graph[Any]
    kind = path.suffix.lower()
    try:
        with warnings.catch_warnings(action="ignore"):
            if kind in (".graphml", ".xml"):
                graph = networkx.read_graphml(io.BytesIO(read_bytes(path, MAX_GRAPH_BYTES)))
            elif kind == ".gml":  # Many files repeat an edge without saying that they may.
                text = re.sub(r"\bmultigraph\s+\d", "", read_text(path, MAX_GRAPH_BYTES))
                text = re.sub(r"(?m)^\s*graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
                graph = networkx.parse_gml(text, label="id")
            elif kind == ".json":
                data = json.loads(read_text(path, MAX_GRAPH_BYTES))
                graph = networkx.node_link_graph(
                    data, edges="links" if "links" in data else "edges"
                )
            else:
                raise InputError(f"{path}: should end in .graphml, .gml or .json. Rename it.")
    except (
        networkx.NetworkXError,
        SyntaxError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        why = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not a graph that networkx reads ({why}). Mend it.") from None
    return graph


def _folded(data: Attributes) -> Attributes:
    return {str(key).casefold(): value for key, value in data.items() if value not in ("", None)}


def _label(value: object) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in str(value)).split())[:180]


def _place(data: Attributes) -> Place | None:
    latitude = data.get("latitude", data.get("lat"))
    longitude = data.get("longitude", data.get("lon", data.get("lng")))
    with suppress(TypeError, ValueError):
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


def _link(
    path: Path, options: TopologyOptions, first: SiteSpec, second: SiteSpec, data: Attributes
) -> LinkSpec:
    edge = f"{path}: the edge from {first.name!r} to {second.name!r}"

    def figure(name: str, dimension: Dimension, unit: str) -> float | None:
        if (value := data.get(name.casefold())) is None:
            return None
        with suppress(ValueError, TypeError):
            value = f"{float(value)}{unit}"
        try:
            number = dimension.parse(value)
        except ValueError as error:
            raise InputError(f"{edge}: {name}: {error}") from None
        if number < 0 or (dimension is BANDWIDTH and not number):
            raise InputError(f"{edge}: {name} is {number:g}. Write a figure above 0.")
        return number

    latency = figure(options.latency_attribute, TIME, options.latency_unit)
    if (
        latency is None
        and (km := figure("dist", Dimension("a length", {}, "12.5, in km"), "")) is not None
    ):
        latency = km * 1000 / LIGHT_IN_FIBRE
    if latency is None:
        latency = fibre_latency(first, second) if first.place and second.place else options.latency
    if latency is None:
        raise InputError(
            f"{edge} has no {options.latency_attribute} or dist, and its ends have no latitude and "
            "longitude. Set topology.latency, or topology.latency_attribute to one of the edge's: "
            f"{', '.join(data) or 'it has none'}."
        )
    bandwidth = figure(options.bandwidth_attribute, BANDWIDTH, options.bandwidth_unit)
    return LinkSpec((first.name, second.name), latency, bandwidth or options.bandwidth)


def _name_unused_attributes(
    scenario: AnyScenario, options: TopologyOptions, found: set[str]
) -> None:
    for quantity, alike in _ALIKE.items():
        key, unit = f"{quantity}_attribute", f"{quantity}_unit"
        name, defaults = getattr(options, key), TopologyOptions.model_fields
        if name.casefold() in found:
            continue
        if stated := [k for k in (key, unit) if getattr(options, k) != defaults[k].default]:
            scenario.warn(f"topology.{stated[0]}", f"has no effect, as no edge has {name}.")
        elif others := sorted(filter(alike.match, found)):
            scenario.warn(
                "topology.file",
                f"the edges' {others[0]} is ignored. If it is their {quantity}, set topology.{key} "
                f"and {unit}.",
            )
