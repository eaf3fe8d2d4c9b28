"""Tasks per second of Watsapi, with full records, against a plain s4u script."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import watsapi
from watsapi.simulation.engine import VERSION

HERE = Path(__file__).parent
BAG = watsapi.load(HERE / "bag.toml")


def time_watsapi():
    began = time.perf_counter()
    results = watsapi.simulate(BAG)
    seconds = time.perf_counter() - began
    assert results.tasks.return_s.count() == BAG.workload.count
    return seconds


def time_script(name, platform):
    work = BAG.workload
    sizes = [str(int(value)) for value in (work.count, work.flops, work.input, work.output)]
    return float(run(HERE / "s4u" / name, platform, *sizes))


def run(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many is shown")
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        run("-m", "watsapi", "render", HERE / "bag.toml", "--out", folder)
        rivals = {
            "Watsapi": time_watsapi,
            "plain s4u script": lambda: time_script("plain.py", f"{folder}/platform.xml"),
        }
        times = [[rival() for rival in rivals.values()] for _ in range(rounds)]
    seconds = dict(zip(rivals, map(statistics.median, zip(*times, strict=True)), strict=True))
    print(f"{BAG.workload.count:,} tasks on 25 workers, SimGrid {VERSION}, median of {rounds}")
    for name, taken in seconds.items():
        ratio = taken / seconds["Watsapi"]
        print(f"{name:18}{BAG.workload.count / taken:9,.0f} tasks/s   Watsapi is {ratio:.2f} ×")


if __name__ == "__main__":
    main()
