"""Where the dew paper's order of its heuristics holds, over the figures that it leaves out."""

import argparse

from matplotlib.figure import Figure
from scipy import stats

import watsapi

SPEEDS, RATES = [[0.1, 0.5], [0.5, 1.5], [1, 5]], [5, 12, 30]
MOVEMENTS = {
    "Random walk": ("dew-walk", {}),
    **{
        f"Waypoints, pauses to {s} s": ("dew-waypoint", {"mobility.pause": s}) for s in (0, 30, 120)
    },
}
# The paper's order is random, then bpa and eseas, then relbpa and releseas.
STEPS = {
    "bpa and eseas\nover random": (["bpa", "eseas"], ["random"]),
    "Reliability\nover bpa and eseas": (["relbpa", "releseas"], ["bpa", "eseas"]),
}
SEED, REPETITIONS = 2026, 6


def completion(scenario, changes):
    """Return the percentage of jobs completed, with a column for each policy."""
    sweep = {"sweep.mobility.speed": SPEEDS, "sweep.workload.rate": RATES}
    policies = ["random", "bpa", "eseas", "relbpa", "releseas"]
    runs = watsapi.simulate(
        scenario, policy=policies, seed=SEED, repetitions=REPETITIONS, set=changes | sweep
    ).runs
    index = ["mobility.speed", "workload.rate", "seed"]
    return 100 * runs.pivot(index=index, columns="policy", values="completion_rate")


def draw(axes, lead):
    cells = lead.groupby(level=[0, 1])
    means, margins = cells.mean().unstack(), (stats.t.ppf(0.975, REPETITIONS - 1) * cells.sem())
    axes.imshow(means, cmap="RdBu", vmin=-14, vmax=14, aspect="auto")
    for row, speed in enumerate(means.index):
        for column, rate in enumerate(means.columns):
            mean = means.loc[speed, rate]
            weight = "bold" if abs(mean) > margins[speed, rate] else "normal"
            axes.text(column, row, f"{mean:+z.1f}", ha="center", va="center", weight=weight)
    axes.set_xticks(range(len(RATES)), map(str, RATES))
    axes.set_yticks(range(len(SPEEDS)), [f"{low:g}–{high:g} m/s" for low, high in SPEEDS])


def main(out):
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    panels = figure.subplots(len(STEPS), len(MOVEMENTS), sharex=True, sharey=True)
    for column, (title, setting) in zip(panels.T, MOVEMENTS.items(), strict=True):
        rates = completion(*setting)
        for axes, (better, worse) in zip(column, STEPS.values(), strict=True):
            draw(axes, rates[better].mean(axis="columns") - rates[worse].mean(axis="columns"))
        column[0].set_title(title, size=10)
        column[-1].set_xlabel("Jobs a second")
    for axes, step in zip(panels[:, 0], STEPS, strict=True):
        axes.set_ylabel(step)
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="the picture to write")
    main(parser.parse_args().out)
