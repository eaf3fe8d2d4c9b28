"""Counts and lists as they stand in a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Write a count and its noun, in the plural where needed."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: Sequence[str], most: int = 6) -> str:
    """Join some names as in "a, b and c", and count those past the first few."""
    shown = [*items[:most], *[f"{len(items) - most:,} more"] * (len(items) > most)]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
