"""The one module that touches SimGrid, and so holds every difference between its versions."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from itertools import permutations
from math import inf
from pathlib import Path
from typing import Any, NoReturn

from watsapi.errors import RunError
from watsapi.platforms.xml_file import XmlFile
from watsapi.simulation.library import CLOCK, limit_stacks
from watsapi.simulation.processes.complaints import complaint

Host = Any
Activity = Any
Semaphore = Any
_PLENTY = 1e15


def _import_quietly() -> Any:
    """Import SimGrid without its log, which would pass for its complaint about a later crash."""
    saved = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        import simgrid
    except ImportError as error:
        raise RunError(f"SimGrid does not load ({error}). Run `watsapi setup`.") from None
    finally:
        os.dup2(saved, 2)
        os.close(saved)
    return simgrid


class _SlowClock:
    """Stands in for SimGrid's variable of the time, where that cannot be found."""

    def __init__(self, engine_class: Any) -> None:
        self._engine_class = engine_class

    @property
    def value(self) -> float:
        return float(self._engine_class.clock)


class _BestCases(dict[tuple[Host, Host], tuple[float, float]]):
    """The least latency and the greatest bandwidth that a transfer between two hosts can have."""

    def __init__(self, platform: XmlFile) -> None:
        self._platform = platform

    def __missing__(self, ends: tuple[Host, Host]) -> tuple[float, float]:
        links, latency = ((), 0.0) if self._platform.own else ends[0].route_to(ends[1])
        bandwidth = min((link.bandwidth for link in links), default=inf)
        self[ends] = 0.0 if self._platform.pipelined else latency, bandwidth
        return self[ends]


@contextmanager
def _complaining() -> Iterator[None]:
    """Turn SimGrid's exceptions into a `RunError`.

    They reach Python as many types, and as a failure to decode if their text is cut mid-letter.
    """
    try:
        yield
    except Exception as error:
        text = str(error)
        if isinstance(error, UnicodeDecodeError):
            text = error.object.decode(errors="replace")
        raise RunError(f"SimGrid stopped: {complaint(text)}") from None


