"""Turn what the schedulers and devices of a task run recorded into metrics and tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.core.decider import Recorded
from watsapi.core.events import JOINED
from watsapi.core.records import FIELDS
from watsapi.core.task import COMPLETED, DEPLETED, LEFT, STATUSES
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.experiment.tasks.metrics import busy_seconds, summarize
from watsapi.platforms.connections import file_name, spell_connections
from watsapi.platforms.devices.battery import Curve
from watsapi.platforms.devices.population import END
from watsapi.platforms.devices.track import Track
from watsapi.platforms.nodes import Node
from watsapi.results.layout import CONNECTIONS, DEVICES, TASKS, TRACKS
from watsapi.results.rows import Finished, Rows, recorded_table
from watsapi.workloads.taskset import TaskSet

MOST_TRACK_POINTS = 600

Kept = tuple[Iterable[float], Sequence[Recorded]]
History = Sequence[tuple[int, float, str, float]]


def tabulate(
    run: TaskRun, tasks: TaskSet, records: Sequence[Kept], history: History = ()
) -> Finished:
    """Sum up each scheduler's `Records`, and the devices' `Population.history`."""
    deployment, attempts = (
        run.case.deployment,
        _attempts(tasks, [numbers for numbers, _ in records]),
    )
    workers = [node.name for node in deployment.workers]
    window = float(np.nan_to_num(attempts["end_s"]).max())
    history = _until(window, history, deployment.workers)
    names = {
        "scheduler": [scheduler.name for scheduler in deployment.schedulers],
        "worker": workers,
        "status": list(STATUSES),
    }
    capacity = sum(node.speed * node.cores for node in deployment.workers)
    metrics = summarize(attempts, warmup=run.case.scenario.workload.warmup, capacity=capacity)
    metrics |= _usage(deployment.workers, attempts, history, window)
    if tasks.needs.size:
        metrics["resource_utilization"] = _held(deployment.workers, tasks, attempts, window)
    finished = Finished(metrics, {TASKS: Rows(attempts, names)})
    recorded = [
        (name, *row)
        for name, (_, rows) in zip(names["scheduler"], records, strict=True)
        for row in rows
    ]
    finished.tables.update(recorded_table(recorded))
    if history:
        counts = np.bincount(attempts["status"], minlength=len(STATUSES))
        for column, cause in ("lost_to_departure", LEFT), ("lost_to_battery", DEPLETED):
            metrics[column] = int(counts[[s.startswith(cause) for s in STATUSES]].sum())
        finished.tables[DEVICES] = Rows.of(DEVICES, [(workers[w], *rest) for w, *rest in history])
    if history and run.repetition == 0:
        finished.files.update(_connection_traces(run, history))
        if tracks := _tracks(run, until=max(row[1] for row in history)):
            finished.tables[TRACKS] = Rows.of(TRACKS, tracks)
    return finished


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
    kept = [row for row in history if row[1] <= end]
    first_later = {row[0]: row for row in reversed(history) if row[1] > end}
    for worker, time, _, charge in sorted(first_later.values()):
        if (device := workers[worker].device) and device.battery:
            charge = Curve(device.battery.idle).before(charge, time - end)
        kept.append((worker, end, END, charge))
    return kept


def _usage(
    workers: Sequence[Node], attempts: Mapping[str, NDArray[Any]], history: History, duration: float
) -> dict[str, float]:
    """Return utilisation, and the cost and energy of the workers that have figures for them."""
    busy = busy_seconds(attempts, [node.cores for node in workers]).tolist()
    core_seconds = duration * sum(node.cores for node in workers)
    usage = {"utilization": sum(busy) / core_seconds if duration else np.nan}
    if any(node.price for node in workers):
        usage["cost"] = sum(node.price * own for node, own in zip(workers, busy, strict=True))
    last_charge = {worker: charge for worker, _, _, charge in history}
    joules = []
    for index, node in enumerate(workers):
        if node.device and (battery := node.device.battery):
            joules.append(battery.capacity * (battery.charge - last_charge[index]))
        elif (on_mains := node.energy(duration, busy[index])) is not None:
            joules.append(on_mains)
    return usage | ({"energy_j": sum(joules)} if joules else {})


def _held(
    workers: Sequence[Node], tasks: TaskSet, attempts: Mapping[str, NDArray[Any]], duration: float
) -> float:
    """Average the share held of each resource that all workers limit (RL-OTS's Eq. 5).

    Several schedulers may promise more than a worker has, and it then holds only what it has.
    """
    resources = np.array([node.resources for node in workers])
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


def _connection_traces(run: TaskRun, history: History) -> dict[str, bytes]:
    """Spell out when moving devices were in range, for use as `connections` or in EdgeDewSim."""
    devices = run.case.deployment.devices
    traces: dict[int, list[tuple[float, bool]]] = {i: [] for i in devices if devices[i].movement}
    for worker, time, event, _ in history:
        if worker in traces and event in (JOINED, LEFT):
            traces[worker].append((time, event == JOINED))
    return {
        f"{CONNECTIONS}/run-{run.id}/{file_name(devices[i].name)}": spell_connections(t).encode()
        for i, t in traces.items()
    }


def _tracks(run: TaskRun, until: float) -> list[tuple[str, float, float, float]]:
    times = np.linspace(0, until, min(int(until) + 2, MOST_TRACK_POINTS)).tolist()
    return [
        (device.name, time, *track.place(time))
        for device in run.case.deployment.devices.values()
        if device.movement and (track := Track(device.movement, run.seed, device.name))
        for time in times
    ]
