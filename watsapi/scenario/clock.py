"""Give all of a scenario's files that are in clock time one zero."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple, TypeVar

from watsapi.file_reports import FileReport

# Over three years into a run, or after March 1973 as a Unix time.
EPOCH_S = 1e8
# Past the year 5000 as a Unix time.
EPOCH_IN_FINER_UNITS = 1e11
# Files with a longer gap between them were not recorded together.
LONGEST_GAP_S = 86_400

T = TypeVar("T")


class Span(NamedTuple):
    """The first and last time of a file, or of one GPX track, which `name` tells from all others.

    A trace of tasks has the `window` start of its workload. A track `is_walk` if it comes from GPX.
    """

    name: str
    label: str
    first: Decimal
    last: Decimal
    window: float | None = None
    is_walk: bool = False


class Zero(NamedTuple):
    """The clock time at which a file's run begins, how to say so, and if others lie far off."""

    time: Decimal
    clause: str
    is_split: bool = False


Zeros = Mapping[str, Zero]


def zeros_of(spans: Iterable[Span]) -> Zeros:
    """Return each span's zero: the first arrival among those recorded with it, or else their start.

    Walks are seldom recorded together, so among themselves they share a zero only if they overlap.
    """
    spans = sorted((span for span in spans if span.first >= EPOCH_S), key=lambda span: span.first)
    groups = _chained([span for span in spans if not span.is_walk], LONGEST_GAP_S)
    walks = list[Span]()
    for walk in (span for span in spans if span.is_walk):
        next((group for group in groups if _gap(walk, group) <= LONGEST_GAP_S), walks).append(walk)
    is_split = len(groups) + bool(walks) > 1
    zeros = {}
    for group in groups + _chained(walks, 0):
        traces = [span for span in group if span.window is not None]
        lead = min(traces or group, key=lambda span: span.first)
        skipped = Decimal(str(min((trace.window or 0 for trace in traces), default=0)))
        apart = " Other files are over a day from it, and count from their own start." * is_split
        for span in group:
            time = lead.first + (skipped if span.window is None else 0)
            zeros[span.name] = Zero(time, _clause(lead) + apart, is_split)
    return zeros


def start_of(span: Span, zeros: Zeros, report: FileReport) -> Decimal:
    """Return the time in a file at which the run begins, and say so if it is a clock time."""
    if span.first < EPOCH_S:
        return Decimal(0)
    zero = zeros.get(span.name) or Zero(span.first, _clause(span))
    if span.is_walk and zero.time == span.first and not zero.is_split:
        report.assume(
            "a track counts from its first point, or that of one it overlaps.", warn=False
        )
    else:
        report.assume(zero.clause)
    return zero.time


def span_of_steps(report: FileReport, steps: Sequence[tuple[float, object]]) -> Span:
    """Return the span of a file of (time, value) rows. A row at 0 only gives the first value."""
    times = [Decimal(str(time)) for time, _ in steps if time] or [Decimal(0)]
    return Span(str(report.path), report.path.name, min(times), max(times))


def in_run_time(
    steps: Sequence[tuple[float, T]], zeros: Zeros, report: FileReport
) -> list[tuple[float, T]]:
    """Move a file's rows to the run's time. Of those before its start, the last holds at 0."""
    if not (start := float(start_of(span_of_steps(report, steps), zeros, report))):
        return list(steps)
    earlier = [(0.0, value) for time, value in steps if time <= start]
    return earlier[-1:] + [(time - start, value) for time, value in steps if time > start]


def _chained(spans: Sequence[Span], longest_gap: float) -> list[list[Span]]:
    groups: list[list[Span]] = []
    for span in spans:
        if not groups or _gap(span, groups[-1]) > longest_gap:
            groups.append([])
        groups[-1].append(span)
    return groups


def _gap(span: Span, group: Sequence[Span]) -> Decimal:
    return max(span.first - max(s.last for s in group), min(s.first for s in group) - span.last)


def _clause(lead: Span) -> str:
    what = "the first time" if lead.window is None else "the first arrival"
    doubt = " It is too large for a Unix time in seconds, so check the column's unit."
    return (
        f"times are taken for clock times. The run counts from {what} of {lead.label}, at "
        f"{lead.first:f} s, in the results and in the scenario's other keys."
        + doubt
        * (lead.first >= EPOCH_IN_FINER_UNITS)
    )
