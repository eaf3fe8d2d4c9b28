"""Write numbers, percentages and times with as many digits as a reader needs."""

import math
from collections.abc import Callable, Sequence
from typing import Self

ABSENT = "–"
LEAST_P_SHOWN = 0.001

_MOST_DECIMALS = 6
_PREFIXES = "kMGTP"
_TIME_UNITS = (("days", 86_400), ("h", 3600), ("min", 60), ("s", 1))


class Rounded(str):
    """The text of a number, or of one with its margin, that can be rounded anew from `exact`."""

    exact: tuple[float, ...]

    def __new__(cls, text: str, *exact: float) -> Self:
        self = super().__new__(cls, text)
        self.exact = exact
        return self


def number(value: float | None) -> str:
    """Write a number to four significant digits, or to the unit if it is larger."""
    if value is None or math.isnan(value):
        return ABSENT
    if abs(value) >= 100_000:
        return Rounded(f"{value:,.0f}", value)
    return Rounded(f"{value:.0f}" if abs(value) >= 1000 else f"{value:z.4g}", value)


def brief(value: float) -> str:
    """Write a number to three significant digits, or to the unit if it is larger."""
    return number(value if abs(value) >= 1000 else float(f"{value:.3g}"))


def with_prefix(value: float) -> str | None:
    """Write a large round number as in 250M. Return None if it is small, or would lose a digit."""
    if not 100_000 <= abs(value) < 1000 ** (len(_PREFIXES) + 1) or float(f"{value:.3g}") != value:
        return None
    power = _exponent(abs(value)) // 3
    return f"{value / 1000**power:g}{_PREFIXES[power - 1]}"


def plus_minus(value: float | None, margin: float | None, decimals: int | None = None) -> str:
    """Write a value with the half-width of its interval, if it has one."""
    if value is None or math.isnan(value):
        return ABSENT
    text = number(value if decimals is None else round(value, decimals))
    if margin is None or math.isnan(margin):
        return Rounded(text, value)
    rounded = 0 if margin < 1e-9 * max(abs(value), 1) else float(f"{margin:.2g}")
    return Rounded(f"{text} ± {number(rounded)}", value, margin)


def percent(fraction: float, sign: str = "+") -> str:
    """Write a fraction as a percentage."""
    return f"{100 * fraction:{sign}z.1f} %" if math.isfinite(fraction) else ABSENT


def whole_percent(share: float) -> str:
    """Write a share, which reads as all or as none only if it is."""
    if 0.99 < share < 1 or 0 < share < 0.01:
        return f"{min(max(100 * share, 0.1), 99.9):.1f} %"
    return f"{100 * share:.0f} %"


def p_value(p: float) -> str:
    if math.isnan(p):
        return ABSENT
    return f"< {LEAST_P_SHOWN}" if p < LEAST_P_SHOWN else f"{p:.2g}"


def duration(seconds: float) -> str:
    """Write a time to three significant digits, in milliseconds if it is under a second."""
    value, unit = (1000 * seconds, "ms") if abs(seconds) < 1 else (seconds, "s")
    return f"{number(float(f'{value:.3g}'))} {unit}"


def time_unit(span_s: float) -> tuple[str, int]:
    """Return the name and the seconds of the unit that suits a span of time."""
    return next((unit for unit in _TIME_UNITS if span_s > 3 * unit[1]), _TIME_UNITS[-1])


def evenly(
    values: Sequence[float], decimals: int | None = None, margins: Sequence[float] = ()
) -> Callable[[float], str]:
    """Return how to write a column's numbers, all with the same decimals.

    Unless given, these show three digits of each value, and one of each margin that matters.
    """
    is_chosen = decimals is not None
    if decimals is None:
        sizes = [abs(value) for value in values if value and math.isfinite(value)]
        are_whole = all(size == round(size) for size in sizes)
        needs = [] if are_whole else [2 - _exponent(min(sizes))]
        needs += [
            -_exponent(margin)
            for value, margin in zip(values, margins, strict=False)
            if math.inf > margin > max(1e-4 * abs(value), 1e-9)
        ]
        decimals = min(max([0, *needs]), _MOST_DECIMALS)

    def spell(value: float) -> str:
        if not is_chosen and 0 < abs(value) < 10 ** (1 - _MOST_DECIMALS) and value in values:
            return brief(value)
        return f"{value:z.{decimals}f}" if math.isfinite(value) else ABSENT

    return spell


def _exponent(size: float) -> int:
    return math.floor(math.log10(size))
