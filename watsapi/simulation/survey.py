"""Ask SimGrid what a user's platform file describes, or why it refuses the file."""

import faulthandler
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from watsapi.errors import InputError
from watsapi.platforms.own_hosts import Survey
from watsapi.platforms.topology import Route
from watsapi.platforms.xml_file import XmlFile
from watsapi.simulation.processes.forks import Crash, Reply, answers_of
from watsapi.simulation.refusals import refusal

_ADD_A_ROUTE = "Add one, or have [[nodes]] name only hosts that have routes."


def survey(platform: XmlFile, pairs: Sequence[tuple[str, str]]) -> Survey:
    """Return the file's hosts and links, and the routes between `pairs` of hosts."""
    from watsapi.simulation.engine import Engine

    own = platform.own
    assert own

    def look(reply: Reply[Survey | tuple[float, list[tuple[str, float]]] | None]) -> None:
        faulthandler.disable()
        engine = Engine(platform, reply.fail)
        engine.seal()
        hosts = engine.hosts
        figures = {name: (host.speed, host.core_count) for name, host in hosts.items()}
        reply.send(Survey(figures, engine.link_names()))
        for source, target in pairs:  # A missing route may crash SimGrid, so each is sent at once.
            links, latency = hosts[source].route_to(hosts[target])
            if not links and not latency:
                break
            reply.send((latency, [(link.name, link.bandwidth) for link in links]))
        reply(None)

    found, *answers = answers_of(look)
    if isinstance(found, Crash):
        why = refusal(own, found.message, partial(_complaint_of, platform))
        raise InputError(f"{own.label}: {why}")
    assert isinstance(found, Survey)
    for (source, target), answer in zip(pairs, answers, strict=False):
        if not isinstance(answer, tuple):
            remedy = own.wifi.remedy(source, target) or _ADD_A_ROUTE
            raise InputError(f"{own.label}: no route leads from {source!r} to {target!r}. {remedy}")
        latency, hops = answer
        for name in (name for name, bandwidth in hops if not bandwidth > 0):
            raise InputError(f"{own.label}: the link {name!r} starts with no bandwidth. Raise it.")
        wireless = own.wifi.rates(source, target, [name for name, _ in hops])
        found.routes[source, target] = Route(latency, dict(hops) | wireless)
    return found


def _complaint_of(platform: XmlFile, file: Path) -> str:
    """Return what SimGrid says against another file with the same settings, if anything."""
    from watsapi.simulation.engine import Engine

    def load(reply: Reply[None]) -> None:
        faulthandler.disable()
        platform.path = file  # Only in this child.
        Engine(platform, reply.fail).seal()
        reply(None)

    [answer] = answers_of(load)
    return answer.message if answer else ""
