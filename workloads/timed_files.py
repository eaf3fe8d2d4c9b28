"""Find the files of a scenario that have times, so that those in clock time can share a zero."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from watsapi.file_reports import FileReport
from watsapi.platforms.connections import connection_files, read_connections
from watsapi.platforms.profiles import read_load
from watsapi.platforms.track_files import read_tracks
from watsapi.platforms.tracks import numbered_tracks
from watsapi.scenario.clock import Span, Zero, Zeros, span_of_steps, zeros_of
from watsapi.scenario.schema import Scenario
from watsapi.workloads.arrivals import read_rate_profile
from watsapi.workloads.traces import span_of_trace

StepReader = Callable[[Path], tuple[Sequence[tuple[float, object]], FileReport]]


def clock_zeros(scenario: Scenario) -> Zeros:
    """A trace that is the only such file is not read here, as it can count from its own start."""
    tables = scenario.workload_tables
    traces = {table.trace for table in tables.values() if table.trace}
    spans = list(_spans(scenario))
    if spans or len(traces) > 1:
        spans += [span_of_trace(scenario, key) for key, table in tables.items() if table.trace]
    # A sweep's points share their tasks only if their zeros are equal. Numbered tracks decide
    # a trace's origins, so they get a zero even if they are not in clock time.
    numbered = scenario.mobility if traces and numbered_tracks(scenario) else None
    own = {str(numbered.file): Zero(Decimal(0), "")} if numbered else {}
    return {**own, **zeros_of(spans)}


def _spans(scenario: Scenario) -> Iterator[Span]:
    if (mobility := scenario.mobility) and mobility.file and mobility.model == "tracks":
        path = scenario.path("mobility.file", mobility.file)
        yield from {track.span for track in scenario.read("mobility.file", path, read_tracks)[0]}
    for key, path, reader in _files_of_steps(scenario):
        steps, report = scenario.read(key, path, reader)
        yield span_of_steps(report, steps)


def _files_of_steps(scenario: Scenario) -> Iterator[tuple[str, Path, StepReader]]:
    for key, table in scenario.workload_tables.items():
        if isinstance(name := table.rate_profile, str):
            yield (key := f"{key}.rate_profile"), scenario.path(key, name), read_rate_profile
    for index, group in enumerate(scenario.nodes):
        if isinstance(load := group.background, str):
            yield (key := f"nodes.{index}.background"), scenario.path(key, load), read_load
        for path in connection_files(scenario, index).values():
            yield f"nodes.{index}.connections", path, read_connections
