"""The scenario's table about tasks."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from watsapi.scenario.distributions import (
    VaryingBandwidth,
    VaryingBytes,
    VaryingCount,
    VaryingDuration,
    VaryingFlops,
)
from watsapi.scenario.limits import MAX_TASKS
from watsapi.scenario.sections import MistakeError, Name, Section
from watsapi.scenario.units import Count, Duration

Command = Annotated[
    Annotated[str, Field(min_length=1), Tag("<line>")]
    | Annotated[list[str], Field(min_length=1), Tag("<words>")],
    Discriminator(lambda value: "<words>" if isinstance(value, list) else "<line>"),
]


class Needs(Section):
    cpu: VaryingCount | None = None
    ram: VaryingBytes | None = None
    bandwidth: VaryingBandwidth | None = None
    storage: VaryingBytes | None = None


class Workload(Section):
    count: int | None = Field(None, ge=1, le=MAX_TASKS)
    flops: VaryingFlops | None = None
    input: VaryingBytes | None = None
    output: VaryingBytes | None = None
    deadline: VaryingDuration | None = None
    kinds: dict[Name, Count] | None = Field(None, min_length=1)
    needs: Needs | None = None
    arrival: Literal["batch", "poisson", "periodic"] = "batch"
    rate: float | None = Field(None, gt=0)
    trace: str | None = None
    relative_deadlines: bool = False
    warmup: int = Field(0, ge=0)
    kernel: str = "spin"
    command: Command | None = None
    files: list[str] = Field(default_factory=list)
    inputs: str | None = None
    keep_outputs: bool = False
    timeout: Annotated[Duration, Field(le=1e6)] | None = None

    @property
    def is_own_work(self) -> bool:
        return self.command is not None or ":" in self.kernel

    @property
    def is_unmeasured(self) -> bool:
        """Whether the tasks' flops are left for calibration to find."""
        return self.flops is None and self.trace is None

    @model_validator(mode="after")
    def _check_the_work(self) -> Self:
        if self.command and self.kernel != "spin":
            raise MistakeError("command", "cannot go with kernel. Keep one of them.")
        if self.inputs and self.kernel == "spin" and not self.command:
            raise MistakeError("inputs", "the spin kernel reads no files. Name another kernel.")
        return self

    @model_validator(mode="after")
    def _check_enough_is_given(self) -> Self:
        if self.trace:
            return self
        if self.count is None and not self.inputs:
            raise MistakeError("count", "is missing. Give the number of tasks, or a trace.")
        if self.flops is None and self.kernel == "spin" and not self.command:
            raise MistakeError("flops", 'is missing. Give each task\'s work, as in "600Mf".')
        if self.arrival != "batch" and self.rate is None:
            raise MistakeError(
                "rate", f"is missing. {self.arrival} arrivals need tasks per second."
            )
        if self.arrival == "batch" and self.rate and "arrival" not in self.model_fields_set:
            raise MistakeError("rate", 'needs arrival = "poisson" or "periodic".')
        return self
