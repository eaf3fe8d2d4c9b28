"""Containers against two other simulators, `warm-ahead` against its rivals, and the cost of a call.

`simfaas` takes a Python with simfaas, and `faascache` a clone of aFuerst/faascache-sim at 25110b6.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
from rivals import FOR_TASKS
from scipy import stats

import watsapi

SITE = {"name": "here", "latency": 0, "bandwidth": 1e18}
MB, HOUR_S, FRESH_SEEDS = 1e6, 3600, range(100, 110)


def one_node(workload, **node):
    """Return a scenario in which a flop takes a second, and no call waits for a core."""
    nodes = [{"name": "n", "speed": 1, "cores": 256, **node}]
    scheduler = {"policy": "round-robin"}
    return {"sites": [SITE], "nodes": nodes, "workload": workload, "scheduler": scheduler}


def in_simfaas(python, runs):
    command = [python, Path(__file__).with_name("with_simfaas.py")]
    return pd.DataFrame(
        json.loads(subprocess.check_output(command, input=json.dumps(runs).encode()))
    )


def simfaas(folder, python):
    """Each simulator draws its own calls on ten seeds, and then both get the same calls."""
    container = {"start": 1, "keep_alive": 600}
    for rate in 0.01, 0.1, 1:
        pace = {"rate": rate, "duration": 10_000 / rate}
        workload = pace | {"flops": {"dist": "exponential", "mean": 2}, "container": container}
        results = watsapi.simulate(one_node(workload), seed=100, repetitions=10, jobs=1)
        ours, first = results.runs, results.tasks.query("run_id == 0").sort_values("arrival_s")
        same = {"arrivals": list(first.arrival_s), "works": list(first.flops)}
        runs = [container | pace | {"work": 2, "seed": seed} for seed in FRESH_SEEDS]
        theirs = in_simfaas(python, [*runs, container | same | {"duration": first.finish_s.max()}])
        theirs, replay = theirs[:-1], theirs.iloc[-1]
        for name, own, other in [
            ("cold starts, %", 100 * ours.cold_start_rate, 100 * theirs.cold / theirs.calls),
            ("containers", ours.mean_containers, theirs.containers),
        ]:
            print(
                f"{rate}/s, {name}: ours {own.mean():.3f} ± {own.std():.3f}, "
                f"theirs {other.mean():.3f} ± {other.std():.3f}"
            )
        print(
            f"  The same calls: {first.cold.sum()} and {replay.cold:.0f} cold starts, "
            f"{ours.mean_containers[0]:.6f} and {replay.containers:.6f} containers",
            flush=True,
        )


def poisson_calls(rng, rates, duration):
    counts = rng.poisson(np.array(rates) * duration)
    names = np.repeat([f"f{number}" for number in range(len(rates))], counts)
    return pd.DataFrame({"arrival_s": rng.uniform(0, duration, len(names)), "function": names})


def faascache(folder, clone):
    """50 functions of Zipf's popularity share one node, and containers go only to make room."""
    sys.path.insert(0, str(Path(clone, "code/split")))
    from LambdaData import LambdaData
    from LambdaScheduler import LambdaScheduler

    class Frugal(LambdaScheduler):
        """It frees only the memory that is lacking, and not the new container's whole size."""

        def Eviction_Priority_Based(self, to_free, target):
            return super().Eviction_Priority_Based(to_free, self.mem_capacity - self.mem_used)

    class NewestFirst(Frugal):
        """It also takes a function's newest idle container, and evicts its least recently used."""

        def find_container(self, call):
            idle = [c for c in self.ContainerPool if c.metadata == call and c not in self.running_c]
            return max(idle, key=lambda c: c.keep_alive_start_t + c.metadata.run_time, default=None)

    def theirs(scheduler, memory):
        peer = scheduler("GD", memory, log_dir=folder)
        kinds = {
            f.function: LambdaData(f.function, f.ram / MB, f.start + f.flops, f.flops)
            for f in functions.itertuples()
        }
        for time, name in calls.itertuples(index=False):
            peer.runActivation(kinds[name], time)
        peer.PerformanceLog.close()
        cold = sum(own["misses"] for own in peer.miss_stats().values())
        return f"{cold} ({sum(peer.capacity_misses.values())} dropped)"

    rng = np.random.default_rng(100)
    calls = poisson_calls(rng, 0.1 / np.arange(1, 51), 6 * HOUR_S).sort_values("arrival_s")
    figures = {"flops": rng.uniform(0.1, 1, 50), "start": rng.uniform(0.5, 5, 50)}
    print(f"Cold starts of {len(calls):,} calls")
    for sizes in [256], [128, 256, 512, 1024]:
        functions = pd.DataFrame({"function": [f"f{n}" for n in range(50)], **figures})
        functions["ram"] = rng.choice(sizes, 50) * MB
        functions.to_csv(folder / "functions.csv", index=False)
        workload = {"trace": calls, "functions": folder / "functions.csv"}
        for memory in 2048, 4096, 8192:
            scenario = one_node(
                workload | {"container": {"keep_alive": "1d"}}, resources={"ram": memory * MB}
            )
            ours = [
                watsapi.simulate(scenario, set={"nodes.evict": evict}).tasks.cold.sum()
                for evict in ("greedy-dual", "lru")
            ]
            print(
                f"Sizes {sizes} in {memory} MB: ours {ours[0]}, with lru {ours[1]},",
                *(
                    f"{s.__name__} {theirs(s, memory)}"
                    for s in (LambdaScheduler, Frugal, NewestFirst)
                ),
                flush=True,
            )


