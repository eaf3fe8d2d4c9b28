"""Read devices' tracks from a table, from GPX files or from SUMO's floating-car data."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.files import fields_of, read_xml, suffix_of
from watsapi.scenario.clock import NO_ZONE, Span, unix_time
from watsapi.scenario.coordinates import Point, look_like_degrees, read_positions
from watsapi.scenario.mapping import parse_numbers
from watsapi.scenario.places import Place

Fixes = list[tuple[float, Point]]
FCD = "SUMO FCD"

_OTHER_NAMES = dict.fromkeys(["id", "name", "node", "user", "vehicle", "worker"], "device")
_OTHER_NAMES |= dict.fromkeys(["t", "time"], "time_s")
# What the formats define. The positions alone say how a device moves, so most of it is harmless.
_GPX_NOTES = "name cmt desc src link url urlname type extensions"
_GPX = {
    "gpx": "trk metadata author email time keywords bounds",
    "trk": "trkseg number",
    "trkseg": "trkpt",
    "trkpt": "time ele magvar geoidheight sym fix sat hdop vdop pdop ageofdgpsdata dgpsid course "
    "speed",
}
_GPX_ATTRIBUTES = {"lat", "lon", "version", "creator", "schemaLocation"}
_MOVERS = ("vehicle", "person", "container")
_OF_A_MOVER = frozenset(
    """id x y z angle type speed pos lane edge slope signals acceleration accelerationLat distance
    odometer posLat speedLat vehicle leaderID leaderSpeed leaderGap arrivalDelay segment queue
    entryTime eventTime blockTime tag""".split()  # noqa: SIM905
)


class RecordedTrack(NamedTuple):
    """One device's (time, position) fixes, in order. A node may bear one of its `names`.

    Its `span` is that of all the tracks on its clock: those of its file, or in GPX only itself.
    """

    label: str
    names: tuple[str, ...]
    fixes: Fixes
    span: Span


def read_tracks(path: Path) -> tuple[list[RecordedTrack], FileReport]:
    """Read a file's tracks, with its own times.

    A folder stands for its GPX files, if it has any.
    """
    walks = [f for f in (sorted(path.glob("*")) if path.is_dir() else [path]) if _is_gpx(f)]
    if walks or (path.is_dir() and not any(path.rglob("*.parquet"))):
        report = FileReport(path, "GPX")
        tracks = [track for file in walks for track in _from_gpx(file, report)]
        for other in sorted(set(path.glob("[!.]*")) - set(walks)):
            report.leave_out(f"the {'folder' if other.is_dir() else 'file'} {other.name}")
    else:
        by_name, report = _from_fcd(path) if suffix_of(path) == ".xml" else _from_table(path)
        everything = [fix for fixes in by_name.values() for fix in fixes]
        span = _span(str(path), path.name, everything, lacks_zone=NO_ZONE in report.assumed)
        tracks = [RecordedTrack(name, (name,), fixes, span) for name, fixes in by_name.items()]
    if not tracks:
        raise InputError(f"{path}: holds no track. Give a table, GPX files or SUMO's FCD output.")
    for label, _, fixes, _ in tracks:
        if not all(time >= 0 and all(map(isfinite, (time, *at))) for time, at in fixes):
            raise InputError(f"{path}: {label} has a negative time, or a figure that is no number.")
        report.leave_out("second positions of a device at one time", put_in_order(fixes))
    report.counts = {"tracks": len(tracks), "points": sum(len(track.fixes) for track in tracks)}
    return tracks, report


def put_in_order(fixes: Fixes) -> int:
    """Sort the fixes and keep the first at each time. Return how many of the others differed."""
    fixes.sort(key=lambda fix: fix[0])
    clashes = sum(a[0] == b[0] and a[1] != b[1] for a, b in pairwise(fixes))
    fixes[1:] = [fix for before, fix in pairwise(fixes) if fix[0] > before[0]]
    return clashes


def _is_gpx(path: Path) -> bool:
    return suffix_of(path) == ".gpx"


def _span(name: str, label: str, fixes: Fixes, *, lacks_zone: bool, is_walk: bool = False) -> Span:
    times = [time for time, _ in fixes if isfinite(time)] or [0.0]
    first, last = Decimal(str(min(times))), Decimal(str(max(times)))
    return Span(name, label, first, last, None, is_walk, lacks_zone)


def _from_table(path: Path) -> tuple[Mapping[str, Fixes], FileReport]:
    table, points = read_positions(path, ["time_s"], ["device"], _OTHER_NAMES)
    parse_numbers(table, ["time_s"])
    times, tracks = table.numbers["time_s"], defaultdict(list)
    names = table.texts.get("device", ["the track"] * len(times))
    for row, (name, time, point) in enumerate(zip(names, times, points, strict=True)):
        if not name or time != time:
            raise table.error(row, f"has no {'time_s' if name else 'device'}. Fill the cell in.")
        tracks[name].append((time, point))
        if "device" not in table.texts and row and time < times[row - 1]:
            raise table.error(row, "the time goes back. With several tracks, add a column device.")
    return tracks, table.report


def _from_gpx(path: Path, report: FileReport) -> Iterator[RecordedTrack]:
    root = read_xml(path)
    for tag, known in _GPX.items():
        harmless = {*known.split(), *_GPX_NOTES.split(), *_GPX_ATTRIBUTES}
        for element in [root] if tag == "gpx" else root.iterfind(f".//{{*}}{tag}"):
            report.account_for(fields_of(element), harmless, tag)
    for number, track in enumerate(root.iterfind("{*}trk"), 1):
        fixes: Fixes = []
        lacks_zone = False
        for count, point in enumerate(track.iterfind(".//{*}trkpt"), 1):
            try:
                time = datetime.fromisoformat(point.findtext("{*}time", "").strip())
                place = Place(float(point.get("lat", "")), float(point.get("lon", "")))
            except ValueError:
                problem = f"point {count} of track {number} lacks a readable lat, lon or time"
                raise InputError(f"{path}: {problem}. Export the track with its times.") from None
            lacks_zone |= time.tzinfo is None
            fixes.append((unix_time(time), place))
        if fixes:
            label = f"track {number} of {path.name}"
            own = track.findtext("{*}name", "").strip(), re.sub(r"(?i)\.gpx(\.gz)?$", "", path.name)
            span = _span(f"{number} of {path}", label, fixes, lacks_zone=lacks_zone, is_walk=True)
            yield RecordedTrack(label, own, fixes, span)


def _from_fcd(path: Path) -> tuple[Mapping[str, Fixes], FileReport]:
    """Read SUMO's floating-car data, which has degrees and metres alike in x and y.

    SUMO numbers vehicles and persons apart, so a name that is taken gets its kind in front.
    """
    root, report = read_xml(path), FileReport(path, FCD)
    movers = defaultdict[tuple[str, str], Fixes](list)
    report.account_for((child.tag for child in root), ["timestep"])
    for step in root.iterfind("timestep"):
        report.account_for([*step.attrib, *(e.tag for e in step)], ["time", *_MOVERS], "timestep")
        try:  # The time may be spelt as days, hours, minutes and seconds.
            parts = reversed(step.get("time", "").split(":"))
            time = sum(
                float(n) * unit for n, unit in zip(parts, [1, 60, 3600, 86400], strict=False)
            )
            for mover in (element for element in step.iter() if element.tag in _MOVERS):
                point = float(mover.get("x", "")), float(mover.get("y", ""))
                movers[mover.tag, mover.get("id", "")].append((time, point))
                report.account_for(mover.attrib, _OF_A_MOVER, mover.tag)
        except ValueError:
            problem = f"the timestep at {step.get('time')} lacks a readable time, x or y"
            raise InputError(f"{path}: {problem}. Write it with SUMO's --fcd-output.") from None
    if look_like_degrees([point for fixes in movers.values() for _, point in fixes]):
        report.assume("x and y are taken to be longitude and latitude.", warn=False)
        movers.update({k: [(t, Place(y, x)) for t, (x, y) in own] for k, own in movers.items()})
    tracks: dict[str, Fixes] = {}
    for (tag, name), fixes in movers.items():
        tracks[f"{tag} {name}" if name in tracks else name] = fixes
    return tracks, report
