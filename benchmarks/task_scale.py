"""How a run's CPU time grows with its origins, and with a workflow's sites."""

import argparse
import resource
import tempfile
from pathlib import Path

import networkx

import watsapi

CHAIN = """
topology = { file = "mesh.graphml", bandwidth = "1Gbps", latency = "2ms" }
nodes = [{ name = "n", site = "*", speed = "1Gf" }]
scheduler = { site = "v0" }
workload = { flops = "1Gf", output = "10kB", workflow = { shape = "chain", layers = 3 } }
"""
# Phones walk in and out of range. Servers and radios are fast enough that no backlog builds up.
PHONES = """
sites = [{ name = "ap", latency = "2ms", bandwidth = "10Gbps", positions = [[0, 0], [150, 0], [0, 150], [150, 150]] }]
links = [{ between = ["ap", "ap"], latency = "5ms", bandwidth = "10Gbps" }]
nodes = [{ name = "phone", speed = "1Gf" }, { name = "edge", site = "ap", speed = "100Gf", cores = 8 }]
radio = { access_points = "ap", range = "50m", levels = [{ signal = -100, bandwidth = "1Gbps", joules_per_kib = 0.0002 }] }
mobility = { model = "random-waypoint" }
scheduler = { policy = "earliest-finish" }
workload = { origin = "phone", arrival = "poisson", rate = 0.01, duration = "10min", flops = "1Gf", input = "1kB", output = "1kB" }
"""  # noqa: E501


def cpu_seconds(scenario, changes):
    def used():
        whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        return sum(sum(resource.getrusage(who)[:2]) for who in whose)

    before = used()
    watsapi.simulate(scenario, set=changes)
    return used() - before


def compare(label, cost, count):
    cost(10)  # This one pays for the imports.
    few, many = sum(cost(count) for _ in range(5)) / 5, cost(10 * count)
    print(f"{count:,} and {10 * count:,} {label}: {few:.2f} s and {many:.2f} s, {many / few:.1f} ×")


def origins(scenario, count):
    scenario.write_text(PHONES)
    for at, place in ("centre", {"scheduler.site": "ap-1"}), ("origin", {}):

        def cost(phones, changes=place | {"scheduler.at": at}):
            return cpu_seconds(scenario, changes | {"nodes.phone.count": phones})

        compare(f"origins, deciding at the {at}", cost, count)


def sites(scenario, count):
    def cost(size):
        mesh = networkx.relabel_nodes(networkx.barabasi_albert_graph(size, 2, 1), "v{}".format)
        networkx.write_graphml(mesh, scenario.with_name("mesh.graphml"))
        return cpu_seconds(scenario, {})

    scenario.write_text(CHAIN)
    compare("sites under a chain of 3 tasks", cost, count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="the smaller of the two sizes")
    count = parser.parse_args().count
    with tempfile.TemporaryDirectory() as folder:
        for part in origins, sites:
            part(Path(folder, f"{part.__name__}.toml"), count)
