"""Find the files of a scenario that have times, so that those in clock time can share a zero."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from watsapi.file_reports import Reader
from watsapi.platforms.connections import connection_files, read_connections
from watsapi.platforms.profiles import read_load
from watsapi.platforms.rate_traces import is_mahimahi, read_rates
from watsapi.platforms.supplies import names_tables
from watsapi.platforms.tracks import recorded_tracks
from watsapi.scenario.clock import Span, Zeros, span_of_steps, zeros_of
from watsapi.scenario.schema import Scenario
from watsapi.workloads.arrivals import read_rate_profile
from watsapi.workloads.traces import span_of_trace

StepReader = Reader[Sequence[tuple[float, object]]]


def clock_zeros(scenario: Scenario) -> Zeros:
    """Return the clock time at which the run starts, for each file that has clock times.

    A trace that is the only timed file is not read here, as it can count from its own start.
    """
    tables = scenario.workload_tables
    traces = {table.trace for table in tables.values() if table.trace}
    spans = list(_spans(scenario))
    if spans or len(traces) > 1 or names_tables(scenario):
        spans += [span_of_trace(scenario, key) for key, table in tables.items() if table.trace]
    return zeros_of(spans)


def _spans(scenario: Scenario) -> Iterator[Span]:
    yield from {track.span for track in recorded_tracks(scenario)}
    for key, file, reader in _files_of_steps(scenario):
        steps, report = scenario.read(key, file, reader)
        yield span_of_steps(report, steps)


def _files_of_steps(scenario: Scenario) -> Iterator[tuple[str, str | Path, StepReader]]:
    for key, table in scenario.workload_tables.items():
        if isinstance(table.rate_profile, str):
            yield f"{key}.rate_profile", table.rate_profile, read_rate_profile
    for index, group in enumerate(scenario.nodes):
        if isinstance(group.background, str):
            yield f"nodes.{index}.background", group.background, read_load
        key = f"nodes.{index}.rate_trace"
        if group.rate_trace and not is_mahimahi(scenario.path(key, group.rate_trace)):
            yield key, group.rate_trace, read_rates
        for path in connection_files(scenario, index).values():
            yield f"nodes.{index}.connections", path, read_connections
