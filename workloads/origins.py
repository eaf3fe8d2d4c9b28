"""Tell at which origins an application's tasks arise."""

import numpy as np
from numpy.typing import NDArray

from watsapi.errors import suggestion
from watsapi.platforms.tracks import numbered_tracks
from watsapi.scenario.schema import Scenario
from watsapi.tables.names import Names


def deal_origins(scenario: Scenario) -> dict[str, list[str]]:
    """Return each application's origins. Those with a `share` split the origins that they name.

    Shares that add up to less than 1 are fractions, and leave the rest without them.
    """
    tables = scenario.workload_tables
    dealt = {key: scenario.origins_of(key) for key in tables}
    for origins in {tuple(dealt[key]) for key in tables if tables[key].share}:
        shares = {k: s for k, t in tables.items() if (s := t.share) and tuple(dealt[k]) == origins}
        shares[""] = max(1 - sum(shares.values()), 0.0)
        own: dict[str, list[str]] = {key: [] for key in shares}
        total = sum(shares.values())
        for turn, origin in enumerate(origins, 1):
            own[max(shares, key=lambda key: shares[key] / total * turn - len(own[key]))].append(
                origin
            )
        dealt |= {key: own[key] for key in shares if key}
    return dealt


def traced_origins(scenario: Scenario, key: str, cells: NDArray[np.object_]) -> NDArray[np.object_]:
    """Return the node that each cell of a trace's `origin` column means, or "" for an empty cell.

    A cell has a node's name in any letter case, or its number among the origins. If the tracks
    are numbered too, they decide whether the numbers count from 0 or from 1.
    """
    origins = scenario.origins_of(key)
    known = {str(number): name for number, name in enumerate(origins, "0" not in cells)}
    numbers, tracks = set(filter(str.isdecimal, cells)), numbered_tracks(scenario)
    if set(origins) >= {tracks.get(number) for number in numbers}:
        known = {number: tracks[number] for number in numbers}
    elif shared := sorted(n for n in numbers & {*tracks} & {*known} if tracks[n] != known[n]):
        scenario.warn(
            f"{key}.trace",
            f"its origin {shared[0]} is {known[shared[0]]}, which may not be the device on "
            f"track {shared[0]}. Number both files alike, or write the devices' names.",
        )
    names = Names(origins)
    meant = {cell: names.meant_by(cell) or known.get(cell, "") for cell in dict.fromkeys(cells)}
    for cell in (cell for cell in meant if cell and not meant[cell]):
        hint = suggestion(cell, origins)
        raise scenario.error(
            f"{key}.trace", f"its origin {cell!r} is not one of {key}.origin. {hint}"
        )
    return np.array([meant[cell] for cell in cells], object)
