"""Tell a run that is on its way from one in which only simulated time moves."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from watsapi.platforms.devices.availability import Availability
from watsapi.simulation.tasks.scheduler import SchedulerActor


class Progress:
    """What the watchdog sees of a run, from its own thread. `disturb` brings failures and moves.

    Passing time is progress only on the way to something that was awaited at the last look too:
    an arrival, a timer, or the end of a job or a transfer. So is the wait for a certain repair.
    """

    def __init__(
        self,
        schedulers: Sequence[SchedulerActor],
        availability: Availability,
        disturb: Callable[[Any], None],
    ) -> None:
        self._cores = [own.core for own in schedulers]
        self._agenda = schedulers[0].agenda
        self._availability, self._disturb = availability, disturb
        self._awaited, self._time = set[object](), 0.0

    def pulse(self) -> object:
        counts, before = [core.progress for core in self._cores], self._awaited
        self._awaited = {*self._agenda.awaited(self._disturb), *(arrival for *_, arrival in counts)}
        last_active = max(core.last_active for core in self._cores)
        if before & self._awaited - {inf} or self._availability.may_improve(last_active, inf):
            self._time = self._agenda.now
        return self, self._time, counts

    def state(self) -> str:
        waiting, under_way, *_ = map(sum, zip(*(c.progress for c in self._cores), strict=True))
        return (
            f", at {self._agenda.now:.6g} s of simulated time "
            f"(tasks waiting: {waiting:,}, under way: {under_way:,})"
        )
