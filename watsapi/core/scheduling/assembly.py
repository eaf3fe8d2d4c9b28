"""Put a scheduler together from its parts, alike for a simulation and for a real node."""

from __future__ import annotations

from typing import Any, Iterable, NamedTuple, Sequence

from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import WorkerSpec
from watsapi.core.outlook import Outlook, Tariffs
from watsapi.core.scheduling.delays import Delays
from watsapi.core.scheduling.dependencies import Dependencies
from watsapi.core.scheduling.detection import Detection
from watsapi.core.scheduling.origins import Origins
from watsapi.core.scheduling.scheduler import Scheduler
from watsapi.core.surroundings import Map


class SchedulerSetup(NamedTuple):
    """What one scheduler is told before a run. Most fields are the arguments of `Scheduler`.

    `origins` has the index and the name of the workers whose tasks it may get, and `sources` the
    names of all such nodes. `data` is how the files of workflows travel, or None without any.
    """

    number: int
    node: str
    site: str
    host: int | None
    workers: Sequence[WorkerSpec]
    origins: Sequence[tuple[int, str]]
    sources: Sequence[str]
    rounds: bool
    resubmit: int
    logs: bool
    notice_after: float
    delay: float
    data: str | None
    counts_traffic: bool
    horizon: float
    tariffs: Tariffs

    @property
    def concerned(self) -> set[int]:
        """The workers whose failures and departures it must hear of."""
        indices = {spec.index for spec in self.workers} | {index for index, _ in self.origins}
        return indices if self.host is None else indices | {self.host}

    def assemble(
        self, policy: Policy, tasks: Iterable[Task], map: Map | None, seed: int, **news: Any
    ) -> Scheduler:
        """Return the scheduler. `news` has its arguments that say what it hears, and when."""
        dependencies = None
        if map and self.data:
            dependencies = Dependencies(map, self.node, self.number, direct=self.data == "direct")
        return Scheduler(
            policy,
            self.workers,
            tasks,
            index=self.number,
            node=self.node,
            site=self.site,
            host=self.host,
            rounds=self.rounds,
            resubmit=self.resubmit,
            logs=self.logs,
            counts_traffic=self.counts_traffic,
            horizon=self.horizon,
            outlook=Outlook(self.tariffs, seed),
            origins=Origins(map, dict(self.origins), self.sources) if map else None,
            dependencies=dependencies,
            detection=Detection(self.notice_after) if self.notice_after else None,
            delays=Delays(self.delay) if self.delay else None,
            **news,
        )
