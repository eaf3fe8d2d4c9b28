"""What an agent can be rewarded for. To add a reward, list it in `REWARDS`."""

from collections.abc import Callable
from dataclasses import dataclass

from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Worker
from watsapi.policies.classic import time_to_result
from watsapi.trained.features import TaskFeatures, pressures

# RL-OTS gives no values for its weights, nor for what a deadline is worth. These are assumed.
ALPHA, BETA, DEADLINE_BONUS = 0.02, 0.02, 1.0


@dataclass(frozen=True)
class Reward:
    """What an agent is paid, and its `goal` in words.

    `at_decision` is paid at once, from estimates. `per_success` is paid for each task that
    succeeds, and `for_completion` times the completion rate at the end of the run.
    """

    goal: str
    at_decision: Callable[[Task, Worker, float, TaskFeatures], float] | None = None
    per_success: float = 0.0
    for_completion: float = 0.0


def _cost(task: Task, worker: Worker, units: TaskFeatures) -> float:
    """Return (execution + wait) · price, in typical units. A price of 0 counts as typical."""
    seconds = worker.runtime(task) + worker.expected_wait
    return seconds / units.seconds * (worker.price / units.price or 1.0)


def _lbets(task: Task, worker: Worker, now: float, units: TaskFeatures) -> float:
    return -_cost(task, worker, units)


def _rl_ots(task: Task, worker: Worker, now: float, units: TaskFeatures) -> float:
    in_time = now + time_to_result(task, worker) <= task.deadline
    cost = ALPHA * _cost(task, worker, units) + BETA * sum(pressures(task, worker))
    return DEADLINE_BONUS * in_time - cost


REWARDS = {
    "lbets": Reward("least cost, which is price × (execution + wait)", _lbets),
    "rl-ots": Reward("deadlines met, less some cost and pressure on resources", _rl_ots),
    "completion": Reward("the share of tasks completed", for_completion=1.0),
    "success": Reward("tasks completed by their deadlines", per_success=1.0),
}
