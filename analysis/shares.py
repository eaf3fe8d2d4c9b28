"""Which metrics are shares, and which share says how much of a run's work was done."""

import re
from collections.abc import Collection

from watsapi.results.applications import application_metric

_SHARE = re.compile(
    r"(.*[._])?((success|completion|miss|loss|cold_start)_rate|utilization)|(tier|missed)\..*|queue_growing"
)
# These count what was done, or say what a run was given. All other metrics describe only the work
# that was done, and so improve when work is lost.
_NOT_FLATTERED = re.compile(
    r"(.*[._])?(success|completion|miss|loss)_rate|(tier|missed)\..*|(.*_)?unfinished_loops"
    r"|(.*\.)?(tasks|workflows|passes)|completed(_bytes)?|giga_ops|offered_load|window_s"
    r"|lost_to_.*|messages(_.*)?|queue_growing"
)
# The amounts of work that a run completed.
AMOUNTS = ("giga_ops", "completed_bytes")


def is_share(metric: str) -> bool:
    """Tell whether a metric's values lie between 0 and 1."""
    return bool(_SHARE.fullmatch(metric))


def shares_done(columns: Collection[str]) -> list[str]:
    """Return those of some runs' columns that say what share of the work was done.

    That is the share of workflows and of tasks, or in a fog the share of each loop's passes.
    Workflows without deadlines succeed when they are done, and have only a success rate.
    """
    workflows = [n for n in ("workflow_completion_rate", "workflow_success_rate") if n in columns]
    others = [n for n in columns if n.endswith("completion_rate") and n not in workflows]
    return workflows[:1] + [name for name in others if not name.startswith("ci95_")]


def rate_in_time(share_done: str) -> str:
    """Name the success rate of the same work as a share done."""
    return re.sub("completion_rate$", "success_rate", share_done)


def share_beside(metric: str, columns: Collection[str]) -> str | None:
    """Return the share done that a metric must be read with, or None if it needs none."""
    if _NOT_FLATTERED.fullmatch(metric):
        return None
    shares = shares_done(columns)
    own = application_metric(metric)
    of_loop = own.column_for("completion_rate") if own else ""
    of_tasks = ["completion_rate"] * metric.endswith("_response_s")
    return next((name for name in (of_loop, *of_tasks, *shares) if name in shares), None)
