"""What a decider knows of carbon and prices: the past exactly, and the future with an error."""

from __future__ import annotations

from random import Random
from typing import Mapping, NamedTuple

from watsapi.core.steps import Steps


class Tariffs(NamedTuple):
    """A run's tables of carbon and prices by their names, and the error of their forecasts."""

    tables: Mapping[str, Steps]
    error: float


NO_TARIFFS = Tariffs({}, 0.0)


class Outlook:
    """The tables of carbon and prices, as a decider sees them.

    Each row that is still to come is off by a normal error, which is the same for all deciders. The
    error's deviation is a share of the mean size of the table's values.
    """

    def __init__(self, tariffs: Tariffs = NO_TARIFFS, seed: int = 0) -> None:
        self._tariffs, self._seed = tariffs, seed
        self._forecasts: dict[str, list[float]] = {}

    def value(self, name: str, time: float, now: float) -> float:
        """Return a table's value at some time, as it is known now. Without a table, it is 0."""
        steps = self._tariffs.tables.get(name)
        if steps is None:
            return 0.0
        row = steps.row(time)
        if not self._tariffs.error or steps.times[row] <= now:
            return steps.values[row]
        if name not in self._forecasts:
            self._forecasts[name] = self._forecast(steps)
        return self._forecasts[name][row]

    def _forecast(self, steps: Steps) -> list[float]:
        """Draw a forecast of each row. None is below 0, unless some true value is."""
        rng, values = Random(f"forecast/{self._seed}/{steps.name}"), steps.values
        deviation = self._tariffs.error * sum(map(abs, values)) / len(values)
        least = min(0.0, *values)
        return [max(rng.gauss(value, deviation), least) for value in values]
