"""The scenario's keys about speed levels, sleep, electricity and money."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from watsapi.core.units import is_quantity
from watsapi.scenario.sections import MistakeError, Section
from watsapi.scenario.units import Duration, Flops, Seconds, Watts


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f'there is no time zone {name!r:.60}. Write it like "Europe/Berlin".'
        ) from None
    return name


def _date(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f'{text!r:.60} is not a date. Write it like "2026-03-01T10:00Z".'
        ) from None
    return text


class TimeTable(Section):
    """A table file of values over time, with what its header leaves open."""

    file: str
    column: str | None = None
    time_zone: Annotated[str, AfterValidator(_zone)] | None = None
    scale: float = Field(1.0, gt=0)


def _form(value: Any) -> str:
    if isinstance(value, dict | TimeTable):
        return "<table>"
    return "<file>" if isinstance(value, str) and not is_quantity(value) else "<number>"


_File = Annotated[str, Tag("<file>")]
_Table = Annotated[TimeTable, Tag("<table>")]
Carbon = Annotated[
    Annotated[float, Field(ge=0), Tag("<number>")] | _File | _Table, Discriminator(_form)
]
Price = Annotated[Annotated[float, Tag("<number>")] | _File | _Table, Discriminator(_form)]
Sun = Annotated[Annotated[Watts, Tag("<number>")] | _File | _Table, Discriminator(_form)]
Date = Annotated[str, AfterValidator(_date)]


class OnTheGrid(Section):
    """The g/kWh and the price of a kWh at a site, or at a node."""

    carbon: Carbon | None = None
    electricity_price: Price | None = None


class Tolled(Section):
    """What a link takes for each GB that crosses it, either way."""

    price_per_gb: float = Field(0.0, ge=0)
    joules_per_gb: float = Field(0.0, ge=0)


class SpeedLevel(Section):
    speed: Flops
    busy_power: Watts | None = None
    idle_power: Watts | None = None


class PowerOptions(OnTheGrid):
    """How a node of any kind of scenario draws power, and what it costs."""

    idle_power: Watts | None = None
    busy_power: Watts | None = None
    levels: list[SpeedLevel] = Field(default_factory=list, max_length=1000)
    min_speed: Flops | None = None
    governor: Literal["performance", "powersave", "ondemand"] = "performance"
    sample_every: Annotated[Duration, Field(ge=1e-4)] = 0.01
    sleep_after: Seconds | None = None
    boot_time: Seconds = 0.0
    boot_power: Watts | None = None
    off_power: Watts = 0.0
    solar: Sun | None = None
    price: float = Field(0.0, ge=0)
    rent: float = Field(0.0, ge=0)

    @property
    def has_power(self) -> bool:
        return self.idle_power is not None or self.busy_power is not None

    def why_unused(self, key: str) -> str | None:
        if key in ("governor", "sample_every") and not (self.levels or self.min_speed):
            return "the node has one speed. Add levels or min_speed"
        if key == "sample_every" and self.governor != "ondemand":
            return "only the ondemand governor takes samples"
        if key == "boot_power" and not self.boot_time:
            return "the node has no boot_time"
        return None

    def check_speeds(self, top: float) -> None:
        """Check the slower speeds against the node's own."""
        stated = {f"levels.{index}.speed": level.speed for index, level in enumerate(self.levels)}
        for key, speed in (stated | {"min_speed": self.min_speed or 0}).items():
            if speed > top:
                raise MistakeError(
                    key,
                    f"{speed:g} flop/s is above the node's speed of {top:g}, which is its top "
                    "level. Lower it, or raise that.",
                )
        for index, level in enumerate(self.levels):
            if level.speed == top and level.busy_power != self.busy_power:
                problem = "has the node's own speed, with another power. Remove it."
                raise MistakeError(f"levels.{index}", problem)

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if self.levels and self.min_speed:
            raise MistakeError("min_speed", "cannot go with levels. Keep one of them.")
        for index, level in enumerate(self.levels):
            if level.speed in (other.speed for other in self.levels[:index]):
                raise MistakeError(f"levels.{index}.speed", "appears twice. Remove one.")
            if self.has_power and level.busy_power is None:
                raise MistakeError(f"levels.{index}.busy_power", "is missing. Add it.")
        return self
