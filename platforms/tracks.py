"""Give each moving device its recorded track, on the run's clock."""

from collections.abc import Sequence

from watsapi.file_reports import FileReport
from watsapi.platforms.track_files import FCD, Fixes, RecordedTrack, read_tracks
from watsapi.scenario.clock import EPOCH_S, Zeros, start_of
from watsapi.scenario.places import Place
from watsapi.scenario.schema import Scenario

KEY = "mobility.file"
# Tracks that begin later than this, and after half the run, get a warning.
LATE_START_S = 60


def tracks_of(
    scenario: Scenario, devices: Sequence[str], zeros: Zeros, *, in_degrees: bool
) -> dict[str, RecordedTrack]:
    """Return each device's track. `in_degrees` tells how the access points are placed."""
    path = scenario.path(KEY, str(scenario.mobility and scenario.mobility.file))
    tracks, report = scenario.read(KEY, path, read_tracks)
    if len(tracks) < len(devices):
        problem = f"has {len(tracks)} tracks, and more devices move. Lower their count."
        raise scenario.error(KEY, problem)
    dealt, late = _dealt(scenario, devices, tracks, report), _late_start(scenario, tracks, report)
    for device, track in dealt.items():
        start = float(start_of(track.span, zeros, report)) + late
        fixes = _in_units(scenario, track.fixes, report, in_degrees=in_degrees)
        dealt[device] = track._replace(fixes=[(time - start, at) for time, at in fixes])
    scenario.note(KEY, report)
    return dealt


def _dealt(
    scenario: Scenario, devices: Sequence[str], tracks: Sequence[RecordedTrack], report: FileReport
) -> dict[str, RecordedTrack]:
    """A track goes to the device whose name it bears. The others are dealt out in order.

    Where a trace gives the tasks' origins, numbers mean the same devices in both files.
    """
    named = {device.casefold(): device for device in devices} | {name: name for name in devices}
    numbers = {track.label for track in tracks}
    if any(table.trace and table.origin for table in scenario.workload_tables.values()):
        numbered = {str(n): device for n, device in enumerate(devices, "0" not in numbers)}
        named |= numbered if numbered.keys() <= numbers else {}
    dealt, spare = dict[str, RecordedTrack](), []
    for track in tracks:
        owners = (named.get(name) or named.get(name.casefold()) for name in track.names)
        if owner := next((owner for owner in owners if owner and owner not in dealt), None):
            dealt[owner] = track
        else:
            spare.append(track)
    if others := [device for device in devices if device not in dealt]:
        report.assume(
            "devices that no track is named after take the other tracks in order, so that "
            f"{others[0]} follows {spare[0].label}.",
            warn=bool(dealt),
        )
    if len(tracks) > len(devices):
        report.assume(f"{len(devices):,} of the {len(tracks):,} tracks have a device.", warn=False)
    return dealt | dict(zip(others, spare, strict=False))


def _late_start(scenario: Scenario, tracks: Sequence[RecordedTrack], report: FileReport) -> float:
    """Return the seconds to skip of a SUMO run that begins only after all tasks have arrived."""
    first, tables = float(tracks[0].span.first), scenario.workload_tables.values()
    end = max(table.duration or 0 for table in tables)
    if not first < EPOCH_S:
        return 0.0
    if report.format == FCD and first >= end and all(table.duration for table in tables):
        report.assume(f"the first timestep, at {first:g} s, is taken for the start of the run.")
        return first
    if first > max(LATE_START_S, end / 2):
        report.assume(f"no track begins before {first:g} s, so devices stand still until then.")
    if any(table.window and table.window[0] for table in tables):
        report.assume("times count from the start of the run, and not from that of the trace.")
    return 0.0


def _in_units(scenario: Scenario, fixes: Fixes, report: FileReport, *, in_degrees: bool) -> Fixes:
    is_place = isinstance(fixes[0][1], Place)
    if in_degrees == is_place:
        return fixes
    if in_degrees and report.format == FCD and all(abs(y) <= 90 for _, (_, y) in fixes):
        report.assume("x and y are taken to be longitude and latitude.", warn=False)
        return [(time, Place(y, x)) for time, (x, y) in fixes]
    units = "latitude and longitude" if is_place else "x and y"
    raise scenario.error(
        KEY, f"its tracks have {units}, so they need radio.access_points whose sites have the same."
    )
