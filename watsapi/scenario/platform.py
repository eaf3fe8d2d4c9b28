"""The scenario's tables about machines and the network between them."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from watsapi.scenario.limits import MAX_CORES, MAX_NODES
from watsapi.scenario.sections import MistakeError, Name, Section
from watsapi.scenario.units import Bandwidth, Flops, Seconds

NOMINAL_SPEED = 1e9

Speeds = Annotated[
    Annotated[Flops, Tag("<one>")] | Annotated[list[Flops], Tag("<each>")],
    Discriminator(lambda value: "<each>" if isinstance(value, list) else "<one>"),
]


class Site(Section):
    name: Name
    latency: Seconds
    bandwidth: Bandwidth


class Link(Section):
    between: list[Name] = Field(min_length=2, max_length=2)
    latency: Seconds
    bandwidth: Bandwidth
    overhead: Seconds = 0.0


class NodeGroup(Section):
    name: Name
    site: Name | None = None
    count: int | None = Field(None, ge=1, le=MAX_NODES)
    speed: Speeds | None = None
    advertised_speed: Flops | None = None
    cores: int | None = Field(None, ge=1, le=MAX_CORES)
    price: float = Field(0.0, ge=0)

    @model_validator(mode="after")
    def _check_speeds(self) -> Self:
        if isinstance(self.speed, list) and len(self.speed) != len(self.names):
            raise MistakeError("speed", f"give one speed, or {len(self.names)}: one for each node.")
        return self

    @property
    def speeds(self) -> list[float]:
        if isinstance(self.speed, list):
            return self.speed
        return [self.speed or NOMINAL_SPEED] * (self.count or 1)

    @property
    def names(self) -> list[str]:
        """The names of its nodes: numbered if `count` is given."""
        if self.count is None:
            return [self.name]
        return [f"{self.name}-{number}" for number in range(1, self.count + 1)]


class Noise(Section):
    """How much computing times vary in simulation, as deviation over mean."""

    task: float = Field(0.0, ge=0, le=10)
    run: float = Field(0.0, ge=0, le=10)


class Failure(Section):
    node: Name
    at: Seconds


class PlatformOptions(Section):
    file: str | None = None
    template: str | None = None
    network_model: Literal["CM02", "LV08", "pipelined"] = "CM02"

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if self.file and self.template:
            raise MistakeError("file", "cannot go with template. Remove one of them.")
        return self


class DeploymentOptions(Section):
    template: str | None = None
