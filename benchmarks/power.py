"""Energy and carbon against a real cluster, public tables, two peers and the plain rivals.

`surf` takes a clone of atlarge-research/opendt at ef5a620, and `carbon` and `peers` one of
dos-group/lets-wait-awhile at 5e0d155. `peers` also needs a Python with leafsim and vessim.
"""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from rivals import FOR_TASKS, seconds_to_result
from scipy import stats

import watsapi

SITE = {"name": "here", "latency": 0, "bandwidth": 1e18}
DAY_S, FRESH_SEED = 86_400, 7001


def means(power, edges):
    """Return the watts of all nodes together, as means between some times."""
    joules = np.zeros(len(edges))
    for _, own in power.groupby("node"):
        so_far = np.cumsum([0, *(own.watts * own.duration_s)[:-1]])
        joules += np.interp(edges, own.time_s, so_far)
    return np.diff(joules) / np.diff(edges)


def surf(clone, folder):
    """Fit idle and busy power to the first day's samples, and predict the other six."""
    jobs, real = (
        pd.read_parquet(clone / f"workload/SURF/{n}.parquet") for n in ("tasks", "consumption")
    )
    arrivals = (jobs.submission_time - jobs.submission_time.min()).dt.total_seconds()
    trace = pd.DataFrame(
        {"arrival_s": arrivals, "flops": jobs.duration / 1000, "cores": jobs.cpu_count}
    )
    edges = np.append(0, real.timestamp / 1000)

    def simulated(idle, busy):
        host = {"name": "host", "count": 277, "cores": 16, "speed": 1}
        scenario = {
            "sites": [SITE],
            "nodes": [host | {"idle_power": idle, "busy_power": busy}],
            "workload": {"trace": trace, "columns": {"cores": "cores"}},
            "scheduler": {"policy": "earliest-finish"},
            "horizon": edges[-1],
        }
        return means(watsapi.simulate(scenario).power, edges)

    watts, is_first = real.power_draw.to_numpy(), edges[1:] <= DAY_S
    more, idle = np.polyfit(simulated(0, 1)[is_first], watts[is_first], 1)
    idle = idle / 277
    predicted, later = simulated(idle, idle + more)[~is_first], watts[~is_first]
    print(f"A host draws {idle:.1f} W idle and {idle + more:.1f} W busy.")
    print(f"Samples: {np.abs(predicted / later - 1).mean():.1%} off on average.")
    print(f"Total: {predicted.sum() / later.sum() - 1:+.1%}")


def year_2020(clone, country):
    table = pd.read_csv(clone / f"data/{country}_ci.csv", index_col=0, parse_dates=True).iloc[:, 0]
    return table[~table.index.duplicated(keep="last")].sort_index().dropna()


def carbon(clone, folder):
    """A job of a minute comes every 67 minutes of 2020, and may start up to 8 h later."""
    every, count = 67 * 60, 366 * 24 * 60 // 67
    for country in "ger", "gb", "fr":
        minutes = year_2020(clone, country).resample("1min").ffill()
        least = minutes[::-1].rolling(8 * 60 + 1, min_periods=1).min()[::-1]
        expected = 1 - least["2020"].mean() / minutes["2020"].mean()
        scenario = {
            "start": "2020-01-01",
            "sites": [SITE | {"carbon": clone / f"data/{country}_ci.csv"}],
            "nodes": [{"name": "n", "cores": 16, "speed": 1, "idle_power": 0, "busy_power": 16}],
            "workload": {"count": count, "arrival": "periodic", "rate": 1 / every, "flops": 60},
            "sweep": {"policy": ["earliest-finish", "clean-power"], "forecast_error": [0, 0.05]},
        }
        runs = watsapi.simulate(scenario, set={"workload.deadline": 8 * 3600 + 60}).runs
        grams = runs.pivot(index="forecast_error", columns="policy", values="carbon_g")
        exact, noisy = 1 - grams["clean-power"] / grams["earliest-finish"]
        print(
            f"{country}: pandas {expected:.2%}, ours {exact:.2%}, with a 5 % error {noisy:.2%}, "
            f"in time {runs.success_rate.min():.2%}",
            flush=True,
        )


