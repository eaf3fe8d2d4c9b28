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

Host = Any
Activity = Any
VERSION: str = simgrid.simgrid_version

Semaphore = simgrid.Semaphore
sleep_for: Callable[[float], None] = simgrid.this_actor.sleep_for
start_transfer: Callable[[Host, Host, int], Activity] = simgrid.Comm.sendto_async
start_executing: Callable[[float], Activity] = simgrid.this_actor.exec_async
move_to: Callable[[Host], None] = simgrid.this_actor.set_host
TimedOut = simgrid.TimeoutException
CANCELLED = (simgrid.CancelException, simgrid.NetworkFailureException)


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


class Engine:
    """A loaded platform and its actors. A process can only ever make one.

    An exception that left an actor would abort the process, so `fail` gets it instead.
    """

    def __init__(self, platform: XmlFile, fail: Callable[[BaseException], NoReturn]) -> None:
        stated = platform.own.config if platform.own else {}
        settings = [f"--cfg={k}:{v}" for k, v in platform.settings.items() if stated.get(k) != v]
        self._engine = simgrid.Engine(["watsapi", "--log=root.thres:error", *settings])
        self._fail = fail
        self.pipelined = platform.pipelined
        try:
            self._engine.load_platform(str(platform.path))
        except (RuntimeError, ValueError, simgrid.AssertionError) as error:
            raise RunError(f"SimGrid stopped: {error}") from None
        self.hosts: dict[str, Host] = {host.name: host for host in self._engine.all_hosts}
        self.now: Callable[[], float] = partial(getattr, simgrid.Engine, "clock")

    def spawn(self, name: str, host: Host, body: Callable[[], object]) -> None:
        """Start one more actor."""
        if hasattr(host, "add_actor"):
            host.add_actor(name, self._guarded(body))
        else:
            simgrid.Actor.create(name, host, self._guarded(body))

    def run(self, deployment: Path, functions: Mapping[str, Callable[..., object]]) -> None:
        """Start the actors that a deployment file lists. One must `stop`, or end the process."""
        for name, function in functions.items():
            self._engine.register_actor(name, self._guarded(function))
        self._stopped = False
        self._engine.load_deployment(str(deployment))
        self._engine.run()
        if not self._stopped:
            raise RunError("The simulation came to a halt before its tasks had ended.")

    def seal(self) -> None:
        """Complete the routes between zones, as SimGrid does when a simulation starts."""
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
