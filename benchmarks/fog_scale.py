"""How the CPU time of a fog run grows when the fog is ten times as large."""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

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


# Each axis makes a fog of size 1 or 10.
AXES = {
    "users": lambda size: town(20 * size),
    "crowd": lambda size: town(20, 10 * size),
    "failures": lambda size: failing(20 * size),
    "failure-rate": lambda size: failing(20, 20 / size),
    "moves": lambda size: moving(20 * size),
    "batteries": lambda size: draining(20 * size),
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
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    cpu_seconds(town(1), arguments.policy)  # This one pays for the imports.
    for name in arguments.axes or AXES:
        small, large = (cpu_seconds(AXES[name](size), arguments.policy) for size in (1, 10))
        print(f"{name:13} {small:5.2f} s, and {large:6.2f} s at ten times: {large / small:.1f} ×")


if __name__ == "__main__":
    main()
