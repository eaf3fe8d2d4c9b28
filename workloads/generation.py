"""Turn a scenario's applications and a seed into the tasks of a run."""

from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from watsapi.errors import suggestion
from watsapi.scenario.clock import Zeros
from watsapi.scenario.limits import MAX_TASKS
from watsapi.scenario.schema import Scenario
from watsapi.workloads.application_tasks import ApplicationTasks
from watsapi.workloads.arrivals import Presence
from watsapi.workloads.origins import deal_origins
from watsapi.workloads.payloads import payloads_of
from watsapi.workloads.taskset import TaskSet
from watsapi.workloads.work import work_of


class TaskSource:
    """Reads the workloads' files once, and draws the tasks of each run.

    `count` is how many there are, or with a duration, about how many. Files in clock time count
    from their `zeros`, or else from their own start.
    """

    def __init__(
        self, scenario: Scenario, zeros: Zeros | None = None, presence: Presence | None = None
    ) -> None:
        self._scenario = scenario
        self.payloads = payloads_of(scenario)
        self.work = work_of(scenario)
        self.parts: list[ApplicationTasks] = []
        for key, origins in deal_origins(scenario).items():
            workload = scenario.workload_tables[key]
            if workload.origin and not (origins or workload.trace or workload.calls):
                problem = f"is too small to give {workload.name} an origin, so it has no tasks."
                scenario.warn(f"{key}.share", problem)
                continue
            origins = origins or scenario.origins_of(key)
            self.parts.append(
                ApplicationTasks(scenario, key, origins, self.payloads, zeros or {}, presence or {})
            )
        self.knows_flops = not any(part.workload.is_unmeasured for part in self.parts)
        self.has_needs = any(part.has_needs for part in self.parts)
        self.has_deadlines = any(part.has_deadlines for part in self.parts)
        self.may_be_wide = any(part.may_be_wide for part in self.parts)
        self.has_kinds = any(part.kinds for part in self.parts)
        self.has_runtimes = any(part.workload.runtimes for part in self.parts)
        self.functions = {n: own for part in self.parts for n, own in part.functions.items()}
        self.count = sum(part.count for part in self.parts)
        self._most: int | None = None
        self._at_once, self._origin = False, ""
        names = {name for part in self.parts for name in part.names}
        for key in "kernels", "commands":
            for name in getattr(scenario.workload, key).keys() - names:
                problem = f"no task or kind is {name!r}. {suggestion(name, sorted(names))}"
                raise scenario.error(f"workload.{key}", problem)
        if self.count > MAX_TASKS:
            raise scenario.error(
                "workloads", f"have over {MAX_TASKS:,} tasks, the limit. Cut them."
            )
        if scenario.workload.warmup >= self.count:
            raise scenario.error("workload.warmup", f"leaves none of {self.count} tasks. Lower it.")
        ends = [part.workload.duration or np.inf for part in self.parts]
        if scenario.workload.warmup_time >= max(ends):
            raise scenario.error("workload.warmup_time", "is not below the duration. Lower it.")
        for part in self.parts:  # A task that lacks a runtime is refused before any run.
            if part.workload.runtimes or isinstance(part.workload.workflow, str):
                part.draw(scenario.seed, with_needs=False)

    def first(self, count: int) -> Self:
        """Return a source of the first `count` tasks at most."""
        part = copy(self)
        part.count = part._most = min(count, self.count)
        return part

    def first_batch(self, count: int, origin: str = "") -> Self:
        """Return a source of the first `count` tasks, all at time 0 and without containers.

        If an `origin` is given, all the tasks arise there.
        """
        batch = self.first(count)
        batch._at_once, batch._origin, batch.functions = True, origin, {}
        return batch

    def fills(self, column: str) -> bool:
        """Tell whether traces have a value for every task in a column."""
        return all(part.fills(column) for part in self.parts)

    def draw(self, seed: int) -> TaskSet:
        parts = [part.draw(seed, with_needs=self.has_needs) for part in self.parts]
        tasks = TaskSet.merged(parts, self._most)
        if self._at_once and not len(tasks):
            raise self._scenario.error(
                "workload.duration", f"no task arrives with seed {seed}. Raise it."
            )
        if self._origin:
            tasks = replace(tasks, origin=np.full(len(tasks), self._origin, object))
        if self._at_once:
            return replace(
                tasks, arrival=0 * tasks.arrival, deadline=tasks.deadline - tasks.arrival
            )
        return tasks
