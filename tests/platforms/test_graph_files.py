"""What is read, assumed and left out of each format of graph file."""

import gzip
import json
import warnings
from itertools import permutations

import pytest

import watsapi
from watsapi import InputError
from watsapi.scenario.graph_files import parse_graph
from watsapi.workloads.workflows.wfformat import read_wfformat

GML = """Creator "igraph" graph [ Network "Ours" {graph}
  node [ id 0 label "a" Country "Chile" graphics [ x 1 ] {node} ] node [ id 1 label "b" ]
  edge [ source 0 target 1 latency 2e-03 bandwidth 1E6 LinkLabel "5e3 #1" {edge} ] ]"""
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="colour"/>
  <key id="l" for="edge" attr.name="latency" attr.type="double"><default>9</default></key>
  <key id="b" for="edge" attr.name="bandwidth" attr.type="long"><default>1000000</default></key>
  <graph edgedefault="undirected">{graph}<node id="a">{node}</node><node id="b"/>
  <edge source="a" target="b"><data key="l">0.002</data>{edge}</edge></graph></graphml>"""
NODE_LINK = """{{"graph": {{{graph} "name": "n"}}, "nodes": [{{{node} "id": "a"}}, {{"id": "b"}}],
  "links": [{{{edge} "source": "a", "target": "b", "latency": 0.002, "bandwidth": 1e6}}]}}"""
YAFS = """{{{graph} "entity": [{{{node} "id": "a", "model": "cloud"}}, {{"id": "b"}}],
  "link": [{{{edge} "s": "a", "d": "b", "PR": 2, "BW": 0.001}}]}}"""
BRITE = """Topology: ( 2 Nodes, 1 Edges )\nModel ( 2 ): 2 1000\0\n
Nodes: (2)\n0 1.00 2.00 1 1 -1 RT_NODE {node}\n1\t3\t4\t1\t1\t-1\tRT_NODE\n
Edges: (1):\n0 0 1 600.00 2.00 8.00 -1 -1 E_RT U {edge}\n"""
SAMPLES = {
    "net.gml": (GML, "colour 1"),
    "net.graphml": (GRAPHML, '<data key="colour">1</data>'),
    "net.json": (NODE_LINK, '"colour": 1,'),
    "yafs.json": (YAFS, '"colour": 1,'),
    "net.brite": (BRITE, "1"),
}


def sample(name, extra=""):
    return SAMPLES[name][0].format(graph=extra, node=extra, edge=extra)


def node_link(edges, **more):
    keys = "source", "target", "latency", "bandwidth"
    edges = [dict(zip(keys, edge, strict=True)) for edge in edges]
    return json.dumps({"nodes": [{"id": v} for v in "abcd"], "edges": edges, **more})


@pytest.fixture
def read(scenario, write):
    """Return a file's (latency, bandwidth) of each link, its report, and the warnings."""

    def read(name, text, **options):
        if text:
            write(name, text)
        with warnings.catch_warnings(action="ignore"):
            topology = {"file": name, "bandwidth": 7, **options}
            loaded = scenario(topology=topology, nodes__site="here", scheduler__site="here")
        [report] = loaded.origin.reports
        figures = [(link.latency, link.bandwidth) for link in loaded.network.links]
        return figures, report, "\n".join(loaded.origin.warnings)

    return read


@pytest.mark.parametrize("name", SAMPLES)
def test_one_network_is_the_same_in_each_format_and_nothing_harmless_is_named(read, name):
    links, report, warned = read(name, sample(name))
    assert links == [(0.002, 1e6)]
    assert (report.counts, report.ignored) == ({"sites": 2, "edges": 1, "links": 1}, {})
    assert "PR is taken to be in ms" in warned if name == "yafs.json" else not warned


@pytest.mark.parametrize("name", SAMPLES)
def test_an_unknown_field_is_named_with_its_count(read, name):
    _, report, warned = read(name, sample(name, SAMPLES[name][1]))
    expected = {
        "net.brite": ["node.column 8", "edge.column 11"],
        "yafs.json": ["colour", "node.colour", "edge.colour"],
    }.get(name, ["graph.colour", "node.colour", "edge.colour"])
    assert report.ignored == dict.fromkeys(expected, 1)
    assert all(f"{field} (1)" in warned for field in expected)


def test_gml_may_be_latin_1_and_zipped_and_lack_a_figure_as_igraph_writes_it(read, tmp_path):
    text = sample("net.gml").replace("1E6", "NaN").replace("Chile", "Perú\n\n[sic]")
    (tmp_path / "net.gml.gz").write_bytes(gzip.compress(text.encode("latin-1")))
    links, report, _ = read("net.gml.gz", None)
    assert links == [(0.002, 7)]
    assert report.assumed == ["1 of the edges have no bandwidth, and take topology.bandwidth."]


def test_graphml_has_nested_graphs_mixed_edges_and_defaults_for_all(read):
    links, report, warned = read(
        "net.graphml",
        """<graphml><key id="l" attr.name="latency"><default>3</default></key>
        <graph edgedefault="undirected"><node id="a"><graph edgedefault="directed">
        <node id="b"/><node id="c"/><edge id="e" source="b" target="c"/></graph></node>
        <edge id="e" source="a" target="b" directed="true"/><edge source="a" target="c"/>
        </graph><graph/></graphml>""",
    )
    assert links == [(3, 7)] * 3
    assert report.ignored["graphs after the first"] == 1
    assert "no edge back (2)" in warned


