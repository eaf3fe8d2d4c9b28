"""Name the columns of runs.csv that are about one application, and read such names.

Task runs have columns such as `video.success_rate`. A fog has `video_success_rate` for an
application's first loop, and `video_upload_success_rate` for a later loop that is called `upload`.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

# The metrics that each kind of scenario gives for an application, in runs.csv or from its records.
_METRICS = {
    "tasks": (
        *("success_rate", "completion_rate", "mean_response_s", "p95_response_s", "p99_response_s"),
        *("workflow_success_rate", "workflow_completion_rate", "workflow_makespan_s"),
        *("cold_start_rate", "mean_containers", "idle_memory_bytes"),
    ),
    "fog": ("delay_s", "p95_delay_s", "unfinished_loops", "completion_rate", "success_rate"),
}
# `Results.by` also counts these. Their names are too common to mark a column as an application's.
COUNTS = ("tasks", "workflows", "passes")
_SEPARATORS = {"tasks": ".", "fog": "_"}
_PATTERNS = {
    kind: re.compile(f"(.+?){re.escape(_SEPARATORS[kind])}({'|'.join(metrics)})")
    for kind, metrics in _METRICS.items()
}
# These would otherwise be read as the columns of a fog's application that is called "workflow".
_OF_ALL_WORKFLOWS = ("workflow_success_rate", "workflow_completion_rate")


def application_column(kind: str, application: str, metric: str, loop: str = "") -> str:
    """Name the column for a metric of one application, or of one of its later loops."""
    return _SEPARATORS[kind].join(filter(None, [application, loop, metric]))


class ApplicationMetric(NamedTuple):
    """The parts of a column's name. For a fog's later loops, `application` ends with the loop."""

    kind: str
    application: str
    metric: str

    def column_for(self, metric: str) -> str:
        """Name the column that has another metric of the same application."""
        return application_column(self.kind, self.application, metric)


def application_metric(column: str) -> ApplicationMetric | None:
    """Split the name of a column of either kind, or return None if it is about no application."""
    for kind, pattern in _PATTERNS.items():
        if column not in _OF_ALL_WORKFLOWS and (match := pattern.fullmatch(column)):
            return ApplicationMetric(kind, match[1], match[2])
    return None


def application_columns(
    columns: Iterable[object], kind: str, *metrics: str
) -> dict[str, ApplicationMetric]:
    """Return the columns that hold one of these metrics for an application, with their parts."""
    found = filter(None, map(_PATTERNS[kind].fullmatch, map(str, columns)))
    return {own[0]: ApplicationMetric(kind, own[1], own[2]) for own in found if own[2] in metrics}


def could_be_asked(name: str, kind: str) -> bool:
    """Tell whether a name has the form `APP.metric`, with a metric that applications can have."""
    owner, _, metric = name.rpartition(".")
    return bool(owner) and metric in (*_METRICS[kind], *COUNTS)


def column_meant(name: str, kind: str, columns: Collection[str]) -> str:
    """Return the column that a user means by `APP.metric` or `APP.LOOP.metric`, in either kind.

    Any other name comes back as it is.
    """
    owner, _, metric = name.rpartition(".")
    if name in columns or not owner or metric not in _METRICS[kind]:
        return name
    application, _, loop = owner.rpartition(".")
    meanings = (
        application_column(kind, owner, metric),
        application_column(kind, application, metric, loop),
    )
    return next((column for column in meanings if column in columns), name)
