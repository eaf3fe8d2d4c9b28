"""Make a real node's jobs last as long as they would on slower cores."""

import time
from typing import Generic, TypeVar

from watsapi.platforms.sharing import ProcessorSharing

J = TypeVar("J")


class Pacing(Generic[J]):
    """The seconds for which jobs are still to be held, which run down on this node's clock.

    Jobs share the cores, and those work at a `level`, which is a share of their top speed. `lag` is
    how many seconds the levels so far have cost. All of this was last worked out at `updated`.
    """

    def __init__(self, cores: int) -> None:
        self.level, self.lag, self.updated = 1.0, 0.0, 0.0
        self._sharing = ProcessorSharing(cores)  # type: ProcessorSharing[J]

    def holds(self, job: J) -> bool:
        return job in self._sharing.jobs

    def seconds_to_next_end(self) -> float:
        """Return how long it takes until some job's time is up. At least one must be held."""
        return self._sharing.first()[1] / self.level

    def set_level(self, level: float) -> None:
        self.catch_up()
        self.level = level

    def extend(self, job: J, seconds: float, cores: int) -> None:
        """Hold a job on some cores for so many more seconds at the top speed."""
        self.catch_up()
        self._sharing.add(job, seconds + self._sharing.remove(job), cores)

    def remove(self, job: J) -> float:
        """Stop holding a job, and return the seconds at the top speed that it had left."""
        self.catch_up()
        return self._sharing.remove(job)

    def catch_up(self) -> None:
        """Let the time since the last update pass, and let go of the jobs whose time is up."""
        now = time.monotonic()
        passed, self.updated = now - self.updated, now
        self.lag += passed * (1 - self.level)
        passed *= self.level
        while self._sharing.jobs:
            job, seconds = self._sharing.first()
            self._sharing.run_for(min(seconds, passed))
            if seconds > passed:
                return
            self._sharing.remove(job)
            passed -= seconds
