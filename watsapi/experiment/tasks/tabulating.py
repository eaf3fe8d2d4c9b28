"""Turn what the schedulers and devices of a task run recorded into metrics and tables."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.core.contracts.task import COMPLETED, DEPLETED, LEFT, STATUSES
from watsapi.core.scheduling.records import FIELDS, Extra, Kept
from watsapi.experiment.containers import add_containers
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.experiment.tasks.device_tables import add_devices, add_origins
from watsapi.experiment.tasks.metrics import (
    by_application,
    completed_bytes,
    shares,
    summarize,
    tier_shares,
    warmup_of,
)
from watsapi.experiment.tasks.resources import resources_held
from watsapi.experiment.tasks.usage import NodeLogs, NodeUsage
from watsapi.experiment.tasks.workflow_tables import add_workflows
from watsapi.results.layout import PAUSES, TASKS
from watsapi.results.metrics import Columns, Metrics, cold_start_rate, outcomes, rows
from watsapi.results.rows import Finished, Rows, recorded_table
from watsapi.workloads.taskset import TaskSet

# Beyond this, functions get no columns of their own in runs.csv.
MOST_FUNCTIONS_IN_RUNS = 50


def tabulate(run: TaskRun, tasks: TaskSet, records: Sequence[Kept], logs: NodeLogs) -> Finished:
    """Sum up each scheduler's `Records`, and what became of the nodes."""
    scenario, deployment = run.case.scenario, run.case.deployment
    attempts, names = _named(run, tasks, _attempts(tasks, [own.numbers for own in records]))
    pauses = _add_extras(attempts, tasks, [extra for own in records for extra in own.extras])
    ended = outcomes(attempts, ~np.isnan(attempts["return_s"]))
    warmup = warmup_of(scenario.workload, tasks.arrival)
    metrics = summarize(ended, warmup=warmup, capacity=deployment.capacity)
    finished = Finished(metrics, {TASKS: Rows(attempts, names)})
    if not (len(tasks) or scenario.horizon):
        return finished
    window = float(np.nan_to_num(attempts["end_s"]).max(initial=0))
    usage, traffic = NodeUsage(run, logs, window), [row for own in records for row in own.traffic]
    history, joules = usage.history, usage.add_to(finished, attempts, pauses, traffic)
    if run.case.source.functions:
        lives = {deployment.workers[index].name: own for index, own in logs.containers.items()}
        add_containers(finished, lives, usage.window)
        metrics["window_s"] = usage.window
    if not len(tasks):
        return finished

    measured = rows(ended, ended["task"] >= warmup)
    if tasks.needs.size:
        metrics["resource_utilization"] = resources_held(
            deployment.workers, tasks, attempts, window
        )
    if scenario.workload.warmup_time:
        metrics["warmup_tasks"] = warmup
    metrics |= _of_applications(measured, names["application"], run.case.source.functions)
    recorded = [
        (name, *row)
        for name, own in zip(names["scheduler"], records, strict=True)
        for row in own.recorded
    ]
    finished.tables.update(recorded_table(recorded))
    if len(pauses["row"]):
        owners = {name: attempts[name][pauses["row"]] for name in ("task", "attempt")}
        finished.tables[PAUSES] = Rows({**pauses, **owners})
    if history:
        counts = np.bincount(attempts["status"], minlength=len(STATUSES))
        metrics |= {
            column: int(counts[[status.startswith(cause) for status in STATUSES]].sum())
            for column, cause in (("lost_to_departure", LEFT), ("lost_to_battery", DEPLETED))
        }
        add_devices(finished, run, history)
    if scenario.origins:
        metrics |= tier_shares(measured, attempts, names["tier"]) | shares(measured)
        add_origins(finished, run, joules, window)
    if scenario.has_workflows:
        planned = {first: seconds for own in records for first, seconds in own.planned}
        moved = np.bincount(attempts["task"], _moved(attempts, names))
        add_workflows(finished, deployment, tasks, {**ended, "moved": moved}, planned, warmup)
    else:
        metrics |= completed_bytes(ended)
    return finished


def _of_applications(tasks: Columns, names: Sequence[str], functions: Collection[str]) -> Metrics:
    metrics = by_application(tasks, names) if len(functions) <= MOST_FUNCTIONS_IN_RUNS else {}
    if functions:
        is_call = np.array([name in functions for name in (*names, "")])
        metrics["cold_start_rate"] = cold_start_rate(rows(tasks, is_call[tasks["application"]]))
    return metrics


