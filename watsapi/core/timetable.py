"""When each task of a plan is expected to run, if transfers never slow each other."""

from __future__ import annotations

from bisect import bisect_left
from math import inf
from typing import TYPE_CHECKING, Iterable, Iterator, Mapping, NamedTuple, Sequence

from watsapi.core.task import Task
from watsapi.core.worker import Worker

if TYPE_CHECKING:
    from watsapi.core.planning import Workflow


class Booking(NamedTuple):
    start: float
    finish: float
    task: Task
    worker: Worker


class Gaps:
    """The times at which a core or a link is free."""

    def __init__(self, free_from: float = 0.0) -> None:
        self._starts, self._ends = [free_from], [inf]

    def earliest(self, ready: float, seconds: float) -> float:
        """Return the first time from `ready` on at which it is free for so long."""
        starts, ends = self._starts, self._ends
        for index in range(bisect_left(ends, ready + seconds), len(ends)):
            start = starts[index] if starts[index] > ready else ready
            if start + seconds <= ends[index]:
                return start
        return inf

    def take(self, start: float, seconds: float) -> None:
        index = bisect_left(self._ends, start + seconds)
        parts = (self._starts[index], start), (start + seconds, self._ends[index])
        self._starts[index : index + 1] = [begin for begin, end in parts if end > begin]
        self._ends[index : index + 1] = [end for begin, end in parts if end > begin]


class Timetable:
    """Times are seconds from now. A task may fill a gap between two that were booked earlier.

    It yields its (task, worker) pairs by their start. `makespan` ends with the last output.
    """

    def __init__(self, workflow: Workflow, workers: Sequence[Worker]) -> None:
        self.workflow, self.makespan = workflow, 0.0
        self.booked: dict[int, Booking] = {}
        slots = workflow.slots
        self._cores = {w: [Gaps(w.expected_wait) for _ in range(slots(w))] for w in workers}
        self._places = {worker: workflow.place(worker) for worker in workers}
        self._last_start = dict.fromkeys(workers, 0.0)

    def __iter__(self) -> Iterator[tuple[Task, Worker]]:
        order = sorted(self.booked.values(), key=lambda b: (b.start, b.finish, b.task.id))
        return ((booking.task, booking.worker) for booking in order)

    def soonest(
        self, task: Task, workers: Iterable[Worker], extra: Mapping[Worker, float] | None = None
    ) -> Worker:
        """Return the worker on which a task finishes first, if each has `extra` seconds added."""
        best: Worker | None = None
        least = inf
        for worker, ready in self._arrivals(task, workers):
            runtime = worker.runtime(task)
            rest = runtime + extra[worker] if extra else runtime
            if ready + rest < least:
                for core in self._cores[worker]:
                    start = core.earliest(ready, runtime)
                    if start + rest < least:
                        best, least = worker, start + rest
                    if start == ready:
                        break
        assert best
        return best

    def book(self, task: Task, worker: Worker, *, in_order: bool = False) -> None:
        """Put a task on a worker, after its parents. `in_order`, it passes none that is there."""
        ready, runtime = self._fetch(task, worker), worker.runtime(task)
        if in_order:
            ready = max(ready, self._last_start[worker])
        core = min(self._cores[worker], key=lambda core: core.earliest(ready, runtime))
        start = self._last_start[worker] = core.earliest(ready, runtime)
        core.take(start, runtime)
        self.booked[task.id] = Booking(start, start + runtime, task, worker)
        self.makespan = max(self.makespan, self._return(task, worker, start + runtime))

    def _arrivals(self, task: Task, workers: Iterable[Worker]) -> Iterator[tuple[Worker, float]]:
        """Yield when each worker would have a task's inputs. Many are alike in that."""
        sources = self._sources(task)
        hosts, known = {source for _, _, source in sources}, {}
        for worker in workers:
            place = worker if worker in hosts else self._places[worker]
            if place not in known:
                known[place] = self._arrival(sources, worker)
            yield worker, known[place]

    def _sources(self, task: Task) -> list[tuple[float, int, Worker | None]]:
        """Return when each part of a task's input is written, its size, and where it is."""
        return [
            (0.0, size, None)
            if parent is None
            else (self.booked[parent].finish, size, self.booked[parent].worker)
            for parent, size in ({None: 0, **self.workflow.inputs(task)}).items()
        ]

    def _arrival(self, sources: list[tuple[float, int, Worker | None]], worker: Worker) -> float:
        seconds = self.workflow.transfer_time
        return max([written + seconds(size, source, worker) for written, size, source in sources])

    def _fetch(self, task: Task, worker: Worker) -> float:
        return self._arrival(self._sources(task), worker)

    def _return(self, task: Task, worker: Worker, finish: float) -> float:
        size = sum(file.size for file in task.step.outputs if file.is_final)
        return finish + self.workflow.transfer_time(size, worker, None)
