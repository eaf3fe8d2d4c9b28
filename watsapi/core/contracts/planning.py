"""The contract of a policy that assigns a whole workflow ahead."""

from __future__ import annotations

from typing import Iterable

from watsapi.core.contracts.decider import PolicyError
from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.timetable import Timetable, Workflow
from watsapi.core.contracts.worker import Worker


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
