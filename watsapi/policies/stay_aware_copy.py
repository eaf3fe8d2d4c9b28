"""A policy that copies the jobs of devices that are about to leave."""

from __future__ import annotations

from math import floor

from watsapi.core.contracts.policy import Answer, Policy
from watsapi.core.contracts.task import Outcome, Task
from watsapi.core.contracts.worker import Worker
from watsapi.policies.classic import soonest_back
from watsapi.policies.parameters import check_amounts
from watsapi.policies.stay_aware import parting_signal
from watsapi.policies.stay_aware_pull import StayAwarePull


class StayAwareCopy(StayAwarePull):
    """As stay-aware-pull. A job gets a copy when its device's signal nears the edge of the range.

    That is within `margin_db` of it. `edge_dbm` is a first guess at the signal at which devices
    drop out, and each departure refines it.
    """

    def __init__(self, spare: float = 0.4, margin_db: float = 3.0, edge_dbm: float = -85.0) -> None:
        super().__init__(spare)
        check_amounts(margin_db=margin_db)
        self.margin_db, self.edges = margin_db, [edge_dbm]
        self.watched: dict[tuple[int, Worker], Task] = {}

    def choose(self, task: Task, workers: list[Worker]) -> Worker | Answer:
        answer = super().choose(task, workers)
        if isinstance(answer, Worker):
            self._watch(task, answer)
        return answer

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        self.watched.pop((task.id, worker), None)

    def on_leave(self, worker: Worker) -> None:
        super().on_leave(worker)
        signal = parting_signal(worker)
        if signal is not None:
            self.edges.append(signal)

    def on_timer(self) -> None:
        least = sum(self.edges) / len(self.edges) + self.margin_db
        for key, task in list(self.watched.items()):
            if self._signal(key[1]) < least:
                safe = [
                    w for w in self.all_workers(task) if self._signal(w) > least + self.margin_db
                ]
                if safe:
                    del self.watched[key]
                    target = soonest_back(task, safe)
                    if self.copy(task, target):
                        self._watch(task, target)
        if self.watched:
            self.wake_at(floor(self.now) + 1.0)

    def _watch(self, task: Task, worker: Worker) -> None:
        self.watched[task.id, worker] = task
        self.wake_at(floor(self.now) + 1.0)


POLICIES: dict[str, type[Policy]] = {"stay-aware-copy": StayAwareCopy}
