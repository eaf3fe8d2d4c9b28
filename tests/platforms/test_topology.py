"""Sites from graph files, groups and tables of positions, and the routes between them."""

import json
import math
import random

import networkx
import pytest

import watsapi
from watsapi import InputError
from watsapi.errors import WatsapiWarning

WRITERS = {
    "graphml": networkx.write_graphml,
    "gml": networkx.write_gml,
    "json": lambda g, path: path.write_text(json.dumps(networkx.node_link_data(g, edges="links"))),
}
DEGREE_S = math.tau * 6_371_009 / 360 / 2e8


@pytest.fixture
def on_graph(scenario, tmp_path):
    """A worker on each vertex, and a scheduler on the first."""

    def on_graph(graph, suffix="gml", **options):
        WRITERS[suffix](graph, tmp_path / f"net.{suffix}")
        return scenario(
            sites=[],
            topology={"file": f"net.{suffix}", "bandwidth": "1MBps", **options},
            nodes=[{"name": "n", "site": "*", "speed": 1}],
            scheduler__site=str(next(iter(graph))),
            workload__count=len(graph),
        )

    return on_graph


def one_way(scenario):
    return watsapi.simulate(scenario).tasks.delivered_s.tolist()


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("edges", [11, 30], ids=["nearly a tree", "a mesh"])
def test_simgrid_takes_the_routes_of_least_latency(on_graph, suffix, edges):
    rng, graph = random.Random(edges), networkx.random_labeled_tree(12, seed=1)
    while graph.number_of_edges() < edges:
        graph.add_edge(*rng.sample(range(12), 2))
    for *_, data in graph.edges(data=True):
        data["latency"] = rng.random()
    least = networkx.single_source_dijkstra_path_length(graph, 0, weight="latency")
    assert one_way(on_graph(graph, suffix)) == pytest.approx([least[v] for v in graph])


def test_an_edge_has_its_attribute_or_its_length_or_the_distance_between_its_ends(on_graph):
    graph = networkx.Graph(
        [("hub", "a", {"PR": 7, "dist": 1}), ("hub", "b", {"dist": 400}), ("hub", "c")]
    )
    graph.nodes["hub"].update(Latitude=0.0, Longitude=0.0)
    graph.nodes["c"].update(lat=0.0, lon=90.0)
    found = one_way(on_graph(graph, latency_attribute="PR", latency_unit="ms"))
    assert found == pytest.approx([0, 0.007, 0.002, 90 * DEGREE_S])
    with pytest.warns(WatsapiWarning, match="pr is ignored.*latency_attribute"):
        one_way(on_graph(graph))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"colour": 1}, "Set topology.latency.*colour"),
        ({"latency": -1}, "latency is -1"),
        ({"latency": "x"}, "not a time"),
    ],
)
def test_an_edge_without_a_usable_latency_is_named(on_graph, data, message):
    with pytest.raises(InputError, match=f"from 'a' to 'b'.*{message}"):
        on_graph(networkx.Graph([("a", "b", data)]))


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_that_is_no_graph_is_refused(scenario, write, suffix):
    write(f"net.{suffix}", "[1")
    with pytest.raises(InputError, match="is not a graph"):
        scenario(topology={"file": f"net.{suffix}", "bandwidth": 1})


def test_nodes_on_a_group_of_sites_are_numbered_on_and_links_reach_each_member(scenario, write):
    write("masts.csv", "Our masts\n\nID;Lon;Lat\n7;1,5;0\n9;3;0\n")
    figures = {"latency": 0, "bandwidth": 1e9}
    city = scenario(
        sites=[
            {"name": "mast", "positions": "masts.csv", **figures},
            {"name": "core", "latitude": 0, "longitude": 0, **figures},
        ],
        links=[{"between": ["core", "mast"], "bandwidth": 1e9}],
        nodes__site="mast",
        scheduler__site="core",
    )
    tasks = watsapi.simulate(city).tasks
    assert tasks.worker.tolist() == ["n-1", "n-2", "n-3", "n-4"]
    assert (tasks.delivered_s / DEGREE_S).tolist() == pytest.approx([1.5, 1.5, 3, 3])


def test_only_the_routes_that_a_run_can_use_are_written(on_graph, command, tmp_path):
    on_graph(networkx.path_graph(30), latency=1)
    settings = [
        "topology={file='net.gml',bandwidth=1,latency=1}",
        "sites=[]",
        "nodes.site='29'",
        "scheduler.site='0'",
    ]
    assert (
        command("render", "plain.toml", "--out", ".", *(f"--set={s}" for s in settings)).returncode
        == 0
    )
    assert (tmp_path / "platform.xml").read_text().count("<zoneRoute") == 29 + 1


def test_more_sites_than_the_limit_are_refused(scenario):
    with pytest.raises(InputError, match="more than 2,000"):
        scenario(sites=[{"name": n, "count": 1001, "latency": 0, "bandwidth": 1} for n in "ab"])
