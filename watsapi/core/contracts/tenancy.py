"""What a scheduler knows of the containers on a worker."""

from __future__ import annotations

from typing import Callable, Mapping, Sequence

from watsapi.core.cold_tasks import COLD, ColdTasks
from watsapi.core.contracts.task import GRACE_S, Task
from watsapi.core.functions import Census, Function
from watsapi.core.occupancy import Occupancy


class Tenancy:
    """One worker's containers, as far as one scheduler knows of them.

    The worker writes a `log`, of which the entries up to the time `sent_by()` have reached the
    scheduler. `cold` has the scheduler's tasks that wait for a container. `pull_time` estimates the
    seconds that some bytes of an image take. Where a method takes `since`, that is the time from
    which the worker is on.
    """

    def __init__(
        self,
        functions: Mapping[str, Function],
        log: Sequence[Census],
        sent_by: Callable[[], float],
        pull_time: Callable[[int], float],
        cold: ColdTasks,
        ram: float,
    ) -> None:
        self.functions, self._log, self._sent_by = functions, log, sent_by
        self._pull_time, self.cold, self._own = pull_time, cold, Occupancy(ram)
        self._heard: dict[str, Census] = {}
        self._read = 0
        # By function, when its pull should end, and when its newest container should be ready.
        self._pulls: dict[str, float] = {}
        self._starts: dict[str, float] = {}
        self._last_start = 0.0

    def ready(self, name: str) -> int:
        """Return how many of a function's containers are known to be ready, and are to stay."""
        log = self._log
        if self._read < len(log):
            sent_by = self._sent_by() + GRACE_S
            while self._read < len(log) and log[self._read].time <= sent_by:
                census = self._heard[log[self._read].function] = log[self._read]
                if not census.is_pulling:
                    self._pulls.pop(census.function, None)
                self._read += 1
        ready = self._heard[name].ready if name in self._heard else 0
        kept = self._own.kept.get(name)
        return ready if kept is None else min(ready, kept)

    def warm(self, name: str) -> int:
        """Return how many places in those containers our own tasks leave free."""
        function, calls = self.functions.get(name), self._own.calls[name]
        return max(self.ready(name) * function.concurrency - calls, 0) if function else 0

    def delay(self, task: Task, runtime: float, speed: float, since: float) -> float:
        """Estimate the seconds that a task would wait for a place in a container."""
        name, own = task.application, self._own
        function = self.functions.get(name)
        if function is None or self.warm(name):
            return 0.0
        kept, in_line = own.kept.get(name), 0.0
        if kept:
            in_line = runtime * (own.calls[name] // (kept * function.concurrency))
        elif own.is_full_for(function):
            in_line = own.flops_ahead(function) / speed
        return in_line + self._start(function, since)

    def book(self, task: Task, now: float, since: float) -> float:
        """Count a task as ours, and return the seconds that it waits for a pull and a start."""
        self.cold.advance(now)
        function, start = self.functions.get(task.application), 0.0
        if function:
            if not self.warm(function.name):
                start = self._start(function, since)
                if not self._own.is_full_for(function):
                    self._expect(function, since, start)
            self._own.add(function, 1, task.flops)
        return start

    def release(self, task: Task, slot: int, now: float) -> int:
        """Count a task as gone. Return the slot that it was booked in, or has had since."""
        self.cold.advance(now)
        if task.application in self.functions:
            self._own.add(self.functions[task.application], -1, -task.flops)
        return self.cold.release(task) if slot == COLD else slot

    def keep(self, function: Function, number: int | None, since: float) -> None:
        """Note the order to keep so many containers, or with None to go by demand again."""
        had = max(self.ready(function.name), self._own.kept.get(function.name) or 0)
        if number and number > had:
            self._expect(function, since, self._pull(function, since) + function.start)
        self._own.keep(function, number)

    def _expect(self, function: Function, since: float, start: float) -> None:
        """Note that a container should be ready after some seconds of pull and `start`."""
        pull = self._pull(function, since)
        if pull:
            self._pulls[function.name] = since + pull
        self._starts[function.name] = since + start
        self._last_start = max(self._last_start, since + start)

    def _start(self, function: Function, since: float) -> float:
        """Estimate the seconds of pulling and of starting that one more call would wait for."""
        name, own = function.name, self._own
        calls, kept, ready = own.calls[name], own.kept.get(name), self.ready(name)
        if kept and ready == kept:
            return 0.0
        left = self._starts.get(name, 0.0) - since
        if not kept and own.is_full_for(function):
            ahead = max(self._last_start - since, 0.0)
            return ahead if calls else ahead + self._pull(function, since) + function.start
        if left > 0 and (kept or calls % function.concurrency):  # It joins one that is starting.
            return left
        return self._pull(function, since) + function.start

    def _pull(self, function: Function, since: float) -> float:
        """Estimate the seconds until the image is there. A worker pulls one at a time."""
        name = function.name
        if not function.image or (name in self._heard and self._heard[name].has_image):
            return 0.0
        if self._pulls.get(name, since) > since:
            return self._pulls[name] - since
        return max([since, *self._pulls.values()]) - since + self._pull_time(function.image)
