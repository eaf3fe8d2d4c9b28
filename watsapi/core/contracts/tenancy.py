"""What a scheduler knows of the containers on a worker."""

from __future__ import annotations

from collections import Counter
from typing import Callable, Mapping, Sequence

from watsapi.core.cold_tasks import COLD, ColdTasks
from watsapi.core.contracts.task import GRACE_S, Task
from watsapi.core.functions import Census, Function


class Tenancy:
    """One worker's containers, as far as one scheduler knows of them.

    The worker writes a `log`, of which the entries up to the time `sent_by()` have reached the
    scheduler. By function, `kept` has the numbers of containers that its policy has set. `cold` has
    its tasks that wait for one. `pull_time` estimates the seconds that some bytes of an image take.
    """

    def __init__(
        self,
        functions: Mapping[str, Function],
        log: Sequence[Census],
        sent_by: Callable[[], float],
        pull_time: Callable[[int], float],
        cold: ColdTasks,
    ) -> None:
        self.functions, self._log, self._sent_by = functions, log, sent_by
        self._pull_time, self.cold = pull_time, cold
        self._own: Counter[str] = Counter()
        self.kept: dict[str, int | None] = {}
        self._heard: dict[str, Census] = {}
        self._read = 0

    def ready(self, name: str) -> int:
        """Return how many of a function's containers are known to be ready, and are to stay."""
        log = self._log
        if self._read < len(log):
            sent_by = self._sent_by() + GRACE_S
            while self._read < len(log) and log[self._read].time <= sent_by:
                self._heard[log[self._read].function] = log[self._read]
                self._read += 1
        ready, kept = self._heard[name].ready if name in self._heard else 0, self.kept.get(name)
        return ready if kept is None else min(ready, kept)

    def warm(self, name: str) -> int:
        """Return how many places in those containers our own tasks leave free."""
        function = self.functions.get(name)
        return max(self.ready(name) * function.concurrency - self._own[name], 0) if function else 0

    def book(self, task: Task, now: float) -> float:
        """Count a task as ours, and return the seconds until it should have a container."""
        self.cold.advance(now)
        delay = self.delay(task, 0.0)
        self._own[task.application] += 1
        return delay

    def release(self, task: Task, slot: int, now: float) -> int:
        """Count a task as gone. Return the slot that it was booked in, or has had since."""
        self.cold.advance(now)
        self._own[task.application] -= 1
        return self.cold.release(task) if slot == COLD else slot

    def delay(self, task: Task, runtime: float) -> float:
        """Estimate the seconds that a task would wait for a place in a container."""
        name = task.application
        function = self.functions.get(name)
        if function is None or self.warm(name):
            return 0.0
        kept, heard = self.kept.get(name), self._heard.get(name)
        in_line = runtime * (self._own[name] // (kept * function.concurrency)) if kept else 0.0
        if kept and self.ready(name) == kept:
            return in_line
        is_there = not function.image or (heard and heard.has_image)
        return in_line + function.start + (0 if is_there else self._pull_time(function.image))
