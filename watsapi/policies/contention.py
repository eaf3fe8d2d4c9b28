"""A timetable in which a link carries one file at a time, and a worker gets each file once."""

from __future__ import annotations

from collections import defaultdict
from typing import Hashable, Iterable, Iterator, Sequence

from watsapi.core.contracts.task import Task
from watsapi.core.contracts.timetable import Gaps, Timetable, Workflow
from watsapi.core.contracts.worker import Worker


class ContendedTimetable(Timetable):
    """A timetable that also books each file on its sender's and its receiver's link.

    Where the way between their sites is slower, it books the sites' links instead.
    """

    def __init__(self, workflow: Workflow, workers: Sequence[Worker]) -> None:
        super().__init__(workflow, workers)
        self._links: defaultdict[Hashable, Gaps] = defaultdict(Gaps)
        self._there: dict[tuple[int, Worker | None], float] = {}
        ways = [workflow.way(a, b) for a, b in zip([None, *workers], workers)]
        self._quickest = min((per_byte for _, per_byte in ways if per_byte), default=0.0)

    def _arrivals(self, task: Task, workers: Iterable[Worker]) -> Iterator[tuple[Worker, float]]:
        return ((worker, self._fetch(task, worker, books=False)) for worker in workers)

    def _fetch(self, task: Task, worker: Worker, *, books: bool = True) -> float:
        ready, wanted = self.workflow.way(None, worker)[0], []
        for file in task.step.inputs:
            parent = self.booked[task.first + file.writer] if file.writer >= 0 else None
            source = parent.worker if parent and self.workflow.is_direct else None
            if (file.number, worker) in self._there:
                ready = max(ready, self._there[file.number, worker])
            else:
                wanted.append((self._there.get((file.number, source), 0.0), file, source))
        free = 0.0
        for written, file, source in sorted(wanted, key=lambda want: want[0]):
            free = self._send(file.size, source, worker, max(written, free), books=books)
            arrival = free + self.workflow.way(source, worker)[0]
            ready = max(ready, arrival)
            if books:
                self._there[file.number, worker] = arrival
        return ready

    def _return(self, task: Task, worker: Worker, finish: float) -> float:
        back, latency = finish, self.workflow.way(worker, None)[0]
        for file in task.step.outputs:
            if file.is_final or not self.workflow.is_direct:
                back = self._send(file.size, worker, None, back, books=True)
                self._there[file.number, None] = back + latency
            else:
                self._there[file.number, worker] = finish
        return back + latency

    def _send(
        self, size: int, source: Worker | None, target: Worker | None, start: float, *, books: bool
    ) -> float:
        """Return when a file will have left."""
        per_byte = self.workflow.way(source, target)[1]
        seconds = size * per_byte
        if not seconds:
            return start
        ends: Sequence[object] = (source, target)
        if per_byte > 1.01 * self._quickest:
            ends = self.workflow.place(source), self.workflow.place(target)
        sending, receiving = self._links["out", ends[0]], self._links["in", ends[1]]
        while True:
            offered = sending.earliest(start, seconds)
            start = receiving.earliest(offered, seconds)
            if start == offered:
                break
        if books:
            sending.take(start, seconds)
            receiving.take(start, seconds)
        return start + seconds
