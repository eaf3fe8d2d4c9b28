"""Give a graph file's edges their latency and bandwidth, and make one link of each pair's."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from watsapi.core.units import BANDWIDTH, TIME, Dimension
from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.scenario.graph_files import BRITE, YAFS, Attributes, Edge
from watsapi.scenario.places import LIGHT_IN_FIBRE, LinkSpec, SiteSpec, fibre_latency
from watsapi.scenario.platform import TopologyOptions

_KILOMETRES = Dimension("a length", {}, "12.5, in km")
_ALIKE = {
    "latency": re.compile(r"pr$|.*(latency|delay|rtt)"),
    "bandwidth": re.compile(r"bw$|.*(bandwidth|capacity|speedraw)"),
}
# Each format's own attribute and unit, for the latency and for the bandwidth.
_USUAL = ("latency", "s"), ("bandwidth", "Bps")
_OF_A_FORMAT = {
    YAFS: (("PR", "ms"), ("BW", "MBps")),
    BRITE: (("delay", "ms"), ("bandwidth", "Mbps")),
}
_SOURCES = {
    "dist": "take their latency from their length in km, at the speed of light in fibre",
    "places": "take their latency from the distance between their ends",
    "latency": "have no latency or length, and take topology.latency",
    "bandwidth": "have no bandwidth, and take topology.bandwidth",
}


class _Figures(NamedTuple):
    latency: float
    bandwidth: float


class _Attribute(NamedTuple):
    """The attribute in which edges have a quantity. A bare number is in `unit`, times `scale`."""

    name: str
    dimension: Dimension
    unit: str
    scale: float = 1.0

    def of(self, data: Attributes) -> float | None:
        if (value := data.get(self.name.casefold())) is None:
            return None
        if isinstance(value, bool):
            raise ValueError(f"{self.name} is {str(value).lower()}. Write a figure.")
        with suppress(ValueError, TypeError, OverflowError):
            value = f"{float(value) * self.scale}{self.unit}"
        try:
            number = self.dimension.parse(value)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None
        if number < 0 or (self.dimension is BANDWIDTH and not number):
            raise ValueError(f"{self.name} is {number:g}. Write a figure above 0.")
        return number


class LinkMaker:
    """Reads edges whose attributes' names are in lower case, and reports what it assumed."""

    def __init__(self, options: TopologyOptions, report: FileReport) -> None:
        self._options, self._report, self._sources = options, report, Counter[str]()
        self._own = dict(zip(_ALIKE, _OF_A_FORMAT.get(report.format, _USUAL), strict=True))
        (latency, time_unit), (bandwidth, rate_unit) = self._own.values()
        time_unit, rate_unit = (
            options.latency_unit or time_unit,
            options.bandwidth_unit or rate_unit,
        )
        scale = 1.0
        if report.format == YAFS and not options.bandwidth_unit:
            scale = 1 / TIME.parse(f"1{time_unit}")
        self._latency = _Attribute(options.latency_attribute or latency, TIME, time_unit)
        self._bandwidth = _Attribute(
            options.bandwidth_attribute or bandwidth, BANDWIDTH, rate_unit, scale
        )
        self.used = {self._latency.name.casefold(), self._bandwidth.name.casefold(), "dist"}

    def links(self, edges: list[Edge], sites: Mapping[Any, SiteSpec]) -> list[LinkSpec]:
        """Make one link for each two sites that edges join.

        Links are in the order of their first vertex and then of the file, which settles ties
        between routes.
        """
        numbers, names = {v: n for n, v in enumerate(sites)}, [site.name for site in sites.values()]
        pairs = defaultdict[tuple[int, int], list[tuple[_Figures, set[bool]]]](list)
        for source, target, data, is_directed in edges:
            a, b = numbers[source], numbers[target]
            figures = self._figures(sites[source], sites[target], data)
            pairs[min(a, b), max(a, b)].append((figures, {a < b} if is_directed else {True, False}))
        links, parallel, one_way, unequal = [], 0, 0, 0
        for (a, b), own in sorted(pairs.items(), key=lambda pair: pair[0][0]):
            own.sort(key=lambda edge: (edge[0].latency, -edge[0].bandwidth, -len(edge[1])))
            best = {way: edge for edge in reversed(own) for way in edge[1]}
            latencies, bandwidths = zip(*(figures for figures, _ in best.values()), strict=True)
            parallel += len(own) - len({id(edge) for edge in best.values()})
            one_way += len(best) == 1
            unequal += len({figures for figures, _ in best.values()}) > 1
            links.append(
                LinkSpec((names[a], names[b]), sum(latencies) / len(best), min(bandwidths))
            )
        self._tell(parallel, one_way, unequal)
        return links

    def idle_keys(self, found: set[str]) -> Iterator[tuple[str, str]]:
        """Yield each key of `[topology]` that had no effect, with the reason."""
        if self._options.latency is not None and not self._sources["latency"]:
            yield "latency", "every edge has a latency or a length"
        for quantity, name in self._absent(found):
            keys = f"{quantity}_attribute", f"{quantity}_unit"
            for key, own in zip(keys, self._own[quantity], strict=True):
                if getattr(self._options, key) not in (None, own):
                    yield key, f"no edge has {name}"
                    break

    def advice(self, name: str, count: int, found: set[str]) -> str:
        """Return a warning of its own for an unused attribute that looks like a missing one."""
        for quantity, _ in self._absent(found):
            if _ALIKE[quantity].match(name.casefold()):
                return (
                    f"on {count:,} of the edges, {name.casefold()} is ignored. If it is their "
                    f'{quantity}, set topology.{quantity}_attribute = "{name}" and {quantity}_unit.'
                )
        return ""

    def _absent(self, found: set[str]) -> list[tuple[str, str]]:
        names = zip(_ALIKE, (self._latency.name, self._bandwidth.name), strict=True)
        return [(quantity, name) for quantity, name in names if name.casefold() not in found]

    def _figures(self, first: SiteSpec, second: SiteSpec, data: Attributes) -> _Figures:
        edge = f"{self._report.path}: the edge from {first.name!r} to {second.name!r}"
        try:
            latency, bandwidth = self._latency_of(first, second, data), self._bandwidth.of(data)
        except ValueError as error:
            raise InputError(f"{edge}: {error}") from None
        if latency is None:
            raise InputError(
                f"{edge} has no {self._latency.name} or dist, and its ends have no latitude and "
                "longitude. Set topology.latency, or topology.latency_attribute to one of the "
                f"edge's: {', '.join(data) or 'it has none'}."
            )
        self._sources["bandwidth"] += bandwidth is None
        return _Figures(latency, bandwidth or self._options.bandwidth)

    def _latency_of(self, first: SiteSpec, second: SiteSpec, data: Attributes) -> float | None:
        if (latency := self._latency.of(data)) is not None:
            return latency
        if (km := _Attribute("dist", _KILOMETRES, "").of(data)) is not None:
            source, latency = "dist", km * 1000 / LIGHT_IN_FIBRE
        elif first.place and second.place:
            source, latency = "places", fibre_latency(first, second)
        else:
            source, latency = "latency", self._options.latency
        self._sources[source] += 1
        return latency

    def _tell(self, parallel: int, one_way: int, unequal: int) -> None:
        report, options = self._report, self._options
        if report.format in _OF_A_FORMAT:
            time, rate = self._latency, self._bandwidth
            is_open = report.format == YAFS and not (
                options.latency_unit and options.bandwidth_unit
            )
            unit = rate.unit
            if report.format == YAFS and not options.bandwidth_unit:
                unit = f"millions of bytes per {time.unit}, as YAFS computes"
            remedy = (
                " YAFS fixes no unit of time, so check topology.latency_unit and bandwidth_unit."
            )
            report.assume(
                f"{time.name} is taken to be in {time.unit}, and {rate.name} in {unit}."
                + remedy * is_open,
                warn=is_open,
            )
        for source, clause in _SOURCES.items():
            if count := self._sources[source]:
                report.assume(f"{count:,} of the edges {clause}.", warn=False)
        report.leave_out(
            "parallel edges",
            parallel,
            f"parallel edges ({parallel:,}) are left out. Of several between two vertices, the one "
            "of least latency is kept, and among equals the one of most bandwidth.",
        )
        if one_way:
            report.assume(
                f"directed edges with no edge back ({one_way:,}) are taken to go both ways."
            )
        if unequal:
            report.assume(
                f"links whose two directions differ ({unequal:,}) get the lower bandwidth and the "
                "mean latency in both, as a link is the same each way."
            )
