"""A log of a policy's answers, with what it saw of each worker."""

from __future__ import annotations

from typing import Iterable

from watsapi.core.contracts.acting import Split
from watsapi.core.contracts.decider import Requests
from watsapi.core.contracts.policy import Answer, Policy
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Worker

# It shares the table of recorded values, under a name that no argument of `record` can have.
DECISION = "watsapi decision"
SEEN = ("queued", "backlog_flops", "expected_wait", "battery", "signal")
COLUMNS = ("worker", *SEEN, "runtime", "transfer_time")


def log_decision(
    policy: Policy, task: Task, workers: Iterable[Worker], answer: Worker | Split | Answer | None
) -> None:
    said = answer.name if isinstance(answer, Worker) else None
    if isinstance(answer, Split):
        said = ", ".join(f"{worker.name}: {share:g}" for worker, share in answer.shares.items())
    said = said or ("reject" if answer is Answer.REJECT else "hold")
    views = [
        [w.name, *(getattr(w, name) for name in SEEN), w.runtime(task), w.transfer_time(task)]
        for w in workers
    ]
    Requests.of(policy).recorded.append((policy.now, {DECISION: [task.id, said, views]}))
