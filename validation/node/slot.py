"""A process that runs the kernel for one core, so that a crash or a hang costs one task."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from watsapi.usercode import user_traceback
from watsapi.validation.node.keeper import python_command
from watsapi.validation.node.pipes import over_pipes, take_standard_streams
from watsapi.validation.node.wire import Message
from watsapi.workloads.kernels.loading import KernelError, load_kernel


class Slot:
    """The agent's handle on the process, which is started again after it has died."""

    def __init__(self, kernel: Message) -> None:
        self._kernel = kernel
        self._start()

    def wait_until_ready(self) -> None:
        """Return once the kernel's imports and `setup` are done, so that no task pays for them."""
        try:
            answer = self._wire.receive()[0]
        except EOFError:
            raise KernelError("the kernel's process died as it started") from None
        if "error" in answer:
            raise KernelError(answer["error"])

    def run(self, task: Message, data: bytes) -> "tuple[Message, bytes]":
        """Return the task's status, with its error or its output."""
        overdue = threading.Event()
        timer = threading.Timer(task["timeout"], self._give_up, [overdue])
        try:
            self._wire.send(task, data)
            timer.start()
            return self._wire.receive()
        except (OSError, EOFError):
            code = self.stop()
        finally:
            timer.cancel()
        self._start()
        with suppress(KernelError):
            self.wait_until_ready()
        if overdue.is_set():
            problem = "a task ran for over {:g} s. If it needs longer, raise workload.timeout."
            return {"status": "timed_out", "error": problem.format(task["timeout"])}, b""
        problem = "the kernel's process died with status {}.".format(code)
        return {"status": "kernel_error", "error": problem}, b""

    def stop(self) -> int:
        self._kill()
        self._process.communicate()
        return self._process.returncode

    def _start(self) -> None:
        self._process = process = subprocess.Popen(
            python_command(sys.argv[1], "slot"), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert process.stdin
        assert process.stdout
        self._wire = over_pipes(process.stdout.fileno(), process.stdin.fileno())
        self._wire.send(self._kernel)

    def _give_up(self, overdue: threading.Event) -> None:
        overdue.set()
        self._kill()

    def _kill(self) -> None:
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()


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
            task, data = wire.receive()
            try:
                output = kernel(task, data)
            except BaseException as error:
                wire.send({"status": "kernel_error", "error": _describe(error)})
            else:
                wire.send({"status": "completed"}, output)


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, KernelError) else user_traceback(error)
