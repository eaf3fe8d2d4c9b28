"""What following rates and absent vehicles cost, and how well moving origins are predicted."""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

import watsapi

ONE = {"sweep": {}, "scheduler.policy": "nearest-edge"}
STAY_S, PRESENT = 60, 100


def cpu_per_task(scenario, changes):
    """The CPU seconds of this process and its children, with reading the files and the set-up."""
    before = sum(os.times()[:4])
    tasks = watsapi.simulate(scenario, set=changes, jobs=1).runs.tasks[0]
    return (sum(os.times()[:4]) - before) / tasks


def following():
    """Both have the same table of rates, so they do the same work."""
    rates = [{"signal": -s, "bandwidth": f"{(100 - s) * 6}Mbps"} for s in range(30, 95, 5)]
    radio = {"access_points": "rsu", "range": 220, "signal_at_1m": -25, "levels": rates}
    keys = ONE | {"workload.duration": 600, "radio": radio | {"path_loss_exponent": 2.7}}
    for size in "500kB", "3MB":
        frozen, followed = (
            min(cpu_per_task("vehicles", keys | {"workload.input": size} | more) for _ in range(2))
            for more in ({}, {"radio.update_every": "100ms"})
        )
        print(
            f"With inputs of {size}, rates that follow cost {followed / frozen:.2f} × frozen ones."
        )


def coming_and_going(folder, count):
    """Each vehicle drives along the road once, or stays and drives to and fro."""
    seconds = STAY_S * count / PRESENT
    starts = [(n * STAY_S / PRESENT, n) for n in range(count)]
    passing = [f"{n},{t + STAY_S * end},{2000 * end - 1000},0" for t, n in starts for end in (0, 1)]
    laps = [(n, lap) for n in range(PRESENT) for lap in range(int(seconds / STAY_S) + 2)]
    staying = [
        f"{n},{STAY_S * max(lap - n / PRESENT, 0)},{2000 * ((lap + n) % 2) - 1000},0"
        for n, lap in laps
    ]
    costs = []
    for name, rows, cars in ("staying", staying, PRESENT), ("passing", passing, count):
        file = folder / f"{name}.csv"
        file.write_text("\n".join(["device,time_s,x,y", *rows]))
        mobility = {"model": "tracks", "file": str(file), "outside_track": "absent"}
        keys = {"mobility": mobility, "nodes.car.count": cars, "workload.duration": seconds}
        costs.append(cpu_per_task("vehicles", ONE | keys | {"workload.rate": 0.3}))
    print(f"{count:,} with {PRESENT} present cost {costs[1] / costs[0]:.2f} × {PRESENT} that stay.")


def on_the_local_testbed():
    """Eight cars on a short road with a gap in its coverage. Nothing is calibrated."""
    keys = ONE | {"nodes.car.count": 8, "workload.duration": 20, "workload.rate": 1}
    keys |= {"sites.rsu.positions": [[-100, 0], [100, 0]], "mobility.area": [300, 20]}
    keys |= {"radio.range": 90, "radio.channel": "2MHz", "workload.input": "200kB"}
    keys |= {"nodes.cloud.cores": 1}
    options = {"set": keys, "repetitions": 3, "seed": 40}
    simulated, real = (
        run("vehicles", **options).runs for run in (watsapi.simulate, watsapi.validate)
    )
    errors = (simulated.mean_response_s / real.mean_response_s - 1).map("{:+.1%}".format)
    print(f"Emulated, the mean response of each run is off by {', '.join(errors)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["following", "vehicles", "testbed"])
    part = parser.parse_args().part
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as scratch:
        if part == "vehicles":
            coming_and_going(Path(scratch), 5000)
        else:
            following() if part == "following" else on_the_local_testbed()
