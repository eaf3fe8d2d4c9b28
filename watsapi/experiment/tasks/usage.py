"""What a task run's nodes and links used: their time, their energy and their money."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from watsapi.core.accounts import Account, AccountLog
from watsapi.core.functions import Life
from watsapi.core.power import ON, first_state
from watsapi.core.scheduling.records import Carried
from watsapi.core.scheduling.switches import PowerLogs
from watsapi.experiment.energy.bills import add_bills
from watsapi.experiment.energy.drawing import Consumer, Readings
from watsapi.experiment.energy.timeline import Series
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.experiment.tasks.device_tables import History
from watsapi.experiment.tasks.tolls import tolls
from watsapi.platforms.devices.availability import Outage, switches
from watsapi.platforms.devices.population import END, PAUSED, DeviceLog
from watsapi.platforms.nodes import Node
from watsapi.results.metrics import Columns
from watsapi.results.rows import Finished


class NodeLogs(NamedTuple):
    """What became of a run's workers, by their index. `meters` has the readings of real ones."""

    devices: DeviceLog
    power: PowerLogs
    meters: Mapping[int, Readings]
    containers: Mapping[int, Sequence[Life]]


class Busy(NamedTuple):
    """From each `time` on, a `worker` has so many `cores` busy, a share of them `in_vain`."""

    worker: NDArray[Any]
    time: NDArray[Any]
    cores: NDArray[Any]
    in_vain: NDArray[Any]


