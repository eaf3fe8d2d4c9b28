"""A policy that asks whether a device will still be there when a task would be done."""

from __future__ import annotations

from math import erf, exp, inf, sqrt
from typing import NamedTuple, Sequence

from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import REPORTS_KEPT, Report, Worker

# Distances are in units of the access point's range.
DB_PER_TENFOLD_DISTANCE = 30.0
READING_ERROR = 0.23
WANDERING_PER_S = 0.001
# A position says nothing more once devices have had the time to go this far.
FORGOTTEN_AFTER = 0.45
# How far a device typically goes before it leaves, and how many stays that guess is worth.
TYPICAL_WAY, GUESSED_STAYS = 2.0, 5
# Speeds along a steady course, as first assumed and at the least.
FIRST_SPEED, LEAST_SPEED = 0.015, 0.001


class Outlook(NamedTuple):
    """What a device's reports say of its future, as of the last of them."""

    report: Report | None
    distance: float
    outward_speed: float
    error: float
    foresight: float
    mean_stay: float
    empty_at: float


class StayAware(Policy):
    """The device likeliest to be in range and charged until the result is back.

    `edge_dbm` is a first guess at the signal at which devices drop out. Each departure refines it.
    """

    def __init__(self, edge_dbm: float = -85.0) -> None:
        self.edge_dbm, self.departures = edge_dbm, 1
        self.outlooks: dict[int, Outlook] = {}
        self.charges: dict[int, list[Report]] = {}
        # A weighted sum of the devices' squared speeds, net of noise, and the sum of the weights.
        self.speed_squares, self.speed_weights = 1.0, FIRST_SPEED**-2

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        best, best_chance, best_seconds = workers[0], -1.0, inf
        for worker in workers:
            outlook = self.outlooks.get(worker.index)
            if outlook is None or outlook.report is not worker.last_report:
                outlook = self.outlooks[worker.index] = self._outlook(worker)
            seconds = worker.expected_wait
            if _chance(outlook, self.now, seconds) >= best_chance:  # It only falls with time.
                seconds += worker.transfer_time(task) + worker.runtime(task)
                chance = _chance(outlook, self.now, seconds)
                if (chance, best_seconds) > (best_chance, seconds):
                    best, best_chance, best_seconds = worker, chance, seconds
        return best

    def on_leave(self, worker: Worker) -> None:
        signal = parting_signal(worker)
        if signal is not None:
            self.departures += 1
            self.edge_dbm += (signal - self.edge_dbm) / self.departures

    def _outlook(self, worker: Worker) -> Outlook:
        motion, past = self._motion(worker.reports), worker.past_connections
        speed = self._usual_speed()
        seen = GUESSED_STAYS * TYPICAL_WAY / speed + sum(past) + worker.connected_for
        foresight, mean_stay = FORGOTTEN_AFTER / speed, seen / (GUESSED_STAYS + len(past))
        return Outlook(worker.last_report, *motion, foresight, mean_stay, self._empty_at(worker))

    def _usual_speed(self) -> float:
        """How quickly devices have been going in or out, beyond what aimless wandering explains."""
        steady = self.speed_squares / self.speed_weights - WANDERING_PER_S / REPORTS_KEPT
        return sqrt(max(steady, LEAST_SPEED**2))

    def _motion(self, reports: Sequence[Report]) -> tuple[float, float, float]:
        """Fit a line to distance over time: return its end, its slope, and the end's error."""
        points = [
            (r.time, 10 ** ((self.edge_dbm - r.signal) / DB_PER_TENFOLD_DISTANCE))
            for r in reports
            if r.signal is not None
        ]
        count = len(points)
        if not count or (count > 1 and points[0][1] == points[-1][1]):
            return 0.0, 0.0, 0.0  # On a wire, or not moving.
        middle, mean = (sum(values) / count for values in zip(*points))
        noise = READING_ERROR * mean
        covariance = sum((t - middle) * (d - mean) for t, d in points)
        variance = sum((t - middle) ** 2 for t, _ in points)
        if variance:
            self.speed_squares += covariance**2 / variance / noise**2 - 1
            self.speed_weights += variance / noise**2
        slope = covariance / (variance + (noise / self._usual_speed()) ** 2)  # Shrunk towards rest.
        return mean + slope * (points[-1][0] - middle), max(slope, 0.0), noise / sqrt(count)

    def _empty_at(self, worker: Worker) -> float:
        """Extend the fall between the last two charges that it reported since any rise."""
        charges = self.charges.setdefault(worker.index, [])
        if not charges or worker.battery != charges[-1].battery:
            for report in worker.reports:
                last = charges[-1] if charges else None
                if last is None or (report.time > last.time and report.battery > last.battery):
                    charges[:] = [report]
                elif report.time >= last.time and report.battery < last.battery:
                    charges.append(report)
        if len(charges) < 2:
            return inf
        first, last = charges[-2:]
        return last.time + last.battery * (last.time - first.time) / (first.battery - last.battery)


def parting_signal(worker: Worker) -> float | None:
    """Return the mean of a departed device's last signals, or None if it did not walk out."""
    signals = [r.signal for r in worker.reports[-3:] if r.signal is not None]
    has_walked_out = len(set(signals)) > 1 and worker.battery > 0.01
    return sum(signals) / len(signals) if has_walked_out else None


def _chance(outlook: Outlook, now: float, seconds: float) -> float:
    """Estimate the chance that a device is still there some seconds from now."""
    _, distance, outward_speed, error, foresight, mean_stay, empty_at = outlook
    if now + seconds >= empty_at:
        return 0.0
    by_record = exp(-seconds / mean_stay)
    if not error:
        return by_record
    if seconds > foresight:
        seconds = foresight
    margin = 1 - distance - outward_speed * seconds
    spread = sqrt(2 * (error * error + WANDERING_PER_S * seconds))
    # Time to wander is no reason to trust a device that seems out of range already.
    return by_record * (1 + erf(margin / (spread if margin > 0 else sqrt(2) * error))) / 2


POLICIES: dict[str, type[Policy]] = {"stay-aware": StayAware}
