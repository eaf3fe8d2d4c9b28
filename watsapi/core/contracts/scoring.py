"""Estimate what an assignment of tasks to workers would come to, quickly enough to search."""

from __future__ import annotations

from heapq import heapreplace
from typing import NamedTuple, Sequence

from watsapi.core.contracts.decider import PolicyError
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Worker


class Score(NamedTuple):
    """What an assignment is expected to come to.

    `makespan` is the seconds until the last result is back, and `response` is the mean over all
    results. `energy` is the joules that the tasks add to idling, and `missed` counts the late ones.
    """

    makespan: float
    cost: float
    energy: float
    missed: int
    response: float


class Scorer:
    """A function that scores assignments of some tasks to some workers.

    It takes each worker to run its tasks in their order, after those that it has, and the network
    to be idle.
    """

    def __init__(self, tasks: Sequence[Task], workers: Sequence[Worker], now: float) -> None:
        self._tasks, self._workers = list(tasks), list(workers)
        self._allowed = [task.deadline - now for task in tasks]
        self._cores = [
            sorted(max(at - now, w.expected_wait) for at in w._ledger.free_at) for w in workers
        ]
        self._known: list[dict[int, tuple[float, float, float, float, float]]] = [{} for _ in tasks]

    def __call__(self, assignment: Sequence[int]) -> Score:
        """Score the position in `workers` that each task goes to."""
        if len(assignment) != len(self._tasks):
            raise PolicyError(
                f"a scorer got {len(assignment)} positions. Give {len(self._tasks)}, one a task."
            )
        cores = [list(own) for own in self._cores]
        last = cost = energy = total = 0.0
        missed = 0
        for task, (position, known) in enumerate(zip(assignment, self._known)):
            there, runtime, back, price, joules = known.get(position) or self._learn(task, position)
            free = cores[position]
            width = min(self._tasks[task].cores, len(free))
            start = free[0] if width == 1 else sorted(free)[width - 1]
            finish = (there if there > start else start) + runtime
            for _ in range(width):
                heapreplace(free, finish)
            end = finish + back
            last = end if end > last else last
            cost, energy, total = cost + price, energy + joules, total + end
            missed += end > self._allowed[task]
        return Score(last, cost, energy, missed, total / max(len(assignment), 1))

    def _learn(self, index: int, position: int) -> tuple[float, float, float, float, float]:
        task, worker = self._tasks[index], self._workers[position]
        runtime, back = worker.runtime(task), worker._ledger.outbound(task)
        busy = runtime * task.cores
        joules = worker._spec.watts * busy + (0.0 if worker.is_local else worker.energy(task))
        figures = worker.transfer_time(task) - back, runtime, back, worker.price * busy, joules
        self._known[index][position] = figures
        return figures
