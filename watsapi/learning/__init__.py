"""A Gymnasium environment on SimGrid, and the agents that learn in it. Both need the rl extra."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from watsapi.errors import needs_extra
from watsapi.scenario.loading import ScenarioLike

if TYPE_CHECKING:
    from watsapi.learning.environment import SchedulingEnv
    from watsapi.trained.learner import Learner


def make_env(
    scenario: ScenarioLike,
    *,
    reward: str = "success",
    teacher: str | None = None,
    workers: int | None = None,
    set: Mapping[str, Any] | None = None,
    hold: bool = False,
    learner: "type[Learner] | str | None" = None,
) -> "SchedulingEnv":
    """Return a Gymnasium environment in which each step places one of a scenario's tasks.

    With `hold`, a last action keeps the task at the scheduler for now. A `learner` brings its
    own observation and reward.
    """
    with needs_extra("rl"):
        from watsapi.learning.environment import SchedulingEnv

    return SchedulingEnv(
        scenario,
        reward=reward,
        teacher=teacher,
        workers=workers,
        set=set,
        hold=hold,
        learner=learner,
    )


def train(
    scenario: ScenarioLike | Sequence[ScenarioLike],
    *,
    agent: str,
    out: str | os.PathLike[str],
    preset: str = "quick",
    seed: int = 1,
    steps: int | None = None,
    start_from: str | os.PathLike[str] | None = None,
    set: Mapping[str, Any] | None = None,
    workers: int | str | Iterable[int] | None = None,
) -> Path:
    """Train an agent, and write its weights to `out` with its learning curve beside them.

    Given several scenarios or numbers of `workers`, it trains on all their combinations at once.
    """
    with needs_extra("rl"):
        from watsapi.learning.mixing import Mix
        from watsapi.learning.training import run_training

    origin = Path(start_from) if start_from else None
    scenarios = (
        [scenario] if isinstance(scenario, str) or not isinstance(scenario, Sequence) else scenario
    )
    mix = Mix(scenarios, workers, set or {})
    return run_training(mix, agent, Path(out), preset, seed, steps, origin)
