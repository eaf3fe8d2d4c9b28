"""An imported EdgeCloudSim study: its figures, its speed, and our policy beside its rivals."""

import argparse
import resource
import shlex
import subprocess
import tempfile
from pathlib import Path

from rivals import SoonestWithRoom, field, finalists, standings
from throughput import run

import watsapi

# `time-and-energy` was developed on seed 1.
FRESH_SEED, HEAT_SEED = 2027, 3027
SINGLE = "ecs-single-tier"


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (
        after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
        after.ru_maxrss / 1024,
    )


def figures(scenario, policies, counts, repetitions):
    changes = {"sweep.nodes.device.count": counts}
    runs = watsapi.simulate(
        scenario, policy=policies, set=changes, seed=FRESH_SEED, repetitions=repetitions
    ).runs
    means = runs.groupby(["policy", "nodes.device.count"], sort=False)
    print(means[["miss_rate", "mean_response_s", "tier.cloud"]].mean().round(3).to_string())


def rivals(scenario, repetitions):
    """All policies make one short run. Its best two, and three others, then run in full."""
    ours, everyone = "time-and-energy", field(SoonestWithRoom)

    def race(policies, changes, **options):
        changes = {"sweep.nodes.device.count": [1000], **changes}
        runs = watsapi.simulate(scenario, policy=policies, set=changes, **options).runs
        runs["done"] = 1 - runs.miss_rate
        return standings(runs, ours, "done", "miss_rate", "mean_response_s", "tasks")

    short = {"workload.duration": "4min", "workload.warmup_time": "1min"}
    heat = race(everyone, short, seed=HEAT_SEED, repetitions=1)
    best = finalists(everyone, heat, ours, "earliest-finish")
    race(best, {}, seed=FRESH_SEED, repetitions=repetitions)


def whole_process(scenario, policy, devices):
    with tempfile.TemporaryDirectory() as out:
        line = ["simulate", scenario, f"--policy={policy}", f"--set=nodes.device.count={devices}"]
        seconds, memory = cpu_seconds(lambda: run("-m", "watsapi", *line, "--out", out))
        tasks = watsapi.Results(out).runs.tasks[0]
    print(f"{policy}, {devices:,} devices: {tasks:,} tasks, {seconds:.1f} CPU s, {memory:.0f} MB")
    return seconds


def speed(scenario, java):
    """`earliest-finish` looks at every worker's estimates, as most users' policies do."""
    few, all_workers = (whole_process(scenario, p, 300) for p in (SINGLE, "earliest-finish"))
    print(f"earliest-finish takes {all_workers / few:.2f} × as long")
    seconds = whole_process(scenario, SINGLE, 1000)
    if java:
        theirs, _ = cpu_seconds(
            lambda: subprocess.run(shlex.split(java), check=True, capture_output=True)
        )
        print(f"The Java takes {theirs:.1f} CPU seconds, so ours runs at {theirs / seconds:.2f} ×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["single-tier", "policies", "rivals", "speed"])
    parser.add_argument("config", help="sample_app1's default_config.properties")
    parser.add_argument("--java", metavar="COMMAND", help="runs its single tier on 1,000 devices")
    parser.add_argument("--repetitions", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "imported.toml")
        run("-m", "watsapi", "import-edgecloudsim", arguments.config, "--out", scenario)
        if arguments.part == "speed":
            speed(scenario, arguments.java)
        elif arguments.part == "rivals":
            rivals(scenario, arguments.repetitions)
        elif arguments.part == "single-tier":
            figures(scenario, SINGLE, list(range(100, 1001, 100)), arguments.repetitions)
        else:
            policies = [SINGLE, "ecs-two-tier", "ecs-two-tier-eo", "time-and-energy"]
            figures(scenario, policies, [200, 600, 1000], arguments.repetitions)


if __name__ == "__main__":
    main()
