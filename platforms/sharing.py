"""Processor sharing, for simulated and paced nodes alike. It keeps to Python 3.5 syntax."""

from heapq import heappop, heappush
from itertools import count
from typing import Generic, TypeVar

J = TypeVar("J")


class ProcessorSharing(Generic[J]):
    """Jobs share the cores equally, and none gets more than one. Work is in seconds on a core.

    Every job gains work at the same rate, so one count of it says when each is done.
    """

    def __init__(self, cores: int) -> None:
        self.jobs = set()  # type: set[J]
        self._cores, self._gained = cores, 0.0
        self._ends = []  # type: list[tuple[float, int, J]]
        self._order = count()

    def add(self, job: J, seconds: float) -> None:
        if not self.jobs:
            self._gained, self._ends = 0.0, []
        self.jobs.add(job)
        heappush(self._ends, (self._gained + seconds, next(self._order), job))

    def run_for(self, seconds: float) -> None:
        """Let time pass, in which no job ends."""
        sharing = len(self.jobs)
        self._gained += seconds if sharing <= self._cores else seconds * self._cores / sharing

    def first(self) -> "tuple[J, float]":
        """Return the job that will end first, and in how many seconds. There must be one."""
        while self._ends[0][2] not in self.jobs:
            heappop(self._ends)
        end, _, job = self._ends[0]
        sharing, left = len(self.jobs), end - self._gained
        return job, left if sharing <= self._cores else left * sharing / self._cores
