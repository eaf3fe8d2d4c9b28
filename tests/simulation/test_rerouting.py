"""Routes that mend, for tasks and fog, against networkx and arithmetic."""

import random

import networkx as nx
import pytest

import watsapi

approx = pytest.approx
pytestmark = pytest.mark.filterwarnings("ignore:.*(no effect|messages between)")
SITES = [{"name": name, "latency": 0, "bandwidth": 1e15} for name in "abc"]
TRIANGLE = [
    {"between": list(ends), "latency": latency, "bandwidth": bandwidth, "price_per_gb": price}
    for ends, latency, bandwidth, price in [
        ("ac", 0.1, 100, 0),
        ("ab", 0.2, 50, 1e9),
        ("bc", 0.2, 100, 0),
    ]
]


@pytest.fixture
def triangle(scenario):
    def triangle(*failures, **changes):
        nodes = [{"name": "n", "site": "c", "speed": 1}]
        keys = {"scheduler__site": "a", "platform__reroute_after": 1, "workload__count": 1}
        failures = [{"link": list(ends), "at": at, "until": until} for ends, at, until in failures]
        return scenario(
            sites=SITES, links=TRIANGLE, nodes=nodes, failures=failures, **keys | changes
        )

    return triangle


def test_a_transfer_waits_for_its_route_and_the_rest_goes_round(triangle, plainly):
    """100 bytes have crossed by the failure. The others set out at 2.1 s, at half that rate."""
    for simulate in watsapi.simulate, plainly:
        task = simulate(triangle(("ac", 1.1, 99), workload__input=300)).tasks.iloc[0]
        assert (task.delivered_s, task.return_s) == approx((2.1 + 0.4 + 4, 6.5 + 1 + 0.4))


def test_a_detour_shares_its_links_and_pays_their_tolls(triangle):
    nodes = [{"name": site, "site": site, "speed": 1} for site in "bc"]
    keys = {"workload__count": 2, "workload__input": 100, "platform__reroute_after": 0}
    one = triangle(("ac", 0, 99), links__latency=0, **keys)
    results = watsapi.simulate(one, set={"nodes": nodes})
    assert results.tasks.delivered_s.tolist() == approx([4, 4])
    assert results.runs.traffic_cost[0] == approx(200)


def test_a_transfer_that_goes_round_midway_pays_for_the_bytes_on_each_route(triangle):
    """Of 300 bytes, 100 cross the free link before it fails, and 200 take the one that costs 1."""
    own = triangle(("ac", 1, 99), workload__input=300, links__latency=0)
    assert watsapi.simulate(own).runs.traffic_cost[0] == approx(200)


def test_transfers_that_wait_in_line_pay_only_for_the_route_that_they_take(triangle):
    own = triangle(("ac", 1, 99), workload__input=300, workload__count=3, links__latency=0)
    assert watsapi.simulate(own).runs.traffic_cost[0] == approx(200 + 2 * 300)


def test_a_transfer_that_waits_for_its_own_link_pays_for_no_detour(triangle):
    own = triangle(("ac", 1, 1.5), workload__input=300, links__latency=0)
    results = watsapi.simulate(own)
    assert (results.tasks.delivered_s[0], results.runs.traffic_cost[0]) == approx((3.5, 0))


def test_a_running_task_survives_a_failure_unless_the_graph_is_cut(triangle):
    assert watsapi.simulate(triangle(("ac", 0.5, 99))).tasks.status[0] == "completed"
    cut = triangle(("ac", 0.5, 99), ("bc", 0.6, 99))
    assert watsapi.simulate(cut).tasks.status[0] == "worker_silent"


@pytest.mark.parametrize("seed", range(3))
def test_latencies_are_the_least_on_what_is_up(scenario, tmp_path, seed):
    rng, graph = random.Random(seed), nx.connected_watts_strogatz_graph(12, 4, 0.4, seed=seed)
    graph = nx.relabel_nodes(graph, lambda number: f"s{number}")
    nx.set_edge_attributes(
        graph, {edge: rng.uniform(0.01, 0.05) for edge in graph.edges}, "latency"
    )
    nx.write_gml(graph, tmp_path / "net.gml")
    edges = [*graph.edges("s5"), *rng.sample(sorted(graph.edges), 8)]
    spans = [
        (edge, (at := 10 * rng.randrange(4) + 5), at + 10 * rng.randint(2, 5)) for edge in edges
    ]

    class Everywhere(watsapi.Policy):
        def choose(self, task, workers):
            own = [worker for worker in workers if worker.site == f"s{task.id % 12}"]
            self.record(task=task.id, estimate=own[0].transfer_time(task) if own else None)
            return own[0] if own else self.REJECT

    (tmp_path / "t.csv").write_text(
        "arrival_s,flops\n" + "".join(f"{n // 12 * 10},1\n" for n in range(108))
    )
    one = scenario(
        sites=[],
        topology={"file": "net.gml", "bandwidth": 1e9, "latency_unit": "s"},
        nodes=[{"name": "n", "site": "*", "speed": 1}],
        scheduler__site="s0",
        workload={"trace": "t.csv"},
        platform__reroute_after=2,
        failures=[{"link": list(edge), "at": at, "until": until} for edge, at, until in spans],
    )
    results = watsapi.simulate(one, policy=Everywhere)
    for task, estimate in zip(results.tasks.itertuples(), results.recorded.estimate, strict=True):
        down = [edge for edge, at, until in spans if at < task.arrival_s < until]
        best = nx.shortest_path_length(nx.restricted_view(graph, [], down), "s0", weight="latency")
        if (latency := best.get(f"s{task.task % 12}")) is None:
            assert task.status == "rejected"
        else:
            assert (task.delivered_s - task.dispatch_s, estimate) == approx((latency, 2 * latency))


def test_a_fogs_messages_and_its_policy_go_round_a_failed_link(write):
    text = """
        kind = "fog"
        duration = 10
        cloud = { speed = 1e15, site = "c" }
        cloudlets = [{ name = "k", speed = 1, site = "a" }]
        platform.reroute_after = 2
        failures = [{ link = ["a", "c"], at = 2.5, until = 6.5 }]
        [[users]]
        name = "u"
        application = "app"
        cloudlet = "k"
        speed = 1
        latency = 0
        bandwidth = 1e15
        [[applications]]
        name = "app"
        sensors = [{ name = "eye", every = 1 }]
        modules = [{ name = "work" }]
        edges = [{ source = "eye", target = "work", size = 1e-9 }]
        loops = [{ name = "look", path = ["eye", "work"] }]
    """

    class Far(watsapi.Placement):
        def choose(self, instance, nodes):
            self.record(latency=instance.cloudlet.latency_to(instance.cloud))
            return instance.cloud

    links = [link | {"bandwidth": 1e15} for link in TRIANGLE]
    results = watsapi.simulate(
        write("f.toml", text), set={"sites": SITES, "links": links}, policy=Far
    )
    assert results.loops.delay_s.tolist() == approx([0.1] * 3 + [0.4] * 4 + [0.1])
    assert results.recorded.latency.tolist() == approx([0.1, float("inf"), 0.4, 0.4, 0.1])
    assert results.runs.traffic_cost[0] == approx(4e-9)
