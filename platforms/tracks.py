"""Give each moving device its recorded track, on the run's clock."""

from collections import Counter
from collections.abc import Sequence

from watsapi.file_reports import FileReport
from watsapi.platforms.track_files import FCD, Fixes, RecordedTrack, put_in_order, read_tracks
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.clock import EPOCH_S, Zeros, start_of
from watsapi.scenario.places import Place
from watsapi.scenario.schema import Scenario

KEY = "mobility.file"
# Tracks that begin later than this, and after half the run, get a warning.
LATE_START_S = 60


def tracks_of(
    scenario: AnyScenario, devices: Sequence[str], zeros: Zeros, *, in_degrees: bool
) -> dict[str, RecordedTrack]:
    """Return each device's track. `in_degrees` tells how the access points are placed."""
    tracks, report = _read(scenario)
    if report.format == "table":
        tracks = _merged(tracks, devices, report)
    if len(tracks) < len(devices):
        raise scenario.error(KEY, _too_few(scenario, tracks, devices))
    dealt, late = _dealt(scenario, devices, tracks, report), _late_start(scenario, tracks, report)
    for device, track in dealt.items():
        start = float(start_of(track.span, zeros, report)) + late
        fixes = _in_units(scenario, track.fixes, report, in_degrees=in_degrees)
        dealt[device] = track._replace(fixes=[(time - start, at) for time, at in fixes])
    if (end := max((track.fixes[-1][0] for track in dealt.values()), default=0)) < 0:
        report.assume(
            f"the last track ends {-end:g} s before the run begins, so no device moves. "
            "Check the files' times and time zones."
        )
    scenario.note(KEY, report)
    return dealt


def recorded_tracks(scenario: AnyScenario) -> list[RecordedTrack]:
    """Return the tracks as their file has them, or none if devices move by another model."""
    return _read(scenario)[0] if scenario.mobility and scenario.mobility.model == "tracks" else []


def numbered_tracks(scenario: AnyScenario) -> dict[str, str]:
    """Return each track whose label is a number, with the origin that it stands for, or else "".

    Numbers stand for the origins of the traces if there is a track for each, from 0 or from 1.
    """
    if not isinstance(scenario, Scenario):
        return {}
    numbers = {track.label: "" for track in recorded_tracks(scenario) if track.label.isdecimal()}
    traced = (key for key, table in scenario.workload_tables.items() if table.trace)
    origins = dict.fromkeys(origin for key in traced for origin in scenario.origins_of(key))
    numbered = {str(n): origin for n, origin in enumerate(origins, "0" not in numbers)}
    return numbers | numbered if numbered.keys() <= numbers.keys() else numbers


def _read(scenario: AnyScenario) -> tuple[list[RecordedTrack], FileReport]:
    return scenario.read(KEY, str(scenario.mobility and scenario.mobility.file), read_tracks)


def _too_few(scenario: AnyScenario, tracks: Sequence[RecordedTrack], devices: Sequence[str]) -> str:
    labels = {name.casefold() for track in tracks for name in track.names}
    last = [device for device in devices if device.casefold() not in labels][-1:] or devices[-1:]
    problem = (
        f"has tracks for {len(tracks):,} of the {len(devices):,} devices that move, and none is "
        f"left for {last[0]}. Add tracks, or lower the devices' count."
    )
    hint = " A node with a radio moves unless it has a signal, also one with a rate_trace."
    is_traced = isinstance(scenario, Scenario) and any(g.rate_trace for g in scenario.nodes)
    return problem + hint * is_traced


def _merged(
    tracks: Sequence[RecordedTrack], devices: Sequence[str], report: FileReport
) -> list[RecordedTrack]:
    """Join the tracks whose names differ only in letter case, if one device alone has that name."""
    bearers, merged = Counter(map(str.casefold, devices)), dict[str, RecordedTrack]()
    for track in tracks:
        name = track.label.casefold() if bearers[track.label.casefold()] == 1 else track.label
        if (first := merged.setdefault(name, track)) is not track:
            clashes = put_in_order(fixes := first.fixes + track.fixes)
            merged[name] = first._replace(fixes=fixes)
            lost = f" Where both have a position at one time, that of {first.label} is kept."
            clause = f"{first.label} and {track.label} are taken for one device."
            report.assume(clause + lost * bool(clashes))
    return list(merged.values())


def _dealt(
    scenario: AnyScenario,
    devices: Sequence[str],
    tracks: Sequence[RecordedTrack],
    report: FileReport,
) -> dict[str, RecordedTrack]:
    """Give each track to the device whose name it bears, and deal out the others in order.

    Where a trace gives the tasks' origins, numbers mean the same devices in both files.
    """
    named = {device.casefold(): device for device in devices} | {name: name for name in devices}
    named |= {n: origin for n, origin in numbered_tracks(scenario).items() if origin in devices}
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
        # The cases of a sweep share the report, which describes the first of them.
        report.ignored.setdefault("tracks without a device", len(tracks) - len(devices))
    return dealt | dict(zip(others, spare, strict=False))


def _late_start(
    scenario: AnyScenario, tracks: Sequence[RecordedTrack], report: FileReport
) -> float:
    """Return the seconds to skip of a SUMO run that begins only after all tasks have arrived."""
    tables = scenario.workload_tables.values() if isinstance(scenario, Scenario) else ()
    first, durations = float(tracks[0].span.first), scenario.durations
    end = max(duration or 0 for duration in durations)
    if not first < EPOCH_S:
        return 0.0
    if report.format == FCD and first >= end and all(durations):
        step = f"the first timestep with a vehicle, person or container, at {first:g} s"
        report.assume(f"{step}, is taken for the start of the run.")
        return first
    if first > max(LATE_START_S, end / 2):
        is_absent = scenario.mobility and scenario.mobility.outside_track == "absent"
        wait = "are absent" if is_absent else "stand still"
        report.assume(f"no track begins before {first:g} s, so devices {wait} until then.")
    if any(table.window and table.window[0] for table in tables):
        report.assume("times count from the start of the run, and not from that of the trace.")
    return 0.0


def _in_units(
    scenario: AnyScenario, fixes: Fixes, report: FileReport, *, in_degrees: bool
) -> Fixes:
    is_place = isinstance(fixes[0][1], Place)
    if in_degrees == is_place:
        return fixes
    if in_degrees and report.format == FCD and all(abs(y) <= 90 for _, (_, y) in fixes):
        report.assume("x and y are taken to be longitude and latitude.", warn=False)
        return [(time, Place(y, x)) for time, (x, y) in fixes]
    units = "latitude and longitude" if is_place else "x and y"
    points = (
        "the sites of radio.access_points" if scenario.kind == "tasks" else "cloudlets' positions"
    )
    raise scenario.error(KEY, f"its tracks have {units}, so they need {points} with the same.")
