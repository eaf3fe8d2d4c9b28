"""Unroll a scenario's sweep into cases and runs, checking all of it before any work starts."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, Self, TypeVar

from watsapi.errors import warn
from watsapi.experiment.planning.policies import FoundPolicy
from watsapi.experiment.planning.user_code import UserCode
from watsapi.kinds import KINDS
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.limits import MAX_CASES, MAX_RUNS
from watsapi.scenario.loading import revise
from watsapi.scenario.sweep import without
from watsapi.workloads.sampling import stream


class AnyCase(Protocol):
    """One point of a sweep, in a scenario of any kind."""

    @property
    def scenario(self) -> AnyScenario: ...

    @property
    def swept(self) -> Mapping[str, Any]: ...

    @property
    def policies(self) -> Sequence[FoundPolicy]: ...

    @property
    def settings(self) -> Mapping[str, Any]:
        """The columns of runs.csv that this kind of case always has, with its size last."""

    @property
    def judged_by(self) -> Sequence[str]:
        """The metrics that matter most, if these are not times of tasks."""

    def sample(self) -> tuple[Self, float]:
        """Return a case that is quick to run, and the share of this one's work that it has."""

    def part(self, share: float) -> Self:
        """Return the case cut to a share of its work, but to no less than can still be measured."""

    def length_s(self, metrics: Mapping[str, Any]) -> float:
        """Return how long a run with these metrics lasted."""

    @property
    def work(self) -> int:
        """About how many tasks or messages a run has."""

    def check_it_can_be_simulated(self) -> None: ...

    def prepare(self) -> Hashable:
        """Write its files, and return a key. Runs with equal keys may share a process.

        With None, each run gets a process of its own.
        """

    def xml(self, seed: int) -> tuple[str, str]:
        """Return the platform and the deployment that SimGrid loads."""


C = TypeVar("C", bound=AnyCase, covariant=True)
S = TypeVar("S", bound=AnyScenario)


@dataclass(frozen=True)
class Run(Generic[C]):
    id: int
    case: C
    repetition: int
    seed: int

    @property
    def policy_label(self) -> str:
        return "+".join(dict.fromkeys(policy.label for policy in self.case.policies))

    @property
    def codes(self) -> list[UserCode]:
        """The code of each of its policies that a user wrote."""
        return list({policy.code: None for policy in self.case.policies if policy.code})

    def __str__(self) -> str:
        size, value = list(self.case.settings.items())[-1]
        return f"run {self.id} ({self.policy_label}, {size} = {value})"


class Plan(Generic[C]):
    """All the runs of an experiment. `notes` go into its manifest, as its `warnings` do."""

    def __init__(self, scenario: S, cases_at: Callable[[S, dict[str, Any]], Sequence[C]]) -> None:
        self.scenario: AnyScenario = scenario
        self._check_size()
        # A point need not check the other points' values again, which would be quadratic.
        own = without(scenario.origin.table["sweep"], scenario.sweep.keys)
        origin = replace(scenario.origin, table=scenario.origin.table | {"sweep": own})
        self.cases: Sequence[C] = [
            case
            for swept in scenario.sweep.points()
            for case in cases_at(revise(type(scenario), origin, swept), swept)
        ]
        # Every case sees the same seeds. The first is the scenario's, so any run can be repeated
        # alone; the others are drawn, so that neighbouring seeds share no repetitions.
        drawn = stream(scenario.seed, "seeds").integers(2**48, size=scenario.sweep.repetitions - 1)
        self.seeds: list[int] = [scenario.seed, *drawn.tolist()]
        self.notes = KINDS[scenario.kind].check_effects(scenario, self.cases)

    @property
    def policies(self) -> list[FoundPolicy]:
        """The policies of all its cases, with each label once."""
        return list({p.label: p for case in self.cases for p in case.policies}.values())

    @property
    def warnings(self) -> list[str]:
        return list(self.scenario.origin.warnings)

    def show_warnings(self) -> None:
        for text in self.warnings:
            warn(f"{self.scenario.origin.label}: {text}")

    def __len__(self) -> int:
        return len(self.cases) * len(self.seeds)

    def __iter__(self) -> Iterator[Run[C]]:
        """Go through all cases before repeating any, so that drift in a testbed favours none."""
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, run_id: int) -> Run[C]:
        repetition, case = divmod(run_id, len(self.cases))
        return Run(run_id, self.cases[case], repetition, self.seeds[repetition])

    def _check_size(self) -> None:
        sweep = self.scenario.sweep
        axes = [sweep.policy, sweep.workers, *sweep.axes]
        cases = math.prod(len(axis) for axis in axes if axis)
        if cases > MAX_CASES or cases * sweep.repetitions > MAX_RUNS:
            raise self.scenario.error(
                "sweep",
                f"it has {cases:,} cases and {cases * sweep.repetitions:,} runs, and the limits "
                f"are {MAX_CASES:,} and {MAX_RUNS:,}. Split it.",
            )
