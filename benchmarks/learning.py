"""Train the agents with their quick presets, and test them on seeds that they never saw."""

import argparse
import time
from pathlib import Path

from scipy import stats

import watsapi

SEED = 2026
CLOUD_BASELINES = ["random", "round-robin", "earliest", "earliest-finish", "deadline-aware"]
CLOUD_BASELINES += ["genetic", "pso"]
DEW_BASELINES = ["random", "weighted-random", "bpa", "eseas", "relbpa", "releseas", "stay-aware"]
TRANSFER_STEPS = 24_000


def train(folder, name, scenario, **options):
    """Train unless the folder has the file already, and return its path."""
    path, began = folder / f"{name}.npz", time.perf_counter()
    if not path.exists():
        watsapi.train(scenario, out=path, **options)
        print(f"Trained {name} in {time.perf_counter() - began:.0f} s", flush=True)
    return str(path)


def scores(scenario, metric, policies, repetitions, **options):
    """Return a row for each seed, and a column for each policy."""
    results = watsapi.simulate(
        scenario, policy=policies, repetitions=repetitions, seed=SEED, **options
    )
    table = results.runs.pivot(index="seed", columns="policy", values=metric)[policies]
    return table.rename(columns=lambda label: Path(label).stem)


def cloud(folder):
    trained = [
        train(folder, f"{agent}-{seed}", "cloud-vms", agent=agent, seed=seed)
        for agent in ("lbets", "rl-ots")
        for seed in (1, 2, 3)
    ]
    for count in 1000, 2000, 5000, 10_000:
        policies = [*CLOUD_BASELINES, *trained]
        table = scores("cloud-vms", "success_rate", policies, 10, set={"workload.count": count})
        cells = (f"{name} {own.mean():.3f} ± {own.std():.3f}" for name, own in table.items())
        print(f"{count:,} jobs, mean ± deviation:", *cells, sep="\n  ", flush=True)


def dew(folder):
    ppo = {"agent": "dew-ppo"}
    agent = train(folder, "dew-ppo", "dew-walk", **ppo)
    untrained = train(folder, "untrained", "dew-walk", steps=0, **ppo)
    paired("dew-walk", [agent, untrained, *DEW_BASELINES])
    paired("dew-walk", [agent, "random", "stay-aware"], workers=10)
    twice = {f"nodes.{n.name}.count": 2 * n.count for n in watsapi.load("dew-walk").nodes}
    paired("dew-walk", [agent, "random", "stay-aware"], set=twice)
    short = {"steps": TRANSFER_STEPS, **ppo}
    transferred = train(folder, "transferred", "dew-waypoint", start_from=agent, **short)
    scratch = train(folder, "from-scratch", "dew-waypoint", **short)
    paired("dew-waypoint", [transferred, scratch, agent, "bpa", "stay-aware"])


def paired(scenario, policies, **options):
    table = 100 * scores(scenario, "completion_rate", policies, 20, **options)
    print(f"{scenario} {options or ''}: completion in %, and the first's lead with its interval")
    for name, own in table.items():
        lead = table.iloc[:, 0] - own
        half = lead.sem() * stats.t.ppf(0.975, len(lead) - 1)
        print(f"  {name:18}{own.mean():6.1f}{lead.mean():+8.1f} ± {half:.1f}", flush=True)


def environment(_):
    for scenario, policy in ("cloud-vms", "earliest-finish"), ("dew-walk", "stay-aware"):
        changes, ratios = {"workload.count": 10_000}, []
        with watsapi.make_env(scenario, set=changes) as env:
            for _ in range(3):
                began = time.perf_counter()
                watsapi.simulate(scenario, policy=policy, repetitions=1, set=changes)
                between, ended, steps = time.perf_counter(), False, 0
                env.reset(seed=1)
                while not ended:
                    ended, steps = env.step(steps % env.action_space.n)[2], steps + 1
                ratios.append((between - began) / (time.perf_counter() - between))
        print(f"{scenario}: the environment has {sorted(ratios)[1]:.2f} of simulate's tasks/s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cloud, dew, environment)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument(
        "--keep", type=Path, default=Path("trained"), help="a folder for the weights"
    )
    arguments = parser.parse_args()
    parts[arguments.part](arguments.keep)
