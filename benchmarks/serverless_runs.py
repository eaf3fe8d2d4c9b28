"""Replicas against Kubernetes on edge machines, and cold starts against AWS Lambda.

`kubernetes` takes a clone of korvoj/k8s-distributions-iot-edge at 5c96b49. `aws` takes one of
pacslab/serverless-performance-modeling at 4b88970, and a Python with simfaas.
"""

import argparse
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from functions import in_simfaas, one_node

import watsapi
from watsapi.analysis.cold_starts import fit_keep_alive, fit_start
from watsapi.core.functions import Function

STEP_S, TARGET = 300, 0.35
LOADS = {
    "01": range(4, 49, 4),
    "02": range(2, 49, 2),
    "03": range(40, 1, -2),
    "04": [8, 1, 20, 4, 40, 24, 1, 4, 16, 1, 36, 32],
}


def real_replicas(path, seconds):
    """Return the replicas in each second. We assume that the load begins with the first row."""
    log = pd.read_csv(path, skipinitialspace=True, parse_dates=["timestamp"])
    times = (log.timestamp - log.timestamp[0]).dt.total_seconds()
    return log.replicas.to_numpy()[np.searchsorted(times, np.arange(seconds), "right") - 1]


@cache
def simulated_replicas(pattern, cpu_s):
    """Each client sends a request every second, and all do so at the same moment."""
    loads = np.repeat(LOADS[pattern], STEP_S)
    seconds = np.arange(len(loads))
    workload = {
        "name": "float-operation",
        "trace": pd.DataFrame({"arrival_s": seconds.repeat(loads)}),
        "flops": cpu_s,
        "container": {"start": 6, "concurrency": 1000},
    }
    params = {"target": TARGET, "min_replicas": 1, "max_replicas": 10}
    scheduler = {"policy": "hpa", "params": params}
    lives = watsapi.simulate(one_node(workload) | {"scheduler": scheduler}).containers
    begun, ended = (
        np.searchsorted(np.sort(t), seconds, "right") for t in (lives.created_s, lives.end_s)
    )
    return begun - ended


def kubernetes(clone):
    """Fit a request's CPU time to the mean replicas of pattern 02, and predict the other runs."""
    real = {}
    for path in sorted(clone.glob("data/*/05-hpa-autoscaling/results/0*/*scaling*.csv")):
        if path.read_text().startswith("test_name"):
            pattern = path.parent.name[:2]
            real[pattern, path.parts[-5]] = real_replicas(path, STEP_S * len(LOADS[pattern]))
    wanted = np.mean([own for (pattern, _), own in real.items() if pattern == "02"])
    # The HPA's formula gives the first guess, and simulations then move it by milliseconds.
    guesses = np.arange(1, 1000) / 1000
    settled = np.ceil(np.outer(guesses, LOADS["02"]) / TARGET).clip(1, 10).mean(axis=1)
    cpu_s, errors = guesses[np.abs(settled - wanted).argmin()], {}
    while cpu_s not in errors:
        errors[cpu_s] = simulated_replicas("02", cpu_s).mean() / wanted - 1
        cpu_s = round(cpu_s - 0.001 * np.sign(errors[cpu_s]), 3)
    best, other = sorted(list(errors)[-2:], key=lambda tried: abs(errors[tried]))
    for cpu_s, label in (best, "The fit"), (other, "Its neighbour"):
        print(f"{label}, {cpu_s} s, is {errors[cpu_s]:+.1%} off on pattern 02.")
        compare(real, cpu_s)


def compare(real, cpu_s):
    rows = [
        (*run, own.mean(), ours.mean(), ours.mean() / own.mean() - 1, np.abs(ours - own).mean())
        for run, own in sorted(real.items())
        for ours in [simulated_replicas(run[0], cpu_s)]
    ]
    table = pd.DataFrame(rows, columns=["pattern", "cluster", "real", "ours", "error", "apart"])
    print(table.round(3).to_string(index=False))
    errors = table.error[table.pattern != "02"].abs()
    print(
        f"The other {len(errors)}: {errors.median():.1%} at the median, {errors.max():.1%} at worst"
    )


def lambda_calls(path):
    log = pd.read_csv(path).dropna(subset=["client_start_time", "client_elapsed_time", "is_cold"])
    arrivals = log.client_start_time - log.client_start_time.min()
    calls = {"arrival_s": arrivals, "end_s": arrivals + log.client_elapsed_time}
    more = {"cold": log.is_cold.astype(bool), "host": path.stem[7:17], "instance": log.inst_id}
    return pd.DataFrame(calls | more).sort_values("arrival_s", ignore_index=True)


def aws(clone, python):
    """Replay each run. Its start and its fitted keep-alive are medians over the other runs."""
    runs = [lambda_calls(path) for path in sorted(clone.glob("experiments/results/res-01-*.csv"))]
    stated, rows = Function("f", 0, 0.0, 0.0, 1, 600.0), []
    starts = [fit_start(calls, stated) for calls in runs]
    fits = [fit_keep_alive(calls, [stated]).seconds for calls in runs]
    for index, calls in enumerate(runs):
        start, fitted = (float(np.nanmedian(np.delete(own, index))) for own in (starts, fits))
        works = (calls.end_s - calls.arrival_s - start * calls.cold).clip(lower=1e-3)
        trace, duration = calls[["arrival_s"]].assign(flops=works), calls.end_s.max()
        row = {
            "run": calls.host[0],
            "calls": len(calls),
            "hours": duration / 3600,
            "start_s": start,
        }
        row |= {"own_fit_s": fits[index], "keep_alive_s": fitted, "real": calls.cold.sum()}
        for name, keep_alive in ("plain", stated.keep_alive), ("fitted", fitted):
            container = {"start": start, "keep_alive": keep_alive}
            workload = {"name": "f", "trace": trace, "container": container}
            cold = (
                watsapi.simulate(one_node(workload)).tasks.sort_values("task").cold.to_numpy(bool)
            )
            row |= {name: cold.sum(), f"{name}_same": (cold & calls.cold).sum()}
        given = {"start": start, "keep_alive": stated.keep_alive, "duration": duration}
        same = {"arrivals": list(calls.arrival_s), "works": list(works)}
        drawn = {"rate": len(calls) / duration, "work": works.mean()}
        peer = in_simfaas(python, [given | same, *(given | drawn | {"seed": s} for s in range(3))])
        rows.append(row | {"simfaas": peer.cold[0], "simfaas_poisson": peer.cold[1:].mean()})
    table = pd.DataFrame(rows)
    print(table.round(2).to_string(index=False))
    for name in "plain", "fitted", "simfaas", "simfaas_poisson":
        errors = (table[name] / table.real - 1).abs()
        total = table[name].sum() / table.real.sum() - 1
        print(f"{name}: mean {errors.mean():.1%}, worst {errors.max():.1%}, total {total:+.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["kubernetes", "aws"])
    parser.add_argument("clone", type=Path)
    parser.add_argument("python", nargs="*")
    given = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        globals()[given.study](given.clone, *given.python)
