"""How much of a worker's memory one scheduler's calls and orders take."""

from __future__ import annotations

from collections import Counter

from watsapi.core.functions import Function
from watsapi.core.node_queue import ROUNDING


class Occupancy:
    """The scheduler's `calls` on a worker with some `ram`, and the containers that it has `kept`.

    Both are by function. Idle containers do not count unless they are kept, as they make room.
    """

    def __init__(self, ram: float) -> None:
        self.calls: Counter[str] = Counter()
        self.kept: dict[str, int | None] = {}
        self._flops: dict[str, float] = {}
        # The memory that is not kept, how much of it the other calls ask for, and those calls'
        # flops times their shares of a container's memory.
        self._room, self._asked, self._byte_flops = ram * ROUNDING, 0.0, 0.0

    def add(self, function: Function, calls: int, flops: float) -> None:
        """Count some more calls and their flops, or some fewer."""
        self._count(function, -1)
        self.calls[function.name] += calls
        self._flops[function.name] = self._flops.get(function.name, 0.0) + flops
        self._count(function, 1)

    def keep(self, function: Function, number: int | None) -> None:
        self._count(function, -1)
        self.kept[function.name] = number
        self._count(function, 1)

    def is_full_for(self, function: Function) -> bool:
        """Tell whether one more call would have to wait for memory."""
        needs_another = self.calls[function.name] % function.concurrency == 0
        return bool(function.ram) and self._asked + needs_another * function.ram > self._room

    def flops_ahead(self, function: Function) -> float:
        """Return the flops of all calls, spread evenly over the places that the memory holds."""
        containers = max(self._room // function.ram, 1)
        return max(self._byte_flops, 0.0) / (containers * function.ram)

    def _count(self, function: Function, sign: int) -> None:
        name, ram, kept = function.name, sign * function.ram, self.kept.get(function.name)
        if kept is None:
            self._asked += ram * -(-self.calls[name] // function.concurrency)
            self._byte_flops += ram * self._flops.get(name, 0.0) / function.concurrency
        else:
            self._room -= ram * kept
