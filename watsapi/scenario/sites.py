"""Expand a scenario's graph file, groups and tables of positions into single sites and links."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any

from watsapi.errors import suggestion
from watsapi.scenario.coordinates import Point, read_sites
from watsapi.scenario.limits import MAX_LINKS, MAX_SITES
from watsapi.scenario.places import LinkSpec, Place, SiteSource, SiteSpec, fibre_latency
from watsapi.scenario.platform import Link, Site, TopologyOptions
from watsapi.scenario.power import OnTheGrid, Tolled
from watsapi.scenario.sections import check_distinct, numbered

ALL_SITES = "*"


class Sites:
    """A scenario's single sites and links, and the groups that names stand for.

    With `least_latency`, which holds for a graph file, a route avoids the direct link between its
    ends if a detour is quicker.
    """

    def __init__(
        self,
        scenario: SiteSource,
        topology: TopologyOptions | None,
        sites: Sequence[Site],
        links: Sequence[Link],
    ) -> None:
        self._scenario, self.least_latency = scenario, topology is not None
        found: list[SiteSpec] = []
        self.links: list[LinkSpec] = []
        if topology:
            from watsapi.scenario.graphs import read_graph  # networkx is slow to import.

            found, self.links = read_graph(scenario, topology)
        self._groups: dict[str, list[str]] = {}
        self.tables: dict[str, tuple[str, Site]] = {}  # Each site's table, with its key.
        for index, table in enumerate(sites):
            members = list(self._members(f"sites.{index}", table))
            found += members
            self.tables |= dict.fromkeys((site.name for site in members), (f"sites.{index}", table))
            if table.count or table.positions:
                self._groups[table.name] = [site.name for site in members]
            if len(found) > MAX_SITES:
                raise scenario.error("sites", f"there are more than {MAX_SITES:,}, the limit.")
        self.by_name = {site.name: site for site in found}
        self._groups.setdefault(ALL_SITES, list(self.by_name))
        check_distinct("sites", (site.name for site in found))
        for index, link in enumerate(links):
            self.links += self._links(index, link)
        check_distinct("links", (" to ".join(sorted(link.between)) for link in self.links))

    def named(self, key: str, name: str) -> list[str]:
        """Return the sites that a name stands for: one, a group, or all."""
        if name in self.by_name:
            return [name]
        if name not in self._groups:
            hint = suggestion(name, [*self.by_name, *self._groups.keys() - {ALL_SITES}])
            raise self._scenario.error(key, f"there is no site {name!r}. {hint}")
        return self._groups[name]

    def pairs(self, key: str, ends: Sequence[str]) -> list[tuple[str, str]]:
        """Pair each site of one name with each of another. A group with itself is a mesh."""
        first, second = (self.named(key, name) for name in ends)
        if len(first) * len(second) + len(self.links) > 2 * MAX_LINKS:
            raise self._scenario.error(key, f"makes more than {MAX_LINKS:,} links, the limit.")
        pairs = combinations(first, 2) if first == second else product(first, second)
        if not (found := [(a, b) for a, b in pairs if a != b]):
            raise self._scenario.error(key, "should name two different sites.")
        return found

    def as_tables(self) -> dict[str, list[dict[str, Any]]]:
        """Return a `[[sites]]` table for each site and a `[[links]]` table for each link."""
        grid = set(OnTheGrid.model_fields)
        return {
            "sites": [
                {"name": s.name, "latency": s.latency, "bandwidth": s.bandwidth}
                | (s.place._asdict() if s.place else {})
                | (dict(zip("xy", s.metres, strict=True)) if s.metres else {})
                | ({"dwell": s.dwell} if s.dwell else {})
                | (
                    self.tables[s.name][1].model_dump(include=grid, exclude_none=True)
                    if s.name in self.tables
                    else {}
                )
                for s in self.by_name.values()
            ],
            "links": [
                {"between": list(k.between), "latency": k.latency, "bandwidth": k.bandwidth}
                | {
                    key: getattr(k, key)
                    for key in ("overhead", *Tolled.model_fields)
                    if getattr(k, key)
                }
                for k in self.links
            ],
        }

    def _members(self, key: str, table: Site) -> Iterator[SiteSpec]:
        one: Point | None = None
        if table.latitude is not None and table.longitude is not None:
            one = Place(table.latitude, table.longitude)
        elif table.x is not None and table.y is not None:
            one = table.x, table.y
        points = [one] * (table.count or 1)
        if isinstance(table.positions, str):
            points = [*self._scenario.read(f"{key}.positions", table.positions, read_sites)[0]]
        elif table.positions:
            points = [(x, y) for x, y in table.positions]
        if (table.count or 0) > len(points):
            problem = f"there are only {len(points)} positions. Lower it."
            raise self._scenario.error(f"{key}.count", problem)
        points = points[: table.count]
        names = numbered(table.name, len(points) if table.count or table.positions else None)
        for name, point in zip(names, points, strict=True):
            place, flat = (point, None) if isinstance(point, Place) else (None, point)
            yield SiteSpec(
                name, table.latency, table.bandwidth, place, table.name, flat, table.dwell
            )

    def _links(self, index: int, link: Link) -> list[LinkSpec]:
        found = []
        for a, b in self.pairs(f"links.{index}.between", link.between):
            latency = link.latency
            if latency is None:
                latency = fibre_latency(self.by_name[a], self.by_name[b])
            if latency is None:
                problem = "is missing. Add it, or give both sites a position."
                raise self._scenario.error(f"links.{index}.latency", problem)
            tolls = link.price_per_gb, link.joules_per_gb
            found.append(LinkSpec((a, b), latency, link.bandwidth, link.overhead, index, *tolls))
        return found
