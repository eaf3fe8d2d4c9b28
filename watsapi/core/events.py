"""What happens to workers and links during a run, as models emit it and schedulers hear it."""

from __future__ import annotations

from typing import NamedTuple

from watsapi.core.worker import Report

# A device is also LEFT or DEPLETED, as in the status of the attempts that go with it.
JOINED, REPORTED, FAILED, REPAIRED = "joined", "reported", "failed", "repaired"


class Event(NamedTuple):
    """`subject` is a worker's index or a link's name. With `works_on`, a device keeps its tasks."""

    time: float
    kind: str
    subject: int | str
    report: Report | None = None
    works_on: bool = False


class Change(NamedTuple):
    """A worker is lost to a scheduler for some `cause`, or with none is back.

    With an `origin`, this concerns only the tasks from there.
    """

    worker: int
    cause: str = ""
    works_on: bool = False
    origin: str = ""
