"""Bring failures and the events of devices to the schedulers, each at its time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import inf

from watsapi.core.events import REPORTED, Event
from watsapi.platforms.devices.availability import Availability
from watsapi.simulation.backends.agenda import Agenda
from watsapi.simulation.tasks.scheduler import SchedulerActor
from watsapi.simulation.tasks.worker import WorkerActor


class Disturbances:
    """Tells workers and schedulers of their events, with a timer of the first scheduler."""

    def __init__(self, agenda: Agenda, availability: Availability) -> None:
        self._agenda, self._availability = agenda, availability
        self.population = availability.population
        self._schedulers: Sequence[SchedulerActor] = ()
        self._concerned: defaultdict[int | str, list[SchedulerActor]] = defaultdict(list)
        self._to_wake: dict[SchedulerActor, None] = {}
        self._workers: Sequence[WorkerActor] = ()
        self._due = inf

    def begin(self, schedulers: Sequence[SchedulerActor], workers: Sequence[WorkerActor]) -> None:
        """Apply what holds from time 0, before any actor runs."""
        self._schedulers, self.population.hurry = schedulers, self._set_timer
        self._workers = workers
        for scheduler in schedulers:
            for worker in scheduler.spec.setup.concerned:
                self._concerned[worker].append(scheduler)
        self._agenda.running = schedulers[0]
        self.advance(self._due)

    def may_end(self, scheduler: SchedulerActor) -> bool:
        """Tell whether a worker may yet come for a scheduler's tasks, and if so keep it told."""
        self._to_wake[scheduler] = None
        return self._availability.may_improve(scheduler.core.last_active, self._agenda.now)

    def _set_timer(self) -> None:
        if (due := self._availability.next_event) < self._due:
            self._due = due
            self._schedulers[0].at(due, self.advance, due)

    def advance(self, due: float) -> None:
        if due == self._due:
            self.tell(self._availability.advance(self._agenda.now))
            self._due = inf
            self._set_timer()
            while self._to_wake:
                self._to_wake.popitem()[0].wake_if_needed()

    def tell(self, events: Iterable[Event]) -> None:
        for event in events:
            is_link = isinstance(event.subject, str)
            if isinstance(event.subject, int):
                self._workers[event.subject].follow(event)
            for scheduler in self._schedulers if is_link else self._concerned[event.subject]:
                scheduler.observe(event)
                if event.kind != REPORTED:
                    self._to_wake[scheduler] = None
