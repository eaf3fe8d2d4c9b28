"""List schedulers for workflows. Each ranks the tasks, and then books them one by one."""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Iterator, Mapping

from watsapi.core.contracts.planning import Planner
from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.timetable import Timetable, Workflow
from watsapi.core.contracts.worker import Worker
from watsapi.policies.contention import ContendedTimetable


class Costs:
    """The papers' means over the workers: `runtime` of each task, and `transfer` of each edge."""

    def __init__(self, workflow: Workflow, workers: list[Worker]) -> None:
        latency, per_byte = workflow.mean_way(workers)
        self.workflow = workflow
        self.runtime = {t.id: sum([w.runtime(t) for w in workers]) / len(workers) for t in workflow}
        self.transfer = {
            (parent, task.id): latency + size * per_byte
            for task in workflow
            for parent, size in workflow.inputs(task).items()
        }

    def upward_ranks(self) -> dict[int, float]:
        """Return the longest way from each task's start to the end of the workflow."""
        ranks: dict[int, float] = {}
        for task in reversed(self.workflow.tasks):
            ways = (self.transfer[task.id, child] + ranks[child] for child in task.children)
            ranks[task.id] = self.runtime[task.id] + max(ways, default=0.0)
        return ranks

    def downward_ranks(self) -> dict[int, float]:
        """Return the longest way from the start of the workflow to each task's start."""
        ranks: dict[int, float] = {}
        for task in self.workflow:
            ways = (ranks[p] + self.runtime[p] + self.transfer[p, task.id] for p in task.parents)
            ranks[task.id] = max(ways, default=0.0)
        return ranks


def by_priority(workflow: Workflow, priority: Mapping[int, float]) -> Iterator[Task]:
    """Yield, again and again, the task of highest priority whose parents have all been yielded."""
    unmet = {task.id: len(task.step.parents) for task in workflow}
    ready = sorted((-priority[id], id) for id, count in unmet.items() if not count)
    while ready:
        task = workflow[heappop(ready)[1]]
        yield task
        for child in task.children:
            unmet[child] -= 1
            if not unmet[child]:
                heappush(ready, (-priority[child], child))


class Heft(Planner):
    """HEFT (Topcuoglu et al., 2002): by upward rank, each task where it finishes first."""

    def plan(self, workflow: Workflow, workers: list[Worker]) -> Timetable:
        timetable = workflow.timetable(workers)
        for task in by_priority(workflow, Costs(workflow, workers).upward_ranks()):
            timetable.book(task, timetable.soonest(task, workers))
        return timetable


class Cpop(Planner):
    """CPOP (the same paper): the critical path on one worker, the rest where they finish first."""

    def plan(self, workflow: Workflow, workers: list[Worker]) -> Timetable:
        costs, timetable = Costs(workflow, workers), workflow.timetable(workers)
        up, down = costs.upward_ranks(), costs.downward_ranks()
        priority = {id: up[id] + down[id] for id in up}
        path = [max((task for task in workflow if not task.parents), key=lambda t: priority[t.id])]
        while path[-1].children:
            last = path[-1].id
            ways = {child: costs.transfer[last, child] + up[child] for child in path[-1].children}
            path.append(workflow[max(ways, key=ways.__getitem__)])
        critical = {task.id for task in path}
        cores = max(task.cores for task in path)
        host = min(
            [w for w in workers if w.cores >= cores] or workers,
            key=lambda w: sum(map(w.runtime, path)),
        )
        for task in by_priority(workflow, priority):
            timetable.book(task, host if task.id in critical else timetable.soonest(task, workers))
        return timetable


class Peft(Planner):
    """PEFT (Arabnejad and Barbosa, 2014): as HEFT, plus the least that can follow on a worker."""

    def plan(self, workflow: Workflow, workers: list[Worker]) -> Timetable:
        transfer, timetable = Costs(workflow, workers).transfer, workflow.timetable(workers)
        # The optimistic cost table, and the same with each task's own runtime.
        after: dict[int, dict[Worker, float]] = {}
        from_start: dict[int, dict[Worker, float]] = {}
        for task in reversed(workflow.tasks):
            row = after[task.id] = dict.fromkeys(workers, 0.0)
            for child in task.children:
                elsewhere = min(from_start[child].values()) + transfer[task.id, child]
                for worker, here in from_start[child].items():
                    row[worker] = max(row[worker], min(here, elsewhere))
            from_start[task.id] = {worker: row[worker] + worker.runtime(task) for worker in workers}
        for task in by_priority(workflow, {id: sum(row.values()) for id, row in after.items()}):
            timetable.book(task, timetable.soonest(task, workers, after[task.id]))
        return timetable


class ContentionAware(Planner):
    """As HEFT, but files queue for links. It also tries fewer workers, and keeps the best plan."""

    def plan(self, workflow: Workflow, workers: list[Worker]) -> Timetable:
        order = list(by_priority(workflow, Costs(workflow, workers).upward_ranks()))
        quickest = sorted(
            workers, key=lambda w: w.expected_wait + sum(map(w.runtime, order)) / w.cores
        )
        plans, cores = [], min(max(t.cores for t in order), max(w.cores for w in workers))
        while any(worker.cores >= cores for worker in quickest):
            plans.append(ContendedTimetable(workflow, quickest))
            for task in order:
                plans[-1].book(task, plans[-1].soonest(task, quickest))
            quickest = quickest[: len(quickest) // 2]
        return min(plans, key=lambda plan: plan.makespan)


POLICIES: dict[str, type[Policy]] = {
    "heft": Heft,
    "cpop": Cpop,
    "peft": Peft,
    "contention-aware": ContentionAware,
}
