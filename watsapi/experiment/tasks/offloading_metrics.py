"""The figures of a run by application, by tier and by cause of failure."""

from collections.abc import Sequence

import numpy as np

from watsapi.core import task
from watsapi.experiment.tasks.metrics import Columns, summarize

CAUSES = {
    "rejected": [task.REJECTED, task.REFUSED],
    "moved": [task.HANDED_OVER, task.ORIGIN_LEFT],
    "origin_down": [task.ORIGIN_DOWN],
    "unscheduled": [task.UNSCHEDULED],
}
_PER_APPLICATION = ("success_rate", "mean_response_s")


def by_application(attempts: Columns, names: Sequence[str], warmup: int) -> dict[str, float]:
    figures: dict[str, float] = {}
    for position, name in enumerate(names):
        if (own := attempts["application"] == position).any():
            summary = summarize(
                {key: c[own] for key, c in attempts.items()}, warmup=warmup, capacity=1
            )
            figures |= {f"{name}.{metric}": summary[metric] for metric in _PER_APPLICATION}
    return figures


def shares(attempts: Columns, tiers: Sequence[str], warmup: int) -> dict[str, float]:
    """Return the shares of the tasks that went to each tier last, or missed in each way."""
    last = np.append(np.diff(attempts["task"]) != 0, True) & (attempts["task"] >= warmup)
    if not last.any():
        return {}
    status, tier = np.array(task.STATUSES)[attempts["status"][last]], attempts["tier"][last]
    failed = {name: np.isin(status, statuses) for name, statuses in CAUSES.items()}
    failed["lost"] = ~np.any([status == task.COMPLETED, *failed.values()], axis=0)
    failed["late"] = (attempts["return_s"] > attempts["deadline_s"])[last]
    figures = {
        f"tier.{name}": float(np.mean(tier == position)) for position, name in enumerate(tiers)
    }
    figures["miss_rate"] = float(np.any([*failed.values()], axis=0).mean())
    return figures | {f"missed.{name}": float(which.mean()) for name, which in failed.items()}
