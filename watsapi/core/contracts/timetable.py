"""A workflow as a planner sees it, and the timetable in which it books its tasks."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from math import inf
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence

from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Worker
from watsapi.core.surroundings import Map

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
            few, many = map(self._map.way(here, there, self._now).seconds, (0, _MANY_BYTES))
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
    """A plan of which task runs where and when. Its times are seconds from now.

    A task may fill a gap between two that were booked earlier. The timetable yields its (task,
    worker) pairs by their start. `makespan` ends when the last output is back.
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
        workers = list(workers)
        if task.cores > 1:
            workers = [worker for worker in workers if worker.cores >= task.cores] or workers
        for worker, ready in self._arrivals(task, workers):
            runtime = worker.runtime(task)
            rest = runtime + extra[worker] if extra else runtime
            if ready + rest < least:
                start, _ = self._earliest(task, worker, ready, runtime)
                if start + rest < least:
                    best, least = worker, start + rest
        assert best
        return best

    def book(self, task: Task, worker: Worker, *, in_order: bool = False) -> None:
        """Put a task on a worker, after its parents. With `in_order`, it overtakes none there."""
        ready, runtime = self._fetch(task, worker), worker.runtime(task)
        if in_order:
            ready = max(ready, self._last_start[worker])
        start, cores = self._earliest(task, worker, ready, runtime)
        self._last_start[worker] = start
        for core in cores:
            core.take(start, runtime)
        self.booked[task.id] = Booking(start, start + runtime, task, worker)
        self.makespan = max(self.makespan, self._return(task, worker, start + runtime))

    def _earliest(
        self, task: Task, worker: Worker, ready: float, runtime: float
    ) -> tuple[float, list[Gaps]]:
        """Return the first time at which enough cores are free together, and those cores."""
        cores = self._cores[worker]
        count = min(task.cores, len(cores))
        while True:
            free, starts = [], []
            for core in cores:
                starts.append(core.earliest(ready, runtime))
                if starts[-1] == ready:
                    free.append(core)
                    if len(free) == count:
                        return ready, free
            if count == 1:
                return min(starts), [cores[starts.index(min(starts))]]
            ready = sorted(starts)[count - 1]

    def _arrivals(self, task: Task, workers: Iterable[Worker]) -> Iterator[tuple[Worker, float]]:
        """Yield when each worker would have a task's inputs, which is worked out once a place."""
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
