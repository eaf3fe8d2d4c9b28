"""Find the keys in which the scenarios of some results folders differ."""

from collections.abc import Sequence
from typing import Any

from watsapi.analysis.experiments import Experiment
from watsapi.results.leaves import differing, leaves

# These keys are columns of the runs already, or do not set a run up.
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
    """Return each folder's value of every key in which their scenarios differ."""
    tables = [
        dict(leaves(e.results.manifest.get("scenario", {}), _NO_SETTINGS)) for e in experiments
    ]
    return {"first seed" if key == "seed" else key: own for key, own in differing(tables).items()}
