"""A scheduler that learns of a worker's departure only some time later."""

from __future__ import annotations

from math import inf
from typing import Any, NamedTuple

from watsapi.core.events import JOINED, REPAIRED, REPORTED, Change, Event
from watsapi.core.scheduler import Scheduler, cause_of
from watsapi.core.task import COMPLETED, IN_FLIGHT, Attempt, loss_status


class _Absence(NamedTuple):
    noticed_at: float
    event: Event
    lost: list[tuple[Attempt, str]]


class LateScheduler(Scheduler):
    """For `delay` seconds, or until it is back, a worker that has gone is still on offer.

    Whatever is sent to it in that time is lost, and its policy hears of no loss before the end.
    """

    def __init__(self, *arguments: Any, delay: float, **options: Any) -> None:
        self._delay = delay
        self._absences: dict[int, _Absence] = {}
        super().__init__(*arguments, **options)

    @property
    def next_due(self) -> float:
        first = next((absence.noticed_at for absence in self._absences.values()), inf)
        return min(super().next_due, first)

    def advance(self, now: float) -> None:
        for worker in [w for w, absence in self._absences.items() if absence.noticed_at <= now]:
            self._notice(worker, now)
        super().advance(now)

    def assign(self, now: float) -> Attempt | None:
        attempt = super().assign(now)
        if attempt and attempt.worker in self._absences:
            cause = cause_of(self._absences[attempt.worker].event.kind)
            attempt.dispatch = now
            self.settle(attempt, loss_status(cause, IN_FLIGHT), now)
            return None
        return attempt

    def settle(self, attempt: Attempt, status: str, now: float) -> None:
        if status != COMPLETED and attempt.worker in self._absences:
            attempt.end = now
            self._absences[attempt.worker].lost.append((attempt, status))
        else:
            super().settle(attempt, status, now)

    def observe(self, event: Event) -> list[Change]:
        worker = event.subject
        if isinstance(worker, str) or worker not in self._ledgers or event.kind == REPORTED:
            return super().observe(event)
        if worker in self._absences:
            self._notice(worker, event.time)
        if event.kind in (JOINED, REPAIRED) or self._ledgers[worker].obstacles:
            return super().observe(event)
        self._absences[worker] = _Absence(event.time + self._delay, event, [])
        return [Change(worker, cause_of(event.kind), event.works_on)]

    def _notice(self, worker: int, now: float) -> None:
        _, event, lost = self._absences.pop(worker)
        super().observe(event._replace(time=now))
        for attempt, status in lost:
            super().settle(attempt, status, now)