class AtHome(watsapi.Policy):
    """Each function has one worker, and goes elsewhere only when the cores there are taken."""

    def choose(self, task, workers):
        home = workers[crc32(task.application.encode()) % len(workers)]
        return home if home.queued < home.cores else min(workers, key=lambda w: w.queued)


def timer_calls(rng, periods, duration):
    """Each call is off its time by a normal error, whose deviation is 2 % of the period."""
    calls = [
        (time + rng.normal(0, 0.02 * period), f"t{number}")
        for number, period in enumerate(periods)
        for time in np.arange(rng.uniform(0, period), duration, period)
    ]
    return pd.DataFrame(calls, columns=["arrival_s", "function"]).query("arrival_s >= 0")


def made_up(name, seed):
    """Return six hours of 12 functions. At three sites, each has its own calls of all twelve."""
    rng, gaps, duration = (
        np.random.default_rng(seed),
        60 * np.array([2, 5, 10, 15, 20, 30]),
        6 * HOUR_S,
    )
    container = {"start": 2, "ram": 256 * MB}
    scenario = one_node({"flops": 1, "container": container}, count=3, cores=4)
    if name == "timers":
        calls = timer_calls(rng, gaps.repeat(2), duration)
    elif name == "poisson":
        calls = poisson_calls(rng, 1 / gaps.repeat(2), duration)
    else:
        sites = "a", "b", "c"
        calls = pd.concat(
            own.assign(origin=f"device-{site}")
            for site in sites
            for own in (timer_calls(rng, gaps, duration), poisson_calls(rng, 1 / gaps, duration))
        )
        link = {"latency": "20ms", "bandwidth": "100Mbps"}
        scenario |= {
            "sites": [{"name": site, "latency": "1ms", "bandwidth": "1Gbps"} for site in sites],
            "links": [{"between": list(pair), **link} for pair in combinations(sites, 2)],
            "nodes": [
                {"name": f"edge-{site}", "site": site, "speed": 1, "cores": 4} for site in sites
            ]
            + [{"name": f"device-{site}", "site": site, "speed": 0.01} for site in sites],
            "scheduler": {"site": "a"},
        }
        scenario["workload"] |= {"origin": [f"device-{site}" for site in sites], "input": "1MB"}
    scenario["workload"]["trace"] = calls.sort_values("arrival_s")
    return scenario | {"horizon": duration + 60}


def measured(scenario, policy, keep_alive=600):
    changes = {"workload.container.keep_alive": keep_alive}
    run = watsapi.simulate(scenario, policy=policy, set=changes, jobs=1).runs.iloc[0]
    return {
        "keep_alive_s": keep_alive,
        "idle_mb": run.idle_memory_bytes / MB,
        "cold_%": 100 * run.cold_start_rate,
        "response_s": run.mean_response_s,
    }


def at_the_same_memory(scenario, plain, idle_mb):
    """Search the keep-alive at which `warm-first` has so much idle memory, in five runs at most."""
    tried = [{"keep_alive_s": 0, "idle_mb": 0}, plain]
    while abs(tried[-1]["idle_mb"] / idle_mb - 1) > 0.01 and len(tried) < 7:
        (x0, y0), (x1, y1) = ((run["keep_alive_s"], run["idle_mb"]) for run in tried[-2:])
        tried.append(
            measured(
                scenario, "warm-first", max(x1 + (idle_mb - y1) * (x1 - x0) / (y1 - y0), x1 / 4)
            )
        )
    return min(tried, key=lambda run: abs(run["idle_mb"] - idle_mb))


def memory(folder, *seeds):
    """Set `warm-ahead` against the fixed keep-alive that holds as much idle memory."""
    for name in "timers", "poisson", "sites":
        rows = []
        for seed in map(int, seeds or FRESH_SEEDS):
            scenario = made_up(name, seed)
            runs = {p: measured(scenario, p) for p in ("warm-ahead", "warm-first")}
            runs["same memory"] = at_the_same_memory(
                scenario, runs["warm-first"], runs["warm-ahead"]["idle_mb"]
            )
            rows += [{"policy": policy, "seed": seed, **run} for policy, run in runs.items()]
        table = pd.DataFrame(rows).set_index(["policy", "seed"])
        print(name, table.groupby("policy").mean().round(3), sep="\n")
        leads = table["cold_%"]["same memory"] - table["cold_%"]["warm-ahead"]
        half = leads.sem() * stats.t.ppf(0.975, len(leads) - 1)
        print(f"Points of cold starts saved: {leads.mean():.1f} ± {half:.1f}", flush=True)


