"""When an application's tasks arrive, and at which of its origins."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil, inf
from pathlib import Path

import numpy as np

from watsapi.file_reports import FileReport
from watsapi.scenario.clock import Zeros
from watsapi.scenario.limits import MAX_TASKS
from watsapi.scenario.mapping import read_steps
from watsapi.scenario.schema import Scenario
from watsapi.workloads.sampling import draw, stream
from watsapi.workloads.taskset import Floats, Integers

# From when and until when the origins are there that come and go.
Presence = Mapping[str, tuple[float, float]]


class Arrivals:
    """Draws the times at which one application's tasks arrive.

    Times are drawn at a steady rate, and then mapped onto a clock that runs faster, slower or not
    at all as the rate changes. Each origin draws from its own stream, so adding origins leaves the
    others' tasks as they were.
    """

    def __init__(
        self,
        scenario: Scenario,
        key: str,
        origins: Sequence[str],
        count: int,
        zeros: Zeros,
        presence: Presence,
    ) -> None:
        self._scenario, self._key, self._origins = scenario, key, origins or [""]
        self._workload = workload = scenario.workload_tables[key]
        self._count = count
        self._spans = np.array([presence.get(origin, (0, inf)) for origin in self._origins])
        self._times, self._factors = self._profile(zeros)
        self._cycle = (workload.active or 0.0) + (workload.idle or 0.0)
        self.expected = count
        if workload.duration and workload.rate and workload.arrival != "batch":
            duty = workload.active / self._cycle if workload.active else 1.0
            ends = np.minimum([*self._times, inf], workload.duration)
            steady = np.interp(
                self._spans, ends, np.append(0, np.cumsum(np.diff(ends) * self._factors))
            )
            expected = ceil(workload.rate * duty * np.diff(steady).sum() * (1 - 1e-12))
            self.expected = min(count or expected, expected)
        elif self._factors[-1] == 0 and workload.arrival != "batch":
            raise scenario.error(
                f"{key}.rate_profile", "ends at 0, so give the workload a duration."
            )
        if self.expected > MAX_TASKS:
            problem = (
                f"makes about {self.expected:,} tasks, past the limit of {MAX_TASKS:,}. Cut it."
            )
            raise scenario.error(f"{key}.duration", problem)

    def draw(self, seed: int, purpose: str) -> tuple[Floats, Integers]:
        """Return the times in order, and the position of each task's origin."""
        workload, origins = self._workload, len(self._origins)
        if workload.arrival == "batch" or workload.rate is None:
            owners = np.arange(self._count) % origins
            owners = owners[np.argsort(self._spans[owners, 0], kind="stable")]
            return self._spans[owners, 0], owners
        end = workload.duration or 1.2 * (self._count + 9) / (workload.rate * origins)
        while True:
            each = [
                self._until(end, workload.rate, n, stream(seed, purpose + name))
                for n, name in enumerate(self._origins)
            ]
            if workload.duration or sum(map(len, each)) >= self._count:
                break
            if end > self._spans.max():
                problem = (
                    f"the origins make only {sum(map(len, each)):,} tasks while they are there."
                )
                raise self._scenario.error(
                    f"{self._key}.count", f"{problem} Give a duration instead."
                )
            end *= 2
        times, owners = np.concatenate(each), np.repeat(np.arange(origins), list(map(len, each)))
        order = np.argsort(times, kind="stable")[: self._count or None]
        return times[order], owners[order]

    def _until(self, end: float, rate: float, origin: int, rng: np.random.Generator) -> Floats:
        """Return the arrivals at one origin, from the start of the run until `end`."""
        workload, start, (first, last) = self._workload, 0.0, self._spans[origin]
        end = min(end, last)
        if workload.start is not None:
            start = float(draw(workload.start, rng, 1)[0])
        elif self._cycle:
            start = -rng.uniform(0, self._cycle)
        if (switches := (end - start) / self._cycle if self._cycle else 0) > MAX_TASKS:
            raise self._scenario.error(f"{self._key}.active", "is too short for the run. Raise it.")
        turns = start + self._cycle * np.arange(max(ceil(switches), 1))
        edges = np.concatenate([[first, end], self._times, turns, turns + (workload.active or 0.0)])
        edges = np.unique(edges.clip(0, end))
        middles = (edges[:-1] + edges[1:]) / 2
        paces = self._factors[np.searchsorted(self._times, middles) - 1] * (
            middles > max(start, first)
        )
        if workload.active:
            paces = paces * ((middles - start) % self._cycle < workload.active)
        steady = np.append(0, (paces * np.diff(edges)).cumsum())
        if workload.arrival == "periodic":
            ticks = (np.arange(ceil(steady[-1] * rate) + 1) + origin / len(self._origins)) / rate
        else:
            most = ceil(steady[-1] * rate + 10 * (steady[-1] * rate) ** 0.5 + 30)
            ticks = rng.exponential(1 / rate, most).cumsum()
        ticks = ticks[ticks < steady[-1] * (1 - 1e-12)]
        step = np.searchsorted(steady, ticks, "right") - 1
        return np.asarray(edges[step] + (ticks - steady[step]) / paces[step])

    def _profile(self, zeros: Zeros) -> tuple[Floats, Floats]:
        """Return the times of the rate's steps, and their factors. The factor begins at 1."""
        given, key = self._workload.rate_profile, f"{self._key}.rate_profile"
        if isinstance(given, str):
            steps = self._scenario.read_in_run_time(key, given, read_rate_profile, zeros)
        else:
            steps = [(step.at, step.factor) for step in given or []]
        for (before, _), (time, factor) in pairwise(steps := [(0.0, 1.0), *steps]):
            if time < before or factor < 0:
                problem = f"its step at {time:.15g} s is negative or out of order. Mend that."
                raise self._scenario.error(key, problem)
        times, factors = np.array(steps).T
        return times, factors


def read_rate_profile(path: Path) -> tuple[list[tuple[float, float]], FileReport]:
    table = read_steps(path, "factor")
    return list(zip(table.numbers["time_s"], table.numbers["factor"], strict=True)), table.report
