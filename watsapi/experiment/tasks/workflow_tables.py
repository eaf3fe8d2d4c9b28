"""The figures of a run's workflows: their makespans, their critical paths and their data."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from watsapi.experiment.tasks.metrics import Columns
from watsapi.platforms.nodes import Node
from watsapi.results.layout import DEPENDENCIES, WORKFLOWS
from watsapi.results.rows import Finished, Rows
from watsapi.workloads.taskset import Floats, TaskSet


def add_workflows(
    finished: Finished,
    tasks: TaskSet,
    attempts: Columns,
    moved: NDArray[np.int64],
    workers: Sequence[Node],
    planned: Mapping[int, float],
    warmup: int,
) -> None:
    """`moved` has each attempt's bytes on the network, and `planned` goes by first tasks' ids."""
    numbers, firsts = tasks.workflows, np.flatnonzero(tasks.positions == 0)
    if not len(firsts):
        return

    def per_workflow(reduce: np.ufunc, ids: NDArray[np.int64], values: ArrayLike) -> Floats:
        totals = np.zeros(len(firsts) + 1)  # The last is for independent tasks.
        with np.errstate(invalid="ignore"):
            reduce.at(totals, numbers[ids], values)
        return totals[:-1]

    ids, returned = np.arange(len(tasks)), np.full(len(tasks), np.nan)
    np.fmin.at(returned, attempts["task"], attempts["return_s"])
    arrival, deadline = tasks.arrival[firsts], tasks.deadline[firsts]
    makespan = per_workflow(np.maximum, ids, returned) - arrival
    path = per_workflow(np.maximum, ids, _shortest_finishes(tasks, workers))
    columns: dict[str, NDArray[np.number]] = {
        "workflow": np.arange(len(firsts)),
        "tasks": per_workflow(np.add, ids, np.ones(len(ids))).astype(int),
        "completed": per_workflow(np.add, ids, np.isfinite(returned).astype(float)).astype(int),
        "bytes_moved": per_workflow(np.add, attempts["task"], 1.0 * moved).astype(int),
        "arrival_s": arrival,
        "deadline_s": np.where(np.isinf(deadline), np.nan, deadline),
        "makespan_s": makespan,
        "planned_makespan_s": np.array([planned.get(first, np.nan) for first in firsts.tolist()]),
        "critical_path_s": path,
        "critical_path_ratio": makespan / np.where(path > 0, path, np.nan),
    }
    finished.tables[WORKFLOWS] = Rows(columns)
    if edges := _edges(tasks):
        finished.tables[DEPENDENCIES] = Rows.of(DEPENDENCIES, edges)

    def mean(values: NDArray[np.number]) -> float:
        known = values[(firsts >= warmup) & ~np.isnan(values)]
        return float(known.mean()) if len(known) else np.nan

    finished.metrics.update(
        workflows=len(firsts),
        workflow_success_rate=mean(1.0 * (arrival + makespan <= deadline)),
        workflow_makespan_s=mean(makespan),
        planned_makespan_s=mean(columns["planned_makespan_s"]),
        critical_path_ratio=mean(columns["critical_path_ratio"]),
        bytes_moved=int(moved.sum()),
    )


def _shortest_finishes(tasks: TaskSet, workers: Sequence[Node]) -> Floats:
    """Return when each task would finish if all had their quickest worker, and no transfers."""
    named = {runtime.node for step in tasks.step for runtime in step.runtimes}
    quickest = {
        (node.kind, node.slowdown, node.name in named and node.name, node.group): node
        for node in sorted(workers, key=lambda node: node.speed)
    }
    unlike = list(quickest.values())
    finishes: list[float] = []
    for task in tasks.tasks(np.arange(len(tasks))):
        first = task.id - task.step.position
        ready = max([finishes[first + parent] for parent in task.step.parents], default=0.0)
        finishes.append(ready + min([node.work(task) / node.speed for node in unlike]))
    return np.array(finishes)


def _edges(tasks: TaskSet) -> list[tuple[int, int, int]]:
    edges: Counter[tuple[int, int]] = Counter()
    for id, step in enumerate(tasks.step.tolist()):
        for file in step.inputs:
            if file.writer >= 0:
                edges[id, id - step.position + file.writer] += file.size
    return [(*edge, size) for edge, size in edges.items()]