def peers(clone, folder, python):
    """A week of random jobs on a server with a panel, on Germany's grid and on a battery."""
    rng, week = np.random.default_rng(1), 7 * DAY_S
    jobs = {
        "arrival_s": np.sort(rng.uniform(0, 6 * DAY_S, 900)),
        "flops": rng.uniform(600, 7200, 900),
    }
    pd.DataFrame(jobs).to_csv(folder / "jobs.csv", index=False)
    grid = year_2020(clone, "ger")["2020-06-01":"2020-06-08"]
    times = (grid.index - grid.index[0]).total_seconds().astype(int)
    sun = 500 * np.sin(2 * np.pi * (times / DAY_S - 0.25)).to_numpy().clip(0)
    for name, values in ("carbon", grid.to_numpy()), ("sun", sun):
        pd.DataFrame({"time_s": times, name: values}).to_csv(folder / f"{name}.csv", index=False)
    node = {"cores": 32, "idle_power": 100, "busy_power": 500}
    battery, figures = {"battery": 3.6e7}, {"horizon": week, **node}
    scenario = {
        "horizon": week,
        "sites": [SITE | {"carbon": folder / "carbon.csv"}],
        "nodes": [{"name": "server", "speed": 1, "solar": folder / "sun.csv", **node}],
        "workload": {"trace": folder / "jobs.csv"},
    }
    run = watsapi.simulate(scenario).runs.iloc[0]
    charge = watsapi.simulate(scenario, set={"nodes.battery": battery["battery"]}).power.charge
    command = [
        python,
        Path(__file__).with_name("with_vessim.py"),
        folder,
        json.dumps(figures | battery),
    ]
    theirs = json.loads(subprocess.check_output(command).splitlines()[-1])
    names = "Energy (J), LEAF", "Carbon (g), Vessim", "Last charge, Vessim"
    for name, ours, other in zip(
        names, [run.energy_j, run.carbon_g, charge.iloc[-1]], theirs, strict=True
    ):
        print(f"{name}: ours {ours:.6g}, theirs {other:.6g}, {ours / other - 1:+.3%}")


def idle(folder):
    """A year of hourly carbon, prices and sun on 100 nodes that get one task."""
    hours = np.arange(365 * 24)
    table = pd.DataFrame({"time_s": hours * 3600, "value": 300 + 100 * np.sin(hours / 4)})
    node = {"name": "n", "count": 100, "speed": 2, "idle_power": 500, "busy_power": 900}
    for more in {"min_speed": 1, "governor": "ondemand"}, {"solar": table}:
        scenario = {
            "horizon": "365d",
            "sites": [SITE | {"carbon": table, "electricity_price": table}],
            "nodes": [node | more],
            "workload": {"count": 1, "flops": 1},
        }
        start = time.perf_counter()
        watsapi.simulate(scenario)
        print(f"With {', '.join(more)}: {time.perf_counter() - start:.1f} s")


class CleanestNow(watsapi.Policy):
    """A free core on the grid that is cleanest now."""

    def choose(self, task, workers):
        return min(workers, key=lambda w: (w.queued >= w.cores, w.carbon_at(self.now)))


class LeastEnergyInTime(watsapi.Policy):
    """The least of the origin's joules among the workers that are in time."""

    def choose(self, task, workers):
        late = {w: max(self.now + seconds_to_result(task, w) - task.deadline, 0) for w in workers}
        return min(workers, key=lambda w: (late[w], w.energy(task), w.expected_wait))


def savings(runs, *metrics):
    """Print each saving against `earliest-finish` on the same seeds, with its 95 % interval."""
    table = runs.groupby("policy").agg(
        missed=("success_rate", lambda rate: 100 * (1 - rate.mean()))
    )
    for metric in metrics:
        each = runs.pivot(index="seed", columns="policy", values=metric)
        saved = 100 - 100 * each.div(each["earliest-finish"], axis="index")
        table[metric] = saved.mean()
        table[f"± {metric}"] = saved.sem() * stats.t.ppf(0.975, len(saved) - 1)
    table["response_s"] = runs.groupby("policy").mean_response_s.mean()
    print(table.sort_values(metrics[0], ascending=False).round(2).to_string(), flush=True)


def rivals(folder):
    """With `sleep_after`, `earliest-finish` races to idle."""
    options = {"seed": FRESH_SEED, "repetitions": 10, "jobs": 1}
    field = {name: name for name in FOR_TASKS}
    for title, changes in {
        "green-sites": {},
        "green-sites, whose servers cannot sleep unless told": {"nodes.sleep_after": None},
        "green-sites, with computing times that vary by 20 %": {"noise.task": 0.2},
    }.items():
        print(title)
        policies = field | {"greedy": CleanestNow}
        runs = watsapi.simulate("green-sites", policy=policies, set=changes, **options).runs
        savings(runs, "energy_j", "carbon_g")
    print("The same, keeping back a quarter of the time until each deadline")
    changes, policies = (
        changes | {"scheduler.params.margin": 0.25},
        ["earliest-finish", "pack", "clean-power"],
    )
    savings(
        watsapi.simulate("green-sites", policy=policies, set=changes, **options).runs,
        "energy_j",
        "carbon_g",
    )
    print("Phones and an edge server")
    policies = field | {"greedy": LeastEnergyInTime}
    savings(
        watsapi.simulate(
            Path(__file__).with_name("handsets.toml"), policy=policies, **options
        ).runs,
        "origin_energy_j",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["surf", "carbon", "peers", "idle", "rivals"])
    parser.add_argument("clone", nargs="?", type=lambda name: Path(name).resolve())
    parser.add_argument("python", nargs="?")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        before, after = [given.clone] * bool(given.clone), [given.python] * bool(given.python)
        globals()[given.study](*before, Path(name), *after)
