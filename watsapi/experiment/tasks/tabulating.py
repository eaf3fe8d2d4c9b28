"""Turn what the schedulers and devices of a task run recorded into metrics and tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.core.decider import Recorded
from watsapi.core.records import FIELDS
from watsapi.core.task import COMPLETED, DEPLETED, LEFT, STATUSES
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.experiment.tasks.device_tables import History, add_devices, add_origins
from watsapi.experiment.tasks.metrics import (
    by_application,
    completed_bytes,
    shares,
    summarize,
    warmup_of,
)
from watsapi.experiment.tasks.workflow_tables import add_workflows
from watsapi.platforms.devices.battery import Curve
from watsapi.platforms.devices.population import END, PAUSED, DeviceLog
from watsapi.platforms.nodes import Node
from watsapi.results.layout import TASKS
from watsapi.results.metrics import Columns, outcomes, rows
from watsapi.results.rows import Finished, Rows, recorded_table
from watsapi.workloads.taskset import TaskSet

# The numbers of a scheduler's `Records`, its recorded rows, and what it planned.
Kept = tuple[Iterable[float], Sequence[Recorded], Sequence[tuple[int, float]]]


def tabulate(run: TaskRun, tasks: TaskSet, records: Sequence[Kept], devices: DeviceLog) -> Finished:
    """Sum up each scheduler's `Records`, and what became of the devices."""
    scenario, deployment = run.case.scenario, run.case.deployment
    attempts, names = _named(run, tasks, _attempts(tasks, [numbers for numbers, *_ in records]))
    ended = outcomes(attempts, ~np.isnan(attempts["return_s"]))
    workers = [node for node in deployment.workers if node.computes]
    warmup = warmup_of(scenario.workload, tasks.arrival)
    metrics = summarize(ended, warmup=warmup, capacity=sum(n.speed * n.cores for n in workers))
    if not len(tasks):
        return Finished(metrics, {TASKS: Rows(attempts, names)})
    measured = rows(ended, ended["task"] >= warmup)
    window = float(np.nan_to_num(attempts["end_s"]).max())
    history = _until(window, devices.history, deployment.workers)
    cores, overheads = zip(*((n.cores, n.overhead) for n in deployment.workers), strict=True)
    busy = _busy_seconds(attempts, cores, overheads).tolist()
    joules = _joules(deployment.workers, busy, devices._replace(history=history), window)
    metrics |= _usage(deployment.workers, busy, joules, window)
    if tasks.needs.size:
        metrics["resource_utilization"] = _held(deployment.workers, tasks, attempts, window)
    if scenario.workload.warmup_time:
        metrics["warmup_tasks"] = warmup
    metrics |= by_application(measured, names["application"])
    recorded = [
        (name, *row)
        for name, (_, own, _) in zip(names["scheduler"], records, strict=True)
        for row in own
    ]
    finished = Finished(metrics, {TASKS: Rows(attempts, names), **recorded_table(recorded)})
    if history:
        counts = np.bincount(attempts["status"], minlength=len(STATUSES))
        for column, cause in ("lost_to_departure", LEFT), ("lost_to_battery", DEPLETED):
            metrics[column] = int(counts[[s.startswith(cause) for s in STATUSES]].sum())
        add_devices(finished, run, history)
    if scenario.origins:
        metrics |= shares(measured, names["tier"])
        add_origins(finished, run, joules, window)
    if scenario.has_workflows:
        planned = {first: seconds for *_, own in records for first, seconds in own}
        moved = np.bincount(attempts["task"], _moved(attempts, names))
        add_workflows(finished, deployment, tasks, {**ended, "moved": moved}, planned, warmup)
    else:
        metrics |= completed_bytes(ended)
    return finished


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
    texts = {
        "origin": (tasks.origin.tolist(), "task")
        if tasks.have_origins
        else ([s.node.name for s in schedulers], "scheduler"),
        "application": (tasks.application.tolist(), "task"),
        "kind": (tasks.kind.tolist(), "task"),
        "name": ([step.name for step in tasks.step.tolist()], "task"),
        "tier": ([node.tier * node.computes for node in workers] + [""], "worker"),
    }
    for column, (values, index) in texts.items():
        names[column] = sorted(set(values) - {""})
        positions = {name: position for position, name in enumerate(["", *names[column]], -1)}
        attempts[column] = np.array([positions[value] for value in values], np.int32)[
            attempts[index]
        ]
    attempts["workflow"] = np.ma.masked_less(tasks.workflows[attempts["task"]], 0)
    return attempts, names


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


