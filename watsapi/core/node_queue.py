"""A node's queue, simulated or real: which of its jobs run now. It keeps to Python 3.5."""

from bisect import bisect_left
from collections import OrderedDict
from itertools import chain, count
from typing import (
    TYPE_CHECKING,
    Callable,
    Generic,
    Iterable,
    Iterator,
    NamedTuple,
    Optional,
    Sequence,
    TypeVar,
)

J = TypeVar("J")
# Needs may be over by this factor, so that ten tenths fit in whichever order they are added up.
ROUNDING = 1 + 1e-9
# Ranks that are this close differ only by rounding.
_TIE = 1e-8

# The `order` is "fifo", "priority", "edf" or "shortest". With `preempt`, a job takes the cores of
# those that rank lower. With `drop_late`, a job ends at its deadline.
Discipline = NamedTuple("Discipline", [("order", str), ("preempt", bool), ("drop_late", bool)])
FIFO = Discipline("fifo", False, False)
# What a queue knows of a job. A task has the same fields, and can stand for it.
Demand = NamedTuple(
    "Demand",
    [("needs", Sequence[float]), ("cores", int), ("priority", float), ("deadline", float)],
)
PLAIN = Demand((), 1, 0.0, float("inf"))

if TYPE_CHECKING:
    from watsapi.core.contracts.task import Task

    Asked = Demand | Task


class NodeQueue(Generic[J]):
    """The jobs of one node, which start in order as far as its `slots` and `resources` allow.

    No job passes one that waits. A node has a slot for each core, or any number if the cores share
    time. `busy` counts the slots in use. Other schedulers' jobs may hold the resources that a job's
    sender took to be free. The job then waits, or is refused. A job that was pre-empted waits
    again, and keeps its resources.
    """

    def __init__(
        self,
        slots: float,
        resources: Sequence[float] = (),
        refuses: bool = False,
        discipline: Discipline = FIFO,
    ) -> None:
        self.slots, self.resources, self.refuses = slots, resources, refuses
        self.discipline, self.busy = discipline, 0
        self.waiting = OrderedDict()  # type: OrderedDict[J, Asked]
        self.running = {}  # type: dict[J, Asked]
        self.ranking = None  # type: Ranking[J] | None
        if discipline.order != "fifo":
            self.ranking = Ranking(discipline.order)
        self._paused = {}  # type: dict[J, Asked]

    def admit(self, job: J, asked: "Asked", seconds: float = 0.0) -> bool:
        """Take in a job that is to compute for some `seconds`, unless it is refused."""
        if asked.needs and self.refuses:
            held = chain(self.running.values(), self.waiting.values())
            if not self._has_room(asked, held):
                return False
        self.waiting[job] = asked
        if self.ranking:
            self.ranking.add(job, asked, seconds)
        return True

    def expiry(self, asked: "Asked") -> float:
        """Return the time at which a job is to be dropped as late."""
        return asked.deadline if self.discipline.drop_late else float("inf")

    def preempt(self, now: float) -> "list[J]":
        """Return the jobs that are to pause, so that the next can start. They wait again."""
        ranking = self.ranking
        job = self._next() if self.discipline.preempt else None
        if ranking is None or job is None:
            return []
        lacking, victims = self.busy + self.waiting[job].cores - self.slots, []
        for other in ranking.behind(job, self.running, now) if lacking > 0 else ():
            victims.append(other)
            lacking -= self.running[other].cores
            if lacking <= 0:
                break
        if lacking > 0:
            return []
        for other in list(victims):  # A wide one may have made a lower one's cores needless.
            if lacking + self.running[other].cores <= 0:
                lacking += self.running[other].cores
                victims.remove(other)
        for other in victims:
            asked = self.waiting[other] = self._paused[other] = self.running.pop(other)
            self.busy -= asked.cores
            ranking.pause(other, now)
        return victims

    def start_next(self, now: float = 0.0) -> Optional[J]:
        """Return the job that is to start or go on now, if any. Call this until there is none."""
        job = self._next() if self.busy < self.slots else None
        if job is None or self.busy + self.waiting[job].cores > self.slots:
            return None
        asked = self.running[job] = self.waiting.pop(job)
        self.busy += asked.cores
        if self.ranking:
            self._paused.pop(job, None)
            self.ranking.start(job, now)
        return job

    def start_all(self, now: float) -> None:
        """Pause and start all that should be. This is for a copy, which computes nothing itself."""
        while self.preempt(now) or self.start_next(now):
            pass

    def remove(self, job: J) -> bool:
        """Let go of a job that has ended or is dropped, and tell whether it was here."""
        asked = self.running.pop(job, None)
        if asked is not None:
            self.busy -= asked.cores
        elif self.waiting.pop(job, None) is None:
            return False
        if self.ranking:
            self._paused.pop(job, None)
            self.ranking.remove(job)
        return True

    def _next(self) -> Optional[J]:
        """Return the first job. If that lacks resources, return one that paused with its own."""
        for job in self.ranking or self.waiting:
            asked = self.waiting[job]
            if not asked.needs or self.refuses or job in self._paused:
                return job
            if self._has_room(asked, chain(self.running.values(), self._paused.values())):
                return job
            return min(self._paused, key=self.ranking.rank, default=None) if self.ranking else None
        return None

    def _has_room(self, asked: "Asked", held: "Iterable[Asked]") -> bool:
        totals = map(sum, zip(asked.needs, *(other.needs for other in held)))
        return all(total <= has * ROUNDING for total, has in zip(totals, self.resources))