def test_the_best_of_parallel_edges_is_kept_in_any_order(read):
    for edges in permutations([("a", "b", 1, 5), ("b", "a", 1, 50), ("a", "b", 2, 500)]):
        text = node_link([*edges, ("c", "c", 1, 1)], multigraph=False)
        links, report, warned = read("net.json", text)
        assert links == [(1, 50)]
    assert report.counts == {"sites": 4, "edges": 4, "links": 1}
    assert "parallel edges (2)" in warned
    assert "self-loops (1)" in warned


def test_the_earlier_edge_chooses_between_routes_of_equal_latency(scenario, write):
    slow, quick = [("a", "b", 1, 1), ("b", "d", 1, 1)], [("a", "c", 1, 2), ("c", "d", 1, 2)]
    times = []
    for order in slow + quick, quick + slow:
        write("net.json", node_link(order))
        topology = {"file": "net.json", "bandwidth": 9}
        square = scenario(
            sites=[], topology=topology, nodes__site="d", scheduler__site="a", workload__input=8
        )
        times.append(watsapi.simulate(square, set={"workload.count": 1}).runs.makespan_s[0])
    assert times[0] - times[1] == pytest.approx(8 / 1 - 8 / 2)


@pytest.mark.parametrize(
    ("back", "link", "warning"),
    [([(1, 8)], (1, 8), ""), ([], (1, 8), "no edge back (1)"), ([(3, 80)], (2, 8), "differ (1)")],
)
def test_directed_edges_are_named_unless_both_ways_are_alike(read, back, link, warning):
    edges = [("a", "b", 1, 8), *(("b", "a", *figures) for figures in back)]
    links, report, warned = read("net.json", node_link(edges, directed=True))
    assert (links, report.ignored) == ([link], {})
    assert warning in warned if warning else not warned


@pytest.mark.parametrize(
    ("units", "link"),
    [({"latency_unit": "s"}, (2, 1000)), ({"bandwidth_unit": "Mbps"}, (0.002, 125))],
)
def test_yafs_counts_bandwidth_in_its_unit_of_time_unless_told_otherwise(read, units, link):
    assert read("yafs.json", sample("yafs.json"), **units)[0] == [link]


def test_a_brite_edge_without_a_delay_has_its_length(read):
    links, *_ = read("net.brite", sample("net.brite").replace("2.00 8.00", "-1 8.00"))
    assert links == [(600e3 / 2e8, 1e6)]


@pytest.mark.parametrize(
    ("name", "old", "new", "warning"),
    [
        ("net.brite", "(1):", "(5):", "5 edges are announced"),
        ("net.json", '"target": "b"', '"target": "z"', "not listed (1)"),
        ("net.json", '{"id": "b"}', '{"id": "b"}, {"id": "b"}', "id of another (1)"),
        ("net.gml", 'Country "Chile"', "lat 95 lon 0", "node.lat (1), node.lon (1)"),
        ("net.gml", "bandwidth", "LinkSpeed 1 LinkSpeedRaw", 'attribute = "LinkSpeedRaw"'),
    ],
)
def test_what_does_not_add_up_gets_one_warning(read, name, old, new, warning):
    [warned] = read(name, sample(name).replace(old, new))[2].splitlines()
    assert warning in warned


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("net.brite", " 8.00 -1 -1 E_RT U", "", "line 9: a row of edges needs"),
        ("net.brite", "Edges:", "#", "it has no 'edges'"),
        ("net.graphml", '<node id="b"/>', "<hyperedge/>", "has a <hyperedge>"),
        ("net.graphml", "graphml", "gexf", "its root is <gexf>"),
        ("net.gml", "] ]", "]", "expected ']'"),
        ("yafs.json", '"s"', '"from"', "it has no 's'"),
    ],
)
def test_a_broken_file_is_refused_with_the_reason(read, name, old, new, message):
    with pytest.raises(InputError, match=message):
        read(name, sample(name).replace(old, new))


def test_a_truth_value_or_a_decimal_comma_is_refused_at_its_edge(write):
    edge = '{"source": "A", "target": "B", "latency": true}'
    key = '<key id="l" for="edge" attr.name="latency" attr.type="double"/>'
    graph = (
        '<node id="A"/><node id="B"/><edge source="A" target="B"><data key="l">0,5</data></edge>'
    )
    for file in (
        write("g.json", f'{{"nodes": [{{"id": "A"}}, {{"id": "B"}}], "links": [{edge}]}}'),
        write("g.graphml", f"<graphml>{key}<graph>{graph}</graph></graphml>"),
    ):
        nodes, workload = [{"name": "n", "site": "B", "speed": 1}], {"count": 1, "flops": 1}
        with pytest.raises(InputError, match=r"from 'A' to 'B': latency is (true|'0,5')"):
            watsapi.describe(
                {
                    "topology": {"file": str(file), "bandwidth": 1},
                    "nodes": nodes,
                    "scheduler": {"site": "A"},
                    "workload": workload,
                }
            )


def test_a_repeated_json_key_is_named(write):
    _, report = parse_graph(write("g.json", '{"nodes": [], "links": [], "links": []}'))
    assert report.ignored == {"earlier values of links": 1}
    tasks = '"tasks": [{"name": "a", "runtime": 1, "runtime": 2}]'
    _, report = read_wfformat(write("w.json", f'{{"workflow": {{{tasks}}}}}'))
    assert report.ignored == {"earlier values of runtime": 1}
