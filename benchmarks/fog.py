"""Executions and transfers per second in the fog study, and the time that the whole study takes."""

import argparse
import shlex
import subprocess
import tempfile
import time
from functools import partial
from statistics import median
from timeit import timeit

from rivals import NearestWithRoom, field
from throughput import HERE, run

import watsapi
from watsapi.policies.placement import PLACEMENTS


def timed(**options):
    began = time.perf_counter()
    runs = watsapi.simulate("fog-rush-hour", **options).runs
    return runs, time.perf_counter() - began


def rate(policy, **changes):
    runs, seconds = timed(policy=policy, set=changes)
    return (runs.executions + runs.transfers).sum() / seconds, seconds


def whole_process(path=None):
    with tempfile.TemporaryDirectory() as out:
        study = ["fog-rush-hour", "--set=moved=12", "--policy=delay-priority"]
        run("-m", "watsapi", "simulate", *study, "--out", out, path=path)


def worst_cases():
    """Print each policy's worst case with 4, 8 and 12 players moved."""
    runs, _ = timed(policy=field(NearestWithRoom, PLACEMENTS), set={"sweep.moved": [4, 8, 12]})
    runs["delay_ms"] = 1000 * runs[["vsot_delay_s", "eegtbg_delay_s"]].max(axis="columns")
    runs["delivered"] = runs.messages_delivered / runs.messages
    print(runs.pivot(index="moved", columns="policy", values="delay_ms").round(1).to_string())
    worst = {"delay_ms": "max", "delivered": "min", "loss_rate": "max", "migrations": "max"}
    print(runs.groupby("policy").agg(worst).sort_values("delay_ms").round(4).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ifogsim", metavar="COMMAND", help="runs the study with 12 players moved")
    parser.add_argument("--against", metavar="DIR", help="a clone of another version of Watsapi")
    parser.add_argument("--study", action="store_true", help="also run all 65 cases")
    parser.add_argument("--rivals", action="store_true", help="only compare all placements")
    arguments = parser.parse_args()
    if arguments.rivals:
        worst_cases()
        return
    with tempfile.TemporaryDirectory() as folder:
        run("-m", "watsapi", "render", "fog-rush-hour", "--out", folder)
        printed = run(HERE / "s4u/pipelines.py", f"{folder}/platform.xml", "10")
    operations, seconds = map(float, printed.split())
    ours, _ = rate("fcfs", moved=0)
    print(f"Bare tuned s4u script {operations / seconds:8,.0f} a second")
    print(f"Watsapi               {ours:8,.0f} a second, {ours * seconds / operations:.2f} ×")
    rivals = {"Watsapi": whole_process}
    if arguments.against:
        rivals["the other version"] = partial(whole_process, arguments.against)
    if arguments.ifogsim:
        command = shlex.split(arguments.ifogsim)
        rivals["iFogSim"] = partial(subprocess.run, command, check=True, capture_output=True)
    rounds = [[timeit(rival, number=1) for rival in rivals.values()] for _ in range(3)]
    for name, seconds in zip(rivals, map(median, zip(*rounds, strict=True)), strict=True):
        print(f"With 12 players moved, a whole process of {name} takes {seconds:.1f} s")
    overloads = {
        "CPU": ("concurrent", {}),
        "link": ("cloud-only", {"gateways.bandwidth": "1Mbps"}),
    }
    for name, (policy, changes) in overloads.items():
        short, long = (rate(policy, moved=12, duration=s, **changes)[0] for s in (5, 20))
        print(
            f"With an overloaded {name}, a run 4 times as long keeps {long / short:.2f} of the rate"
        )
    if arguments.study:
        runs, seconds = timed()
        print(f"The whole study, {len(runs)} runs, takes {seconds:.0f} s. Loop delay in ms:")
        delays = runs.pivot(
            index="moved", columns="policy", values=["vsot_delay_s", "eegtbg_delay_s"]
        )
        print((1000 * delays).round().to_string())


if __name__ == "__main__":
    main()
