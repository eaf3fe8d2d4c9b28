"""Read devices' tracks from a table, from GPX files or from SUMO's floating-car data."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from math import isfinite
from pathlib import Path

from watsapi.errors import InputError
from watsapi.files import read_xml
from watsapi.scenario.coordinates import Point, read_positions
from watsapi.scenario.places import Place

# Each track's (time, position) fixes, by its name.
Tracks = dict[str, list[tuple[float, Point]]]
# A first time of this many seconds is a clock time, as in a trace.
EPOCH_S = 1e8
_OTHER_NAMES = dict.fromkeys(["id", "name", "node", "user", "vehicle", "worker"], "device")
_OTHER_NAMES |= dict.fromkeys(["t", "time"], "time_s")


def read_tracks(path: Path) -> Tracks:
    """A folder stands for the GPX files in it."""
    if path.is_dir() or path.suffix.lower() == ".gpx":
        files = (
            [f for f in sorted(path.glob("*")) if f.suffix.lower() == ".gpx"]
            if path.is_dir()
            else [path]
        )
        tracks = dict(track for file in files for track in _from_gpx(file))
    else:
        tracks = _from_fcd(path) if path.suffix.lower() == ".xml" else _from_table(path)
    if not tracks:
        raise InputError(f"{path}: holds no track. Give a table, GPX files or SUMO's FCD output.")
    for name, fixes in tracks.items():
        fixes.sort(key=lambda fix: fix[0])
        fixes[1:] = [fix for before, fix in pairwise(fixes) if fix[0] > before[0]]
        if fixes[0][0] < 0 or not all(isfinite(n) for time, at in fixes for n in (time, *at)):
            raise InputError(f"{path}: {name} has a negative time, or a figure that is no number.")
    return tracks


def _from_table(path: Path) -> Tracks:
    table, points = read_positions(path, ["time_s"], ["device"], _OTHER_NAMES)
    times, tracks = table.numbers["time_s"], defaultdict(list)
    start = min(times) if min(times) >= EPOCH_S else 0.0
    names = table.texts.get("device", ["the track"] * len(times))
    for row, (name, time, point) in enumerate(zip(names, times, points, strict=True)):
        if not name:
            raise table.error(row, "names no device. Fill the cell in.")
        tracks[name].append((time - start, point))
        if "device" not in table.texts and row and time < times[row - 1]:
            raise table.error(row, "the time goes back. With several tracks, add a column device.")
    return dict(tracks)


def _from_gpx(path: Path) -> Iterator[tuple[str, list[tuple[float, Point]]]]:
    """Each track's time counts from its own first point, as walks are seldom recorded together."""
    for number, track in enumerate(read_xml(path).iterfind("{*}trk"), 1):
        fixes: list[tuple[float, Point]] = []
        for count, point in enumerate(track.iterfind(".//{*}trkpt"), 1):
            try:
                time = datetime.fromisoformat(point.findtext("{*}time", "").strip())
                place = Place(float(point.get("lat", "")), float(point.get("lon", "")))
            except ValueError:
                problem = f"point {count} of track {number} lacks a readable lat, lon or time"
                raise InputError(f"{path}: {problem}. Export the track with its times.") from None
            fixes.append((time.replace(tzinfo=time.tzinfo or UTC).timestamp(), place))
        if fixes:
            start = min(time for time, _ in fixes)
            yield f"track {number} of {path.name}", [(time - start, at) for time, at in fixes]


def _from_fcd(path: Path) -> Tracks:
    tracks: Tracks = defaultdict(list)
    for step in read_xml(path).iterfind("timestep"):
        try:  # The time may be spelt as days, hours, minutes and seconds.
            parts = reversed(step.get("time", "").split(":"))
            time = sum(
                float(n) * unit for n, unit in zip(parts, [1, 60, 3600, 86400], strict=False)
            )
            for mover in step:
                point = float(mover.get("x", "")), float(mover.get("y", ""))
                tracks[mover.get("id", "")].append((time, point))
        except ValueError:
            problem = f"the timestep at {step.get('time')} lacks a readable time, x or y"
            raise InputError(f"{path}: {problem}. Write it with SUMO's --fcd-output.") from None
    return dict(tracks)
