"""The environments of one training: each scenario with each number of workers, made to agree."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from math import ceil
from statistics import mean
from typing import Any

from watsapi.errors import InputError
from watsapi.learning.context import Preset
from watsapi.learning.environment import SchedulingEnv
from watsapi.scenario.loading import ScenarioLike, load_tasks
from watsapi.trained.weights import Weights

# Each environment is a process.
MOST_COMBINATIONS = 64
# Earlier weights keep their units within this factor. Beyond it, the features would all look alike.
SIMILAR_UNITS = 10.0


@dataclass(frozen=True)
class Mix:
    scenarios: Sequence[ScenarioLike]
    workers: int | str | Iterable[int] | None
    changes: Mapping[str, Any]

    def open(
        self, preset: Preset, earlier: Weights | None, stack: ExitStack
    ) -> list[SchedulingEnv]:
        """Make equally many environments of each combination, with the same spaces and units."""
        combinations = self._combinations()
        options: dict[str, Any] = {"reward": preset.reward, "hold": preset.holds}
        envs = [
            stack.enter_context(
                closing(SchedulingEnv(scenario, workers=count, set=self.changes, **options))
            )
            for scenario, count in combinations * ceil(preset.environments / len(combinations))
        ]
        settings = [env.setting for env in envs]
        sizes = {setting.case.deployment.slots for setting in settings}
        if len(kinds := sorted({setting.case.features for setting in settings})) > 1:
            raise InputError(
                f"scenario: these have different features ({', '.join(kinds)}). "
                "Mix only scenarios of one sort."
            )
        if len(sizes) > 1 and not preset.shared:
            raise InputError(
                "workers: this preset's network takes one number of workers. "
                "Give one, or use --preset quick."
            )
        about = earlier.about if earlier else {}
        seconds = _unit(mean(setting.seconds for setting in settings), about.get("seconds"))
        price = _unit(mean(setting.price for setting in settings), about.get("price"))
        for env in envs:
            env._align(max(sizes), seconds, price)
        return envs

    def _combinations(self) -> list[tuple[ScenarioLike, int | None]]:
        counts: list[int | None] = [None]
        if self.scenarios and self.workers is not None:
            given = self.workers if isinstance(self.workers, int | str) else [*self.workers]
            changes = {"sweep": {}, **self.changes, "sweep.workers": given}
            counts = [*dict.fromkeys(load_tasks(self.scenarios[0], changes).sweep.workers or [])]
        combinations = [(scenario, count) for scenario in self.scenarios for count in counts]
        if not 0 < len(combinations) <= MOST_COMBINATIONS:
            raise InputError(
                f"scenario and workers: they make {len(combinations)} combinations. "
                f"Give 1 to {MOST_COMBINATIONS}."
            )
        return combinations


def _unit(typical: float, earlier: float | None) -> float:
    return earlier if earlier and 1 / SIMILAR_UNITS < earlier / typical < SIMILAR_UNITS else typical
