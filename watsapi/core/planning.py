"""The contract of a policy that assigns a whole workflow ahead."""

from __future__ import annotations

from collections import Counter
from typing import Iterable, Iterator, Sequence

from watsapi.core.decider import PolicyError
from watsapi.core.policy import Policy
from watsapi.core.surroundings import Map
from watsapi.core.task import Task
from watsapi.core.timetable import Timetable
from watsapi.core.worker import Worker

_MANY_BYTES = 10**9


class Workflow:
    """One instance of a workflow. It yields its tasks, parents first, and is indexed by their ids.

    Where a method takes two workers, None stands for the origin.
    """

    def __init__(
        self, tasks: Sequence[Task], map: Map, origin: str, now: float, *, direct: bool
    ) -> None:
        self.tasks, self.is_direct = tasks, direct
        self._map, self._origin, self._now = map, origin, now
        self._ways: dict[tuple[object, object], tuple[float, float]] = {}

    def __iter__(self) -> Iterator[Task]:
        return iter(self.tasks)

    def __len__(self) -> int:
        return len(self.tasks)

    def __getitem__(self, id: int) -> Task:
        if not 0 <= id - self.tasks[0].id < len(self.tasks):
            raise IndexError(f"no task of this workflow has the id {id}")
        return self.tasks[id - self.tasks[0].id]

    def inputs(self, task: Task) -> dict[int | None, int]:
        """Return the bytes that a task reads, by the id of the parent that writes them."""
        sizes: dict[int | None, int] = {}
        first = task.first
        for file in task.step.inputs:
            writer = first + file.writer if file.writer >= 0 else None
            sizes[writer] = sizes.get(writer, 0) + file.size
        return sizes

    def transfer_time(self, size: float, source: Worker | None, target: Worker | None) -> float:
        """Estimate the seconds that some bytes take on an idle network."""
        if source and target and not self.is_direct:
            return self.transfer_time(size, source, None) + self.transfer_time(size, None, target)
        latency, per_byte = self.way(source, target)
        return latency + size * per_byte

    def slots(self, worker: Worker) -> int:
        """Return how many of its tasks a worker runs at once, by its cores and their needs."""
        rooms = (has / need for has, need in zip(worker.resources, self.tasks[0].needs) if need)
        return int(min([worker.cores, *rooms]) + 1e-9)

    def timetable(self, workers: Sequence[Worker]) -> Timetable:
        """Return an empty timetable, which `plan` may fill and return."""
        return Timetable(self, workers)

    def way(self, source: Worker | None, target: Worker | None) -> tuple[float, float]:
        """Return the latency from one to the other, and the seconds that each byte adds."""
        if source is target:
            return 0.0, 0.0
        ends = self.place(source), self.place(target)
        if ends not in self._ways:
            here, there = (end.name if end else self._origin for end in (source, target))
            few, many = (self._map.seconds(here, there, n, self._now) for n in (0, _MANY_BYTES))
            self._ways[ends] = few, (many - few) / _MANY_BYTES
        return self._ways[ends]

    def mean_way(self, workers: Sequence[Worker]) -> tuple[float, float]:
        """Return the mean of `way` over all pairs of different workers."""
        counts, latency, per_byte = Counter(map(self.place, workers)), 0.0, 0.0
        firsts = {self.place(worker): worker for worker in reversed(workers)}
        lasts = {self.place(worker): worker for worker in workers}
        for here, source in firsts.items():
            for there, target in lasts.items():
                pairs = counts[here] * (counts[there] - (here == there))
                few, many = (self.transfer_time(n, source, target) for n in (0, _MANY_BYTES))
                latency += pairs * few
                per_byte += pairs * (many - few) / _MANY_BYTES
        pairs = len(workers) * (len(workers) - 1) or 1
        return latency / pairs, per_byte / pairs

    def place(self, worker: Worker | None) -> object:
        """Return something that is equal for workers which the network treats alike."""
        if worker is None or worker.name == self._origin or worker.name in self._map.devices:
            return worker
        return self._map.site(worker.name, self._now)


class Planner(Policy):
    """Assigns each workflow when it arrives, so that a file leaves as soon as it is written."""

    def plan(self, workflow: Workflow, workers: list[Worker]) -> Iterable[tuple[Task, Worker]]:
        """Yield a (task, worker) pair for every task, in the order to run them."""
        raise NotImplementedError

    def choose(self, task: Task, workers: list[Worker]) -> Worker:
        """Place a task that no plan covers: an independent one, or one that a failure has hit."""
        return min(workers, key=lambda w: w.expected_wait + w.transfer_time(task) + w.runtime(task))


def checked_plan(
    policy: Planner, workflow: Workflow, workers: list[Worker]
) -> tuple[list[tuple[Task, Worker]], float]:
    """Return a policy's plan, and the makespan that it expects."""
    plan, offered = policy.plan(workflow, list(workers)), set(workers)
    if not isinstance(plan, Iterable):
        raise PolicyError(f"plan() returned {plan!r:.80}. Yield (task, worker) pairs.")
    pairs, left = [], {task.id: task for task in workflow}
    for pair in plan:
        task, worker = pair if isinstance(pair, (tuple, list)) and len(pair) == 2 else (None, None)
        is_offered = isinstance(worker, Worker) and worker in offered
        if not (type(task) is Task and task.id in left and worker and is_offered):
            raise PolicyError(
                f"plan() yielded {pair!r:.200}. "
                "Yield (task, worker) pairs from those it was given, and each task once."
            )
        for parent in left.keys() & task.parents:
            raise PolicyError(
                f"plan() yielded {task.name} before its parent {left[parent].name}. "
                "Yield tasks in the order to run them."
            )
        pairs.append((left.pop(task.id), worker))
    for task in left.values():
        raise PolicyError(f"plan() left out {task.name}. Yield every task.")
    if not isinstance(plan, Timetable):
        plan = workflow.timetable(workers)
        for task, worker in pairs:
            plan.book(task, worker, in_order=True)
    return pairs, plan.makespan
