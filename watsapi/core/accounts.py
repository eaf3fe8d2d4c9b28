"""The account of a node's state over time, from which utilisation, energy and cost follow."""

from __future__ import annotations

from typing import NamedTuple


def draw(idle: float, busy: float, load: float) -> float:
    """Return what a node that is on draws with a share `load` of its cores busy.

    That is its power in watts, or the pace at which its battery drains.
    """
    return idle + (busy - idle) * load


class Usage(NamedTuple):
    """The seconds that a node was on, and those that all its cores together would have been busy.

    A node with four cores of which one computes for 8 s has 2 `busy_s`.
    """

    on_s: float = 0.0
    busy_s: float = 0.0

    def joules(self, idle: float, busy: float) -> float:
        """Return its energy, from its power when idle and with all cores busy."""
        return self.on_s and self.on_s * draw(idle, busy, self.busy_s / self.on_s)


class Account:
    """A node's state, and its `Usage` so far. It is on from time 0, and off while it is down.

    Its `load` is the share of its cores that are busy now. Further jobs only share those.
    """

    def __init__(self, cores: int = 1) -> None:
        self.cores, self.jobs, self.load, self.is_on = cores, 0, 0.0, True
        self._since = self._on_s = self._busy_s = 0.0

    def work(self, now: float, jobs: int) -> None:
        """Note how many jobs it computes from now on."""
        if now > self._since:
            seconds, self._since = (now - self._since) * self.is_on, now
            self._on_s += seconds
            self._busy_s += seconds * self.load
        self.jobs, self.load = jobs, 1.0 if jobs >= self.cores else jobs / self.cores

    def switch(self, now: float, is_on: bool) -> None:
        self.work(now, self.jobs)
        self.is_on = is_on

    def usage(self, now: float) -> Usage:
        self.work(now, self.jobs)
        return Usage(self._on_s, self._busy_s)
