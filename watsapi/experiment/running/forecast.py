"""Say what a sweep would run, and about how long that would take."""

import time
from dataclasses import replace
from statistics import fmean

from watsapi.errors import RunError
from watsapi.experiment.planning.plan import AnyCase, Plan, Run
from watsapi.experiment.running.batches import check_it_can_be_simulated, simulate_runs
from watsapi.workloads.sampling import stream

SAMPLED_CASES = 6
SHORT_S, SHORT_TRIALS = 0.1, 40
MOST_VALUES_SHOWN = 13


def forecast(plan: Plan[AnyCase], processes: int) -> str:
    """Time the start of a few cases, drawn at random, and scale that up."""
    check_it_can_be_simulated(plan)
    plan.show_warnings()
    drawn = stream(plan.scenario.seed, "forecast").permutation(len(plan.cases))[:SAMPLED_CASES]
    at_once = min(processes, len(plan))
    seconds = fmean(_seconds(plan[int(i)], len(plan) > 1000) for i in drawn) * len(plan) / at_once
    axes: dict[str, dict[str, None]] = {}
    for index, case in enumerate(plan.cases):
        settings = {"policy": plan[index].policy_label, **case.settings, **case.swept}
        for key, value in settings.items():
            axes.setdefault(key, {})[str(value)] = None
    up_to = "up to " if plan.scenario.sweep.precision else ""
    return "\n".join(
        [
            f"{plan.scenario.name}: {len(plan.cases):,} cases × {up_to}{len(plan.seeds):,} "
            f"repetitions = {up_to}{len(plan):,} runs",
            *(f"  {key}: {_listed(list(values))}" for key, values in axes.items()),
            f"All of them would take about {_spelt(seconds)}, {at_once} at a time on this machine.",
        ]
    )


def _seconds(run: Run[AnyCase], many: bool) -> float:
    case, share = run.case.sample()
    seconds = _time([replace(run, case=case)])
    if seconds < SHORT_S and many:  # These would share processes, and so be quicker.
        seconds = _time([replace(run, case=case)] * SHORT_TRIALS) / SHORT_TRIALS
    return seconds / share


def _time(runs: list[Run[AnyCase]]) -> float:
    began = time.perf_counter()
    for _, outcome in filter(None, simulate_runs(runs, 1, None)):
        if isinstance(outcome, str):
            raise RunError(f"A trial of {runs[0]} failed:\n{outcome}")
    return time.perf_counter() - began


def _listed(values: list[str]) -> str:
    more = f", … ({len(values):,} in all)" if len(values) > MOST_VALUES_SHOWN else ""
    return ", ".join(values[:MOST_VALUES_SHOWN]) + more


def _spelt(seconds: float) -> str:
    unit, size = next(u for u in [("h", 3600), ("min", 60), ("s", 0)] if seconds >= 2 * u[1])
    return f"{max(1, round(seconds / (size or 1))):,} {unit}"
