"""The scenario's table about tasks."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from watsapi.scenario.containers import Container
from watsapi.scenario.distributions import (
    VaryingBandwidth,
    VaryingBytes,
    VaryingCores,
    VaryingCount,
    VaryingDuration,
    VaryingFlops,
    VaryingPriority,
    VaryingSeconds,
)
from watsapi.scenario.limits import MAX_TASKS
from watsapi.scenario.sections import Filled, MistakeError, Name, Names, OrList, Section
from watsapi.scenario.units import Count, Duration, Flops, Seconds
from watsapi.scenario.workflows import Runtimes, WorkflowSource

Command = OrList[Annotated[str, Field(min_length=1)], Filled[str]]


class RateStep(Section):
    at: Seconds
    factor: float = Field(ge=0)


RateProfile = OrList[str, Filled[RateStep]]
# All of a run's applications must agree on these.
RUN_WIDE = (
    *("warmup", "warmup_time", "timeout"),
    *("kernel", "command", "kernels", "commands", "files", "inputs", "keep_outputs"),
)


class Needs(Section):
    cpu: VaryingCount | None = None
    ram: VaryingBytes | None = None
    bandwidth: VaryingBandwidth | None = None
    storage: VaryingBytes | None = None


class Workload(Section):
    """One application's tasks."""

    name: Name | None = None
    origin: Names | None = None
    share: Count | None = None
    count: int | None = Field(None, ge=1, le=MAX_TASKS)
    flops: VaryingFlops | None = None
    input: VaryingBytes | None = None
    output: VaryingBytes | None = None
    deadline: VaryingDuration | None = None
    kinds: dict[Name, Count] | None = Field(None, min_length=1)
    needs: Needs | None = None
    priority: VaryingPriority = 0.0
    cores: VaryingCores = 1
    arrival: Literal["batch", "poisson", "periodic"] = "batch"
    rate: float | None = Field(None, gt=0)
    rate_profile: RateProfile | None = None
    duration: Duration | None = None
    active: Duration | None = None
    idle: Duration | None = None
    start: VaryingSeconds | None = None
    trace: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    window: list[Seconds] | None = Field(None, min_length=2, max_length=2)
    container: Container | None = None
    functions: str | None = None
    calls: str | None = None
    workflow: WorkflowSource | None = None
    reference_speed: Flops = 1e9
    runtimes: Runtimes | None = None
    relative_deadlines: bool = False
    warmup: int = Field(0, ge=0)
    warmup_time: Seconds = 0.0
    kernel: str = "spin"
    command: Command | None = None
    kernels: dict[Name, str] = Field(default_factory=dict)
    commands: dict[Name, Command] = Field(default_factory=dict)
    files: list[str] = Field(default_factory=list)
    inputs: str | None = None
    keep_outputs: bool = False
    timeout: Annotated[Duration, Field(le=1e6)] | None = None

    @property
    def has_containers(self) -> bool:
        return bool(self.container or self.functions)

    @property
    def is_own_work(self) -> bool:
        return bool(self.command or ":" in self.kernel or self.kernels or self.commands)

    @property
    def is_unmeasured(self) -> bool:
        """Whether the tasks' flops are left for calibration to find."""
        if isinstance(self.workflow, list) and all(t.flops is not None for t in self.workflow):
            return False
        return not (
            self.flops
            or self.trace
            or self.functions
            or self.runtimes
            or isinstance(self.workflow, str)
        )

    def why_unused(self, key: str) -> str | None:
        pace = "rate", "rate_profile", "active", "idle", "start"
        if key in (*pace, "arrival") and self.trace:
            return "the trace gives the arrivals"
        if key in pace and self.calls:
            return "the counts give the arrivals"
        if (
            key in (*pace, "duration")
            and self.arrival == "batch"
            and not (self.trace or self.calls)
        ):
            return "the tasks of a batch all arrive at once"
        if key in ("input", "output") and isinstance(self.workflow, str):
            return "a workflow's sizes come only from its file"
        if key in ("columns", "window") and not (self.trace or (self.calls and key == "window")):
            return "there is no trace"
        if key == "share" and not self.origin:
            return "the application has no origins to share"
        return None

    @model_validator(mode="before")
    @classmethod
    def _arrive_by_chance_for_a_duration(cls, table: Any) -> Any:
        is_stream = isinstance(table, dict) and table.get("duration") and table.get("rate")
        return {"arrival": "poisson"} | table if is_stream else table

    @model_validator(mode="after")
    def _check_the_work(self) -> Self:
        if self.command and self.kernel != "spin":
            raise MistakeError("command", "cannot go with kernel. Keep one of them.")
        if self.inputs and self.kernel == "spin" and not self.is_own_work:
            raise MistakeError("inputs", "the spin kernel reads no files. Name another kernel.")
        for kind in self.kernels.keys() & self.commands.keys():
            raise MistakeError("commands", f"{kind!r} has a kernel too. Keep one of them.")
        if self.calls and self.trace:
            raise MistakeError("calls", "cannot go with trace. Keep one of them.")
        if self.functions and not (self.calls or self.trace):
            raise MistakeError(
                "functions", "needs their calls. Add a trace, or calls by the minute."
            )
        if self.workflow and (self.trace or self.calls or self.kernel == "otsu"):
            problem = "cannot go with a trace or the otsu kernel. Remove one of them."
            raise MistakeError("workflow", problem)
        return self

    @model_validator(mode="after")
    def _check_enough_is_given(self) -> Self:
        if (self.active is None) != (self.idle is None):
            raise MistakeError("active", "goes with idle. Give both.")
        if self.window and self.window[0] >= self.window[1]:
            raise MistakeError("window", "should go from an earlier time to a later. Swap them.")
        if self.trace or (self.calls and not self.is_unmeasured):
            return self
        is_counted = self.count or self.calls or self.inputs or self.workflow
        if not (is_counted or (self.duration and self.arrival != "batch")):
            remedy = "Give the number of tasks, a trace, or a duration with arrival and rate."
            raise MistakeError("count", f"is missing. {remedy}")
        if self.is_unmeasured and self.kernel == "spin" and not self.is_own_work:
            raise MistakeError("flops", 'is missing. Give each task\'s work, as in "600Mf".')
        if self.arrival != "batch" and self.rate is None:
            raise MistakeError(
                "rate", f"is missing. {self.arrival} arrivals need tasks per second."
            )
        if self.arrival == "batch" and self.rate and "arrival" not in self.model_fields_set:
            raise MistakeError("rate", 'needs arrival = "poisson" or "periodic".')
        return self
