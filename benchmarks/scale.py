"""How time and memory grow with tasks, workers, runs and cores."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import tomli_w

import watsapi

BAG = Path(__file__).with_name("bag.toml")


def command(*arguments):
    """Return the seconds that a whole command takes, and the MB of its largest process."""
    began = time.perf_counter()
    line = [sys.executable, "-P", "-m", "watsapi", *map(str, arguments)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def simulate(scenario, *arguments, **changes):
    settings = [f"--set={key.replace('_', '.')}={value}" for key, value in changes.items()]
    with tempfile.TemporaryDirectory() as folder:
        return command("simulate", scenario, "--out", folder, *arguments, *settings)


def tasks_per_second(**options):
    began = time.perf_counter()
    results = watsapi.simulate("iotlab-intrasite", policy="round-robin", workers=10, **options)
    seconds = time.perf_counter() - began
    return results.runs.completed.sum() / seconds


def start_up():
    """Set PYTHONPATH to a clone of another version to compare with that."""
    print(f"watsapi --help: {min(command('--help')[0] for _ in range(3)):.2f} s")
    print(f"100 tasks: {min(simulate(BAG, workload_count=100)[0] for _ in range(3)):.2f} s")


def tasks():
    for count in 100_000, 1_000_000:
        seconds, memory = simulate(BAG, workload_count=count)
        print(f"{count:,} tasks: {seconds / count * 1e6:.0f} µs a task, {memory:.0f} MB")


def workers(counts=(100, 1000)):
    for count in counts:
        # Tasks arrive one at a time, so that no link is saturated.
        stream = {"workload_arrival": "periodic", "workload_rate": count / 20}
        wide = {"nodes_count": count, "sites_bandwidth": "100Gbps"}
        seconds, memory = simulate(BAG, workload_count=50_000, **stream, **wide)
        with tempfile.TemporaryDirectory() as folder:
            command("render", BAG, "--out", folder, f"--set=nodes.count={count}")
            size = sum(file.stat().st_size for file in Path(folder).iterdir())
        print(
            f"{count:,} workers: {seconds / 50_000 * 1e6:.0f} µs a task, {memory:.0f} MB, "
            f"{size / count:.0f} bytes of XML a worker"
        )


def largest():
    workers([10_000])


def sites():
    names = [f"s{number}" for number in range(200)]
    for shape, pairs in ("star", [(names[0], n) for n in names[1:]]), ("chain", pairwise(names)):
        figures = {"latency": "1ms", "bandwidth": "1Gbps"}
        scenario = {
            "sites": [{"name": name, **figures} for name in names],
            "links": [{"between": list(pair), **figures} for pair in pairs],
            "nodes": [{"name": f"at-{name}", "site": name, "speed": "1Gf"} for name in names],
            "scheduler": {"site": names[0]},
            "workload": {"count": 200, "flops": "1Gf", "input": "1kB"},
        }
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
            print(tomli_w.dumps(scenario), file=file, flush=True)
            seconds, memory = simulate(file.name)
        print(f"200 sites in a {shape}: {seconds:.1f} s, {memory:.0f} MB")


def dry_run():
    def values(key, count):
        return f"--set=sweep.{key}={[10_000 * (1 + n) for n in range(count)]}"

    for keys in {"workload.flops": 100, "nodes.speed": 100}, {"sites.bandwidth": 10_000}:
        seconds, _ = simulate(
            BAG, "--dry-run", *(values(*pair) for pair in keys.items()), workload_count=100
        )
        print(f"--dry-run of 10,000 cases of {' by '.join(keys)}: {seconds:.1f} s")


def sweep():
    tasks_per_second(repetitions=1)  # This one pays for the imports.
    long = tasks_per_second(repetitions=1, set={"workload.count": 20_000})
    one, two = (tasks_per_second(repetitions=800, jobs=jobs) for jobs in (1, 2))
    print(f"100-task runs keep {one / long:.0%} of a long run's {long:,.0f} tasks/s on one core,")
    print(f"and two cores give {two / one:.2f} × one")


def campaign():
    done = [simulate(f"iotlab-{name}", "--repetitions=1000") for name in ("intrasite", "intersite")]
    seconds, memory = zip(*done, strict=True)
    print(f"The paper's 40,000 runs: {sum(seconds):.0f} s, {max(memory):.0f} MB")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (start_up, tasks, workers, largest, sites, dry_run, sweep, campaign)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()
