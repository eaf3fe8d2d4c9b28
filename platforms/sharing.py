"""Processor sharing, for simulated and paced nodes alike. It keeps to Python 3.5 syntax."""

from heapq import heappop, heappush
from itertools import count
from typing import Generic, TypeVar

J = TypeVar("J")


class ProcessorSharing(Generic[J]):
    """Jobs share the cores equally, and none gets more than its width. Work is in seconds.

    Every job gains work at the same rate, so one count of it says when each is done.
    """

    def __init__(self, cores: int) -> None:
        # Each job's end, its turn and its width.
        self.jobs = {}  # type: dict[J, tuple[float, int, int]]
        self._cores, self._gained, self._sharing = cores, 0.0, 0
        self._ends = []  # type: list[tuple[float, int, J]]
        self._order = count()

    def add(self, job: J, seconds: float, width: int = 1) -> None:
        if not self.jobs:
            self._gained, self._ends = 0.0, []
        end, turn = self._gained + seconds, next(self._order)
        self.jobs[job] = end, turn, width
        self._sharing += width
        heappush(self._ends, (end, turn, job))

    def left(self, job: J) -> float:
        return self.jobs[job][0] - self._gained if job in self.jobs else 0.0

    def remove(self, job: J) -> float:
        """Take a job out, if it is there, and return the seconds that it has left."""
        end, _, width = self.jobs.pop(job, (self._gained, 0, 0))
        self._sharing -= width
        return end - self._gained

    def run_for(self, seconds: float) -> None:
        """Let time pass, in which no job ends."""
        sharing = self._sharing
        self._gained += seconds if sharing <= self._cores else seconds * self._cores / sharing

    def first(self) -> "tuple[J, float]":
        """Return the job that will end first, and in how many seconds. There must be one."""
        end, turn, job = self._ends[0]
        while job not in self.jobs or self.jobs[job][1] != turn:
            heappop(self._ends)
            end, turn, job = self._ends[0]
        sharing, left = self._sharing, end - self._gained
        return job, left if sharing <= self._cores else left * sharing / self._cores
