"""Flatten a resolved scenario, so that two can be compared key by key."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any


def leaves(value: Any, skipped: Collection[str] = (), key: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each dotted key with its value. An entry of a list goes by its name or position."""
    if key in skipped:
        return
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from leaves(inner, skipped, f"{key}.{name}".lstrip("."))
    elif value and isinstance(value, list) and isinstance(value[0], dict):
        for index, entry in enumerate(value):
            yield from leaves(entry, skipped, f"{key}.{entry.get('name', index)}")
    else:
        yield key, str(value) if isinstance(value, list) else value


def differing(tables: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Return each table's value of every key in which they differ."""
    keys = dict.fromkeys(key for table in tables for key in table)
    values = {key: [table.get(key) for table in tables] for key in keys}
    return {key: own for key, own in values.items() if own.count(own[0]) < len(own)}
