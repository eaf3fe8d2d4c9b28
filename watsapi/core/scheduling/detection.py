"""The part of a scheduler that lets it learn of a worker's departure only some time later."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from watsapi.core.contracts.task import Attempt
from watsapi.core.events import Event


class Absence(NamedTuple):
    """A departure that is yet to be noticed, and the attempts that it has cost so far."""

    noticed_at: float
    event: Event
    lost: list[tuple[Attempt, str]]


class Detection:
    """The workers that have gone, but stay on offer for `delay` seconds or until they are back.

    Whatever is sent to one in that time is lost, and the policy hears of no loss before the end.
    """

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self.absences: dict[int, Absence] = {}

    @property
    def next_due(self) -> float:
        return next((absence.noticed_at for absence in self.absences.values()), inf)

    def overlook(self, worker: int, event: Event) -> None:
        self.absences[worker] = Absence(event.time + self._delay, event, [])

    def due(self, now: float) -> list[int]:
        """Return the workers whose absence is to be noticed by now."""
        return [worker for worker, absence in self.absences.items() if absence.noticed_at <= now]
