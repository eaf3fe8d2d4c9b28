"""A quantity that is either one value or drawn anew for each task."""

from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import Discriminator, Field, Tag, model_validator

from watsapi.scenario.limits import MAX_CORES
from watsapi.scenario.sections import MistakeError, Section
from watsapi.scenario.units import Bandwidth, Bytes, Count, Duration, Flops, Seconds

Q = TypeVar("Q", bound=float)
D = TypeVar("D")

_PARAMETERS = {
    "uniform": [{"min", "max"}],
    "normal": [{"mean", "std"}, {"mean", "cv"}],
    "lognormal": [{"mean", "std"}, {"mean", "cv"}],
    "exponential": [{"mean"}],
    "empirical": [{"values"}],
    "sequence": [{"values"}],
}


class Distribution(Section, Generic[Q]):
    dist: Literal["uniform", "normal", "lognormal", "exponential", "empirical", "sequence"]
    mean: Q | None = None
    std: Q | None = None
    cv: float | None = Field(None, ge=0, le=1000)
    min: Q | None = None
    max: Q | None = None
    values: list[Q] | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        given = {key for key, value in self if value is not None} - {"dist"}
        if given not in _PARAMETERS[self.dist]:
            forms = ", or ".join(" and ".join(sorted(keys)) for keys in _PARAMETERS[self.dist])
            raise MistakeError("dist", f"{self.dist} takes {forms}.")
        if self.mean == 0:
            raise MistakeError("mean", "should be greater than 0.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise MistakeError("min", "is above max. Swap them.")
        return self


def _form(value: Any) -> str:
    return "<drawn>" if isinstance(value, dict | Distribution) else "<fixed>"


_Either = Annotated[
    Annotated[Q, Tag("<fixed>")] | Annotated[D, Tag("<drawn>")], Discriminator(_form)
]
VaryingFlops = _Either[Flops, Distribution[Flops]]
VaryingBytes = _Either[Bytes, Distribution[Bytes]]
VaryingCount = _Either[Count, Distribution[Count]]
_Cores = Annotated[float, Field(ge=1, le=MAX_CORES)]
_Priority = Annotated[float, Field(ge=-1e18, le=1e18)]
VaryingCores = _Either[Annotated[int, Field(ge=1, le=MAX_CORES)], Distribution[_Cores]]
VaryingPriority = _Either[_Priority, Distribution[_Priority]]
VaryingBandwidth = _Either[Bandwidth, Distribution[Bandwidth]]
VaryingDuration = _Either[Duration, Distribution[Duration]]
VaryingSeconds = _Either[Seconds, Distribution[Seconds]]
