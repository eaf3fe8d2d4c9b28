"""What a task run's nodes used: their time, their energy, their price and their resources."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.core.accounts import Usage
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.experiment.tasks.device_tables import History
from watsapi.platforms.devices.availability import Outage, seconds_on
from watsapi.platforms.devices.battery import Curve
from watsapi.platforms.devices.population import END, PAUSED, DeviceLog
from watsapi.platforms.nodes import Node
from watsapi.results.metrics import Columns
from watsapi.workloads.taskset import TaskSet


class NodeUsage:
    """Each worker's `Usage` from time 0 to the `end`, which is that of the last attempt.

    `history` has the devices' events until then, and `joules` the energy of the workers that have
    figures for it. An origin's includes its radio.
    """

    def __init__(
        self, run: TaskRun, attempts: Columns, pauses: Columns, devices: DeviceLog, end: float
    ) -> None:
        self._workers, self._seed, self._end = run.case.deployment.workers, run.seed, end
        self._outages = defaultdict[int | str, list[Outage]](list)
        for outage in run.case.deployment.outages:
            self._outages[outage.subject].append(outage)
        cores, overheads = zip(*((n.cores, n.overhead) for n in self._workers), strict=True)
        seconds, self._wasted = _busy_seconds(attempts, pauses, cores, overheads)
        busy = (seconds / cores).tolist()
        self._usages = [Usage(self._on(worker, end), own) for worker, own in enumerate(busy)]
        self.history = self._cut(devices.history)
        self.joules = self._joules(devices.radio_joules)

    def metrics(self) -> dict[str, float]:
        workers = self._workers
        busy = [usage.busy_s * n.cores for n, usage in zip(workers, self._usages, strict=True)]
        offered = self._end * sum(node.cores for node in workers if node.computes)
        figures = {"utilization": sum(busy) / offered if offered else np.nan}
        figures["wasted_flops"] = float(self._wasted @ [node.speed for node in workers])
        if any(node.price for node in workers):
            figures["cost"] = sum(n.price * s for n, s in zip(workers, busy, strict=True))
        return figures | ({"energy_j": sum(self.joules.values())} if self.joules else {})

    def _on(self, worker: int, until: float) -> float:
        own = self._outages.get(worker)
        return seconds_on(own, self._seed, until) if own else until

    def _cut(self, history: History) -> History:
        """End each device's events with its charge at the end. From then on, it was idle or off."""
        end = self._end
        kept = [row for row in history if row[1] <= end and row[2] != PAUSED]
        first_later = {row[0]: row for row in history if row[2] == PAUSED}
        first_later |= {row[0]: row for row in reversed(history) if row[1] > end}
        for worker, time, _, charge in sorted(first_later.values()):
            if (device := self._workers[worker].device) and device.battery:
                idle = Curve(device.battery.idle)
                later = self._on(worker, time) - self._on(worker, end)
                charge = idle.before(charge, later) if time > end else idle.after(charge, -later)
            kept.append((worker, end, END, charge))
        return kept

    def _joules(self, radios: Sequence[tuple[int, float]]) -> dict[int, float]:
        last_charge = {worker: charge for worker, _, _, charge in self.history}
        joules = {w: used for w, used in radios if used and self._workers[w].is_origin}
        for index, node in enumerate(self._workers):
            if node.device and (battery := node.device.battery):
                joules[index] = battery.capacity * (battery.charge - last_charge[index])
            elif node.idle_power is not None or node.busy_power is not None:
                on_mains = self._usages[index].joules(node.idle_power or 0, node.busy_power or 0)
                joules[index] = joules.get(index, 0.0) + on_mains
        return joules


def _busy_seconds(
    attempts: Columns, pauses: Columns, cores: Sequence[int], overheads: Sequence[float]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return how long each worker's cores were busy, and how long for attempts that did not count.

    Both include overheads. Where tasks share time, each has its part of the cores.
    """
    ran, paused = np.flatnonzero(~np.isnan(attempts["start_s"])), pauses["row"]
    ends = np.fmin(attempts["finish_s"], attempts["end_s"])[ran]
    starts = attempts["start_s"][ran] - np.array(overheads)[attempts["worker"][ran]]
    # One that was lost during its overhead has paid only a part, which began after its delivery.
    starts = np.fmin(np.fmax(starts, attempts["delivered_s"][ran]), attempts["start_s"][ran])
    times = np.concatenate([ends, pauses["start_s"], starts, pauses["end_s"]])
    owners = np.tile(np.append(ran, paused), 2)
    order = np.lexsort((times, attempts["worker"][owners]))
    owners, steps = owners[order], np.repeat([-1, 1], len(ran) + len(paused))[order]
    workers, steps = attempts["worker"][owners][:-1], steps * attempts["cores"][owners]
    running, in_vain = (
        s.cumsum()[:-1] for s in (steps, steps * np.isnan(attempts["return_s"][owners]))
    )
    busy = np.minimum(running, np.array(cores)[workers]) * np.diff(times[order])
    wasted = busy * in_vain / np.maximum(running, 1)
    return np.bincount(workers, busy, len(cores)), np.bincount(workers, wasted, len(cores))


def _ready_times(tasks: TaskSet, attempts: Mapping[str, NDArray[Any]]) -> NDArray[np.float64]:
    """Return when each attempt's parents had all finished. A planner sends it before that."""
    if tasks.positions.max(initial=-1) < 0:
        return np.zeros(len(attempts["task"]))
    finished = np.full(len(tasks), np.inf)
    np.fmin.at(finished, attempts["task"], attempts["finish_s"])
    ready = [
        finished[np.add(step.parents, id - step.position)].max() if step.parents else 0.0
        for id, step in enumerate(tasks.step.tolist())
    ]
    return np.take(np.array(ready, float), attempts["task"])


def resources_held(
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
    since = np.clip(_ready_times(tasks, attempts), attempts["dispatch_s"], attempts["end_s"])
    times = np.concatenate([since[sent], attempts["end_s"][sent]])
    order = np.lexsort((times, owners))
    promised = np.concatenate([needs, -needs])[order].cumsum(axis=0)
    held = np.diff(times[order]) @ np.minimum(promised, resources[owners[order]])[:-1]
    return float((held[limited] / offered[limited]).mean() / duration)
