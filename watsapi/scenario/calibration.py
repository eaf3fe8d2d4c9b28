"""The table in which `calibrate` records what it saw, and how far off it was."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from watsapi.scenario.sections import Filled, MistakeError, Section

Quantity = Literal[
    "workers", "origins", "users", "load", "task_flops", "task_bytes", "workflow_tasks"
]
Figure = Annotated[float, Field(ge=0)]
Range = Annotated[list[Figure], Field(min_length=2, max_length=2)]


class HeldOut(Section):
    """A metric's simulated and real values in one case, whose runs its prediction did not use."""

    case: str
    metric: str
    simulated: Filled[Figure]
    real: Filled[Figure]

    @model_validator(mode="after")
    def _check_the_pairs(self) -> Self:
        if len(self.simulated) != len(self.real):
            raise MistakeError("real", "needs a value for each simulated one. Calibrate again.")
        return self


class Calibration(Section):
    """The conditions that calibration saw, and how far off it was in held-out cases.

    `cases` counts the cases in the logs, and is 0 for a testbed. `seen` has each quantity's range.
    `validate_with` has the options with which `watsapi validate` reaches the same testbed. If that
    was paced, `stated` has the arguments that give the scenario that it was paced by.
    """

    cases: int = Field(0, ge=0)
    seen: dict[Quantity, Range] = Field(default_factory=dict)
    kinds: list[str] = Field(default_factory=list)
    held_out: list[HeldOut] = Field(default_factory=list)
    stated: list[str] = Field(default_factory=list)
    validate_with: list[str] = Field(default_factory=list)

    def pairs(self, metric: str) -> list[tuple[list[float], list[float]]]:
        """Return the simulated and the real values of each held-out case that has a metric."""
        return [(case.simulated, case.real) for case in self.held_out if case.metric == metric]

    @model_validator(mode="after")
    def _check_the_ranges(self) -> Self:
        for name, (least, most) in self.seen.items():
            if least > most:
                raise MistakeError(f"seen.{name}", "should go from least to most. Swap them.")
        return self
