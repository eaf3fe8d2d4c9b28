"""Ask SimGrid what a user's platform file describes."""

import faulthandler
from collections.abc import Sequence

from watsapi.errors import InputError
from watsapi.platforms.platform import Survey
from watsapi.platforms.topology import Route
from watsapi.platforms.xml_file import XmlFile
from watsapi.simulation.processes.forks import Crash, Reply, answers_of


def survey(platform: XmlFile, pairs: Sequence[tuple[str, str]]) -> Survey:
    """Return the file's hosts, and the routes between `pairs` of them."""
    from watsapi.simulation.engine import Engine

    def look(reply: Reply[Survey | Route | None]) -> None:
        engine = Engine(platform, reply.fail)
        engine.seal()
        faulthandler.disable()
        hosts = engine.hosts
        reply.send(Survey({name: (host.speed, host.core_count) for name, host in hosts.items()}))
        for source, target in pairs:  # A missing route may crash SimGrid, so each is sent at once.
            links, latency = hosts[source].route_to(hosts[target])
            if not links and not latency:
                break
            reply.send(Route(latency, {link.name: link.bandwidth for link in links}))
        reply(None)

    assert platform.own
    found, *answers = answers_of(look)
    if isinstance(found, Crash):
        why = found.message.replace(str(platform.path), platform.own.name)
        raise InputError(f"{platform.own.name}: {why}")
    assert isinstance(found, Survey)
    for (source, target), route in zip(pairs, answers, strict=False):
        if not isinstance(route, Route):
            raise InputError(
                f"{platform.own.name}: no route leads from {source!r} to {target!r}. Add one."
            )
        found.routes[source, target] = route
    return found
