"""Tasks per second of Watsapi, with full records, against s4u scripts, YAFS and another version.

Each rival runs in a process of its own, and times itself without its imports. Watsapi and YAFS
first make a run of one task. Their clocks then cover setting up, simulating and writing the
records, and they check their results afterwards.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import watsapi

HERE = Path(__file__).parent
BAG = watsapi.load(HERE / "bag.toml")
TASKS, WORKERS = BAG.workload.count, BAG.nodes[0].count
POISSON = {"workload.arrival": "poisson", "workload.rate": 2}  # The workers are 80 % busy.
CASES = {
    "A batch": {},
    "Poisson arrivals": POISSON,
    "The same, pipelined": POISSON | {"platform.network_model": "pipelined"},
}
PLAIN = "import os; os.environ['WATSAPI_BACKEND'] = 'plain'"
# A hand-off is two context switches: from an actor to SimGrid's kernel, and on to an actor.
TIMED = """
import json, resource, sys, time, watsapi
changes = json.loads(sys.argv[2])
watsapi.simulate(sys.argv[1], set=changes | {"workload.count": 1})
began = time.perf_counter()
results = watsapi.simulate(sys.argv[1], set=changes)
seconds = time.perf_counter() - began
assert results.tasks.return_s.count() == int(sys.argv[3])
hand_offs = resource.getrusage(resource.RUSAGE_CHILDREN).ru_nvcsw / 2
print(hand_offs, results.runs.makespan_s[0], seconds)
"""


def run(*arguments, path=None):
    """Return what Python prints. `path` is a clone to take Watsapi from."""
    environment = os.environ | ({"PYTHONPATH": str(path)} if path else {})
    command = [sys.executable, "-P", *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return done.stdout


def figures(*arguments, **options):
    return [float(word) for word in run(*arguments, **options).splitlines()[-1].split()]


def for_yafs(changes):
    work, site = BAG.workload, BAG.sites[0]
    return {
        "tasks": TASKS,
        "rate": changes.get("workload.rate", 0),
        "flops": work.flops,
        "sizes": [int(work.input), int(work.output)],
        "workers": WORKERS,
        "speed": BAG.nodes[0].speed,
        "latency": site.latency,
        "bandwidth": site.bandwidth,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--yafs", metavar="DIR", help="the folder that holds the yafs package")
    parser.add_argument("--against", metavar="DIR", help="a clone of another version of Watsapi")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run("-m", "watsapi", "render", HERE / "bag.toml", "--out", folder)
        work = BAG.workload
        bag = [f"{folder}/platform.xml", TASKS, *map(int, (work.flops, work.input, work.output))]
        for case, changes in CASES.items():
            ours = ["-c", TIMED, HERE / "bag.toml", json.dumps(changes), TASKS]
            plain = ["-c", PLAIN + TIMED, *ours[2:]]
            rivals = {"Watsapi": (ours, None), "the plain backend": (plain, None)}
            if arguments.against:
                rivals["the other version"] = ours, arguments.against
            if arguments.yafs:
                theirs = [HERE / "with_yafs.py", arguments.yafs, json.dumps(for_yafs(changes))]
                rivals["YAFS"] = theirs, None
            if not changes:
                rivals["a plain s4u script"] = [HERE / "s4u/plain.py", *bag], None
                rivals["a bare tuned script"] = [HERE / "s4u/floor.py", *bag], None
            rounds = [
                {name: figures(*line, path=path) for name, (line, path) in rivals.items()}
                for _ in range(arguments.rounds)
            ]
            hand_offs = rounds[0]["Watsapi"][0] / TASKS
            rate = TASKS / statistics.median(found["Watsapi"][-1] for found in rounds)
            print(f"{case}: {rate:,.0f} tasks/s, {hand_offs:.1f} hand-offs a task")
            if arguments.yafs:
                makespans = [rounds[0][name][-2] for name in ("Watsapi", "YAFS")]
                print("  a makespan of {:,.1f} s, and {:,.1f} s in YAFS".format(*makespans))
                assert math.isclose(*makespans, rel_tol=0.03), "The two did different work."
            for name in list(rivals)[1:]:
                ratio = statistics.median(f[name][-1] / f["Watsapi"][-1] for f in rounds)
                print(f"  {ratio:.2f} × {name}", flush=True)


if __name__ == "__main__":
    main()
