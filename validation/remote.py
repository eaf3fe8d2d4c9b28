"""The controller's end of a node's agent."""

import inspect
import io
import shlex
import socket
import sys
import threading
import zipfile
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from watsapi.errors import RunError
from watsapi.validation.connection import BROKEN, Connection
from watsapi.validation.node import supervisor as supervisor
from watsapi.validation.node.wire import Message, Wire, in_background, read_exactly

START_S = 60.0
CLEAN_UP_S = 3.0
MAKE_ROOM = "Make room, or name another folder as `tmp` in the inventory."
_WRITE_BYTES = 1 << 18
PUSHED = (
    "__init__.py",
    "usercode/*.py",
    "core/**/*.py",
    "policies/*.py",
    "platforms/__init__.py",
    "platforms/loads.py",
    "platforms/sharing.py",
    "platforms/devices/*.py",
    "trained/*.py",
    "validation/__init__.py",
    "validation/node/*.py",
    "validation/node/fog/*.py",
    "workloads/__init__.py",
    "workloads/kernels/*.py",
)


@dataclass(frozen=True)
class Login:
    """An open SSH connection to a node. `address` is where other nodes call it, if stated."""

    connection: Connection
    python: str
    label: str
    address: str | None = None
    tunnel: bool = False
    tmp: str | None = None
    meter: str | None = None


class NodeLostError(RunError):
    """A node's agent has gone, or does not answer."""


class RemoteAgent:
    """Pushes our code to a node and runs it there. Closing this, or dying, removes it again."""

    def __init__(self, login: Login, patience: float) -> None:
        self.login = login
        self.closed = threading.Event()
        self.fault: Exception | None = None
        self._patience = patience
        self._answers: SimpleQueue[tuple[Message, bytes] | Exception] = SimpleQueue()
        self._last_words: deque[str] = deque(maxlen=5)
        self._started = False
        # The supervisor outwaits the scheduler, so that a cut link is reported before it cleans up.
        arguments = (len(archive()), patience * 2, login.tmp)
        script = f"{inspect.getsource(supervisor)}\nkeep{arguments!a}".encode()
        try:
            self._channel, errors = login.connection.start(_boot(login.python, script), START_S)
        except BROKEN as error:
            raise NodeLostError(f"{login.label}: SSH opens no session ({error}).") from None
        self._wire = Wire(self._channel.recv, self._write)
        self._stderr = in_background(self._show_stderr, errors)
        self._start(script)
        in_background(self._read_answers)
        self.facts: dict[str, Any] = self.ask("facts")
        self._started = True
        # Outwait the scheduler, to which a tunnel that we close would look like a worker's death.
        self._channel.settimeout(patience * 1.5)

    @property
    def python_version(self) -> tuple[int, ...]:
        return tuple(int(part) for part in self.facts["python"].split(".")[:2])

    def ask(self, op: str, data: bytes = b"", **arguments: Any) -> Any:
        return self.exchange(op, data, **arguments)[0]

    def exchange(self, op: str, data: bytes = b"", **arguments: Any) -> tuple[Any, bytes]:
        """Make a request, and return the value and the bytes of its answer."""
        # A write to a cut link can block for many minutes, so only the reader is waited for.
        in_background(self._send, {"op": op, **arguments}, data)
        answer = self._answers.get()
        if isinstance(answer, Exception):
            self._answers.put(answer)
            raise self._lost(answer)
        message, data = answer
        if "error" in message:
            raise RunError(f"{self.login.label}: {message['error']}")
        return message["value"], data

    def close(self) -> None:
        """Have the supervisor clean up, wait a moment for it to be done, and log out."""
        if not self.closed.is_set():
            self.closed.set()
            in_background(self._log_out).join(CLEAN_UP_S)

    def _log_out(self) -> None:
        with suppress(*BROKEN):
            self._channel.shutdown(socket.SHUT_WR)
            self._stderr.join(CLEAN_UP_S)
        self.login.connection.close()

    def _write(self, data: bytes) -> None:
        # `sendall` copies all that is left after each packet, which is quadratic.
        for start in range(0, len(data), _WRITE_BYTES):
            self._channel.sendall(data[start : start + _WRITE_BYTES])

    def _send(self, request: Message, data: bytes) -> None:
        try:
            self._wire.send(request, data)
        except Exception as error:
            self._answers.put(error)

    def _read_answers(self) -> None:
        try:
            while True:
                self._answers.put(self._wire.receive())
        except Exception as error:
            self.fault = error
            self._answers.put(error)
            if isinstance(error, TimeoutError):
                self.login.connection.close()  # This wakes whatever else waits on the connection.

    def _start(self, script: bytes) -> None:
        try:
            self._channel.settimeout(START_S)
            self._channel.sendall(script)
            seen = b""
            while not seen.endswith(supervisor.GREETING):
                seen = seen[-100:] + read_exactly(self._channel.recv, 1)
            self._channel.sendall(archive())
        except BROKEN as error:
            raise self._lost(error) from None
        self._wire.keep_beating(self.closed)

    def _lost(self, error: Exception) -> NodeLostError:
        silent = isinstance(error, TimeoutError)
        if not silent:
            self._stderr.join(1)
        self.close()
        said = " ".join(self._last_words)
        if silent:
            problem = "it fell silent: it hangs, or the link to it is cut."
        elif self._started:
            problem = "its agent died, or its SSH connection broke."
        else:
            remedy = (
                MAKE_ROOM
                if supervisor.NO_FOLDER in said
                else f"If {self.login.python} is not Python 3.5 or newer, set `python` in the "
                "inventory."
            )
            problem = f"the agent did not start ({said or 'no message'}). {remedy}"
        return NodeLostError(f"{self.login.label}: {problem}")

    def _show_stderr(self, errors: Iterator[bytes]) -> None:
        """Pass on what users' code prints. Left unread, it would block the channel."""
        rest = b""
        for data in errors:
            *lines, rest = (rest[-65536:] + data).split(b"\n")
            for line in (line.decode(errors="replace") for line in lines):
                self._last_words.append(line.strip())
                if self._started:
                    print(f"[{self.login.label}] {line}", file=sys.stderr)


def _boot(python: str, script: bytes) -> str:
    """Return the command that runs a script from its standard input."""
    # Commands start in the home folder, and a quoted ~ would not be expanded.
    python = f"./{python.removeprefix('~/')}" if python.startswith("~/") else python
    # The alarm ends a supervisor whose link is cut before it has all the code.
    alarm = f"import signal, sys; signal.alarm({START_S:.0f})"
    boot = f"{alarm}; exec(sys.stdin.buffer.read({len(script)}))"
    return shlex.join(["exec", python, "-I", "-c", boot])


@cache
def archive() -> bytes:
    """Return the zip of our code that nodes get."""
    package, packed = Path(__file__).parents[1], io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as zipped:
        for path in (path for pattern in PUSHED for path in package.glob(pattern)):
            zipped.writestr(str(path.relative_to(package.parent)), path.read_bytes())
    return packed.getvalue()
