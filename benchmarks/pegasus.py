"""Pegasus workflows on real clouds: calibrate on each run, and predict the others' makespans.

The executions are those of the WRENCH project (github.com/wrench-project/pegasus).
"""

import argparse
import tempfile
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

import watsapi

RUNS = "examples/evaluation/accuracy"
# Each platform's workers, which have four cores, and its link, from the authors' XML.
PLATFORMS = {
    "montage-t2xlarge": (4, "1.24GBps"),
    "montage-m5xlarge": (4, "1.24GBps"),
    "exogeni-1000genome": (5, "125MBps"),
}
POLICY = "edf"  # Without deadlines, it gives the oldest ready job to a free core, as HTCondor does.


def calibrated(log, count, bandwidth, folder):
    """Return the scenario that one run gives, that run's makespan, and its results."""
    scenario = {
        "sites": [{"name": "cloud", "latency": "0.1ms", "bandwidth": bandwidth}],
        "nodes": [{"name": "worker", "site": "cloud", "count": count, "cores": 4, "speed": "1Gf"}],
        "scheduler": {"data": "relayed", "policy": POLICY},
        "workload": {"workflow": str(log)},
    }
    file = folder / f"{log.stem}.toml"
    file.write_text(tomli_w.dumps(scenario))
    real = watsapi.import_log(log, scenario=file, policy=POLICY, out=folder / log.stem)
    return watsapi.calibrate(file, results=real), real.runs.makespan_s[0], real


def errors(models, seen, unseen):
    """Return a row for each run that is seen, with the error on each other one."""

    def error(model, log):
        runs = watsapi.simulate(models[model][0], set={"workload.workflow": log}).runs
        return runs.makespan_s[0] / models[log][1] - 1

    return [[error(model, log) for log in unseen if log != model] for model in seen]


def show(title, found):
    sizes = np.abs(np.concatenate(found))
    print(f"{title}: median {np.median(sizes):.1%}, worst {sizes.max():.1%}", flush=True)


def intervals(models, logs):
    """Calibrate on all but one run of each platform, in turn, and predict the three left out."""
    rows = []
    for turn in range(max(map(len, logs.values()))):
        unseen = {name: own[turn] for name, own in logs.items() if turn < len(own)}
        seen = [found[2] for log, found in models.items() if log not in unseen.values()]
        model = watsapi.calibrate(seen[-1].folder, results=seen)
        for name, log in unseen.items():
            count, bandwidth = PLATFORMS[name]
            changes = {"workload.workflow": log, "nodes.count": count, "sites.bandwidth": bandwidth}
            rows.append(watsapi.simulate(model, set=changes).runs.assign(real=models[log][1]))
    runs = pd.concat(rows)
    low, high = (runs[f"makespan_s_{end}"] / runs.makespan_s - 1 for end in ("low", "high"))
    held = runs.real.between(runs.makespan_s_low, runs.makespan_s_high).sum()
    print(f"Intervals of {low.median():+.0%} to {high.median():+.0%} held {held} of {len(runs)}")
    show("Those predictions", [(runs.makespan_s / runs.real - 1).tolist()])


def what_is_said(models, seen, unseen):
    model = watsapi.calibrate(models[seen[0]][0], results=[models[log][2] for log in seen])
    notes = watsapi.simulate(model, set={"workload.workflow": unseen}).manifest["notes"]
    print(*(note for note in notes if "calibration" in note or "interval" in note), sep="\n")


def main(clone, folder):
    logs = {name: sorted((clone / RUNS).glob(f"{name}-0*.json")) for name in PLATFORMS}
    models = {log: calibrated(log, *PLATFORMS[n], folder) for n in PLATFORMS for log in logs[n]}
    found = {name: errors(models, own, own) for name, own in logs.items()}
    for name, rows in found.items():
        overheads = [round(models[log][0].nodes[0].overhead, 1) for log in logs[name]]
        show(f"{name}, with overheads of {overheads} s", rows)
    choices = [np.concatenate(rows) for rows in product(*found.values())]
    show(f"All {len(choices)} choices of one run for each platform", choices)
    show("From t2 to m5", errors(models, logs["montage-t2xlarge"], logs["montage-m5xlarge"]))
    what_is_said(models, logs["montage-t2xlarge"], logs["montage-m5xlarge"][0])
    intervals(models, logs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="your clone of it, at commit 4e1a73a")
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        main(parser.parse_args().clone.resolve(), Path(name))