class Ranking(Generic[J]):
    """The order of a queue's jobs. It yields those that wait, from the first to the last.

    The least key ranks highest. Equal ones go by `turn`, which by default is their order of coming.
    """

    def __init__(self, order: str, turn: Optional[Callable[[J], int]] = None) -> None:
        arrivals = count()
        self._order, self._turn = order, turn or (lambda _: next(arrivals))
        self._known = {}  # type: dict[J, tuple[Asked, int]]
        self._left = {}  # type: dict[J, float]
        self._since = {}  # type: dict[J, float]
        # The jobs that wait, with the rank and the core-seconds of each.
        self._jobs = []  # type: list[J]
        self._ranks = []  # type: list[tuple[float, float]]
        self._work = []  # type: list[float]

    def __iter__(self) -> Iterator[J]:
        return iter(self._jobs)

    def key(self, asked: "Asked", seconds: float) -> float:
        if self._order == "shortest":
            return seconds
        return {"priority": -asked.priority, "edf": asked.deadline}.get(self._order, 0.0)

    def left(self, job: J, now: float) -> float:
        """Return the seconds that a job should still take, by its stated work."""
        return max(self._left[job] - (now - self._since.get(job, now)), 0.0)

    def stint(self, job: J) -> "tuple[float, float]":
        """Return when a running job last began to run, and when it should end."""
        return self._since[job], self._since[job] + self._left[job]

    def rank(self, job: J, now: float = 0.0) -> "tuple[float, float]":
        asked, turn = self._known[job]
        return self.key(asked, self.left(job, now)), turn

    def behind(self, job: J, running: Iterable[J], now: float) -> "list[J]":
        """Return the running jobs whose key is clearly above a waiting one's, the lowest first."""
        key = self.rank(job)[0] + _TIE
        ranks = [(self.rank(other, now), other) for other in running]
        return [other for rank, other in sorted(ranks, reverse=True) if rank[0] > key]

    def ahead_of(self, key: float, most: int) -> "tuple[list[J], float]":
        """Return the first jobs that wait ahead of a new one, and the core-seconds of the rest."""
        place = bisect_left(self._ranks, (key, float("inf")))
        return self._jobs[: min(place, most)], sum(self._work[most:place])

    def add(self, job: J, asked: "Asked", seconds: float) -> None:
        self._known[job], self._left[job] = (asked, self._turn(job)), seconds
        self._wait(job)

    def start(self, job: J, now: float) -> None:
        self._stop_waiting(job)
        self._since[job] = now

    def pause(self, job: J, now: float) -> None:
        self._left[job] = self.left(job, now)
        del self._since[job]
        self._wait(job)

    def remove(self, job: J) -> None:
        if self._since.pop(job, None) is None:
            self._stop_waiting(job)
        del self._known[job], self._left[job]

    def _wait(self, job: J) -> None:
        rank = self.rank(job)
        place = bisect_left(self._ranks, rank)
        self._jobs.insert(place, job)
        self._ranks.insert(place, rank)
        self._work.insert(place, self._left[job] * self._known[job][0].cores)

    def _stop_waiting(self, job: J) -> None:
        place = bisect_left(self._ranks, self.rank(job))
        del self._jobs[place], self._ranks[place], self._work[place]
