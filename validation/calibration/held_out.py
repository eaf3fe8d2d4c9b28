"""What calibration keeps of the cases that it was tested on."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from watsapi.experiment.planning.plan import AnyCase
from watsapi.experiment.predicting.conditions import Conditions, ranges_of
from watsapi.experiment.predicting.predictions import metrics_to_predict

# The simulated and the real metrics of one run.
Outcome = tuple[Mapping[str, Any], Mapping[Any, Any]]


class Checked(NamedTuple):
    """A case that calibration saw. It has no `outcomes` if it could not be held out."""

    name: str
    case: AnyCase
    conditions: Sequence[Conditions]
    outcomes: Sequence[Outcome] = ()

    @property
    def metrics(self) -> list[str]:
        """The metrics that are predicted for it, and the mean response, which any stream has."""
        own = (name for own, _ in self.outcomes for name in metrics_to_predict(self.case, own))
        return list(dict.fromkeys([*own, "mean_response_s"]))


def table_of(checked: Sequence[Checked]) -> dict[str, Any]:
    """Return the keys of `[calibration]` that say what was seen, and how far off it was."""
    seen = [conditions for case in checked for conditions in case.conditions]
    held_out = []
    for case, metric in ((own, name) for own in checked for name in own.metrics):
        pairs = [[side.get(metric, math.nan) for side in outcome] for outcome in case.outcomes]
        if known := [list(map(_rounded, pair)) for pair in pairs if math.isfinite(sum(pair))]:
            simulated, real = map(list, zip(*known, strict=True))
            row = {"case": case.name, "metric": metric}
            held_out.append(row | {"simulated": simulated, "real": real})
    return {
        "kinds": sorted({kind for conditions in seen for kind in conditions.kinds}),
        "seen": {name: list(map(_rounded, ends)) for name, ends in ranges_of(seen).items()},
        "held_out": held_out,
    }


def _rounded(value: float) -> float:
    return value if isinstance(value, int) else float(f"{value:.6g}")
