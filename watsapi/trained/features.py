"""What a network sees of a task on each worker: a row of numbers from -1 to 1.

Trained files name the set that they saw, so a set may never change. Add a new one instead.
"""

from __future__ import annotations

from collections import Counter
from math import inf

from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Report, Worker

FEW_REPORTS = 4


class TaskFeatures:
    """The features of tasks without needs, on workers that stay.

    Times are in units of `seconds`, a typical task's runtime, and prices in units of `price`.
    """

    NAMES: tuple[str, ...] = (
        *("offered", "wait", "runtime", "slack", "in_time", "queued", "price", "demand_for_kind"),
    )

    def __init__(self, seconds: float, price: float) -> None:
        self.seconds, self.price = seconds, price
        self.offers = self.completed = 0
        self._kinds: Counter[str] = Counter()

    def rows(self, task: Task, workers: list[Worker], now: float) -> list[float]:
        """Return the workers' rows, one after the other."""
        self.offers += 1
        self._kinds[task.kind] += 1
        unit, usual, kinds, offers = self.seconds, self.price, self._kinds.get, self.offers
        allowed = task.deadline - now
        numbers: list[float] = []
        for worker in workers:
            wait, runtime = worker.expected_wait, worker.runtime(task) + worker.transfer_time(task)
            slack, queued, price = allowed - wait - runtime, worker.queued, worker.price
            numbers += [
                1.0,
                wait / (wait + unit),
                runtime / (runtime + unit),
                slack / (abs(slack) + unit / 4) if slack < inf else 1.0,
                1.0 if slack >= 0 else 0.0,
                queued / (queued + 4),
                price / (price + usual),
                kinds(worker.kind, 0) / offers,
            ]
        return numbers


class ResourceFeatures(TaskFeatures):
    """Adds, for each resource, the share that is free and the share of that which is needed."""

    NAMES = (
        *TaskFeatures.NAMES,
        *("free_cpu", "free_ram", "free_bandwidth", "free_storage"),
        *("needed_cpu", "needed_ram", "needed_bandwidth", "needed_storage"),
    )

    def rows(self, task: Task, workers: list[Worker], now: float) -> list[float]:
        plain, width, numbers = super().rows(task, workers, now), len(TaskFeatures.NAMES), []
        for place, worker in enumerate(workers):
            numbers += plain[place * width : (place + 1) * width]
            numbers += [
                f / a if 0 < a < inf else 1.0 for f, a in zip(worker.free, worker.resources)
            ]
            numbers += pressures(task, worker)
        return numbers


class DeviceFeatures(TaskFeatures):
    """The state of Sanabria et al., with the signal averaged over few reports and over many."""

    NAMES = (
        *("offered", "time_to_result", "runtime", "transfer", "queued", "charge"),
        *("signal_lately", "signal_overall", "reports", "departures", "connected_for"),
        *("in_time", "completed", "elapsed"),
    )

    def __init__(self, seconds: float, price: float) -> None:
        super().__init__(seconds, price)
        self._heard: dict[int, tuple[Report | None, list[float]]] = {}

    def rows(self, task: Task, workers: list[Worker], now: float) -> list[float]:
        self.offers += 1
        unit = self.seconds
        numbers: list[float] = []
        progress = self.completed / self.offers, now / (now + 100 * unit)
        for worker in workers:
            heard = self._heard.get(worker.index)
            if heard is None or heard[0] is not worker.last_report:
                heard = self._heard[worker.index] = worker.last_report, _from_reports(worker)
            runtime, transfer = worker.runtime(task), worker.transfer_time(task)
            total, queued = worker.expected_wait + runtime + transfer, worker.queued
            stay = worker.connected_for
            numbers += [
                1.0,
                total / (total + 20 * unit),
                runtime / (runtime + unit),
                transfer / (transfer + unit),
                queued / (queued + 20),
                *heard[1],
                stay / (stay + 20 * unit),
                1.0 if now + total <= task.deadline else 0.0,
                *progress,
            ]
        return numbers


class OffloadingFeatures(TaskFeatures):
    """Adds where a worker is, what it costs the origin, and how old the news of its load is."""

    NAMES = (
        *TaskFeatures.NAMES,
        *("is_local", "is_nearby", "transfer", "energy", "fits", "busy_cores", "load_age"),
    )

    def rows(self, task: Task, workers: list[Worker], now: float) -> list[float]:
        plain, width, numbers = super().rows(task, workers, now), len(TaskFeatures.NAMES), []
        joules, unit = [worker.energy(task) for worker in workers], self.seconds
        for place, worker in enumerate(workers):
            transfer, age = worker.transfer_time(task), worker.load_age
            load = worker.queued / worker.cores
            numbers += plain[place * width : (place + 1) * width]
            numbers += [
                float(worker.is_local),
                float(worker.is_nearby),
                transfer / (transfer + unit),
                joules[place] / (max(map(abs, joules)) or 1.0),
                float(worker.fits(task)),
                load / (load + 1),
                age / (age + unit),
            ]
        return numbers


def pressures(task: Task, worker: Worker) -> list[float]:
    """Return what a task needs of each resource, over what a worker that it fits has free."""
    return [need / free if need else 0.0 for need, free in zip(task.needs, worker.free)]


def _from_reports(worker: Worker) -> list[float]:
    signals = [report.signal for report in worker.reports if report.signal is not None]
    departures = len(worker.past_connections)
    return [
        worker.battery,
        _strength(signals[-FEW_REPORTS:]),
        _strength(signals),
        len(signals) / (len(signals) + FEW_REPORTS),
        departures / (departures + 2),
    ]


def _strength(signals: list[float]) -> float:
    """Scale a mean signal to -1 to 1, with 0 at -80 dBm, near where Wi-Fi gives out.

    A worker on a wire reports no signals, and gets 1.
    """
    above = sum(signals) / len(signals) + 80 if signals else inf
    return above / (abs(above) + 5) if above < inf else 1.0


FEATURES: dict[str, type[TaskFeatures]] = {
    "tasks": TaskFeatures,
    "resources": ResourceFeatures,
    "devices": DeviceFeatures,
    "offloading": OffloadingFeatures,
}