def _named(
    run: TaskRun, tasks: TaskSet, attempts: dict[str, NDArray[Any]]
) -> tuple[dict[str, NDArray[Any]], dict[str, Sequence[str]]]:
    """Add the columns of text, as positions in the lists of names that are returned too."""
    schedulers, workers = run.case.deployment.schedulers, run.case.deployment.workers
    names: dict[str, Sequence[str]] = {
        "scheduler": [scheduler.name for scheduler in schedulers],
        "worker": [node.name for node in workers],
        "status": STATUSES,
    }
    is_central = tasks.origin[attempts["task"]] == ""
    indices = attempts | {
        "maker": np.where(is_central, len(tasks) + attempts["scheduler"], attempts["task"])
    }
    texts = {
        "origin": (tasks.origin.tolist() + [s.node.name for s in schedulers], "maker"),
        "application": (tasks.application.tolist(), "task"),
        "kind": (tasks.kind.tolist(), "task"),
        "name": ([step.name for step in tasks.step.tolist()], "task"),
        "tier": ([node.tier * node.computes for node in workers] + [""], "worker"),
    }
    for column, (values, index) in texts.items():
        names[column] = sorted(set(values) - {""})
        positions = {name: position for position, name in enumerate(["", *names[column]], -1)}
        coded = np.array([positions[value] for value in values], np.int32)
        attempts[column] = coded[indices[index]]
    attempts["workflow"] = np.ma.masked_less(tasks.workflows[attempts["task"]], 0)
    return attempts, names


def _add_extras(
    attempts: dict[str, NDArray[Any]], tasks: TaskSet, extras: Sequence[Extra]
) -> Columns:
    """Add the columns that most attempts have no part in. Return the pauses, by attempt's `row`."""
    count, pauses = len(attempts["task"]), []
    share, cores, is_copy = np.ones(count), np.ones(count, np.int64), np.zeros(count, np.int64)
    cold, waits = np.zeros(count, bool), np.zeros((2, count))
    firsts = np.searchsorted(attempts["task"], [extra.task for extra in extras]).tolist()
    for first, extra in zip(firsts, extras, strict=True):
        row = first + extra.attempt
        share[row], cores[row], is_copy[row] = extra.share, extra.cores, extra.is_copy
        if extra.cold:
            cold[row], waits[:, row] = True, extra.cold
        pauses += [(row, *times) for times in zip(*[iter(extra.pauses)] * 2, strict=True)]
    places, starts, ends = np.array(pauses, float).reshape(-1, 3).T
    attempts |= {"share": share, "cores": cores, "is_copy": is_copy}
    attempts |= {"cold": cold, "pull_s": waits[0], "cold_start_s": waits[1]}
    attempts["priority"], attempts["flops"] = (
        tasks.priority[attempts["task"]],
        attempts["flops"] * share,
    )
    attempts["paused_s"] = np.bincount(places.astype(int), ends - starts, count).astype(float)
    return {"row": places.astype(int), "start_s": starts, "end_s": ends}


def _moved(attempts: Columns, names: Mapping[str, Sequence[str]]) -> NDArray[np.int64]:
    """Return the bytes that arrived over the network for each attempt, or came back from it."""
    is_away = (
        np.array(names["worker"])[attempts["worker"]]
        != np.array(names["origin"])[attempts["origin"]]
    )
    is_sent = is_away | ~np.ma.getmaskarray(attempts["workflow"])
    there = attempts["input_bytes"] * is_sent * ~np.isnan(attempts["delivered_s"])
    return np.asarray(there + attempts["output_bytes"] * is_away * ~np.isnan(attempts["return_s"]))


def _attempts(tasks: TaskSet, records: Iterable[Iterable[float]]) -> dict[str, NDArray[Any]]:
    numbers = np.concatenate([np.asarray(part) for part in records]).reshape(-1, len(FIELDS))
    order = np.lexsort((numbers[:, FIELDS.index("attempt")], numbers[:, FIELDS.index("task")]))
    columns = {
        name: numbers[order, index].astype(float if name.endswith("_s") else np.int64, copy=False)
        for index, name in enumerate(FIELDS)
    }
    ids, completed = columns["task"], columns["status"] == STATUSES.index(COMPLETED)
    return columns | {
        "flops": tasks.flops[ids],
        "arrival_s": tasks.arrival[ids],
        "deadline_s": np.where(np.isinf(tasks.deadline), np.nan, tasks.deadline)[ids],
        "return_s": np.where(completed, columns["end_s"], np.nan),
    }
