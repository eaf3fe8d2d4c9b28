"""The scenario's table about tasks."""

from typing import Literal, Self

from pydantic import Field, model_validator

from watsapi.scenario.distributions import VaryingBytes, VaryingDuration, VaryingFlops
from watsapi.scenario.limits import MAX_TASKS
from watsapi.scenario.sections import MistakeError, Section


class Workload(Section):
    count: int | None = Field(None, ge=1, le=MAX_TASKS)
    flops: VaryingFlops | None = None
    input: VaryingBytes | None = None
    output: VaryingBytes | None = None
    deadline: VaryingDuration | None = None
    arrival: Literal["batch", "poisson", "periodic"] = "batch"
    rate: float | None = Field(None, gt=0)
    trace: str | None = None
    relative_deadlines: bool = False
    warmup: int = Field(0, ge=0)
    kernel: Literal["spin", "otsu"] = "spin"
    inputs: str | None = None

    @model_validator(mode="after")
    def _check_enough_is_given(self) -> Self:
        if self.inputs and self.kernel == "spin":
            raise MistakeError("inputs", "the spin kernel reads no files. Name another kernel.")
        if self.trace:
            return self
        if self.count is None and not self.inputs:
            raise MistakeError("count", "is missing. Give the number of tasks, or a trace.")
        if self.flops is None:
            raise MistakeError("flops", 'is missing. Give each task\'s work, as in "600Mf".')
        if self.arrival != "batch" and self.rate is None:
            raise MistakeError("rate", f"is missing. {self.arrival} arrivals need tasks per second.")
        if self.arrival == "batch" and self.rate and "arrival" not in self.model_fields_set:
            raise MistakeError("rate", 'needs arrival = "poisson" or "periodic".')
        return self