def _until(end: float, history: History, workers: Sequence[Node]) -> History:
    """Cut the devices' events at the last attempt's end. From then on, all batteries were idle."""
    kept = [row for row in history if row[1] <= end and row[2] != PAUSED]
    first_later = {row[0]: row for row in history if row[2] == PAUSED}
    first_later |= {row[0]: row for row in reversed(history) if row[1] > end}
    for worker, time, _, charge in sorted(first_later.values()):
        if (device := workers[worker].device) and device.battery:
            idle = Curve(device.battery.idle)
            charge = (
                idle.before(charge, time - end) if time > end else idle.after(charge, end - time)
            )
        kept.append((worker, end, END, charge))
    return kept


def _busy_seconds(
    attempts: Columns, cores: Sequence[int], overheads: Sequence[float]
) -> NDArray[Any]:
    """Return how long each worker's cores were busy in all, with overheads and lost work."""
    ran = ~np.isnan(attempts["start_s"])
    ends = np.fmin(attempts["finish_s"], attempts["end_s"])
    starts = attempts["start_s"][ran] - np.array(overheads)[attempts["worker"][ran]]
    times = np.concatenate([ends[ran], starts])
    workers = np.tile(attempts["worker"][ran], 2)
    order = np.lexsort((times, workers))
    running = np.repeat([-1, 1], ran.sum())[order].cumsum()
    in_use = np.minimum(running, np.array(cores)[workers[order]])[:-1]
    return np.bincount(workers[order][:-1], in_use * np.diff(times[order]), len(cores))


def _joules(
    workers: Sequence[Node], busy: Sequence[float], devices: DeviceLog, duration: float
) -> dict[int, float]:
    """Return the energy of the workers that have figures for it. An origin's includes its radio."""
    last_charge = {worker: charge for worker, _, _, charge in devices.history}
    joules = {w: used for w, used in devices.radio_joules if used and workers[w].is_origin}
    for index, node in enumerate(workers):
        if node.device and (battery := node.device.battery):
            joules[index] = battery.capacity * (battery.charge - last_charge[index])
        elif (on_mains := node.energy(duration, busy[index])) is not None:
            joules[index] = joules.get(index, 0.0) + on_mains
    return joules


def _usage(
    workers: Sequence[Node], busy: Sequence[float], joules: Mapping[int, float], duration: float
) -> dict[str, float]:
    core_seconds = duration * sum(node.cores for node in workers if node.computes)
    usage = {"utilization": sum(busy) / core_seconds if duration else np.nan}
    if any(node.price for node in workers):
        usage["cost"] = sum(node.price * own for node, own in zip(workers, busy, strict=True))
    return usage | ({"energy_j": sum(joules.values())} if joules else {})


def _held(
    workers: Sequence[Node], tasks: TaskSet, attempts: Mapping[str, NDArray[Any]], duration: float
) -> float:
    """Average the share held of each resource that all workers limit (RL-OTS's Eq. 5).

    Several schedulers may promise more than a worker has, and it then holds only what it has.
    """
    resources = np.array(
        [node.resources if node.computes else (0.0,) * len(node.resources) for node in workers]
    )
    offered = resources.sum(axis=0)
    limited = np.isfinite(offered) & (offered > 0)
    if not (duration and limited.any()):
        return np.nan
    sent = ~np.isnan(attempts["end_s"] - attempts["dispatch_s"])
    needs, owners = tasks.needs[attempts["task"][sent]], np.tile(attempts["worker"][sent], 2)
    times = np.concatenate([attempts["dispatch_s"][sent], attempts["end_s"][sent]])
    order = np.lexsort((times, owners))
    promised = np.concatenate([needs, -needs])[order].cumsum(axis=0)
    held = np.diff(times[order]) @ np.minimum(promised, resources[owners[order]])[:-1]
    return float((held[limited] / offered[limited]).mean() / duration)