def rivals(folder):
    """Every bundled policy for independent tasks runs the scenario `functions` on one seed.

    The policies about containers, the rule of two lines and the two best others then get ten.
    """
    own = {name: name for name in ("warm-first", "warm-ahead", "hpa", "knative")}
    heat = standings({name: name for name in FOR_TASKS if name not in own}, 1)
    best = {heat.cold.idxmin(), heat.mean_response_s.idxmin()}
    standings(own | {name: name for name in sorted(best)} | {"at-home": AtHome}, 10)


def standings(policies, seeds):
    runs = watsapi.simulate("functions", policy=policies, seed=100, repetitions=seeds, jobs=1).runs
    runs = runs.assign(cold=100 * runs.cold_start_rate, idle_mb=runs.idle_memory_bytes / MB)
    each = runs.groupby("policy")[["cold", "idle_mb", "mean_response_s", "success_rate"]]
    table = each.mean().join(each.sem().cold.rename("± cold") * stats.t.ppf(0.975, seeds - 1))
    print(table.sort_values("cold").round(3).to_string(), flush=True)
    return table


def cost(scenario):
    """Return the CPU seconds and the peak megabytes of a process, with those that it forks."""
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    run = watsapi.simulate(scenario, jobs=1).runs.iloc[0]
    used = [resource.getrusage(who) for who in whose]
    peaks = [round(own.ru_maxrss * 1024 / MB) for own in used]
    return sum(own.ru_utime + own.ru_stime for own in used), peaks, run.get("cold_start_rate")


def speed(folder, count=1_000_000, policy="earliest-finish"):
    """1,000 functions of Zipf's popularity get 1,000 calls a minute, on ten nodes of 16 cores."""
    rng, count, names = np.random.default_rng(100), int(count), [f"f{n}" for n in range(1000)]
    shares, minutes = 1 / np.arange(1, 1001), count // 1000
    counts = rng.multinomial(1000, shares / shares.sum(), minutes).T
    pd.DataFrame(counts, names, range(1, minutes + 1)).to_csv(
        folder / "calls.csv", index_label="function"
    )
    figures = {"flops": 1, "start": rng.uniform(0.5, 5, 1000), "ram": 256 * MB}
    pd.DataFrame(figures, names).to_csv(folder / "functions.csv", index_label="function")
    workloads = {
        "A bag": {"count": count, "arrival": "poisson", "rate": 1000 / 60, "flops": 1},
        "Functions": {"calls": folder / "calls.csv", "functions": folder / "functions.csv"},
    }
    for name, workload in workloads.items():
        scenario = one_node(workload, count=10, cores=16, resources={"ram": "64GB"})
        with ProcessPoolExecutor(1) as fresh:
            seconds, peaks, cold = fresh.submit(
                cost, scenario | {"scheduler": {"policy": policy}}
            ).result()
        print(f"{name}, {policy}: {seconds:.1f} s, peaks of {peaks} MB, cold {cold}", flush=True)


def testbed(folder):
    """Two functions get calls for 30 s on two emulated nodes. Nothing is calibrated."""
    container = {"image": "5MB", "start": 1, "keep_alive": 2}
    scenario = {
        "sites": [{"name": "edge", "latency": "2ms", "bandwidth": "100Mbps"}],
        "nodes": [{"name": "n", "count": 2, "speed": "1Gf", "cores": 2}],
        "workload": {"duration": 30, "flops": "300Mf", "container": container},
        "workloads": [{"name": "often", "rate": 1}, {"name": "seldom", "rate": 0.3}],
    }
    options = {"policy": ["round-robin", "warm-first"], "seed": 100, "repetitions": 2}
    model, real = watsapi.simulate(scenario, **options), watsapi.validate(scenario, **options)
    runs = model.runs[["policy", "tasks"]].assign(
        cold=model.tasks.groupby("run_id").cold.sum(),
        unlike=(model.tasks.cold != real.tasks.cold).groupby(model.tasks.run_id).sum(),
        error=100 * (model.runs.mean_response_s / real.runs.mean_response_s - 1),
    )
    print(runs.round(1).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "study", choices=["simfaas", "faascache", "memory", "rivals", "speed", "testbed"]
    )
    parser.add_argument("argument", nargs="*", help="a Python, a clone, or the calls for `speed`")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        globals()[given.study](Path(name), *given.argument)
