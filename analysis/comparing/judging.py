"""Which metrics decide between two cases. Losing work must never look like a gain."""

from watsapi.analysis.comparing.matching import Case, between
from watsapi.analysis.shares import share_beside

# Cases that differ by more than this in the share of their work done are judged by that share.
SHARE_GAP = 0.02 + 1e-12

_HIGHER_IS_BETTER = (
    *("success_rate", "completion_rate", "completed", "completed_bytes", "gips", "giga_ops"),
    *("messages_per_s", "messages_delivered", "solar_j"),
)
_LOWER_IS_BETTER = (
    *("_s", "_j", "carbon_g", "_bytes", "_lost", "cost", "miss_rate", "loss_rate", "bytes_moved"),
    *(
        "critical_path_ratio",
        "unfinished_loops",
        "wasted_flops",
        "cold_start_rate",
        "mean_containers",
    ),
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
    unlike = unlike_shares(subject, baseline)
    first = [share for share in unlike if not is_counted(share, subject)]
    # Each application of a fog keeps its own metric, but other work is never judged apart.
    rest = [
        name
        for name in subject.metrics
        if not (own := share_beside(name, experiment.shares))
        or not (own in unlike if experiment.is_fog else unlike)
    ]
    return list(dict.fromkeys(first + rest))


def unlike_shares(subject: Case, baseline: Case) -> list[str]:
    """Return the shares of work done in which two cases differ, from the widest gap down."""
    gaps = {name: abs(between(subject, baseline, name).size) for name in subject.experiment.shares}
    return sorted((name for name in gaps if gaps[name] > SHARE_GAP), key=lambda name: -gaps[name])


def share_to_show(subject: Case, baseline: Case, metric: str) -> str | None:
    """Return the share done to stand beside a metric: its own, unless only another one differs."""
    own = share_beside(metric, subject.experiment.shares)
    unlike = unlike_shares(subject, baseline) if own else []
    return unlike[0] if unlike and own not in unlike else own


def is_counted(share: str, case: Case) -> bool:
    """Tell whether a success rate that judges a case counts the work of a share already."""
    return (
        "completion" in share and share.replace("completion_rate", "success_rate") in case.metrics
    )
