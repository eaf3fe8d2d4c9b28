"""Find the keys in which the scenarios of some results folders differ."""

from collections.abc import Iterator, Sequence
from typing import Any

from watsapi.analysis.experiments import Experiment

# These are columns of the runs anyway, or only words.
_NO_SETTINGS = (
    "name",
    "description",
    "sweep",
    "calibration",
    "scheduler.policy",
    "scheduler.dispatch",
    "placement.policy",
    "moved",
)


def differing_keys(experiments: Sequence[Experiment]) -> dict[str, list[Any]]:
    """Return each folder's value of every such key."""
    tables = [dict(_leaves(e.results.manifest.get("scenario", {}), "")) for e in experiments]
    values = {key: [table.get(key) for table in tables] for own in tables for key in own}
    return {
        "first seed" if key == "seed" else key: own
        for key, own in values.items()
        if own.count(own[0]) < len(own)
    }


def _leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if key in _NO_SETTINGS:
        return
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, f"{key}.{name}".lstrip("."))
    elif value and isinstance(value, list) and isinstance(value[0], dict):
        for index, entry in enumerate(value):
            yield from _leaves(entry, f"{key}.{entry.get('name', index)}")
    else:
        yield key, str(value) if isinstance(value, list) else value
