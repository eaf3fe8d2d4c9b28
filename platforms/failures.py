"""Turn a scenario's `[[failures]]`, and the state profiles of its own XML, into outages."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import inf

from watsapi.core.routes import AVOIDED
from watsapi.errors import suggestion
from watsapi.platforms.devices.availability import Outage
from watsapi.platforms.devices.mobility import Movement
from watsapi.platforms.hierarchy import Hierarchy
from watsapi.platforms.nodes import Node
from watsapi.platforms.platform import Platform
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.fog import FogScenario
from watsapi.scenario.limits import MAX_EVENTS
from watsapi.scenario.platform import Failure
from watsapi.scenario.schema import Scenario

ABSENT = "absent"


def outages_of(scenario: Scenario, platform: Platform, workers: Sequence[Node]) -> list[Outage]:
    """Return the outages of a task scenario's links, and of the workers that take part."""
    indices = {node.name: index for index, node in enumerate(workers)}
    outages = []
    for position, failure in enumerate(scenario.failures):
        for name in subjects_of(scenario, platform, failure, f"failures.{position}"):
            if failure.link or name in indices:
                outages.append(
                    _outage(failure, name if failure.link else indices[name], f"{position}/{name}")
                )
    if own := platform.own:
        for (kind, name), outage in own.outages.items():
            if kind == "link" or name in indices:
                outages.append(outage._replace(subject=name if kind == "link" else indices[name]))
        others = [name for kind, name in own.outages if kind == "host" and name not in indices]
        idle = [
            name for name in others if name not in platform.nodes or name in scenario.idle_hosts
        ]
        own.leave_out("host.state_file", "the state profile", idle, "only workers fail.")
    outages += _avoidances(scenario, [o for o in outages if isinstance(o.subject, str)])
    movements = {i: node.device.movement for i, node in enumerate(workers) if node.device}
    return outages + _absences(movements.items())


def _avoidances(scenario: AnyScenario, of_links: Iterable[Outage]) -> list[Outage]:
    """Return when routes avoid each link: during its outages, shifted by `reroute_after`."""
    if (delay := scenario.platform.reroute_after) is None:
        return []
    return [own._replace(subject=f"{AVOIDED}{own.subject}", delay=delay) for own in of_links]


def _absences(movements: Iterable[tuple[int | str, Movement | None]]) -> list[Outage]:
    """Return an outage for each device that is absent before and after its track."""
    outages = []
    for subject, (first, last) in ((subject, how.presence) for subject, how in movements if how):
        changes = [(0.0, True), (first, False)] * (0 < first < last)
        if last < inf:
            outages.append(Outage(subject, ABSENT, [*changes, (last * (first < last), True)]))
    return outages


def fog_outages(
    scenario: FogScenario, hierarchy: Hierarchy, movements: Mapping[str, Movement]
) -> list[Outage]:
    """Return a fog's outages, in which nodes go by their names and links by their labels."""
    nodes, outages = hierarchy.machines, []
    labels = list(
        dict.fromkeys(map(hierarchy.label, [*hierarchy.graph.links, *hierarchy.trees.links]))
    )
    for position, failure in enumerate(scenario.failures):
        if failure.link:
            key, wanted, known = "link", " to ".join(sorted(failure.link)), labels
            names = [wanted] if wanted in labels else []
        else:
            key, wanted, known = "node", str(failure.node), [node.name for node in nodes]
            names = [node.name for node in nodes if wanted in (node.name, node.group)]
        if not names:
            problem = f"there is no {key} {wanted!r}. {suggestion(wanted, known)}"
            raise scenario.error(f"failures.{position}.{key}", problem)
        outages += [_outage(failure, name, f"{position}/{name}") for name in names]
    check_events(scenario, outages, lambda: scenario.duration)
    between_sites = set(map(hierarchy.label, hierarchy.graph.links))
    outages += _avoidances(scenario, [own for own in outages if own.subject in between_sites])
    return outages + _absences(movements.items())


def check_events(
    scenario: AnyScenario, outages: Sequence[Outage], seconds: Callable[[], float], moves: float = 0
) -> None:
    """Refuse a run of some `seconds` with too many failures, repairs and `moves` a second."""
    rates = defaultdict[tuple[str, str], float](float)
    for outage in (outage for outage in outages if outage.mtbf):
        key = f"failures.{outage.name.partition('/')[0]}.mtbf"
        rates[key, "failures and repairs. Raise it or mttr"] += 2 / (outage.mtbf + outage.mttr)
    if moves:
        key = "sites.dwell" if any(site.dwell for site in scenario.sites) else "mobility.dwell"
        rates[key, "moves. Raise it"] = moves
    if rates and (events := sum(rates.values()) * seconds()) > MAX_EVENTS:
        key, what = max(rates, key=rates.__getitem__)
        problem = f"makes {events:.2g} events or more, past the limit of {MAX_EVENTS:,} {what}"
        raise scenario.error(key, f"{problem}, or shorten the run.")


def _outage(failure: Failure, subject: int | str, name: str) -> Outage:
    stated = (failure.at, True), (failure.until, False)
    changes = [(time, is_down) for time, is_down in stated if time is not None]
    return Outage(subject, name, changes, 0.0, failure.mtbf or 0.0, failure.mttr or 0.0)


def subjects_of(scenario: Scenario, platform: Platform, failure: Failure, key: str) -> list[str]:
    """Return the names of the nodes or the links that a failure is about."""
    if failure.link:
        return list(_links(scenario, platform, failure.link, f"{key}.link"))
    groups = {node.name: node.group for node in platform.nodes.values() if node.group}
    if failure.node in groups:
        return [failure.node]
    if not (members := [name for name, group in groups.items() if group == failure.node]):
        hint = suggestion(str(failure.node), groups)
        raise scenario.error(f"{key}.node", f"no worker or group is {failure.node!r}. {hint}")
    return members


def _links(scenario: Scenario, platform: Platform, ends: list[str], key: str) -> Iterator[str]:
    if scenario.platform.file:
        raise scenario.error(key, "the links come from platform.file. Give one a state_file there.")
    direct = platform.topology.direct
    if not (pairs := [pair for pair in scenario.network.pairs(key, ends) if pair in direct]):
        neighbours = [second for first, second in direct if first == ends[0]]
        hint = suggestion(ends[1], neighbours)
        raise scenario.error(key, f"no link joins {ends[0]!r} and {ends[1]!r}. {hint}")
    return (direct[pair].name for pair in pairs)
