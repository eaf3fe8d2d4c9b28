"""Two systems that Watsapi's model cannot express, written without it. Each logs its runs."""

import heapq
import math

import numpy as np

SPEEDS = [1.3e9, 0.7e9, 1.0e9, 1.6e9, 0.9e9, 1.1e9, 0.6e9, 1.4e9]


def shared_machine(flops, workers, pulls, rng):
    """Return a row for each task of a batch. Workers slow each other down, and days differ.

    The scheduler also takes longer for a task while many are still waiting.
    """
    day = rng.lognormal(0, 0.04) * (1 + 0.02 * workers)
    free, sent, rows = [0.0] * workers, 0.0, []
    for task, work in enumerate(flops):
        worker = int(np.argmin(free)) if pulls else task % workers
        sent = max(sent, free[worker] * pulls) + 0.0004 * (len(flops) - task)
        start = max(free[worker], sent) + rng.exponential(0.05)
        free[worker] = start + work / SPEEDS[worker] * day * rng.lognormal(0, 0.1)
        rows.append((task, f"node-{worker + 1}", work, 0.0, start, free[worker]))
    return rows


def random_workflow(name, tasks, rng):
    """Return the jobs of a layered workflow in WfFormat, with a kind of its own for each layer."""
    layers = int(rng.integers(3, 11))
    widths = 1 + rng.multinomial(tasks - layers, rng.dirichlet(np.full(layers, 0.4)))
    jobs, above = [], []
    for layer, width in enumerate(widths):
        kind, runtime, here = f"{name}-step{layer}", rng.uniform(0.5, 2), []
        for index in range(width):
            shares = max(len(above), width)
            parents = {above[i % len(above)] for i in range(index, shares, width) if above}
            here.append(f"{kind}_{index}")
            job = {"name": here[-1], "category": kind, "parents": sorted(parents)}
            jobs.append(job | {"runtime": round(runtime * rng.lognormal(0, 0.2), 3)})
        above = here
    return jobs


def batch_system(jobs, rng):
    """Return a workflow's makespan on unlimited cores, under a manager that polls.

    It submits one job at a time, starts jobs in cycles, and notices their ends late.
    """
    cycle, submit = rng.uniform(8, 12), 0.3 * rng.lognormal(0, 0.1)
    named = {job["name"]: job for job in jobs}
    unmet = {name: len(job["parents"]) for name, job in named.items()}
    ready = [(0.0, name) for name, count in unmet.items() if not count]
    heapq.heapify(ready)
    ends, free = {}, 0.0
    while ready:
        since, name = heapq.heappop(ready)
        free = max(free, since) + submit
        ends[name] = math.ceil(free / cycle) * cycle + named[name]["runtime"] + rng.uniform(2, 5)
        for child in (job for job in jobs if name in job["parents"]):
            unmet[child["name"]] -= 1
            if not unmet[child["name"]]:
                heapq.heappush(ready, (max(map(ends.get, child["parents"])), child["name"]))
    return max(ends.values())
