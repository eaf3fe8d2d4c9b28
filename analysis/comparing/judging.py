"""Which metrics decide between two cases. Losing work must never look like a gain."""

from watsapi.analysis.comparing.matching import Case, between
from watsapi.analysis.shares import share_beside

# Cases that differ by more than this in the share of their work done are judged by that share.
SHARE_GAP = 0.02 + 1e-12

_HIGHER_IS_BETTER = (
    *("success_rate", "completion_rate", "completed", "gips", "giga_ops"),
    *("messages_per_s", "messages_delivered"),
)
_LOWER_IS_BETTER = (
    *("_s", "_j", "_bytes", "_lost", "cost", "miss_rate", "loss_rate", "bytes_moved"),
    *("critical_path_ratio", "unfinished_loops"),
)


def direction(metric: str) -> int:
    """Return 1 if more of a metric is better, -1 if less is, and 0 if that is not known."""
    return 1 if metric.endswith(_HIGHER_IS_BETTER) else -metric.endswith(_LOWER_IS_BETTER)


def judges(subject: Case, baseline: Case) -> list[str]:
    """Return the metrics that decide between two cases, the weightiest first.

    A share of the work in which they differ comes first, unless a success rate counts that work
    already. It replaces the time that it stands beside. A metric that the user chose stays.
    """
    experiment = subject.experiment
    if experiment.metric:
        return [experiment.metric]
    unlike = [
        share
        for share in experiment.shares
        if abs(between(subject, baseline, share).size) > SHARE_GAP
    ]
    first = [share for share in unlike if not is_counted(share, subject)]
    rest = [name for name in subject.metrics if share_beside(name, experiment.shares) not in unlike]
    return list(dict.fromkeys(first + rest))


def is_counted(share: str, case: Case) -> bool:
    """Tell whether a success rate that judges a case counts the work of a share already."""
    return (
        "completion" in share and share.replace("completion_rate", "success_rate") in case.metrics
    )