class NodeUsage:
    """The time, energy and money that a run's nodes and links used.

    Utilisation is measured up to the `end` of the last attempt. The rest is measured over a
    `window`, which reaches on to the scenario's horizon. `history` has the devices' events in it.
    """

    def __init__(self, run: TaskRun, logs: NodeLogs, end: float) -> None:
        self._run, self._logs, self._workers = run, logs, run.case.deployment.workers
        self._end, self.window = end, max(end, run.case.scenario.horizon or 0.0)
        self._outages = defaultdict[int | str, list[Outage]](list)
        for outage in run.case.deployment.outages:
            self._outages[outage.subject].append(outage)
        kept = dict(logs.devices.accounts)
        self._accounts = [self._account(i, kept.get(i)) for i in range(len(self._workers))]
        self.history = self._cut(logs.devices.history)

    def add_to(
        self, finished: Finished, attempts: Columns, pauses: Columns, traffic: Sequence[Carried]
    ) -> dict[str, float]:
        """Add its metrics and its table. Return the joules of the nodes that have figures."""
        workers, busy = self._workers, _busy(attempts, pauses, self._workers)
        spans = np.diff(busy.time, append=busy.time[-1:])
        seconds = np.bincount(busy.worker, busy.cores * spans, len(workers))
        offered = self._end * sum(node.cores for node in workers if node.computes)
        finished.metrics["utilization"] = seconds.sum() / offered if offered else np.nan
        finished.metrics["wasted_flops"] = self._wasted_flops(busy)

        consumers = {i: own for i, own in enumerate(self._consumers()) if own.is_of_note}
        places = np.full(len(workers), -1)
        places[list(consumers)] = range(len(consumers))
        counts, cores = places[busy.worker] >= 0, np.array([node.cores for node in workers])
        loads = places[busy.worker], busy.time, busy.cores / cores[busy.worker]
        prices = [node.price for node in workers]
        return add_bills(
            finished,
            list(consumers.values()),
            list(tolls(self._run, traffic, self._logs.containers)),
            Series(*(column[counts] for column in loads)),
            self.window,
            float(seconds @ prices) if any(prices) else None,
        )

    def _account(self, worker: int, kept: AccountLog | None) -> AccountLog:
        """Return a worker's account up to the end of the window.

        That of a battery was `kept` during the run, and is only continued from where that stopped.
        """
        node, states = self._workers[worker], self._logs.power.get(worker, ())
        if kept and kept.samples[-1][0] >= self.window:
            return kept
        if not (kept or states or worker in self._outages):
            return AccountLog([(0.0, ON, first_state(node.power).pace)], ())
        account = Account(node.power, node.cores, node.battery, inf)
        failures = switches(self._outages[worker], self._run.seed, self.window)
        changes: list[tuple[float, Callable[[], None]]] = [
            *((row[0], partial(account.switch, *row)) for row in failures),
            *((s.time, partial(account.follow, s.time, s)) for s in states if s.time < self.window),
            *([(kept.samples[-1][0], partial(account.resume, kept))] if kept else []),
        ]
        for _, change in sorted(changes, key=itemgetter(0)):
            change()
        return account.log(self.window)

    def _consumers(self) -> Iterator[Consumer]:
        """Yield each worker with what it drew. On mains, only an origin pays for its radio."""
        radios = defaultdict[int, list[tuple[float, float, float]]](list)
        for worker, start, end, joules in self._logs.devices.radio:
            radios[worker] += [(start, end, joules)] * bool(joules)
        for index, (node, log) in enumerate(zip(self._workers, self._accounts, strict=True)):
            radio = radios[index] if node.is_origin or node.battery else ()
            yield Consumer(node, log, radio, self._logs.meters.get(index, ()))

    def _wasted_flops(self, busy: Busy) -> float:
        if not busy.in_vain.any():
            return 0.0
        worth = busy.time.copy()  # In seconds at top speed.
        for index in (i for i, node in enumerate(self._workers) if node.power.levels[1:]):
            states = self._accounts[index].states
            times = np.append([time for time, *_ in states], self.window)
            done = np.append(0, np.cumsum(np.diff(times) * [pace for *_, pace in states]))
            worth[busy.worker == index] = np.interp(busy.time[busy.worker == index], times, done)
        speeds = np.array([node.speed for node in self._workers])[busy.worker]
        return float((busy.cores * busy.in_vain * speeds) @ np.diff(worth, append=worth[-1:]))

    def _cut(self, history: History) -> History:
        """End the events of each device that is still there with its charge at the end."""
        end = self.window
        kept = [row for row in history if row[1] <= end and row[2] != PAUSED]
        for worker in sorted({row[0] for row in history if row[1] > end or row[2] == PAUSED}):
            charge = np.nan
            if self._workers[worker].battery:
                times, *_, charges = np.transpose(self._accounts[worker].samples)
                charge = float(np.interp(end, times, charges))
            kept.append((worker, end, END, charge))
        return kept


def _busy(attempts: Columns, pauses: Columns, workers: Sequence[Node]) -> Busy:
    """Return how many cores each worker had busy over time, with tasks' overheads.

    Where tasks share time, each has its part of the cores.
    """
    cores, overheads = np.array([(node.cores, node.overhead) for node in workers]).T
    ran, paused = np.flatnonzero(~np.isnan(attempts["start_s"])), pauses["row"]
    ends = np.fmin(attempts["finish_s"], attempts["end_s"])[ran]
    starts = attempts["start_s"][ran] - overheads[attempts["worker"][ran]]
    # One that was lost during its overhead has paid only a part, which began after its delivery.
    starts = np.fmin(np.fmax(starts, attempts["delivered_s"][ran]), attempts["start_s"][ran])
    times = np.concatenate([ends, pauses["start_s"], starts, pauses["end_s"]])
    owners = np.tile(np.append(ran, paused), 2)
    order = np.lexsort((times, attempts["worker"][owners]))
    owners, steps = owners[order], np.repeat([-1, 1], len(ran) + len(paused))[order]
    worker, steps = attempts["worker"][owners], steps * attempts["cores"][owners]
    running, in_vain = (s.cumsum() for s in (steps, steps * np.isnan(attempts["return_s"][owners])))
    held = np.minimum(running, cores[worker])
    return Busy(worker, times[order], held, in_vain / np.maximum(running, 1))
