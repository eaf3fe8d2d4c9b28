"""Which scheduler core a run needs."""

from __future__ import annotations

from typing import Any, Iterable, Mapping, Sequence

from watsapi.core.dependencies import WorkflowScheduler
from watsapi.core.detection import LateScheduler
from watsapi.core.offloading import OffloadingScheduler
from watsapi.core.policy import Policy
from watsapi.core.scheduler import Scheduler
from watsapi.core.surroundings import Map
from watsapi.core.task import Task
from watsapi.core.worker import WorkerSpec


def scheduler_for(
    policy: Policy,
    workers: Sequence[WorkerSpec],
    tasks: Iterable[Task],
    map: Map | None,
    origins: Mapping[int, str],
    data: str | None,
    notice_after: float,
    **options: Any,
) -> Scheduler:
    """`data` is how the files of workflows travel, or None if there are no workflows."""
    if map is None and notice_after:
        return LateScheduler(policy, workers, tasks, delay=notice_after, **options)
    if map is None:
        return Scheduler(policy, workers, tasks, **options)
    if data is None:
        return OffloadingScheduler(policy, workers, tasks, map, origins, **options)
    direct = data == "direct"
    return WorkflowScheduler(policy, workers, tasks, map, origins, direct=direct, **options)
