"""How often the 90 % intervals of a calibrated simulation hold real runs, and how wide they are."""

import argparse
import json
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from hidden_truths import batch_system, random_workflow, shared_machine

import watsapi

SITES = [{"name": "lab", "latency": "0.1ms", "bandwidth": "1Gbps"}]
BAG = {
    "sites": SITES,
    "nodes": [{"name": "node", "count": 8, "speed": "1Gf"}],
    "workload": {"count": 60, "flops": {"dist": "lognormal", "mean": "1Gf", "cv": 0.5}},
    "sweep": {"workers": "2-8"},
}
CLUSTER = {
    "sites": SITES,
    "nodes": [{"name": "node", "count": 4, "cores": 96, "speed": "1Gf"}],
    "scheduler": {"policy": "edf"},
    "workload": {"count": 1, "flops": "1Gf"},
}
POLICIES = ["round-robin", "edf"]  # Without deadlines, edf is pull.
COLUMNS = ["task", "worker", "flops", "arrival_s", "start_s", "finish_s"]
FRESH_WORKFLOWS, UNSEEN_POLICIES = 30, ["random", "min-min"]


def bags(seed, cases, folder):
    """Calibrate on one run of some cases, and predict four runs of each of the others."""
    rng, grid, logs = np.random.default_rng(seed), list(product(POLICIES, range(2, 9))), []
    seen = [grid[index] for index in rng.permutation(len(grid))[:cases]]
    for number, (policy, workers) in enumerate(seen):
        rows = shared_machine(rng.lognormal(20.6, 0.47, 60), workers, policy == "edf", rng)
        pd.DataFrame(rows, columns=COLUMNS).to_csv(log := folder / "log.csv", index=False)
        logs.append(watsapi.import_log(log, scenario=BAG, policy=policy, out=folder / str(number)))
    model = watsapi.calibrate(BAG, results=logs)
    predicted = watsapi.simulate(model, policy=POLICIES, repetitions=6, seed=seed)
    runs, flops = predicted.runs, predicted.tasks.groupby("run_id").flops
    runs = runs[[case not in seen for case in zip(runs.policy, runs.workers, strict=True)]]
    real = (
        shared_machine(flops.get_group(run.run_id), run.workers, run.policy == "edf", rng)
        for run in runs.itertuples()
    )
    return runs.assign(real=[max(row[-1] for row in rows) for rows in real])


def execution(path, jobs, rng):
    makespan = batch_system(jobs, rng)
    path.write_text(json.dumps({"workflow": {"makespan": makespan, "jobs": jobs}}))
    return makespan


def logged_workflows(rng, cases, runs, tasks, folder):
    own, logs = [random_workflow(f"seen{n}", tasks, rng) for n in range(cases)], []
    for number in range(runs):
        execution(log := folder / f"{number}.json", own[number % cases], rng)
        logs.append(
            watsapi.import_log(log, scenario=CLUSTER, policy="edf", out=log.with_suffix(""))
        )
    return logs


def workflows(seed, cases, folder):
    """Calibrate on the makespans of some workflows, and predict those of others."""
    rng = np.random.default_rng(seed)
    model = watsapi.calibrate(CLUSTER, results=logged_workflows(rng, cases, cases, 100, folder))
    files = [folder / f"fresh{number}.json" for number in range(FRESH_WORKFLOWS)]
    real = [execution(file, random_workflow("seen0", 100, rng), rng) for file in files]
    kinds = [f"seen0-step{layer}" for layer in range(10)]  # A new kind would widen the interval.
    changes = {"sweep.workload.workflow": files, "calibration.kinds": ["workflows", *kinds]}
    return watsapi.simulate(model, set=changes).runs.assign(real=real)


def hidden(arguments):
    """The needed width is that from the 5th to the 95th percentile of a trial's true errors."""
    for truth, cases in product(arguments.truths, arguments.cases):
        rows = []
        for seed in range(arguments.seed, arguments.seed + arguments.trials):
            with tempfile.TemporaryDirectory() as folder:
                runs = globals()[truth](seed, cases, Path(folder))
            errors = np.log(runs.real / runs.makespan_s)
            width = np.log(runs.makespan_s_high / runs.makespan_s_low).median()
            held = runs.real.between(runs.makespan_s_low, runs.makespan_s_high).mean()
            rows.append((held, width, np.ptp(errors.quantile([0.05, 0.95])), errors.abs().median()))
        table = pd.DataFrame(rows, columns=["held", "width", "needed", "error"])
        print(
            f"{truth}, {cases} cases: {table.held.mean():.1%} held, median error "
            f"{table.error.median():.1%}, width {(table.width / table.needed).median():.2f} times "
            "what is needed",
            flush=True,
        )


def testbed(arguments):
    """Calibrate with the default options, and run ten cases whose policies that never saw."""
    spin = {"workload.kernel": "spin", "workload.flops": "4Mf", "nodes.count": 2}
    unpaced = {"nodes.speed": "60Mf", "nodes.count": 2}
    studies = {"paced": {}, "unpaced otsu": unpaced, "unpaced spin": unpaced | spin}
    for (title, changes), trial in product(studies.items(), range(arguments.trials)):
        scenario, where = watsapi.load("demo-mixed", changes), {"pacing": not changes}
        model = watsapi.calibrate(scenario, **where)
        sweep = {"sweep.workload.count": [16, 20, 28, 32, 40]}
        options = {"policy": UNSEEN_POLICIES, "repetitions": 1, "seed": 100 + trial, "set": sweep}
        runs = watsapi.simulate(model, **options).runs
        real = watsapi.validate(scenario, **where, **options).runs.makespan_s
        low, high = (runs[f"makespan_s_{end}"] / runs.makespan_s - 1 for end in ("low", "high"))
        held = real.between(runs.makespan_s_low, runs.makespan_s_high).sum()
        print(f"Emulated, {title}: {low.median():+.1%} to {high.median():+.1%} held {held} of 10")


def speed(arguments):
    with tempfile.TemporaryDirectory() as folder:
        logs = logged_workflows(np.random.default_rng(arguments.seed), 4, 7, 250, Path(folder))
        began = time.perf_counter()
        watsapi.calibrate(CLUSTER, results=logs)
        print(f"Calibrating on seven logs of 250 tasks takes {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["hidden", "testbed", "speed"])
    parser.add_argument("--truths", nargs="+", default=["bags", "workflows"])
    parser.add_argument("--cases", nargs="+", type=int, default=[4, 8], help="calibrated on")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", type=int, default=100, help="of the first trial")
    arguments = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        globals()[arguments.study](arguments)
