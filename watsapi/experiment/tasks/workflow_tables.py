"""The figures of a run's workflows: their makespans, their critical paths and their data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from operator import le

import numpy as np
from numpy.typing import ArrayLike, NDArray

from watsapi.deployments.roles import Deployment
from watsapi.platforms.nodes import Node
from watsapi.results import metrics
from watsapi.results.applications import application_column
from watsapi.results.layout import DEPENDENCIES, TASKS, WORKFLOWS
from watsapi.results.metrics import Columns
from watsapi.results.rows import Finished, Rows
from watsapi.workloads.taskset import Floats, TaskSet


def add_workflows(
    finished: Finished,
    deployment: Deployment,
    tasks: TaskSet,
    outcomes: Columns,
    planned: Mapping[int, float],
    warmup: int,
) -> None:
    """Add the workflows' tables and metrics to a finished run.

    `outcomes` also has the bytes that each task `moved`. `planned` has the makespans that planners
    expected, by each workflow's first task.
    """
    numbers = tasks.workflows
    if not (numbers >= 0).any():
        return
    workflows = metrics.workflow_outcomes(outcomes, numbers)
    firsts = workflows["task"]

    def per_workflow(reduce: np.ufunc, values: ArrayLike) -> Floats:
        totals = np.zeros(len(firsts) + 1)  # The last is for independent tasks.
        reduce.at(totals, numbers, np.asarray(values, float))
        return totals[:-1]

    makespan = metrics.response_s(workflows)
    path = per_workflow(np.maximum, _shortest_finishes(deployment, tasks, outcomes["scheduler"]))
    columns: dict[str, NDArray[np.number]] = {
        "workflow": np.arange(len(firsts)),
        "tasks": per_workflow(np.add, 1).astype(int),
        "completed": per_workflow(np.add, outcomes["done"]).astype(int),
        "bytes_moved": per_workflow(np.add, outcomes["moved"]).astype(int),
        "arrival_s": workflows["arrival_s"],
        "deadline_s": workflows["deadline_s"],
        "makespan_s": makespan,
        "planned_makespan_s": np.array([planned.get(first, np.nan) for first in firsts.tolist()]),
        "critical_path_s": path,
        "critical_path_ratio": makespan / np.where(path > 0, path, np.nan),
    }
    finished.tables[WORKFLOWS] = Rows(columns)
    if edges := _edges(tasks):
        finished.tables[DEPENDENCIES] = Rows.of(DEPENDENCIES, edges)
    is_measured = firsts >= warmup
    finished.metrics.update(
        workflows=len(firsts),
        **metrics.of_workflows(metrics.rows(workflows, is_measured)),
        planned_makespan_s=metrics.mean(columns["planned_makespan_s"][is_measured]),
        critical_path_ratio=metrics.mean(columns["critical_path_ratio"][is_measured]),
        bytes_moved=int(outcomes["moved"].sum()),
    )
    for position, name in enumerate(finished.tables[TASKS].names["application"]):
        if (is_own := workflows["application"] == position).any():
            own = metrics.of_workflows(metrics.rows(workflows, is_own & is_measured))
            rate = "workflow_success_rate"
            finished.metrics[application_column("tasks", name, rate)] = own[rate]


def _shortest_finishes(deployment: Deployment, tasks: TaskSet, owners: NDArray[np.int64]) -> Floats:
    """Return when each task would finish with no transfers, and the quickest worker for each.

    Only the workers count that a task's scheduler, among the `owners`, could have given it.
    """
    named = {runtime.node for step in tasks.step for runtime in step.runtimes}

    @cache
    def unlike_workers(scheduler: int, origin: str) -> Sequence[Node]:
        own = (deployment.workers[spec.index] for spec in deployment.schedulers[scheduler].workers)
        host = origin or deployment.schedulers[scheduler].node.name
        usable = [node for node in own if node.serves_others or node.name == host]
        quickest = {
            (node.kind, node.slowdown, node.name in named and node.name, node.group): node
            for node in sorted(usable, key=lambda node: node.speed)
        }
        return list(quickest.values())

    finishes: list[float] = []
    for task, owner in zip(tasks.tasks(np.arange(len(tasks))), owners.tolist(), strict=True):
        first = task.id - task.step.position
        ready = max([finishes[first + parent] for parent in task.step.parents], default=0.0)
        runtimes = [
            node.work(task) / node.speed
            for node in unlike_workers(owner, task.origin)
            if all(map(le, task.needs, node.resources))
        ]
        finishes.append(ready + min(runtimes, default=np.inf))
    return np.array(finishes)


def _edges(tasks: TaskSet) -> list[tuple[int, int, int]]:
    edges: Counter[tuple[int, int]] = Counter()
    for id, step in enumerate(tasks.step.tolist()):
        for file in step.inputs:
            if file.writer >= 0:
                edges[id, id - step.position + file.writer] += file.size
    return [(*edge, size) for edge, size in edges.items()]
