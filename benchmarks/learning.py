"""Train the agents with their quick presets, and test them on seeds that they never saw."""

import argparse
import time
from pathlib import Path

from rivals import InTimeOrNever, field, standings
from scipy import stats

import watsapi
from watsapi.trained.weights import Weights, read_weights

SEED = 2026
CLOUD_BASELINES = ["random", "round-robin", "earliest", "earliest-finish", "deadline-aware"]
CLOUD_BASELINES += ["genetic", "pso"]
WINDOWED = {
    f"{name}, windowed": (name, {"objective": "missed", "window": 0.02})
    for name in ("genetic", "pso")
}
# Nothing was trained or developed on the runs of this seed.
DEW_SEED = 77_001
DEW_MIX = {"workers": [10, 25, 50], "set": {"nodes.count": 10}}
TRAININGS = 1, 2, 3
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
    return results.runs.pivot(index="seed", columns="policy", values=metric)[list(policies)]


def cloud(folder):
    trained = [
        train(folder, f"{agent}-{seed}", "cloud-vms", agent=agent, seed=seed)
        for agent in ("lbets", "rl-ots")
        for seed in (1, 2, 3)
    ]
    for count in 1000, 2000, 5000, 10_000:
        policies = {Path(name).stem: name for name in [*CLOUD_BASELINES, *trained]}
        policies |= WINDOWED if count == 1000 else {}  # Their searches take minutes.
        table = scores("cloud-vms", "success_rate", policies, 10, set={"workload.count": count})
        cells = (f"{name} {own.mean():.3f} ± {own.std():.3f}" for name, own in table.items())
        print(f"{count:,} jobs, mean ± deviation:", *cells, sep="\n  ", flush=True)


def rivals(_):
    """Run every bundled policy and a greedy rule on the seeds and the 1,000 jobs of `cloud`."""
    runs = watsapi.simulate(
        "cloud-vms", policy=field(InTimeOrNever), repetitions=10, seed=SEED
    ).runs
    standings(runs, "greedy", "success_rate", "completion_rate", "mean_response_s")


def dew(folder):
    """Train on a mix, and at 10 devices take the mix, holding and drawing away in turn."""
    both, ppo = ["dew-walk", "dew-waypoint"], {"agent": "dew-ppo"}
    agents = [train(folder, f"mix-{n}", both, seed=n, **ppo, **DEW_MIX) for n in TRAININGS]
    policies = ["random", "stay-aware", "edf", *agents]
    twice = {f"nodes.{n.name}.count": 2 * n.count for n in watsapi.load("dew-walk").nodes}
    for options in {"workers": 10}, {}, {"set": twice}:
        table = dew_runs("dew-walk", policies, 30, **options)
        show(table, "random", "edf")
    parts = [
        train(folder, "walk-1", "dew-walk", **ppo),
        train(folder, "push-mix", both, preset="push", **ppo, **DEW_MIX),
        train(folder, "push-walk", "dew-walk", preset="push", **ppo),
    ]
    best = [altered(path, "best", draws=False) for path in (agents[0], *parts)]
    show(dew_runs("dew-walk", ["random", agents[0], *parts, *best], 30, workers=10), "random")


def transfer(folder):
    """Go from dew-walk to dew-waypoint, with a training's whole state or its weights alone."""
    ppo, policies = {"agent": "dew-ppo"}, ["random", "edf"]
    for n in TRAININGS:
        walk = train(folder, f"walk-{n}", "dew-walk", seed=n, **ppo)
        starts = {"scratch": None, "transferred": walk, "weights-only": altered(walk, "weights")}
        short = {"steps": TRANSFER_STEPS, "seed": 10 + n, **ppo}
        policies.append(walk)
        for name, start in starts.items():
            policies.append(train(folder, f"{name}-{n}", "dew-waypoint", start_from=start, **short))
    table = dew_runs("dew-waypoint", policies, 20)
    for n in TRAININGS:
        own = table.filter(regex=f"-{n}|random|edf")
        show(own, f"scratch-{n}", f"walk-{n}", f"weights-only-{n}")


def altered(path, suffix, **about):
    """Copy a trained file, without its critic and its optimiser."""
    weights, copy = read_weights(path), Path(path).with_stem(f"{Path(path).stem}-{suffix}")
    arrays = {name: own for name, own in weights.arrays.items() if not name.startswith("training.")}
    with copy.open("wb") as file:
        Weights(weights.about | about, arrays).write(file)
    return str(copy)


def dew_runs(scenario, policies, repetitions, **options):
    """Return a row for each seed, and a column for each metric and policy."""
    runs = watsapi.simulate(
        scenario, policy=policies, repetitions=repetitions, seed=DEW_SEED, jobs=1, **options
    ).runs
    print(f"{scenario} with {runs.workers[0]} devices")
    runs = runs.assign(policy=[Path(label).stem for label in runs.policy])
    return runs.pivot(index="seed", columns="policy", values=["completion_rate", "makespan_s"])


def show(table, *others):
    print(f"  Completion in %, makespan, and the lead with its interval over {', '.join(others)}")
    completion = 100 * table.completion_rate
    for name, own in completion.items():
        leads = [own - completion[other] for other in others]
        factor = stats.t.ppf(0.975, len(own) - 1)
        cells = "".join(f"{lead.mean():+8.1f} ± {lead.sem() * factor:4.1f}" for lead in leads)
        print(
            f"  {name:18}{own.mean():6.1f}{table.makespan_s[name].mean():6.0f} s{cells}", flush=True
        )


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
    parts = {part.__name__: part for part in (cloud, rivals, dew, transfer, environment)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument(
        "--keep", type=Path, default=Path("trained"), help="a folder for the weights"
    )
    arguments = parser.parse_args()
    parts[arguments.part](arguments.keep)
