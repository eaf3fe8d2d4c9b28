"""Parse GraphML, GML, node-link JSON, YAFS's JSON and BRITE files, and lose no edge on the way."""

import io
import json
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import networkx

from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.files import (
    fields_of,
    local_name,
    read_text,
    read_unzipped,
    read_utf8_or_latin1,
    suffix_of,
)

MAX_GRAPH_BYTES = 50_000_000
YAFS, BRITE = "YAFS topology", "BRITE"
Attributes = Mapping[str, Any]

_GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"
_IN_GRAPHML = {
    "graphml": "key graph schemaLocation",
    "graph": "node edge edgedefault",
    "node": "graph port yfiles.foldertype",
    "edge": "graph source target directed sourceport targetport",
}
_GRAPHML_NUMBERS = {"int": int, "integer": int, "long": int, "float": float, "double": float}
_GML_TOKEN = re.compile(
    r'(?P<text>"[^"]*")|(?P<dropped>#.*|\bmultigraph\s+\d)|(?P<start>\bgraph\s*\[)'
    r"|(?<![\w.])(?P<mantissa>\d+)(?=[eE][+-]?\d)|\b(?P<special>NaN|Inf)\b"
)
# BRITE's columns. An edge's length is in km, so it gets the name that other formats have for that.
_BRITE_COLUMNS = {
    "nodes": ["id", "x", "y", "indegree", "outdegree", "as", "type"],
    "edges": "id source target dist delay bandwidth as_from as_to type direction".split(),  # noqa: SIM905
}
_BRITE_HEADING = re.compile(r"(?i)(nodes|edges)\s*:\s*\(?\s*(\d*)")


class Edge(NamedTuple):
    source: Any
    target: Any
    attributes: Attributes
    is_directed: bool


class GraphFile(NamedTuple):
    """All that a file declares: its own attributes, those of each vertex by id, and its edges."""

    attributes: Attributes
    vertices: dict[Any, Attributes]
    edges: list[Edge]


