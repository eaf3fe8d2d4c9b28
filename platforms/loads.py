"""The load that a worker reports, simulated or real. It keeps to Python 3.5 syntax."""

from operator import add, sub
from typing import Sequence


class LoadMeter:
    """Adds up a worker's tasks. `total` has their number, flops and cores, and their needs.

    `parts` has the same for each scheduler that sent some.
    """

    def __init__(self) -> None:
        self.total = (0.0, 0.0, 0.0)  # type: Sequence[float]
        self.parts = {}  # type: dict[int, Sequence[float]]

    def add(self, scheduler: int, flops: float, cores: int, needs: Sequence[float]) -> None:
        amounts, own = (1.0, flops * cores, cores, *needs), self.parts.get(scheduler)
        self.total = tuple(map(add, self.total, amounts)) if self.parts else amounts
        self.parts[scheduler] = tuple(map(add, own, amounts)) if own else amounts

    def remove(self, scheduler: int, flops: float, cores: int, needs: Sequence[float]) -> None:
        amounts, own = (1.0, flops * cores, cores, *needs), self.parts.pop(scheduler)
        self.total = tuple(map(sub, self.total, amounts))
        if own[0] > 1:
            self.parts[scheduler] = tuple(map(sub, own, amounts))
