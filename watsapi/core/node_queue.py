"""A node's queue, simulated or real: which of its jobs run now. It keeps to Python 3.5."""

from collections import OrderedDict
from itertools import chain
from typing import Generic, Iterable, Optional, Sequence, TypeVar

J = TypeVar("J")
# A scheduler adds up the same needs in another order.
_ROUNDING = 1 + 1e-9


class NodeQueue(Generic[J]):
    """Jobs start in the order of their delivery, as far as the `slots` and `resources` allow.

    A node has a slot for each core, or any number if they share time. Other schedulers' jobs may
    hold the resources that a job's sender took to be free. It then waits, or is refused.
    """

    def __init__(
        self, slots: float, resources: Sequence[float] = (), refuses: bool = False
    ) -> None:
        self.slots, self.resources, self.refuses = slots, resources, refuses
        # Each job's needs.
        self.waiting = OrderedDict()  # type: OrderedDict[J, Sequence[float]]
        self.running = {}  # type: dict[J, Sequence[float]]

    def admit(self, job: J, needs: Sequence[float]) -> bool:
        """Take a job in, and tell whether it was not refused."""
        if needs and self.refuses:
            held = chain(self.running.values(), self.waiting.values())
            if not self._has_room(needs, held):
                return False
        self.waiting[job] = needs
        return True

    def start_next(self) -> Optional[J]:
        """Return the job that is to start now, if any. Call this again until there is none."""
        if len(self.running) < self.slots:
            for job, needs in self.waiting.items():
                if needs and not (self.refuses or self._has_room(needs, self.running.values())):
                    break
                self.running[job] = self.waiting.pop(job)
                return job
        return None

    def remove(self, job: J) -> bool:
        """Let go of a job that has ended or is dropped, and tell whether it was here."""
        return self.running.pop(job, None) is not None or self.waiting.pop(job, None) is not None

    def _has_room(self, needs: Sequence[float], held: Iterable[Sequence[float]]) -> bool:
        totals = map(sum, zip(needs, *held))
        return all(total <= has * _ROUNDING for total, has in zip(totals, self.resources))
