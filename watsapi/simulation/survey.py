"""Ask SimGrid what a user's platform file describes, or why it refuses the file."""

import faulthandler
import re
from collections.abc import Sequence
from functools import partial

from watsapi.errors import InputError
from watsapi.platforms.own_xml import OwnXml
from watsapi.platforms.platform import Survey
from watsapi.platforms.topology import Route
from watsapi.platforms.xml_file import XmlFile
from watsapi.simulation.processes.forks import Crash, Reply, answers_of

_PLACE = re.compile(r"Parse error at .*?\.xml:(\d+): (Invalid XML \(.*?\): )?")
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
        raise InputError(f"{own.label}: {_refusal(own, found.message)}")
    assert isinstance(found, Survey)
    for (source, target), answer in zip(pairs, answers, strict=False):
        if not isinstance(answer, tuple):
            remedy = own.wifi.remedy(source, target) or _ADD_A_ROUTE
            raise InputError(f"{own.label}: no route leads from {source!r} to {target!r}. {remedy}")
        latency, hops = answer
        wireless = own.wifi.rates(source, target, [name for name, _ in hops])
        found.routes[source, target] = Route(latency, dict(hops) | wireless)
    return found


def _refusal(own: OwnXml, complaint: str) -> str:
    """SimGrid gives a line only for errors of syntax. Settings and profiles are tried in turn."""
    from watsapi.simulation.engine import VERSION

    if re.search("TOO OLD|(old|ancient) XML", complaint):
        line = own.tree.lines[own.tree.root]
        return f"line {line}: this format is older than version 4. Run simgrid_update_xml on it."
    if place := _PLACE.search(complaint):
        return f"line {place[1]}: {complaint.replace(place[0], '')}"
    for prop in own.tree.root.iterfind("config/prop"):
        key, value = prop.get("id", ""), prop.get("value", "")
        if isinstance(crash := answers_of(partial(_try_setting, key, value))[0], Crash):
            why = crash.message.removeprefix("SimGrid stopped: ")
            why = why.replace(f"Bad config key: {key}", "it has no such setting.")
            line = own.tree.lines[prop]
            return f"line {line}: mend or remove {key}, which SimGrid {VERSION} refuses: {why}"
    for profile in own.all_profiles:
        if profile.kind != "state" and not profile.is_random:
            try:
                times = [time for time, _ in profile.rows()[0]]
            except ValueError as error:
                return f"{error}. Mend that profile."
            if times != sorted(times):
                return f"the times of {profile.source} are not in order. Sort them."
    return complaint.replace(str(own.file), own.name)


def _try_setting(key: str, value: str, reply: Reply[None]) -> None:
    from watsapi.simulation.engine import configured

    faulthandler.disable()
    configured({key: value})
    reply(None)
