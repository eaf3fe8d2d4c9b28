"""Quantities as SimGrid writes them, turned into flops, bytes and seconds."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field

from watsapi.errors import InputError

_DECIMAL = {prefix: 1000**power for power, prefix in enumerate(["", *"kMGTP"])}
_BINARY = {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTP", 1)}
_SIZES = {
    prefix + unit: Decimal(factor) / per_byte
    for prefix, factor in (_DECIMAL | _BINARY).items()
    for unit, per_byte in [("B", 1), ("b", 8)]
}
_QUANTITY = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)\s*([^\W\d]*)\s*")


def is_quantity(text: str) -> bool:
    """Tell a number, with or without a unit, from a file's name."""
    return bool(_QUANTITY.fullmatch(text))


@dataclass(frozen=True)
class Dimension:
    """A kind of quantity, and the units it may be written in."""

    name: str
    units: dict[str, Decimal]
    examples: str

    def parse(self, value: object) -> float:
        """Return a number, or a string such as "5ms", in SI units."""
        if isinstance(value, int | float) and not isinstance(value, bool):
            number = float(Decimal(value))
        elif isinstance(value, str) and (match := _QUANTITY.fullmatch(value)):
            number = float(Decimal(match[1]) * self._factor(match[2]))
        else:
            raise ValueError(f"{value!r} is not {self.name}. Write it like {self.examples}.")
        if not math.isfinite(number):
            raise ValueError(f"{value!r} is not finite. Write it like {self.examples}.")
        return number

    @property
    def validator(self) -> BeforeValidator:
        return BeforeValidator(self.parse, json_schema_input_type=float | str)

    def argument(self, name: str, value: object, least: float, most: float) -> float:
        """Parse an option's value, and refuse one that is out of range."""
        try:
            number = self.parse(value)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
        if not least <= number <= most:
            raise InputError(f"{name}: should be from {least:g} to {most:g}, not {value}.")
        return number

    def _factor(self, unit: str) -> Decimal:
        if unit in self.units or not unit:
            return self.units.get(unit, Decimal(1))
        alike = [known for known in self.units if known.lower().replace("i", "") == unit.lower()]
        if alike:
            raise ValueError(
                f"the unit {unit!r} is unclear, as letter case matters. Write {' or '.join(alike)}."
            )
        raise ValueError(f"{unit!r} is not a unit of {self.name}. Write it like {self.examples}.")


TIME = Dimension(
    "a time",
    {unit: Decimal(1000) ** -power for power, unit in enumerate(["s", "ms", "us", "ns", "ps"])}
    | {"µs": Decimal("1e-6"), "m": Decimal(60), "min": Decimal(60), "h": Decimal(3600)}
    | {"d": Decimal(86400), "w": Decimal(604800)},
    '"0.5ms" or "2s"',
)
SIZE = Dimension("a size", _SIZES, '"173kB" or "2MiB"')
BANDWIDTH = Dimension(
    "a bandwidth", {f"{unit}ps": size for unit, size in _SIZES.items()}, '"100Mbps" or "12.5MBps"'
)
FLOPS = Dimension(
    "a number of flops",
    {
        prefix + unit: Decimal(factor)
        for prefix, factor in _DECIMAL.items()
        for unit in ["f", "flop", "flops"]
    }
    | {"MI": Decimal(10**6), "MIPS": Decimal(10**6)},
    '"600Mf" or "1.5Gf"',
)

ENERGY = Dimension(
    "an energy",
    {"J": Decimal(1), "kJ": Decimal(1000), "MJ": Decimal(10**6)}
    | {"Wh": Decimal(3600), "mWh": Decimal("3.6"), "kWh": Decimal(3_600_000)},
    '"40kJ" or "11Wh"',
)
POWER = Dimension(
    "a power", {"W": Decimal(1), "mW": Decimal("0.001"), "kW": Decimal(1000)}, '"1.5W" or "400mW"'
)
FREQUENCY = Dimension(
    "a frequency",
    {f"{prefix}Hz": Decimal(factor) for prefix, factor in _DECIMAL.items()},
    '"20MHz"',
)
LENGTH = Dimension("a length", {"m": Decimal(1), "km": Decimal(1000)}, '"30m"')

Count = Annotated[float, Field(gt=0)]
Joules = Annotated[float, Field(gt=0), ENERGY.validator]
Watts = Annotated[float, Field(ge=0), POWER.validator]
Hertz = Annotated[float, Field(gt=0, le=1e12), FREQUENCY.validator]
Metres = Annotated[float, Field(ge=0.1, le=1e7), LENGTH.validator]
Seconds = Annotated[float, Field(ge=0), TIME.validator]
Duration = Annotated[float, Field(gt=0), TIME.validator]
Bytes = Annotated[float, Field(ge=0, le=1e15), SIZE.validator]
Bandwidth = Annotated[float, Field(gt=0), BANDWIDTH.validator]
Flops = Annotated[float, Field(gt=0), FLOPS.validator]
