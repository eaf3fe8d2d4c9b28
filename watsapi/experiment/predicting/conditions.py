"""The conditions of a case, and how far they lie beyond those that calibration saw."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from watsapi.scenario.calibration import Calibration, Quantity

# A case is well outside a range if it is over 1.5 times its most, or under its least by as much.
WELL_OUTSIDE = math.log2(1.5) + 1e-9
# Less data than this is as good as none, and a load nearer to 1 is as good as any overload.
FEW_BYTES, LEAST_ROOM = 1000, 0.05
KINDS_OF_WORK = "kinds of work"
WORDS: dict[Quantity, str] = {
    "workers": "number of workers",
    "origins": "number of origins",
    "users": "number of users",
    "load": "load",
    "task_flops": "task size (flops)",
    "task_bytes": "data size (bytes)",
    "workflow_tasks": "number of tasks in a workflow",
}


class Conditions(NamedTuple):
    """The size and load of a case, and the kinds of work that it has.

    Sizes are the means of a task, or in a fog of a message. A batch has no load.
    """

    quantities: dict[Quantity, float]
    kinds: frozenset[str]


def ranges_of(seen: Sequence[Conditions]) -> dict[Quantity, list[float]]:
    values = {name: [c.quantities[name] for c in seen if name in c.quantities] for name in WORDS}
    return {name: [min(own), max(own)] for name, own in values.items() if own}


def distances(conditions: Conditions, calibration: Calibration) -> Iterator[tuple[Quantity, float]]:
    """Yield by how many doublings each quantity lies outside its range."""
    for name, value in conditions.quantities.items():
        if name in calibration.seen:
            least, most = calibration.seen[name]
            yield name, _doublings(name, value, min(max(value, least), most))


def _doublings(name: Quantity, value: float, nearest: float) -> float:
    """Return the doublings between a value and the nearest that calibration saw.

    A queue grows as the spare capacity shrinks, so a load is also measured by that.
    """
    floor = FEW_BYTES if name == "task_bytes" else 1e-9
    ratios = [max(value, floor) / max(nearest, floor)]
    if name == "load":
        ratios.append(max(1 - value, LEAST_ROOM) / max(1 - nearest, LEAST_ROOM))
    return max(abs(math.log2(ratio)) for ratio in ratios)
