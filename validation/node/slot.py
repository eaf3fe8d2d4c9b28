"""A process that runs the kernel for one core, so that a crash or a hang costs one task."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from typing import Callable

from watsapi.usercode.tracebacks import user_traceback
from watsapi.validation.node.pipes import over_pipes, take_standard_streams
from watsapi.validation.node.supervisor import python_command
from watsapi.validation.node.wire import Message
from watsapi.workloads.kernels.loading import Job, KernelError, load_kernel


class PausingTimer:
    """Makes a call once it has run for some seconds in all. It begins paused."""

    def __init__(self, seconds: float, call: Callable[[], None]) -> None:
        self._left, self._call, self._since = seconds, call, 0.0
        self._running = None  # type: threading.Timer | None

    def pause(self, is_paused: bool) -> None:
        if self._running and is_paused:
            self._running.cancel()
            self._running, self._left = None, self._left - (time.monotonic() - self._since)
        elif not (self._running or is_paused):
            self._running = threading.Timer(min(self._left, threading.TIMEOUT_MAX), self._call)
            self._running.daemon, self._since = True, time.monotonic()
            self._running.start()


class Slot:
    """The agent's handle on the process, which is started again after it has died.

    It keeps to `cpus`, if any are given.
    """

    def __init__(self, kernel: Message, setup_timeout: float, cpus: "list[int]") -> None:
        self._kernel, self._setup_timeout, self._cpus = kernel, setup_timeout, cpus
        self._timer = None  # type: PausingTimer | None
        self._is_paused, self._lock, self._is_closed = False, threading.Lock(), False
        self._start()

    def wait_until_ready(self) -> None:
        """Return once the kernel's imports and `setup` are done, so that no task pays for them."""
        if self._cpus:
            with suppress(OSError):
                os.sched_setaffinity(self._process.pid, self._cpus)
        try:
            answer = self._ask(self._kernel, b"", self._setup_timeout)[0]
        except TimeoutError:
            problem = "the kernel took over {:g} s to start. If it must, raise workload.timeout."
            raise KernelError(problem.format(self._setup_timeout)) from None
        if "error" in answer:
            raise KernelError("the kernel did not start: " + answer["error"])

    def run(self, job: Job, data: bytes) -> "tuple[str, str, bytes]":
        """Return the job's status, its error and its output."""
        try:
            answer, output = self._ask(job, data, job.timeout)
            if "error" in answer:
                return "kernel_error", answer["error"], output
            return "completed", "", output
        except TimeoutError:
            problem = "a task ran for over {:g} s. If it needs longer, raise workload.timeout."
            status, why = "timed_out", problem.format(job.timeout)
        except KernelError as error:
            status, why = "kernel_error", str(error)
        self.restart()
        return status, why, b""

    def restart(self) -> None:
        self.stop()
        with self._lock:
            if self._is_closed:
                return
            self._start()
        with suppress(KernelError):
            self.wait_until_ready()

    def close(self) -> None:
        """End the process for good."""
        with self._lock:
            self._is_closed = True
        self.kill()
        self._process.wait()

    def pause(self, is_paused: bool) -> None:
        """Stop the process and its children, or let them go on. Its timeout stops with it."""
        with self._lock:
            if is_paused != self._is_paused and self._process.returncode is None:
                with suppress(OSError):
                    os.killpg(self._process.pid, signal.SIGSTOP if is_paused else signal.SIGCONT)
            self._is_paused = is_paused
            if self._timer:
                self._timer.pause(is_paused)

    def stop(self) -> int:
        self.kill()
        with self._process:
            return self._process.wait()

    def _ask(self, message: object, data: bytes, timeout: float) -> "tuple[Message, bytes]":
        """Return the process's answer, or else stop it and say why."""
        overdue = threading.Event()
        with self._lock:
            timer = self._timer = PausingTimer(timeout, partial(self._give_up, overdue))
            timer.pause(self._is_paused)
        try:
            with suppress(OSError, EOFError):
                if self._process.returncode is None:
                    self._wire.send(message, data)
                    answer = self._wire.receive()  # type: tuple[Message, bytes]
                    if not overdue.is_set():
                        return answer
        finally:
            with self._lock:
                timer.pause(True)
                self._timer = None
        code = self.stop()
        if overdue.is_set():
            raise TimeoutError
        how = "was killed by signal {}" if code < 0 else "exited with status {}"
        raise KernelError("the kernel's process {}.".format(how.format(abs(code))))

    def _start(self) -> None:
        self._is_paused = False
        self._process = process = subprocess.Popen(
            python_command(sys.argv[1], "slot"), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert process.stdin
        assert process.stdout
        self._wire = over_pipes(process.stdout.fileno(), process.stdin.fileno())

    def _give_up(self, overdue: threading.Event) -> None:
        overdue.set()
        self.kill()

    def kill(self) -> None:
        if self._process.returncode is None:  # After that, its number may be another's.
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()


class Slots:
    """Some processes, of which the `free` ones have no job."""

    def __init__(self, new_slot: Callable[[], Slot]) -> None:
        self.free = []  # type: list[Slot]
        self._all = []  # type: list[Slot]
        self._new_slot, self._is_closed = new_slot, False

    def add(self, count: int) -> None:
        """Start some side by side, and free them once all are ready."""
        self.free += self.start(count)

    def start(self, count: int) -> "list[Slot]":
        slots = [self._new_slot() for _ in range(count)]
        self._all += slots
        for slot in slots:
            self.close() if self._is_closed else slot.wait_until_ready()
        return slots

    def close(self) -> None:
        self._is_closed = True
        for slot in list(self._all):
            slot.close()


def main() -> None:
    os.setpgid(0, 0)  # A command's own children then end with the slot.
    wire = take_standard_streams()
    try:
        kernel = load_kernel(wire.receive()[0])
    except BaseException as error:
        wire.send({"error": _describe(error)})
        return
    wire.send({"ready": True})
    with suppress(EOFError):
        while True:
            job, data = wire.receive()
            try:
                output = kernel(job, data)
            except BaseException as error:
                wire.send({"error": _describe(error)})
            else:
                wire.send({"done": True}, output)


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, KernelError) else user_traceback(error)
