"""The types of a scenario's quantities, which may be written with a unit."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from watsapi.core.units import (
    BANDWIDTH,
    ENERGY,
    FLOPS,
    FREQUENCY,
    LENGTH,
    POWER,
    SIZE,
    TIME,
    Dimension,
)
from watsapi.errors import InputError


def written_as(dimension: Dimension) -> BeforeValidator:
    return BeforeValidator(dimension.parse, json_schema_input_type=float | str)


def seconds_of(option: str, value: object, least: float, most: float) -> float:
    """Parse the time that an option gives, and refuse one that is out of range."""
    try:
        seconds = TIME.parse(value)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
    if not least <= seconds <= most:
        raise InputError(f"{option}: should be from {least:g} to {most:g}, not {value}.")
    return seconds


Count = Annotated[float, Field(gt=0)]
Joules = Annotated[float, Field(gt=0), written_as(ENERGY)]
Watts = Annotated[float, Field(ge=0), written_as(POWER)]
Hertz = Annotated[float, Field(gt=0, le=1e12), written_as(FREQUENCY)]
Metres = Annotated[float, Field(ge=0.1, le=1e7), written_as(LENGTH)]
Seconds = Annotated[float, Field(ge=0), written_as(TIME)]
Duration = Annotated[float, Field(gt=0), written_as(TIME)]
Bytes = Annotated[float, Field(ge=0, le=1e15), written_as(SIZE)]
Bandwidth = Annotated[float, Field(gt=0), written_as(BANDWIDTH)]
Flops = Annotated[float, Field(gt=0), written_as(FLOPS)]