class Engine:
    """A loaded platform and its actors. A process can only ever make one.

    An exception that left an actor would abort the process, so `fail` gets it instead.
    """

    def __init__(self, platform: XmlFile, fail: Callable[[BaseException], NoReturn]) -> None:
        simgrid = self._simgrid = _import_quietly()
        this_actor = simgrid.this_actor
        stated = platform.own.config if platform.own else {}
        settings = [f"--cfg={k}:{v}" for k, v in platform.settings.items() if stated.get(k) != v]
        self._engine = simgrid.Engine(["watsapi", "--log=root.thres:error", *settings])
        self._fail = fail
        self.pipelined, self.is_uncontended = platform.pipelined, platform.is_uncontended
        with _complaining():
            self._engine.load_platform(str(platform.path))
        self.hosts: dict[str, Host] = {host.name: host for host in self._engine.all_hosts}
        for link, stations in platform.own.wifi.stations.items() if platform.own else ():
            for station in stations:
                simgrid.Link.by_name(link).set_host_wifi_rate(self.hosts[station], 0)
        self.left_out, self._joined = platform.left_out, set[frozenset[str]]()
        self._zones = {s: self._engine.netzone_by_name(f"site:{s}") for s in self.left_out}
        self._routers = {s: self._engine.netpoint_by_name(f"router:{s}") for s in self.left_out}
        self._zones_have_gateways = hasattr(simgrid.NetZone, "set_gateway")
        for site, zone in self._zones.items() if self._zones_have_gateways else ():
            zone.set_gateway(self._routers[site])
        spare = [host for name, host in self.hosts.items() if name.startswith("spare:")]
        self._spare_ends = permutations(spare, 2)
        self.through, self.detour = cache(self._through), cache(self._detour)
        self._rising = set(platform.own.profiles("bandwidth") if platform.own else ())
        self.has_rising_links = bool(self._rising)
        self._rising_between = cache(self._find_rising)
        # The links that are raised for a moment, with their bandwidths and who raised them.
        self._raised: dict[str, tuple[float, int]] = {}
        self.clock = _SlowClock(simgrid.Engine) if CLOCK is None else CLOCK
        self.best_cases = _BestCases(platform)
        self.semaphore: Callable[[], Semaphore] = partial(simgrid.Semaphore, 0)
        self.prepare_transfer: Callable[[Host, Host], Activity] = simgrid.Comm.sendto_init
        self._send = simgrid.Comm.sendto_async
        self.sleep_until: Callable[[float], None] = this_actor.sleep_until
        self.move_to: Callable[[Host], None] = this_actor.set_host
        self.let_others_run: Callable[[], None] = this_actor.yield_
        self.interruptions = (
            simgrid.CancelException,
            simgrid.NetworkFailureException,
            simgrid.TimeoutException,
        )
        # After 3.32, a wait that times out raises an exception, which takes long.
        self.times_out_cheaply = not hasattr(simgrid, "ActivitySet")
        # Blocks until one of some transfers ends, for some seconds at the most unless they are -1.
        # It returns that transfer, or in 3.32 its position, which is -1 if the time is up.
        self.wait_for_any: Callable[[list[Activity], float], object] = (
            simgrid.Comm.wait_any_for
            if self.times_out_cheaply
            else lambda transfers, seconds: simgrid.ActivitySet(transfers).wait_any_for(seconds)
        )

    def start_transfer(self, ends: tuple[Host, Host], size: int) -> Activity:
        if self.has_rising_links and size:
            with self._unbounded(self._rising_between(ends)):
                return self._send(ends[0], ends[1], size)
        transfer = self._send(ends[0], ends[1], size)
        if not size:  # SimGrid takes this for a size that has yet to be set.
            transfer.start()
        return transfer

    @contextmanager
    def _unbounded(self, links: list[Any]) -> Iterator[None]:
        """Give some links plenty of bandwidth while a transfer starts.

        In SimGrid, a transfer never exceeds the bandwidth that it began with. No time passes
        meanwhile, but other actors may start theirs.
        """
        for link in links:
            bandwidth, count = self._raised.get(link.name, (link.bandwidth, 0))
            self._raised[link.name] = bandwidth, count + 1
            link.set_bandwidth(_PLENTY)
        yield
        for link in links:
            bandwidth, count = self._raised[link.name]
            self._raised[link.name] = bandwidth, count - 1
            if count == 1:
                link.set_bandwidth(bandwidth)
                if not self._raised.get(link.name, (0, 1))[1]:
                    del self._raised[link.name]

    def _find_rising(self, ends: tuple[Host, Host]) -> list[Any]:
        links = {link.name: link for link in ends[0].route_to(ends[1])[0]}
        return [k for name, k in links.items() if {name, name.rpartition("_")[0]} & self._rising]

    def _through(self, *names: str) -> tuple[Host, Host]:
        """Return two hosts whose route has just these links."""
        simgrid, ends = self._simgrid, next(self._spare_ends, None)
        if ends is None:
            raise RunError(
                "The platform has no spare hosts left for another route. If it has a template of "
                "its own, let that extend the bundled one. Otherwise use fewer nodes or failures."
            )
        links = [simgrid.LinkInRoute(simgrid.Link.by_name(name)) for name in names]
        points = ends if self._zones_have_gateways else (*(h.netpoint for h in ends), None, None)
        self._engine.netzone_by_name("zone:spare").add_route(*points, links, False)
        return ends[0], ends[1]

    def _detour(self, ends: tuple[Host, Host], hops: tuple[str, ...]) -> tuple[Host, Host]:
        """Return two hosts with the route between two others, but for its links between sites."""
        fixed = [link.name for link in ends[0].route_to(ends[1])[0]]
        across = [hop.rpartition("_")[0] if self.is_uncontended else hop for hop in hops]
        names = [*(name for name in fixed if not name.startswith("link:")), *across]
        return ends if sorted(names) == sorted(fixed) else self.through(*names)

    def start_executing(self, host: Host, flops: float) -> Activity:
        self.move_to(host)
        return self._simgrid.this_actor.exec_async(flops)

    def link_names(self) -> list[str]:
        """Name all links but SimGrid's own loopback. A split-duplex link counts as two."""
        return [link.name for link in self._engine.all_links if link.name != "__loopback__"]

    def join(self, *sites: str) -> None:
        """Add the routes between two sites, both ways, if the platform file has left them out."""
        if frozenset(sites) in self._joined:
            return
        self._joined.add(frozenset(sites))
        simgrid = self._simgrid
        for here, there in sites, sites[::-1]:
            ends = [self._zones[here], self._zones[there]]
            if not self._zones_have_gateways:
                ends = [
                    *(zone.netpoint for zone in ends),
                    self._routers[here],
                    self._routers[there],
                ]
            if names := self.left_out[here][there]:
                links = [simgrid.LinkInRoute(simgrid.Link.by_name(name)) for name in names]
                self._engine.netzone_by_name("zone:world").add_route(*ends, links, False)

    def spawn(self, body: Callable[[], object]) -> None:
        """Start a helper on the host of the actor that runs."""
        host = self._simgrid.this_actor.get_host()
        if hasattr(host, "add_actor"):
            host.add_actor("courier", self._guarded(body))
        else:
            self._simgrid.Actor.create("courier", host, self._guarded(body))

    def run(
        self, deployment: Path, functions: Mapping[str, Callable[..., object]], actors: int
    ) -> None:
        """Start the `actors` that a deployment file lists, and return when all have ended."""
        for name, function in functions.items():
            self._engine.register_actor(name, self._guarded(function))
        limit_stacks(actors)
        self._engine.load_deployment(str(deployment))
        self._engine.run()

    def seal(self) -> None:
        """Complete the routes between zones, as SimGrid does when a simulation starts."""
        with _complaining():
            self._engine.run_until(0.0)

    def rewind(self) -> None:
        """Set the clock back to 0 after a run, so that the next has the same rounding errors."""
        assert CLOCK is not None
        CLOCK.value = 0.0

    def _guarded(self, body: Callable[..., object]) -> Callable[..., None]:
        def actor(*arguments: str) -> None:
            try:
                body(*arguments)
            except self._simgrid.ActorKilled:  # SimGrid kills actors that can never go on.
                self._fail(RunError("The simulation came to a halt before its tasks had ended."))
            except BaseException as error:
                self._fail(error)

        return actor
