"""Ask SimGrid what a user's platform file describes."""

from collections.abc import Sequence
from pathlib import Path

from watsapi.errors import InputError
from watsapi.platforms.network import Route
from watsapi.platforms.platform import Survey
from watsapi.simulation.forks import Failure, Reply, run_forked


def survey(platform: Path, pairs: Sequence[tuple[str, str]]) -> Survey:
    """Return the file's hosts, and the routes between `pairs` of them."""
    from watsapi.simulation.engine import Engine

    def look(reply: Reply[Survey]) -> None:
        hosts = Engine(platform, "CM02", reply.fail).hosts
        found = Survey({name: (host.speed, host.core_count) for name, host in hosts.items()})
        for source, target in pairs:
            links, latency = hosts[source].route_to(hosts[target])
            if not links and not latency:
                raise InputError(f"no route leads from {source!r} to {target!r}. Add one.")
            hops = {link.name: link.bandwidth for link in links}
            found.routes[source, target] = Route(latency, hops)
        reply(found)

    [answer] = run_forked([look], 1)
    if isinstance(answer, Failure):
        raise InputError(f"{platform}: {answer.message}")
    return answer
