"""Give all of a scenario's files that are in clock time one zero."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple, TypeVar

from watsapi.file_reports import FileReport

# Times from here on are clock times: over three years into a run, but March 1973 as a Unix time.
EPOCH_S = 1e8
# A Unix time from here on would be past the year 5000, so it is probably not in seconds.
EPOCH_IN_FINER_UNITS = 1e11
# Files with a longer gap between them were not recorded together.
LONGEST_GAP_S = 86_400
# No run lasts this long, over 31 years. A file that does probably mixes run times and clock times.
LONGEST_SPAN_S = 1e9
NO_ZONE = "dates without a time zone are taken to be in UTC."

T = TypeVar("T")


class Span(NamedTuple):
    """The first and last time of a file, or of one GPX track, which `name` tells from all others.

    A trace of tasks has the `window` start of its workload. A track `is_walk` if it comes from GPX.
    A file `lacks_zone` if its times are dates without a time zone.
    """

    name: str
    label: str
    first: Decimal
    last: Decimal
    window: float | None = None
    is_walk: bool = False
    lacks_zone: bool = False


class Zero(NamedTuple):
    """The clock `time` in a file at which the run begins, with a `clause` that tells the user so.

    It `is_split` if other files are over a day away, and so have another zero. `begins` is the Unix
    time of the run's start, which a trace's window moves past the first arrival.
    """

    time: Decimal
    clause: str
    zone_warning: str = ""
    is_split: bool = False
    begins: float = 0.0


Zeros = Mapping[str, Zero]


def unix_time(date: datetime) -> float:
    """Return a date's Unix time. One without a time zone is taken to be in UTC."""
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()


def spell_date(time: float) -> str:
    """Spell a Unix time as a date in UTC."""
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"


def zeros_of(spans: Iterable[Span]) -> Zeros:
    """Return the zero of each span that is in clock time, by the span's name.

    Files that were recorded together share a zero: the first arrival of their traces, or without a
    trace their first time. Walks are seldom recorded together, so among themselves they share a
    zero only if they overlap.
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
        skipped = min((trace.window or 0 for trace in traces), default=0)
        apart = " Other files are over a day from it, and count from their own start." * is_split
        for span in group:
            time = lead.first + Decimal(str(skipped if span.window is None else 0))
            clause = _clause(lead, skipped if span.window is None else span.window)
            doubt, begins = _zone_warning(span, spans), float(lead.first) + skipped
            zeros[span.name] = Zero(time, clause + apart, doubt, is_split, begins)
    return zeros


def start_of(span: Span, zeros: Zeros, report: FileReport) -> Decimal:
    """Return the time in a file at which the run begins, and say so if it is a clock time."""
    if span.first < EPOCH_S:
        if span.last - span.first >= LONGEST_SPAN_S:
            report.assume(
                f"times go from {span.first.normalize():f} to {span.last.normalize():f} s, which "
                "is over 30 years. If the later ones are clock times, mend or remove the earlier."
            )
        return Decimal(0)
    zero = zeros.get(span.name) or Zero(span.first, _clause(span, span.window or 0))
    if zero.zone_warning:
        report.assume(zero.zone_warning)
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
    path, lacks_zone = report.path, NO_ZONE in report.assumed
    return Span(str(path), path.name, min(times), max(times), lacks_zone=lacks_zone)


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


def _zone_warning(span: Span, spans: Sequence[Span]) -> str:
    """Return a warning if a span lacks a time zone and a nearby one has one, as Unix times do."""
    zoned = (s for s in spans if not s.lacks_zone and _gap(span, [s]) <= LONGEST_GAP_S)
    if not (span.lacks_zone and (other := next(zoned, None))):
        return ""
    return (
        f"dates have no time zone, unlike the times of {other.label}, and are taken to be in UTC. "
        "If they are local times, add their zone, as in 2026-03-01T10:00:00+01:00."
    )


def _clause(lead: Span, skipped: float) -> str:
    what = "the first time" if lead.window is None else "the first arrival"
    what = f"the window's start, {skipped:.15g} s after {what}" if skipped else what
    zero = lead.first + Decimal(str(skipped))
    when, doubt = f"{zero.normalize():f} s", ""
    if zero < EPOCH_IN_FINER_UNITS:
        when = f"{spell_date(float(zero))} ({when})"
    else:
        doubt = " It is too large for a Unix time in seconds, so check the column's unit."
    return (
        f"times are taken for clock times. The run counts from {what} of {lead.label}, at "
        f"{when}, in the results and in the scenario's other keys.{doubt}"
    )