def parse_graph(path: Path) -> tuple[GraphFile, FileReport]:
    """Read a graph file, and report what it leaves out. The caller accounts for the attributes."""
    formats = {
        ".graphml": ("GraphML", _from_graphml),
        ".xml": ("GraphML", _from_graphml),
        ".gml": ("GML", _from_gml),
        ".json": ("JSON", _from_json),
        ".brite": (BRITE, _from_brite),
    }
    if suffix_of(path) not in formats:
        raise InputError(f"{path}: should end in .graphml, .gml, .json or .brite. Rename it.")
    name, parse = formats[suffix_of(path)]
    report = FileReport(path, name)
    try:
        return parse(report), report
    except (
        networkx.NetworkXError,
        SyntaxError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        why = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        problem = f"is not a graph in the {report.format} format ({why[:200]})"
        raise InputError(f"{path}: {problem}. Mend it, or export it again.") from None


def _declared(graph: "networkx.Graph[Any]") -> GraphFile:
    edges = [Edge(a, b, data, graph.is_directed()) for a, b, data in graph.edges(data=True)]
    return GraphFile(graph.graph, dict(graph.nodes(data=True)), edges)


def _check_vertices(report: FileReport, listed: list[Any], graph: GraphFile) -> GraphFile:
    """Report the vertices that networkx merged for sharing an id, or added for an edge's end."""
    distinct = {repr(vertex) for vertex in listed}
    report.leave_out("vertices with the id of another", len(listed) - len(distinct))
    if unlisted := len(graph.vertices) - len(distinct):
        report.assume(f"edges end at vertices that are not listed ({unlisted:,}). Each is a site.")
    return graph


def _from_gml(report: FileReport) -> GraphFile:
    """Respell what other programs write and networkx misreads, such as 5e-05, which it takes for 5.

    Many files repeat an edge without saying that they may, so each is opened as a multigraph.
    """
    starts: list[str] = []

    def respelt(token: re.Match[str]) -> str:
        if token["start"]:
            starts.append(token[0])
        lines = "\n" * token[0].count("\n")
        return {
            "text": token[0].replace("\n", " ") + lines,
            "dropped": lines,
            "start": token[0] if starts[1:] else lines,
            "mantissa": f"{token[0]}.",
            "special": token[0].upper(),
        }[token.lastgroup or ""]

    text = _GML_TOKEN.sub(respelt, read_utf8_or_latin1(report.path, MAX_GRAPH_BYTES))
    if not starts:
        raise KeyError("graph [")
    return _declared(networkx.parse_gml(f"graph [ multigraph 1 {text}", label="id"))


def _from_graphml(report: FileReport) -> GraphFile:
    """Read GraphML. networkx skips defaults and nested graphs, so both are resolved first."""
    root = ElementTree.fromstring(read_unzipped(report.path, MAX_GRAPH_BYTES))
    for element in root.iter():
        element.tag = element.tag if element.tag.startswith("{") else _GRAPHML + element.tag
    if (kind := local_name(root.tag)) != "graphml":
        raise ValueError(f"its root is <{kind}>")
    if not (graphs := root.findall(f"{_GRAPHML}graph")):
        raise KeyError("<graph>")
    graph, *others = graphs
    if graph.find(f".//{_GRAPHML}hyperedge") is not None:
        raise InputError(f"{report.path}: has a <hyperedge>. Replace it with a vertex and edges.")
    report.leave_out("graphs after the first", len(others))
    for other in others:
        root.remove(other)
    _account_for_graphml(root, report)
    _apply_defaults(root)
    nodes, edges, is_directed = list(graph.iter(f"{_GRAPHML}node")), list[ElementTree.Element](), []
    for part in graph.iter(f"{_GRAPHML}graph"):
        for edge in part.iterfind(f"{_GRAPHML}edge"):
            default = str(part.get("edgedefault") == "directed").lower()
            is_directed.append(edge.get("directed", default) in ("true", "1"))
            edge.attrib = {end: edge.attrib[end] for end in ("source", "target")}
            edge.set("id", str(len(edges)))
            edges.append(edge)
    for node in nodes:
        node.attrib = {"id": node.attrib["id"]}
    for element in *nodes, *edges, graph:
        element[:] = element.findall(f"{_GRAPHML}data")
    graph.extend([*nodes, *edges])
    graph.set("edgedefault", "directed")
    _check_numbers(root, report)
    with warnings.catch_warnings(action="ignore"):  # It warns of each key without a type.
        flat = io.BytesIO(ElementTree.tostring(root))
        read: Any = networkx.read_graphml(flat, force_multigraph=True)
    found = [Edge(a, b, data, is_directed[n]) for a, b, n, data in read.edges(keys=True, data=True)]
    whole = GraphFile(read.graph, dict(read.nodes(data=True)), found)
    return _check_vertices(report, [node.get("id") for node in nodes], whole)


def _check_numbers(root: ElementTree.Element, report: FileReport) -> None:
    """Refuse a value that is not of its key's type. networkx would not say where it is."""
    keys = {key.get("id"): key.attrib for key in root.iterfind(f"{_GRAPHML}key")}
    for element in root.iterfind(f"{_GRAPHML}graph/*"):
        for data in (data for data in element if data.text and not len(data)):
            key = keys.get(data.get("key"), {})
            try:
                if "yfiles.type" not in key:
                    _GRAPHML_NUMBERS.get(key.get("attr.type", ""), str)(data.text)
            except ValueError:
                a, b = element.get("source"), element.get("target")
                place = (
                    f"the edge from {a!r} to {b!r}" if a else f"the vertex {element.get('id')!r}"
                )
                problem = (
                    f"{key['attr.name']} is {data.text!r:.60}, and not of type {key['attr.type']}"
                )
                remedy = "Write a number with no comma or unit, or change its key's attr.type."
                raise InputError(f"{report.path}: {place}: {problem}. {remedy}") from None


def _account_for_graphml(root: ElementTree.Element, report: FileReport) -> None:
    """Name the XML that becomes no attribute. Parse hints and yEd's drawings are harmless."""
    names = {
        key.get("id"): key.attrib.setdefault("attr.name", key.get("id", ""))
        for key in root.iterfind(f"{_GRAPHML}key")
        if "yfiles.type" not in key.attrib
    }
    for tag, known in _IN_GRAPHML.items():
        for element in root.iter(_GRAPHML + tag):
            fields = [name for name in fields_of(element) if not name.startswith("parse.")]
            fields += [
                names.get(data.get("key"), "data")
                for data in element.iterfind(f"{_GRAPHML}data")
                if len(data) or element is root
            ]
            report.account_for(fields, {"id", "desc", "data", *known.split()}, tag)


def _apply_defaults(root: ElementTree.Element) -> None:
    """Give each vertex and edge the defaults of the keys that it lacks.

    A key is for both unless it says otherwise. A default label is skipped, as it would give many
    vertices one name.
    """
    for key in root.iterfind(f"{_GRAPHML}key"):
        default, name = key.findtext(f"{_GRAPHML}default", "").strip(), key.get("id", "")
        del key[:]
        if not default or key.get("attr.name", "").casefold() in ("label", "name"):
            continue
        for tag in (tag for tag in ("node", "edge") if key.get("for", "all") in (tag, "all")):
            for element in list(root.iter(_GRAPHML + tag)):
                if all(data.get("key") != name for data in element):
                    ElementTree.SubElement(element, f"{_GRAPHML}data", key=name).text = default


def _from_json(report: FileReport) -> GraphFile:
    data = json.loads(
        read_text(report.path, MAX_GRAPH_BYTES), object_pairs_hook=report.last_of_each
    )
    if not isinstance(data, dict):
        raise KeyError("nodes")
    if "entity" in data and "nodes" not in data:
        report.format = YAFS
        report.account_for(data, ["entity", "link"])
        return _from_records(report, data["entity"], data["link"], ends=("s", "d"))
    report.format, edges = "node-link JSON", "links" if "links" in data else "edges"
    report.account_for(data, ["directed", "multigraph", "graph", "nodes", edges])
    graph = _from_records(report, data["nodes"], data[edges], bool(data.get("directed")))
    return graph._replace(attributes=dict(data.get("graph") or {}))


def _from_records(
    report: FileReport,
    nodes: list[dict[str, Any]],
    edges: list[dict[str, Any]],
    is_directed: bool = False,
    ends: tuple[str, str] = ("source", "target"),
) -> GraphFile:
    """Make a graph of lists of vertices and edges, in which no parallel edge replaces another."""
    keyed = [edge | {"key": number} for number, edge in enumerate(edges)]
    graph = networkx.node_link_graph(
        {"nodes": nodes, "edges": keyed}, is_directed, source=ends[0], target=ends[1], edges="edges"
    )
    listed = [node.get("id", number) for number, node in enumerate(nodes)]
    return _check_vertices(report, listed, _declared(graph))


def _from_brite(report: FileReport) -> GraphFile:
    """BRITE writes a title, its models, and then a heading and rows for the nodes and the edges."""
    records: dict[str, list[dict[str, Any]]] = {}
    announced, section = {}, ""
    text = read_text(report.path, MAX_GRAPH_BYTES).replace("\0", "")
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if heading := _BRITE_HEADING.match(line):
            section = heading[1].lower()
            announced[section] = heading[2]
            records.setdefault(section, [])
        elif section and line and not line.startswith("#"):
            cells, names = line.split(), _BRITE_COLUMNS[section]
            needed = names[: 3 if section == "nodes" else 6]
            if len(cells) < len(needed) or not cells[0].isdigit():
                problem = f"a row of {section} needs at least its {', '.join(needed)}. Mend it"
                raise InputError(f"{report.path}, line {number}: {problem}.")
            more = (f"column {place + 1}" for place in range(len(names), len(cells)))
            records[section].append(dict(zip([*names, *more], cells, strict=False)))
    nodes, edges = records["nodes"], records["edges"]
    for section, count in announced.items():
        if count and int(count) != (found := len(records[section])):
            report.assume(f"{count} {section} are announced, but {found} are listed and read.")
    for edge in edges:  # BRITE writes -1 for what it has not set, such as a delay between two ASs.
        edge |= {k: None for k in ("delay", "bandwidth") if re.fullmatch(r"-1(\.0*)?", edge[k])}
    graph = _from_records(report, nodes, edges, is_directed=True)
    found_edges = [
        e._replace(is_directed=e.attributes.get("direction") == "D") for e in graph.edges
    ]
    return graph._replace(edges=found_edges)
