"""Time per task as the backlog grows from 5,000 to 50,000 tasks, for every bundled policy."""

import argparse
import time
from itertools import product

from throughput import HERE

import watsapi
from watsapi.policies import BUNDLED

COUNTS = 5_000, 50_000
RANDOM = {"dist": "uniform", "min": 1, "max": 8}
VARIED = {"workload.flops": RANDOM | {"min": 1e8, "max": 1e9}, "workload.deadline": RANDOM}
NEEDS = {
    "nodes.resources": {"cpu": 10, "ram": 10},
    "workload.needs": {"cpu": RANDOM, "ram": RANDOM},
}


def seconds_per_task(policy, count, changes):
    began = time.perf_counter()
    changes = VARIED | changes | {"workload.count": count, "nodes.count": 8}
    assert (
        watsapi.simulate(HERE / "bag.toml", policy=policy, set=changes).runs.completed[0] == count
    )
    return (time.perf_counter() - began) / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="*", default=list(BUNDLED))
    seconds_per_task("random", 1, {})  # This one pays for the imports.
    for policy, needs, dispatch in product(
        parser.parse_args().policies, [{}, NEEDS], ["eager", "rounds"]
    ):
        few, many = (
            seconds_per_task(policy, n, needs | {"scheduler.dispatch": dispatch}) for n in COUNTS
        )
        case = f"{policy}, {dispatch}{', with needs' * bool(needs)}"
        print(f"{case:50}{few * 1e6:5.0f} µs a task, then {many / few:.2f} ×", flush=True)


if __name__ == "__main__":
    main()
