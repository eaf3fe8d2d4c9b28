"""The surge and the failure of `fog-surge` on a real network, such as Abilene."""

import argparse
from pathlib import Path

import watsapi

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("graph", type=Path, help="a file of the Internet Topology Zoo")
parser.add_argument("cloud", help="the site of the cloud")
parser.add_argument("--out", help="a folder for the results")
arguments = parser.parse_args()

network = {
    "sites": [],
    "links": [],
    "topology": {"file": str(arguments.graph.resolve()), "bandwidth": "1Gbps"},
    "cloud.site": arguments.cloud,
}
policies = ["nearest-fit", "reactive", "concurrent", "cloud-only"]
results = watsapi.simulate(
    "fog-surge", set=network, policy=policies, seed=5000, repetitions=20, out=arguments.out
)
table = watsapi.compare(results).table.set_index("policy")
print(table.filter(regex="success_rate|^lens.*delay_s|^migrations").round(4).to_string())
