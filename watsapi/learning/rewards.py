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
    """It is paid at a decision, from estimates; for each success; and for completion at the end."""

    goal: str
    at_decision: Callable[[Task, Worker, float, TaskFeatures], float] | None = None
    per_success: float = 0.0
    for_completion: float = 0.0


def _cost(task: Task, worker: Worker, units: TaskFeatures) -> float:
    """(execution + wait) · price, in units of a typical task's. No price counts as the usual."""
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
