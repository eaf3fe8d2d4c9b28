"""Pegasus workflows on real clouds: calibrate on each run, and predict the others' makespans.

The executions are those of the WRENCH project (github.com/wrench-project/pegasus).
"""

import argparse
import tempfile
import warnings
from itertools import product
from pathlib import Path

import numpy as np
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
    """Return the scenario that one run gives, and that run's makespan."""
    scenario = {
        "sites": [{"name": "cloud", "latency": "0.1ms", "bandwidth": bandwidth}],
        "nodes": [{"name": "worker", "site": "cloud", "count": count, "cores": 4, "speed": "1Gf"}],
        "scheduler": {"data": "relayed", "policy": POLICY},
        "workload": {"workflow": str(log)},
    }
    file = folder / f"{log.stem}.toml"
    file.write_text(tomli_w.dumps(scenario))
    real = watsapi.import_log(log, scenario=file, policy=POLICY, out=folder / log.stem)
    return watsapi.calibrate(file, results=real), real.runs.makespan_s[0]


def errors(models, seen, unseen):
    """Return a row for each run that is seen, with the error on each other one."""

    def error(model, log):
        runs = watsapi.simulate(models[model][0], set={"workload.workflow": log}).runs
        return runs.makespan_s[0] / models[log][1] - 1

    return [[error(model, log) for log in unseen if log != model] for model in seen]


def show(title, found):
    sizes = np.abs(np.concatenate(found))
    print(f"{title}: median {np.median(sizes):.1%}, worst {sizes.max():.1%}", flush=True)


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="your clone of it, at commit 4e1a73a")
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        main(parser.parse_args().clone.resolve(), Path(name))
