"""The logged runs, simulated again with their decisions and any computing times."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from itertools import chain, islice, zip_longest
from typing import Any, Self

import numpy as np
import pandas as pd

from watsapi.experiment.tasks.replaying import attempts_of, simulate_trials
from watsapi.results.rows import Finished
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.logs.evidence import TIMES, Evidence
from watsapi.validation.calibration.logs.parameters import NODE_OVERHEAD, SPEED
from watsapi.validation.calibration.logs.selection import NEGLIGIBLE, Folds
from watsapi.validation.calibration.logs.shown import LEAST_SAMPLES
from watsapi.validation.calibration.speeds import changes_groups, one_a_group, speeds
from watsapi.workloads.taskset import Floats

MOST_RUNS, MOST_TASKS, LEAST_CASES = 8, 10_000, 3
# With one case, these many stretches of its tasks are held out in turn.
STRETCHES = 4


class Model:
    """Simulates a few of the runs, with the `known` figures and some values of the parameters.

    `runs` has those runs, each with the number of its case. `simulated` hears of each batch.
    """

    def __init__(
        self,
        stated: Scenario,
        cases: Sequence[Sequence[Evidence]],
        known: Mapping[str, Any],
        simulated: Callable[[int], None],
    ) -> None:
        self._stated, self._known, self._simulated = stated, known, simulated
        self._errors: dict[str, Floats] = {}
        self.runs = _few(cases)
        self._sizes_vary = any(changes_groups(run.swept) for case in cases for run in case)
        self.are_cases_folds = len(set(self.runs.values())) > 1
        self.has_only_makespans = not any(run.has("finish_s") for run in self.runs)
        self.delayed = list(filter(self._shows_delay, self.runs))
        self.folds, self._weights = self._folds()

    def knowing(self, known: Mapping[str, Any]) -> Self:
        other = copy(self)
        other._known = known
        return other

    @property
    def open_groups(self) -> list[int]:
        """The groups of nodes whose overhead is not known."""
        groups = range(len(self._stated.nodes))
        return [index for index in groups if f"nodes.{index}.overhead" not in self._known]

    def figures(self, values: Mapping[str, float]) -> dict[str, Any]:
        """Return the known figures and the values of the parameters, by the scenario's keys."""
        figures: dict[str, Any] = {k: v for k, v in values.items() if not k.startswith(SPEED)}
        if (overhead := figures.pop(NODE_OVERHEAD, None)) is not None:
            figures |= {f"nodes.{index}.overhead": overhead for index in self.open_groups}
        if timed := [(k.removeprefix(SPEED), v, 1.0) for k, v in values.items() if SPEED in k]:
            samples = pd.DataFrame(timed, columns=["node", "flops", "seconds"])
            figures |= speeds(self._stated, samples)
        figures = {**self._known, **figures}
        return one_a_group(figures) if self._sizes_vary else figures

    def errors(self, points: Sequence[Mapping[str, float]]) -> list[Floats]:
        """Return, for each point, the errors of the runs as shares of their spans.

        Each case weighs the same. The repeats of one that has only makespans make one error.
        """
        wanted = [self.figures(point) for point in points]
        keys = [repr(sorted(figures.items())) for figures in wanted]
        new = {k: own for k, own in zip(keys, wanted, strict=True) if k not in self._errors}
        trials = [(r.case_with(f), r.replay, r.seed) for f in new.values() for r in self.runs]
        outcomes = iter(simulate_trials(trials))
        for key in new:
            own = map(self._errors_of, self.runs, islice(outcomes, len(self.runs)))
            self._errors[key] = self._merged(np.concatenate(list(own)))
        self._simulated(len(trials))
        return [self._errors[key] for key in keys]

    def root_mean_square(self, point: Mapping[str, float]) -> float:
        return float(np.linalg.norm(self.errors([point])[0]) / len(set(self.runs.values())) ** 0.5)

    def _errors_of(self, run: Evidence, finished: Finished) -> Floats:
        """Return the errors of a run's logged times, and then that of its makespan.

        A call that is cold in the log or in the simulation has no error, unless all calls are.
        """
        logged, times = run.logged_times, np.empty(0)
        if (is_known := ~np.isnan(logged)).any():
            attempts = attempts_of(finished)
            times = np.nan_to_num(attempts[TIMES].to_numpy(float) - logged)[is_known]
            is_cold = (run.record.cold | attempts["cold"].eq(1).to_numpy())[is_known.nonzero()[0]]
            counts = ~is_cold | is_cold.all()
            times = (times - (0 if run in self.delayed else times[counts].mean())) * counts
        makespan = np.nan_to_num(finished.metrics["makespan_s"]) - run.makespan
        return np.asarray(np.append(times, makespan) / run.span)

    def _merged(self, errors: Floats) -> Floats:
        rows, weights = self._weights
        return np.asarray(np.bincount(rows, weights * errors), float)

    def _folds(self) -> tuple[Folds, tuple[Any, Floats]]:
        """Return the folds, and the row and the weight of each of the runs' errors."""
        counts = np.bincount(list(self.runs.values()))
        folds, rows, weights = list(range(len(counts))), list[int](), list[float]()
        for run, case in self.runs.items():
            tasks = np.nonzero(~np.isnan(run.logged_times))[0]
            stretches = STRETCHES * tasks // len(run.replay.tasks)
            rows += [*range(len(folds), len(folds) + len(tasks)), case]
            weights += [max(len(tasks) * counts[case], 1) ** -0.5] * len(tasks)
            weights += [run.is_execution / counts[case]]
            folds += [case] * len(tasks) if self.are_cases_folds else stretches.tolist()
        ticks = [max(run.resolution / 2 / run.span, NEGLIGIBLE) ** 2 for run in self.runs]
        floor = float(np.mean(ticks)) / (1 if self.are_cases_folds else STRETCHES)
        used = np.unique(np.array(rows)[np.array(weights) > 0])
        merged = np.searchsorted(used, rows).clip(max=len(used) - 1), np.array(weights)
        return Folds(np.array(folds)[used], floor), merged

    def _shows_delay(self, run: Evidence) -> bool:
        """Tell whether an error that all of a run's times share is a wait of each task.

        It may instead be a late start, unless other cases can confirm it, or tasks that came
        later to a worker that had nothing to do.
        """
        rows = run.record.attempts.sort_values("finish_s")
        idle = rows["arrival_s"] > rows.groupby("worker")["finish_s"].shift()
        is_confirmed = self.are_cases_folds or idle.sum() >= LEAST_SAMPLES
        return run.has("arrival_s") and bool(is_confirmed)


def _few(cases: Sequence[Sequence[Evidence]]) -> dict[Evidence, int]:
    """Choose the runs that are simulated many times: of unlike cases first, and then repeats."""
    numbers = np.linspace(0, len(cases) - 1, min(len(cases), MOST_RUNS)).round().astype(int)
    turns = zip_longest(*([(run, int(number)) for run in cases[number]] for number in numbers))
    ordered = list(filter(None, chain.from_iterable(turns)))[:MOST_RUNS]
    sizes = np.cumsum([len(run.replay.tasks) for run, _ in ordered])
    return dict(ordered[: max(min(len(cases), LEAST_CASES), int((sizes <= MOST_TASKS).sum()))])
