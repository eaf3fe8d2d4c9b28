"""Keep a simulation's threads on one CPU, which makes their hand-offs several times quicker."""

import os
import socket
import sys
import weakref
from contextlib import suppress
from itertools import product

MOST_SHARING_A_CPU = 64


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class CpuPin:
    """A claim on the least used CPU, for as long as this object lasts. Only Linux has them.

    It binds a name that the kernel frees with the process, so that separate commands keep off
    each other too. WATSAPI_PIN_CPU=0 in the environment turns it off.
    """

    def __init__(self) -> None:
        self._cpus: set[int] = set()
        self._before: set[int] = set()
        if sys.platform != "linux" or os.environ.get("WATSAPI_PIN_CPU") == "0":
            return
        claim, allowed = socket.socket(socket.AF_UNIX), sorted(os.sched_getaffinity(0))
        weakref.finalize(self, claim.close)
        self._cpus = {allowed[os.getpid() % len(allowed)]}
        for turn, cpu in product(range(MOST_SHARING_A_CPU), allowed):
            with suppress(OSError):
                claim.bind(f"\0watsapi-cpu-{cpu}-{turn}")
                self._cpus = {cpu}
                break

    def take(self) -> None:
        """Move this thread there for good, with the threads that it starts."""
        if self._cpus:
            with suppress(OSError):
                os.sched_setaffinity(0, self._cpus)
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))

    def __enter__(self) -> None:
        """Move this thread there for a moment, to take turns with a simulation."""
        if self._cpus:
            self._before = os.sched_getaffinity(0)
            if self._cpus <= self._before:
                os.sched_setaffinity(0, self._cpus)

    def __exit__(self, *exception: object) -> None:
        if self._cpus:
            os.sched_setaffinity(0, self._before)
