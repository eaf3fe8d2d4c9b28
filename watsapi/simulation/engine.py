"""The one module that touches SimGrid, and so holds every difference between its versions."""

import ctypes
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from watsapi.errors import RunError
from watsapi.platforms.xml_file import XmlFile
from watsapi.simulation.processes.complaints import complaint


@contextmanager
def _without_stderr() -> Iterator[None]:
    saved = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


try:
    with _without_stderr():
        import simgrid
except ImportError as error:
    raise RunError(f"SimGrid does not load ({error}). Run `watsapi setup`.") from None

STACKS_BYTES, USUAL_STACK_BYTES, LEAST_STACK_BYTES = 1 << 31, 1 << 23, 1 << 18
_M_ARENA_MAX = -8

Host = Any
Activity = Any
VERSION: str = simgrid.simgrid_version

Semaphore = simgrid.Semaphore
prepare_transfer: Callable[[Host, Host], Activity] = simgrid.Comm.sendto_init
start_executing: Callable[[float], Activity] = simgrid.this_actor.exec_async
move_to: Callable[[Host], None] = simgrid.this_actor.set_host
_ZONES_HAVE_GATEWAYS = hasattr(simgrid.NetZone, "set_gateway")
CANCELLED = (simgrid.CancelException, simgrid.NetworkFailureException)


def start_transfer(source: Host, target: Host, size: int) -> Activity:
    transfer = simgrid.Comm.sendto_async(source, target, size)
    if not size:  # SimGrid takes this for a size that has yet to be set.
        transfer.start()
    return transfer


def _wait_in_a_set(transfers: list[Activity], seconds: float) -> int:
    try:
        return transfers.index(simgrid.ActivitySet(transfers).wait_any_for(seconds))
    except simgrid.TimeoutException:
        return -1


# Returns the position of the first transfer to end, or -1 after `seconds`, unless those are -1.
wait_for_any: Callable[[list[Activity], float], int] = getattr(
    simgrid.Comm, "wait_any_for", _wait_in_a_set
)


def _find_clock() -> ctypes.c_double | None:
    """SimGrid has no call that sets its clock, so look for the variable. 3.32 to 4.1 have it."""
    try:
        return ctypes.c_double.in_dll(
            ctypes.CDLL(simgrid.__file__), "_ZN7simgrid6kernel10EngineImpl4now_E"
        )
    except (OSError, ValueError):
        return None


_CLOCK = _find_clock()
# After 4.1, actors are coroutines, which abort the process when they are killed.
CAN_REWIND = _CLOCK is not None and tuple(map(int, VERSION.split("."))) <= (4, 1, 0)


def _limit_stacks(actors: int) -> None:
    """Each actor is a thread, whose stack and heap count against a limit on address space."""
    libc, size = ctypes.CDLL(None), max(STACKS_BYTES // (actors + 1), LEAST_STACK_BYTES)
    if hasattr(libc, "pthread_setattr_default_np") and size < USUAL_STACK_BYTES:
        attributes = ctypes.create_string_buffer(128)
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(size >> 16 << 16))
        libc.pthread_setattr_default_np(attributes)
    if hasattr(libc, "mallopt"):
        libc.mallopt(_M_ARENA_MAX, 1)


@contextmanager
def _complaining() -> Iterator[None]:
    """C++ exceptions reach Python as many types, and as a failure to decode if cut mid-letter."""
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
        for site, zone in self._zones.items() if _ZONES_HAVE_GATEWAYS else ():
            zone.set_gateway(self._routers[site])
        self.now: Callable[[], float] = partial(
            getattr, *(_CLOCK, "value") if _CLOCK is not None else (simgrid.Engine, "clock")
        )

    def link_names(self) -> list[str]:
        """A split-duplex link is two. The loopback that SimGrid always adds is left out."""
        return [link.name for link in self._engine.all_links if link.name != "__loopback__"]

    def join(self, *sites: str) -> None:
        """Add the routes between two sites, both ways, if the platform file has left them out."""
        if frozenset(sites) in self._joined:
            return
        self._joined.add(frozenset(sites))
        for here, there in sites, sites[::-1]:
            ends = [self._zones[here], self._zones[there]]
            if not _ZONES_HAVE_GATEWAYS:
                ends = [
                    *(zone.netpoint for zone in ends),
                    self._routers[here],
                    self._routers[there],
                ]
            if names := self.left_out[here][there]:
                links = [simgrid.LinkInRoute(simgrid.Link.by_name(name)) for name in names]
                self._engine.netzone_root.add_route(*ends, links, False)

    def spawn(self, name: str, host: Host, body: Callable[[], object]) -> None:
        """Start one more actor."""
        if hasattr(host, "add_actor"):
            host.add_actor(name, self._guarded(body))
        else:
            simgrid.Actor.create(name, host, self._guarded(body))

    def run(
        self, deployment: Path, functions: Mapping[str, Callable[..., object]], actors: int
    ) -> None:
        """Start the `actors` that a deployment file lists. One must `stop`, or end the process."""
        for name, function in functions.items():
            self._engine.register_actor(name, self._guarded(function))
        self._stopped = False
        _limit_stacks(actors)
        self._engine.load_deployment(str(deployment))
        self._engine.run()
        if not self._stopped:
            raise RunError("The simulation came to a halt before its tasks had ended.")

    def seal(self) -> None:
        """Complete the routes between zones, as SimGrid does when a simulation starts."""
        with _complaining():
            self._engine.run_until(0.0)

    def stop(self) -> None:
        """End all actors but the one that calls this, which should then return."""
        self._stopped = True
        simgrid.Actor.kill_all()

    def rewind(self) -> None:
        """Set the clock back to 0 after a run, so that the next has the same rounding errors."""
        assert _CLOCK is not None
        _CLOCK.value = 0.0

    def _guarded(self, body: Callable[..., object]) -> Callable[..., None]:
        def actor(*arguments: str) -> None:
            try:
                body(*arguments)
            except simgrid.ActorKilled:
                raise
            except BaseException as error:
                self._fail(error)

        return actor
