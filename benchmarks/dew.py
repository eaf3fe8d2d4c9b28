"""Completion by policy on moving devices, and what movement costs the simulator."""

import argparse
import time
from itertools import product
from pathlib import Path

import pandas as pd
from rivals import COPYING, FreeAndNear, field, finalists, standings

import watsapi

# No policy was developed on these seeds.
SEED, REPETITIONS = 2026, 20
POLICIES = ["random", "bpa", "eseas", "relbpa", "releseas", "stay-aware", "edf"]
VARIANTS = {
    "1,500 jobs": ({}, REPETITIONS),
    "1,500 jobs, 1-5 m/s": ({"mobility.speed": [1, 5]}, REPETITIONS),
    "1,500 jobs, 5 jobs/s": ({"workload.rate": 5}, REPETITIONS),
    "36,000 jobs": ({"workload.count": 36_000}, 3),
}


def completion():
    print(f"{'Completion, % (Gflop done)':36}", *(f"{name:>14}" for name in POLICIES), "  lead")
    for scenario in "dew-walk", "dew-waypoint":
        for title, (changes, repetitions) in VARIANTS.items():
            runs = watsapi.simulate(
                scenario, policy=POLICIES, seed=SEED, repetitions=repetitions, set=changes
            ).runs
            rates = 100 * runs.pivot(index="seed", columns="policy", values="completion_rate")
            work = runs.groupby("policy").giga_ops.mean()
            cells = [f"{rates[name].mean():.1f} ({work[name]:.0f})" for name in POLICIES]
            best = rates[POLICIES[:5]].mean().idxmax()
            lead = rates["stay-aware"] - rates[best]
            print(
                f"{f'{scenario}, {title}':36}",
                *(f"{cell:>14}" for cell in cells),
                f"  {lead.mean():+.1f} over {best} (standard error {lead.sem():.1f})",
                flush=True,
            )


def pull():
    for scenario, speed in product(["dew-walk", "dew-waypoint"], [[0.5, 1.5], [1, 5]]):
        runs = watsapi.simulate(
            scenario,
            policy=["edf", "stay-aware-pull"],
            seed=SEED,
            repetitions=REPETITIONS,
            set={"mobility.speed": speed},
        ).runs
        means = runs.assign(lost=runs.tasks - runs.completed).groupby("policy")
        means = means[["lost", "makespan_s"]].mean()
        change = means.loc["stay-aware-pull"] / means.loc["edf"] - 1
        print(scenario, speed, means.round(1).T.to_numpy().tolist(), change.round(3).tolist())


def copies():
    """Work is that of the completed jobs and the wasted work together."""
    columns = ["lost", "work", "makespan_s"]
    for scenario in "dew-walk", "dew-waypoint":
        policies = {name: name for name in ("stay-aware-pull", "stay-aware-copy")}
        options = {"seed": SEED + 1, "repetitions": REPETITIONS}
        runs = watsapi.simulate(scenario, policy=policies | {"greedy": FreeAndNear}, **options).runs
        again = {"scheduler.resubmit": True}
        again = watsapi.simulate(scenario, policy="stay-aware-pull", set=again, **options).runs
        runs = pd.concat([runs, again.assign(policy="stay-aware-pull, resubmit")])
        work = runs.giga_ops + runs.wasted_flops / 1e9
        runs = runs.assign(lost=runs.tasks - runs.completed, work=work)
        print(scenario, runs.groupby("policy", sort=False)[columns].mean().round(1), flush=True)
    screen = {"seed": SEED + 1000, "repetitions": 3}
    runs = watsapi.simulate("dew-walk", policy=COPYING, **screen).runs
    print(runs.groupby("policy").completion_rate.mean().round(3))


def rivals():
    """All policies run on three other seeds, and the best of them on the study's."""
    ours, everyone = "stay-aware-pull", field(FreeAndNear)

    def race(policies, seed, repetitions):
        runs = watsapi.simulate(
            "dew-walk", policy=policies, seed=seed, repetitions=repetitions
        ).runs
        return standings(runs, ours, "completion_rate", "makespan_s")

    race(finalists(everyone, race(everyone, SEED + 1000, 3), ours), SEED, REPETITIONS)


def cost():
    def per_job(scenario, **options):
        began = time.perf_counter()
        watsapi.simulate(scenario, repetitions=1, set={"workload.count": 36_000}, **options)
        return (time.perf_counter() - began) / 36_000

    bag = per_job(Path(__file__).with_name("bag.toml"))
    print(f"Time per job at 36,000 jobs, against {bag * 1e6:.0f} µs for the bag of tasks:")
    for policy in "round-robin", "releseas", "stay-aware":
        print(f"  dew-walk, {policy:12}{per_job('dew-walk', policy=policy) / bag:.2f} ×")


if __name__ == "__main__":
    parts = {
        "completion": completion,
        "pull": pull,
        "copies": copies,
        "rivals": rivals,
        "cost": cost,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
