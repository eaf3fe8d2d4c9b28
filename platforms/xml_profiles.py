"""The profiles of a platform file: how a host's or a link's speed, latency or state changes."""

import re
from collections.abc import Callable, Iterator
from math import inf
from typing import NamedTuple

from watsapi.file_reports import FileReport
from watsapi.platforms.devices.availability import Outage
from watsapi.platforms.xml_tree import XmlTree

_KINDS = {"availability": "speed", "HOST_AVAIL": "state", "LINK_AVAIL": "state"}
_RANDOM = re.compile(r"^[^#%\n]*\b(STOCHASTIC|NORM|GAUSS|EXP|UNIF)", re.MULTILINE)


class Profile(NamedTuple):
    """How the "state", "speed", "bandwidth" or "latency" of a host or a link changes.

    `kind` is one of those four, and `tag` is "host" or "link". `owner` names that host or link, and
    `source` the file or the trace that has the `text`.
    """

    kind: str
    tag: str
    owner: str
    source: str
    text: str
    period: str = "0"
    trace: str | None = None

    def rows(self) -> tuple[list[tuple[float, float]], float]:
        """Return (time, value) pairs and their period, or 0. A ValueError says what is wrong."""
        if self.is_random:
            raise ValueError(f"{self.source} is stochastic")
        rows, period, pause = [], float(self.period), -1.0
        for number, line in enumerate(self.text.splitlines(), 1):
            if not (words := [w for w in re.split("[#%]", line)[0].split() if w != "DET"]):
                continue
            try:
                first, value = words[0], float(words[1])
                if first == "PERIODICITY":
                    period = value
                elif first == "LOOPAFTER":
                    pause = value
                elif 0 <= float(first) < inf:
                    rows.append((float(first), value))
                else:
                    raise ValueError
            except (ValueError, IndexError):
                raise ValueError(
                    f"line {number} of {self.source} is not a time and a value"
                ) from None
        last = max((time for time, _ in rows), default=0.0)
        period = last + pause if pause >= 0 else period
        if 0 < period < last:
            raise ValueError(f"{self.source} is longer than its period")
        return rows, max(period, 0.0) * bool(rows)

    @property
    def is_random(self) -> bool:
        return bool(_RANDOM.search(self.text))

    def flaw(self) -> str:
        """Say why SimGrid could not follow this profile, or return nothing."""
        try:
            rows, period = self.rows()
        except ValueError as error:
            return "" if self.is_random else str(error)
        if rows != sorted(rows, key=lambda row: row[0]):
            return f"the times of {self.source} are not in order"
        if rows and rows[-1][1] <= 0 and not period and self.kind in ("speed", "bandwidth"):
            return f"{self.source} ends without any {self.kind}, so work there would never end"
        return ""

    def outage(self) -> Outage:
        rows, period = self.rows()
        changes = [(time, value <= 0) for time, value in sorted(rows, key=lambda row: row[0])]
        return Outage(self.owner, self.owner, changes, period)


def profiles_in(tree: XmlTree, read: Callable[[str], str], report: FileReport) -> Iterator[Profile]:
    """Yield the profiles that attributes name, and then the traces that are connected."""
    for element in tree.all("host", "peer", "link"):
        tag = "link" if element.tag == "link" else "host"
        for key, file in element.items():
            if file and (kind := key.removesuffix("_file")) != key:
                yield Profile(_KINDS.get(kind, kind), tag, element.get("id", ""), file, read(file))
    traces = {trace.get("id"): trace for trace in reversed(tree.all("trace"))}
    connected: set[tuple[str | None, str]] = set()
    for connect in tree.all("trace_connect"):
        name, stated = connect.get("trace"), connect.get("kind", "HOST_AVAIL")
        kind, trace = _KINDS.get(stated, stated.lower()), traces.get(name)
        if trace is None:
            clause = f"there is no trace {name!r}, so connecting it has no effect."
            report.leave_out("trace_connect", 1, clause)
        elif (name, kind) in connected and kind != "state":
            clause = f"the trace {name!r} acts only where it is first connected. Give each its own."
            report.leave_out("trace_connect", 1, clause)
        else:
            connected.add((name, kind))
            file = trace.get("file", "")
            yield Profile(
                kind,
                "host" if stated in ("HOST_AVAIL", "SPEED") else "link",
                connect.get("element", ""),
                file or f"the trace {name!r}",
                read(file) if file else trace.text or "",
                trace.get("periodicity", "0"),
                name,
            )
    report.leave_out("trace", len(traces.keys() - {name for name, _ in connected}))
