"""The figures that logs do not show directly, with a first guess at each."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.logs.evidence import Evidence
from watsapi.validation.calibration.logs.selection import Parameter

MOST_SPEEDS, MOST_LINKS = 40, 6
SPEED, NODE_OVERHEAD = "the speed of ", "nodes.overhead"


def speeds_to_fit(stated: Scenario, runs: Sequence[Evidence]) -> list[Parameter]:
    """Return each node's speed as a parameter, for logs that have no start times.

    The first guess is the pace at which the node finished its tasks.
    """
    rows = pd.concat(
        run.record.attempts.assign(flops=run.replay.tasks.flops, run=number)
        for number, run in enumerate(runs)
    ).dropna(subset="finish_s")
    by_run = rows.groupby(["worker", "run"]).agg(flops=("flops", "sum"), end=("finish_s", "max"))
    cores = {node.name: node.cores for run in runs for node in run.case.deployment.workers}
    totals = by_run.groupby("worker").sum().itertuples()
    rough = {str(n): flops / end / cores[str(n)] for n, flops, end in totals if flops * end}
    # A node that is often idle is faster than its pace, and at least as fast as its responses.
    is_warm = rows["cold"].ne(1)
    warm = rows[(is_warm | (not is_warm.any())) & (rows["finish_s"] > rows["arrival_s"])]
    least = (
        (warm["flops"] / (warm["finish_s"] - warm["arrival_s"])).groupby(warm["worker"]).median()
    )
    rough = {name: max(speed, least.get(name, 0.0)) for name, speed in rough.items()}
    if len(rough) > MOST_SPEEDS:
        problem = f"without start_s, up to {MOST_SPEEDS} speeds can be fitted."
        raise stated.error("nodes", f"{problem} Add that column to the log.")
    return [Parameter(SPEED + name, speed, speed) for name, speed in rough.items()]


def waits_to_fit(
    stated: Scenario, runs: Sequence[Evidence], groups: Collection[int], gains: tuple[float, float]
) -> Iterator[Parameter]:
    """Yield the overheads, the delay and the network's figures as parameters.

    Of two that fit equally well, the earlier is taken. `groups` are those whose overhead is not
    known. `gains` has the `least_gain` of an overhead or a delay, and that of the network.
    """
    cores, tasks = sum(n.cores for n in runs[0].case.deployment.servers), len(runs[0].replay.tasks)
    busy = max(min(cores, tasks), 1)
    task_s, scheduler = (
        min(runs[0].makespan * busy / tasks, 2 * runs[0].response),
        next(iter(stated.scheduler_tables.values())),
    )
    times = {NODE_OVERHEAD: (stated.nodes[min(groups)].overhead, task_s)} if groups else {}
    times["scheduler.overhead"] = scheduler.overhead, task_s / busy
    times["scheduler.delay"] = scheduler.delay, task_s
    for key, (seconds, scale) in times.items():
        yield Parameter(key, seconds, seconds or scale / 10, scale, gains[0])
    links = _links(stated)
    narrowest, seen = min((rate for rate, _ in links.values()), default=0), _fastest_rate(runs)
    for key, (bandwidth, _) in links.items():
        first = seen if seen and bandwidth == narrowest else bandwidth
        if any(r.replay.tasks.input_bytes.any() or r.replay.tasks.output_bytes.any() for r in runs):
            yield Parameter(f"{key}.bandwidth", bandwidth, first, None, gains[1])
    for key, (_, latency) in links.items():
        if latency and all(run.has("dispatch_s") for run in runs):
            yield Parameter(f"{key}.latency", latency, latency, latency, gains[1])


def sole_causes(
    stated: Scenario, runs: Sequence[Evidence], delayed: Sequence[Evidence]
) -> dict[str, float]:
    """Return the figures at which the scheduler, a link or a delay would alone explain the waits.

    The `delayed` runs are those that can show a delay.
    """
    cycles, rates = [], []
    for run in (run for run in runs if run.has("finish_s") and not stated.has_workflows):
        times = run.record.attempts["start_s" if run.has("start_s") else "finish_s"].dropna()
        if seconds := np.ptp(times) / max(len(times) - 1, 1):
            cycles.append(seconds)
            rates.append(run.replay.tasks.input_bytes.mean() / seconds)
    found = {"scheduler.overhead": float(min(cycles))} if cycles else {}
    if (links := _links(stated)) and any(rates):
        found[f"{min(links, key=lambda key: links[key][0])}.bandwidth"] = float(max(rates))
    tables = (run.record.attempts for run in delayed if run.has("start_s"))
    waits = [(rows["start_s"] - rows["arrival_s"]).min() for rows in tables]
    return found | ({"scheduler.delay": float(min(waits))} if min(waits, default=0) > 0 else {})


def _links(stated: Scenario) -> dict[str, tuple[float, float]]:
    """Return the bandwidth and the latency of each site and link, unless there are too many."""
    tables = {f"sites.{site.name}": (site.bandwidth, site.latency) for site in stated.sites}
    tables |= {f"links.{i}": (k.bandwidth, k.latency or 0.0) for i, k in enumerate(stated.links)}
    return tables if len(tables) <= MOST_LINKS else {}


def _fastest_rate(runs: Sequence[Evidence]) -> float:
    """Return the highest rate of any timed transfer, which shared its link least, or else 0."""
    rates = [0.0]
    for run in (run for run in runs if not run.case.scenario.has_workflows):
        rows, tasks = run.record.attempts, run.replay.tasks
        specs = [spec for scheduler in run.case.deployment.schedulers for spec in scheduler.workers]
        latency = rows["worker"].map({spec.name: spec.latency for spec in specs}).astype(float)
        for size, first, last in (
            (tasks.input_bytes, "dispatch_s", "delivered_s"),
            (tasks.output_bytes, "finish_s", "return_s"),
        ):
            seconds = rows[last] - rows[first] - latency
            rates += (size / seconds)[seconds > latency].tolist()
    return max(rates)
