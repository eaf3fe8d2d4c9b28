"""What happens to workers and links during a run, as models emit it and schedulers hear it."""

from __future__ import annotations

from typing import NamedTuple

from watsapi.core.contracts.task import DEPLETED, LEFT, WORKER_DIED
from watsapi.core.contracts.worker import Report

# A device is also LEFT or DEPLETED, as in the status of the attempts that go with it.
JOINED, REPORTED, FAILED, REPAIRED = "joined", "reported", "failed", "repaired"
RECHARGED = "recharged"
# A device that its transfers follow has gone straight from one access point to another.
MOVED = "moved"
# How long tasks wait for a worker or a timer that may never come.
PATIENCE_S = 3600.0
_CAUSES = {JOINED: LEFT, LEFT: LEFT, DEPLETED: DEPLETED, RECHARGED: DEPLETED}


class Event(NamedTuple):
    """Something that happens to a `subject`, which is a worker's index or a link's name.

    With `works_on`, a device that leaves keeps its tasks.
    """

    time: float
    kind: str
    subject: int | str
    report: Report | None = None
    works_on: bool = False

    @property
    def is_return(self) -> bool:
        return self.kind in (JOINED, REPAIRED, RECHARGED)

    @property
    def cause(self) -> str:
        """What keeps the subject away from now on, or did until now."""
        return _CAUSES.get(self.kind, WORKER_DIED)

    @property
    def takes_containers(self) -> str:
        """The cause for which a worker's containers end or may start again, or else ""."""
        return {
            FAILED: "failure",
            REPAIRED: "failure",
            DEPLETED: "battery",
            RECHARGED: "battery",
        }.get(self.kind, "")


class Change(NamedTuple):
    """The news that a worker is lost to a scheduler for some `cause`, or is back if that is empty.

    With an `origin`, this concerns only the tasks from there. With `works_on`, the worker keeps the
    tasks that it has.
    """

    worker: int
    cause: str = ""
    works_on: bool = False
    origin: str = ""
