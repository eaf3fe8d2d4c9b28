"""The surge and the failure of `fog-surge` on a real network, such as Abilene."""

import argparse
from pathlib import Path

from rivals import NearestWithRoom, field, standings

import watsapi
from watsapi.policies.placement import PLACEMENTS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("graph", type=Path, help="a file of the Internet Topology Zoo")
parser.add_argument("cloud", help="the site of the cloud")
parser.add_argument("--out", help="a folder for the results")
parser.add_argument("--repetitions", type=int, default=10)
arguments = parser.parse_args()

network = {
    "sites": [],
    "links": [],
    "topology": {"file": str(arguments.graph.resolve()), "bandwidth": "1Gbps"},
    "cloud.site": arguments.cloud,
}
runs = watsapi.simulate(
    "fog-surge",
    set=network,
    policy=field(NearestWithRoom, PLACEMENTS),
    seed=5000,
    repetitions=arguments.repetitions,
    out=arguments.out,
).runs
standings(
    runs, "reactive", "lens_success_rate", "lens_completion_rate", "lens_delay_s", "migrations"
)
