"""Give each simulation a process of its own, as SimGrid allows one engine per process."""

import ctypes
import gc
import os
import signal
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import inf
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, NoReturn, TypeVar

from watsapi.core.contracts.decider import PolicyError
from watsapi.errors import WatsapiError
from watsapi.simulation.processes.complaints import complaint
from watsapi.simulation.processes.pinning import CpuPin
from watsapi.simulation.processes.watchdog import watch
from watsapi.usercode.tracebacks import user_traceback

T = TypeVar("T")
K = TypeVar("K")

IDLE_S = 0.2
_PR_SET_PDEATHSIG = 1
# From 6.17, Linux gives a process on few CPUs 16 slots for all its sleeping threads. Older
# kernels have one large table, and refuse this.
_MORE_FUTEX_SLOTS = [ctypes.c_ulong(argument) for argument in (78, 1, 4096, 0, 0)]
_NO_THREADS = (
    "This machine has no room for a thread for each worker or instance. Raise `ulimit -v` and "
    "`ulimit -u`, or use fewer of them."
)


@dataclass(frozen=True)
class Crash:
    """Why a process gave no answer."""

    message: str


class Reply(Generic[T]):
    """A child's way to answer and exit, from any actor and without unwinding the others.

    A job sets `pulse` to something whose value changes as long as the job gets on. `state` ends
    the sentence which says that it does not.
    """

    pulse: Callable[[], object] = staticmethod(lambda: None)
    state: Callable[[], str] = staticmethod(lambda: "")

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def send(self, answer: T) -> None:
        """Give one of several answers, and go on."""
        self._pipe.send((answer, False))

    def __call__(self, answer: T | Crash) -> NoReturn:
        self._pipe.send((answer, True))
        for stream in sys.stdout, sys.stderr:
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(0)

    def fail(self, error: BaseException) -> NoReturn:
        if isinstance(error, RuntimeError) and "Resource temporarily unavailable" in str(error):
            self(Crash(_NO_THREADS))
        ours = isinstance(error, PolicyError | WatsapiError)
        self(Crash(str(error) if ours else user_traceback(error)))


Job = Callable[[Reply[T]], object]


def run_forked(
    jobs: deque[tuple[K, Job[T]]], processes: int, timeout: float | None = None
) -> Generator[tuple[K, T | Crash] | None, None, None]:
    """Run each job in a fresh child, some at a time, and yield each answer with its job's key.

    None is yielded now and then while no answer comes. More jobs may be added meanwhile. A job
    fails after `timeout` seconds or, without one, once it is stuck.
    """
    running: dict[Any, tuple[K, Child[T]]] = {}
    try:
        while jobs or running:
            while jobs and len(running) < processes:
                key, job = jobs.popleft()
                child = Child(partial(_limited, job, timeout))
                running[child.pipe] = key, child
            ready = wait(list(running), IDLE_S)
            if not ready:
                yield None
            for pipe in ready:
                key, child = running[pipe]
                answer = child.receive()
                if child.pipe.closed:
                    del running[pipe]
                yield key, answer
    finally:
        for _, child in running.values():
            child.kill()


def answers_of(job: Job[T], timeout: float | None = None) -> list[T | Crash]:
    """Run one job in a fresh child."""
    return [item[1] for item in run_forked(deque([(None, job)]), 1, timeout) if item]


def _limited(job: Job[T], timeout: float | None, reply: Reply[T]) -> None:
    if timeout and timeout < inf:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, timeout)
    elif not timeout:
        watch(lambda: reply.pulse(), lambda: reply.state(), lambda why: reply(Crash(why)))
    job(reply)


class Child(Generic[T]):
    """A job in a process of its own. It ends when its last answer is received, or by `kill`."""

    def __init__(self, job: Job[T], pin: CpuPin | None = None) -> None:
        self._pin = pin
        self.pipe, theirs = Pipe(duplex=False)
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        sys.stdout.flush()
        # Not multiprocessing, which refuses children to daemons such as Dask's workers.
        self.pid = os.fork()
        if self.pid == 0:
            try:
                self._work(job, Reply(theirs))
            finally:
                os._exit(1)
        theirs.close()

    def _work(self, job: Job[T], reply: Reply[T]) -> None:
        try:
            # A collection would copy the parent's whole heap, and finalise its garbage.
            gc.freeze()
            gc.set_threshold(100_000)  # A run makes many objects, and few cycles.
            # Users' prints keep going to standard error; SimGrid's go to the log.
            sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)
            os.dup2(self._log.fileno(), 2)
            if sys.platform == "linux":
                prctl = ctypes.CDLL(None).prctl
                prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
                prctl(*_MORE_FUTEX_SLOTS)
            self._pin = self._pin or CpuPin()
            self._pin.take()
            job(reply)
        except BaseException as error:
            reply.fail(error)

    def receive(self) -> T | Crash:
        """Wait for the next answer. After the last, `pipe` is closed."""
        try:
            message: tuple[T | Crash, bool] = self.pipe.recv()
        except (EOFError, OSError):
            self._log.seek(0)
            log = self._log.read()
            return Crash(_cause_of_death(self._reap(), log))
        answer, is_last = message
        if is_last:
            self._reap()
        return answer

    def kill(self) -> None:
        if not self.pipe.closed:
            os.kill(self.pid, signal.SIGKILL)
            self._reap()

    def _reap(self) -> int:
        self.pipe.close()
        self._log.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def _cause_of_death(code: int, log: str) -> str:
    """Say why a child died, from its exit code and SimGrid's log."""
    if code == -signal.SIGALRM:
        return "The run took longer than --timeout allows."
    if any(sign in log for sign in ("Resource temporarily unavailable", "bad_alloc")):
        return _NO_THREADS
    if said := complaint(log):
        return f"SimGrid stopped: {said}"
    cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    return f"The simulation's process ended without a result ({cause})."
