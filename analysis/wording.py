"""Metrics and their values as they stand in a sentence."""

import math
from collections.abc import Sequence

from watsapi.analysis.display import ABSENT, heading, number, percent
from watsapi.analysis.shares import is_share

LEAST_P_SHOWN = 0.001

_UNITS = {"_per_s": " a second", "_s": " s", "_j": " J", "giga_ops": " Gflop"}


def words(metric: str) -> str:
    """Name a metric without its unit, as in "loop delay of lens"."""
    owner, _, title = heading(metric).partition(" (")[0].rpartition(": ")
    return title[:1].lower() + title[1:] + (f" of {owner}" if owner else "")


def amount(metric: str, value: float) -> str:
    """Write a metric's value with its unit, and a share as a percentage."""
    if is_share(metric):
        return percent(value, "")
    return number(value) + next((u for end, u in _UNITS.items() if metric.endswith(end)), "")


def p_value(p: float) -> str:
    if math.isnan(p):
        return ABSENT
    return f"< {LEAST_P_SHOWN}" if p < LEAST_P_SHOWN else f"{p:.2g}"


def listing(items: Sequence[str], most: int = 6) -> str:
    """Join some names as in "a, b and c", and count those past the first few."""
    shown = [*items[:most], *[f"{len(items) - most:,} more"] * (len(items) > most)]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
