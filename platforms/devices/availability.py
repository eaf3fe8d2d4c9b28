"""When workers and links are down, merged with the comings and goings of devices."""

from __future__ import annotations

from collections import defaultdict
from heapq import heappop, heappush
from itertools import count, takewhile
from math import inf
from random import Random
from typing import Iterator, Mapping, NamedTuple, Sequence

from watsapi.core.events import FAILED, PATIENCE_S, REPAIRED, Event
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.devices.population import Population


class Outage(NamedTuple):
    """The failures of a worker, by its index, or of a link, by its name.

    `changes` has (time, whether it is down from then on) pairs, which repeat if there is a
    `period`. Or else times up and down are exponential, and depend on the seed and `name` alone.
    All changes come a `delay` later.
    """

    subject: int | str
    name: str
    changes: Sequence[tuple[float, bool]] = ()
    period: float = 0.0
    mtbf: float = 0.0
    mttr: float = 0.0
    delay: float = 0.0

    def timeline(self, seed: int) -> Iterator[tuple[float, bool]]:
        return ((time + self.delay, is_down) for time, is_down in self._changes(seed))

    def changes_before(self, end: float, seed: int) -> Iterator[tuple[float, bool]]:
        return takewhile(lambda change: change[0] < end, self.timeline(seed))

    def _changes(self, seed: int) -> Iterator[tuple[float, bool]]:
        rng, time = Random(f"failure/{seed}/{self.name}"), 0.0
        while self.mtbf:
            time += rng.expovariate(1 / self.mtbf)
            yield time, True
            time += rng.expovariate(1 / self.mttr)
            yield time, False
        for turn in count() if self.period else [0]:
            yield from ((turn * self.period + at, is_down) for at, is_down in self.changes)


def switches(outages: Sequence[Outage], seed: int, end: float) -> list[tuple[float, str, bool]]:
    """Return a (time, cause, is down) row for each change of some outages before some time."""
    return [
        (time, f"{FAILED} {index}", is_down)
        for index, outage in enumerate(outages)
        for time, is_down in outage.changes_before(end, seed)
    ]


class Availability:
    """All the events of a run that no task causes. A shell calls `advance` at `next_event`."""

    def __init__(
        self, devices: Mapping[int, DeviceSpec], outages: Sequence[Outage], seed: int
    ) -> None:
        self.population = Population(devices, seed)
        self._outages, self._timelines = outages, [outage.timeline(seed) for outage in outages]
        self._changes: list[tuple[float, bool, int]] = []
        self._coming: set[int] = set()
        # Since when each outage of a subject has kept it down.
        self._down: defaultdict[int | str, dict[int, float]] = defaultdict(dict)
        for index in range(len(outages)):
            self._expect(index)

    @property
    def next_event(self) -> float:
        return min(self._changes[0][0] if self._changes else inf, self.population.next_event)

    def advance(self, now: float) -> Iterator[Event]:
        while self._changes and self._changes[0][0] <= now:
            _, is_up, index = heappop(self._changes)
            self._expect(index)
            outage = self._outages[index]
            causes = self._down[outage.subject]
            was_down = bool(causes)
            if is_up:
                causes.pop(index, None)
            else:
                causes.setdefault(index, now)
                if index not in self._coming and isinstance(outage.subject, int):
                    self.population.retire(outage.subject, now)
            if bool(causes) != was_down:
                if isinstance(outage.subject, int):
                    self.population.switch(outage.subject, now, not causes)
                yield Event(now, FAILED if causes else REPAIRED, outage.subject)
        yield from self.population.advance(now)

    def retire(self, worker: int, now: float) -> None:
        """Keep a worker that was really lost from being repaired, or from joining again."""
        self._down[worker][-1] = now
        self.population.retire(worker, now)

    def may_improve(self, last_active: float, now: float) -> bool:
        """Tell whether tasks, held since `last_active`, should wait for a repair or a device."""
        waited = now - last_active
        for causes in list(self._down.values()):  # The watchdog's thread asks too.
            for index, since in causes.copy().items():
                if index in self._coming:
                    recurs = self._outages[index].mtbf or self._outages[index].period
                    if not recurs or since <= last_active or waited < PATIENCE_S:
                        return True
        return self.population.may_join(last_active, now)

    def _expect(self, index: int) -> None:
        outage = self._outages[index]
        is_never_up = all(is_down for _, is_down in outage.changes)
        is_for_good = outage.period and is_never_up and index in self._coming
        self._coming.discard(index)
        for time, is_down in () if is_for_good else self._timelines[index]:
            heappush(self._changes, (time, not is_down, index))
            self._coming.add(index)
            break
