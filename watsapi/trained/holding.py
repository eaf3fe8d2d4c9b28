"""When a trained policy may hold its tasks, and for how long. Training keeps to the same rules."""

from __future__ import annotations

from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import Outcome, Task
from watsapi.core.contracts.worker import Worker


class Holding(Policy):
    """A policy that may hold its tasks back.

    Once `is_holding` is set, it stays so until a core comes free or a worker joins or leaves. A
    pause until the very next event would change too little for an agent to learn its worth.
    """

    is_holding = False

    @staticmethod
    def may_hold(workers: list[Worker]) -> bool:
        """Tell whether a task of this scheduler is under way, and so sure to end a wait."""
        return any(worker._ledger.queued for worker in workers)

    def on_result(self, task: Task, worker: Worker, outcome: Outcome) -> None:
        if worker._ledger.queued < worker.cores:
            self.is_holding = False

    def on_join(self, worker: Worker) -> None:
        self.is_holding = False

    def on_leave(self, worker: Worker) -> None:
        self.is_holding = False
