"""Tasks per second of Watsapi, with full records, against s4u scripts and YAFS."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import watsapi
from watsapi.core.policy import instantiate
from watsapi.core.scheduler import Scheduler
from watsapi.core.task import COMPLETED
from watsapi.core.worker import WorkerSpec
from watsapi.policies import BUNDLED
from watsapi.simulation.engine import VERSION

HERE = Path(__file__).parent
BAG = watsapi.load(HERE / "bag.toml")
TASKS, WORKERS = BAG.workload.count, BAG.nodes[0].count


def time_watsapi():
    began = time.perf_counter()
    results = watsapi.simulate(BAG)
    seconds = time.perf_counter() - began
    assert results.tasks.return_s.count() == TASKS
    return seconds


def time_core():
    """Make, assign, settle and record every task, with no simulator."""
    began = time.perf_counter()
    specs = [WorkerSpec(index, f"w{index}", "site", 60e6) for index in range(WORKERS)]
    tasks = (watsapi.Task(index, 600e6, 173_000, 22_000) for index in range(TASKS))
    core = Scheduler(instantiate(BUNDLED["round-robin"], {}, 1, 0), specs, tasks)
    core.admit(0.0)
    for attempt in [core.assign(0.0) for _ in range(TASKS)]:
        core.settle(attempt, COMPLETED, 1.0)
    assert core.finished
    return time.perf_counter() - began


def time_script(*arguments):
    return float(run(*map(str, arguments)).split()[-1])


def run(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--yafs", metavar="DIR", help="the folder that holds the yafs package")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run("-m", "watsapi", "render", HERE / "bag.toml", "--out", folder)
        work = BAG.workload
        bag = [f"{folder}/platform.xml", TASKS, *map(int, (work.flops, work.input, work.output))]
        rivals = {
            "Watsapi": time_watsapi,
            "plain s4u script": partial(time_script, HERE / "s4u/plain.py", *bag),
            "bare tuned script": partial(time_script, HERE / "s4u/floor.py", *bag),
        }
        if arguments.yafs:
            script = HERE / "with_yafs.py"
            rivals["YAFS"] = partial(time_script, script, arguments.yafs, TASKS, WORKERS)
        times = [[rival() for rival in rivals.values()] for _ in range(arguments.rounds)]
    seconds = dict(zip(rivals, map(statistics.median, zip(*times, strict=True)), strict=True))
    print(f"{TASKS:,} tasks on {WORKERS} workers, SimGrid {VERSION}, median of {arguments.rounds}")
    for name, taken in seconds.items():
        ratio = taken / seconds["Watsapi"]
        print(f"{name:18}{TASKS / taken:9,.0f} tasks/s   Watsapi is {ratio:.2f} ×")
    own = statistics.median(time_core() for _ in range(arguments.rounds)) / TASKS
    print(f"The core, round-robin and records alone take {own * 1e6:.1f} µs a task")


if __name__ == "__main__":
    main()
