"""The one parser of quantities, as SimGrid writes them, into flops, bytes and SI units."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from decimal import Decimal

_DECIMAL = {prefix: 1000**power for power, prefix in enumerate(["", *"kMGTP"])}
_BINARY = {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTP", 1)}
_SIZES = {
    prefix + unit: Decimal(factor) / per_byte
    for prefix, factor in {**_DECIMAL, **_BINARY}.items()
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
        match = _QUANTITY.fullmatch(value) if isinstance(value, str) else None
        if isinstance(value, (int, float)) and not isinstance(value, bool):
            number = float(Decimal(value))
        elif match:
            number = float(Decimal(match[1]) * self._factor(match[2]))
        else:
            raise ValueError(f"{value!r} is not {self.name}. Write it like {self.examples}.")
        if not math.isfinite(number):
            raise ValueError(f"{value!r} is not finite. Write it like {self.examples}.")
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


def _sizes(**units: int | str) -> dict[str, Decimal]:
    return {unit: Decimal(size) for unit, size in units.items()}


TIME = Dimension(
    "a time",
    {
        **{unit: Decimal(1000) ** -n for n, unit in enumerate(["s", "ms", "us", "ns", "ps"])},
        "µs": Decimal("1e-6"),
        **_sizes(m=60, min=60, h=3600, d=86400, w=604800),
    },
    '"0.5ms" or "2s"',
)
SIZE = Dimension("a size", _SIZES, '"173kB" or "2MiB"')
BANDWIDTH = Dimension(
    "a bandwidth", {f"{unit}ps": size for unit, size in _SIZES.items()}, '"100Mbps" or "12.5MBps"'
)
FLOPS = Dimension(
    "a number of flops",
    {
        **{p + unit: Decimal(n) for p, n in _DECIMAL.items() for unit in ["f", "flop", "flops"]},
        **_sizes(MI=10**6, MIPS=10**6),
    },
    '"600Mf" or "1.5Gf"',
)
ENERGY = Dimension(
    "an energy",
    _sizes(J=1, kJ=1000, MJ=10**6, Wh=3600, mWh="3.6", kWh=3_600_000),
    '"40kJ" or "11Wh"',
)
POWER = Dimension("a power", _sizes(W=1, mW="0.001", kW=1000), '"1.5W" or "400mW"')
FREQUENCY = Dimension(
    "a frequency", {f"{prefix}Hz": Decimal(n) for prefix, n in _DECIMAL.items()}, '"20MHz"'
)
SIGNAL = Dimension("a signal's strength", _sizes(dBm=1), '-60 or "-60dBm"')
LENGTH = Dimension("a length", _sizes(m=1, km=1000), '"30m"')

DIMENSIONS = {
    "s": TIME,
    "bytes": SIZE,
    "bytes/s": BANDWIDTH,
    "flop": FLOPS,
    "J": ENERGY,
    "W": POWER,
    "Hz": FREQUENCY,
    "m": LENGTH,
}
