"""Find the nodes' speeds, and how much computing times vary round them."""

import math
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from watsapi.scenario.schema import Scenario


def speeds_by_node(scenario: Scenario) -> dict[str, float]:
    """Return the speed that a scenario gives each node."""
    return {name: s for g in scenario.nodes for name, s in zip(g.names, g.speeds, strict=True)}


def speeds(scenario: Scenario, samples: pd.DataFrame) -> dict[str, Any]:
    """Return each group's speeds, by key, from samples with node, flops and seconds.

    A node that was not timed is taken to differ from its stated speed as the timed ones of its
    group do, or else as all timed nodes do.
    """
    totals = samples[samples.flops > 0].groupby("node")[["flops", "seconds"]].sum()
    measured = totals.flops / totals.seconds
    stated = pd.Series(speeds_by_node(scenario))
    ratios = (measured / stated).dropna()
    found = {}
    for index, group in enumerate(scenario.nodes):
        if scenario.is_origin(group) and not group.speed:
            continue
        own = ratios.reindex(group.names)
        usual = own.mean() if own.count() else ratios.mean()
        found[f"nodes.{index}.speed"] = (own.fillna(usual) * stated[group.names]).tolist()
    return one_a_group(found) if changes_groups(scenario.sweep.keys) else found


def changes_groups(keys: Iterable[str]) -> bool:
    """Tell whether some swept keys change how many nodes a group has."""
    return any(key.startswith("nodes") and key.endswith((".count", ".site")) for key in keys)


def one_a_group(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each group's speeds by their mean, which holds for any number of nodes."""
    return {
        k: fmean(v) if k.endswith(".speed") and isinstance(v, list) else v
        for k, v in figures.items()
    }


def noise(attempts: pd.DataFrame) -> dict[str, float]:
    """Split the variance of computing times into that between tasks and that between runs.

    `attempts` has run_id, node, flops and seconds. This is a one-way analysis of variance.
    If it has a `case` too, only the repeats of a case show the spread between runs.
    """
    attempts = attempts[attempts.flops > 0]
    pace = attempts.seconds / attempts.flops
    relative = pace / pace.groupby(attempts.node).transform("mean")
    cases = attempts.get("case", 0 * attempts.run_id)
    by_run = relative.groupby([attempts.node, cases, attempts.run_id])
    within = np.nan_to_num(by_run.var().mean())
    between = np.nan_to_num(by_run.mean().groupby(level=[0, 1]).var().mean())
    return {
        "noise.task": math.sqrt(within),
        "noise.run": math.sqrt(max(0.0, between - within * (1 / by_run.size()).mean())),
    }
