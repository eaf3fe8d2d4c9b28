"""How the CPU time of a fog run grows when the fog is ten times as large."""

import argparse
import os
import tempfile
import warnings
from pathlib import Path
from statistics import mean

import tomli_w

import watsapi

LINK = {"latency": "2ms", "bandwidth": "1Gbps"}
APPLICATION = {
    "name": "lens",
    "sensors": [{"name": "camera", "every": "1s", "phase": "random"}],
    "actuators": [{"name": "screen"}],
    "modules": [{"name": "recogniser", "reserves": "50MIPS", "state": "10kB"}],
    "edges": [
        {"source": "camera", "target": "recogniser", "instructions": "10MI", "size": "1kB"},
        {"source": "recogniser", "target": "screen", "size": "100B"},
    ],
    "loops": [{"name": "look", "path": ["camera", "recogniser", "screen"]}],
}


def town(cloudlets, users=10, **more):
    """Return a fog with so many users at each cloudlet, which has room for 20."""
    people = {"name": "walker", "application": "lens", "cloudlet": "*", "count": users}
    return {
        "kind": "fog",
        "duration": "20s",
        "cloud": {"speed": "10000MIPS", "cores": 64},
        "cloudlets": [{"name": "edge", "count": cloudlets, "speed": "1000MIPS", **LINK}],
        "users": [{**people, "speed": "500MIPS", **LINK}],
        "applications": [APPLICATION],
        **more,
    }


def failing(cloudlets, mtbf=20.0):
    return town(cloudlets, failures=[{"node": "edge", "mtbf": mtbf, "mttr": mtbf / 10}])


def moving(cloudlets):
    moves = [
        {"user": f"walker-{10 * n + 1}", "at": 20 * (n + 0.5) / cloudlets, "to": f"edge-{n}"}
        for n in range(1, cloudlets)
    ]
    return town(cloudlets, moves=moves)


def draining(cloudlets):
    fog = town(cloudlets)
    fog["users"][0] |= {"battery": "15J", "idle_power": "1W", "busy_power": "2W"}
    return fog


# Each axis makes a fog from the smaller one's number of cloudlets, and a factor of 1 or 10.
AXES = {
    "users": lambda cloudlets, factor: town(cloudlets * factor),
    "crowd": lambda cloudlets, factor: town(cloudlets, 10 * factor),
    "failures": lambda cloudlets, factor: failing(cloudlets * factor),
    "failure-rate": lambda cloudlets, factor: failing(cloudlets, 20 / factor),
    "moves": lambda cloudlets, factor: moving(cloudlets * factor),
    "batteries": lambda cloudlets, factor: draining(cloudlets * factor),
}


def cpu_seconds(fog, policy):
    """Return the CPU time of loading, running and recording a fog, without Python's start."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fog.toml")
        path.write_text(tomli_w.dumps(fog))
        before = sum(os.times()[:4])
        watsapi.simulate(path, policy=policy, jobs=1)
        return sum(os.times()[:4]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("axes", nargs="*", metavar="AXIS", help=f"any of {', '.join(AXES)}")
    parser.add_argument("--policy", default="nearest-fit")
    parser.add_argument("--cloudlets", type=int, default=10, help="of the smaller fog")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    cpu_seconds(town(1), arguments.policy)  # This one pays for the imports.
    for name in arguments.axes or AXES:
        fogs = [AXES[name](arguments.cloudlets, factor) for factor in (1, 1, 10, 1, 1)]
        seconds = [cpu_seconds(fog, arguments.policy) for fog in fogs]
        large, small = seconds.pop(2), mean(seconds)
        print(f"{name:13} {small:5.2f} s, and {large:6.2f} s at ten times: {large / small:.1f} ×")


if __name__ == "__main__":
    main()
