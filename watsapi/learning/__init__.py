"""A Gymnasium environment on SimGrid, and the agents that learn in it. Both need the rl extra."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from watsapi.errors import needs_extra
from watsapi.scenario.loading import ScenarioLike

if TYPE_CHECKING:
    from watsapi.learning.environment import SchedulingEnv


def make_env(
    scenario: ScenarioLike,
    *,
    reward: str = "success",
    teacher: str | None = None,
    workers: int | None = None,
    set: Mapping[str, Any] | None = None,
) -> "SchedulingEnv":
    """Return a Gymnasium environment in which each step places one of a scenario's tasks."""
    with needs_extra("rl"):
        from watsapi.learning.environment import SchedulingEnv

    return SchedulingEnv(scenario, reward=reward, teacher=teacher, workers=workers, set=set)


def train(
    scenario: ScenarioLike,
    *,
    agent: str,
    out: str | os.PathLike[str],
    preset: str = "quick",
    seed: int = 1,
    steps: int | None = None,
    start_from: str | os.PathLike[str] | None = None,
    set: Mapping[str, Any] | None = None,
) -> Path:
    """Train an agent, and write its weights to `out` with its learning curve beside them."""
    with needs_extra("rl"):
        from watsapi.learning.training import run_training

    origin = Path(start_from) if start_from else None
    return run_training(scenario, agent, Path(out), preset, seed, steps, origin, set or {})
