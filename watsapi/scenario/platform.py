"""The scenario's tables about machines and the network between them."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from watsapi.errors import suggestion
from watsapi.scenario.catalogue import DEVICES
from watsapi.scenario.limits import MAX_CORES, MAX_NODES
from watsapi.scenario.sections import MistakeError, Name, Section, numbered
from watsapi.scenario.units import Bandwidth, Bytes, Count, Flops, Joules, Seconds, Watts
from watsapi.scenario.wireless import Signal

NOMINAL_SPEED = 1e9

Speeds = Annotated[
    Annotated[Flops, Tag("<one>")] | Annotated[list[Flops], Tag("<each>")],
    Discriminator(lambda value: "<each>" if isinstance(value, list) else "<one>"),
]

Background = Annotated[
    Annotated[float, Field(ge=0, lt=1), Tag("<share>")] | Annotated[str, Tag("<file>")],
    Discriminator(lambda value: "<file>" if isinstance(value, str) else "<share>"),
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


class Resources(Section):
    cpu: Count | None = None
    ram: Bytes | None = None
    bandwidth: Bandwidth | None = None
    storage: Bytes | None = None


class NodeGroup(Section):
    name: Name
    site: Name | None = None
    count: int | None = Field(None, ge=1, le=MAX_NODES)
    speed: Speeds | None = None
    advertised_speed: Flops | None = None
    cores: int | None = Field(None, ge=1, le=MAX_CORES)
    price: float = Field(0.0, ge=0)
    kind: Name | None = None
    slowdown: float = Field(2.0, ge=1)
    resources: Resources = Resources()
    device: str | None = None
    idle_power: Watts | None = None
    busy_power: Watts | None = None
    battery: Joules | None = None
    charge: float = Field(1.0, gt=0, le=1)
    idle_curve: str | None = None
    busy_curve: str | None = None
    background: Background = 0.0
    signal: Signal | None = None
    wired: bool = False
    connections: str | None = None
    works_offline: bool = False

    @model_validator(mode="before")
    @classmethod
    def _take_from_catalogue(cls, table: Any) -> Any:
        if not isinstance(table, dict) or not isinstance(name := table.get("device"), str):
            return table
        if name not in DEVICES:
            raise MistakeError("device", f"there is no {name!r}. {suggestion(name, DEVICES)}")
        return DEVICES[name] | table

    @model_validator(mode="after")
    def _check_power(self) -> Self:
        for mode in "idle", "busy":
            power, curve = getattr(self, f"{mode}_power"), getattr(self, f"{mode}_curve")
            if self.battery and power is None and not curve:
                raise MistakeError(
                    f"{mode}_power", f"a battery needs it, or {mode}_curve. Add one."
                )
            if curve and not self.battery:
                raise MistakeError("battery", f'{mode}_curve needs it. Write it like "40kJ".')
        if not self.battery and (self.idle_power is None) != (self.busy_power is None):
            raise MistakeError("idle_power", "goes with busy_power. Give both.")
        if self.wired and self.signal is not None:
            raise MistakeError("signal", "cannot go with wired. Remove one of them.")
        return self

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
        return numbered(self.name, self.count)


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

    @property
    def leaves_the_model_to_its_xml(self) -> bool:
        return bool(self.file or self.template) and "network_model" not in self.model_fields_set

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if self.file and self.template:
            raise MistakeError("file", "cannot go with template. Remove one of them.")
        return self


class DeploymentOptions(Section):
    template: str | None = None
