"""Start a node's agent, and leave nothing of it behind, whatever happens.

The controller sends this file's text through SSH's standard input, then the archive of our code.
The keeper passes the rest of that input on to the agent. When the input ends or falls silent, or
the agent exits, it kills the agent's processes and removes their folder.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import IO

GREETING = b"watsapi keeper\n"
ARCHIVE = "code.zip"


def python_command(archive: str, module: str) -> "list[str]":
    """Return the command that calls a pushed module's `main`."""
    start = "import sys; sys.path[0] = sys.argv[1]; from watsapi.validation.node.{} import main"
    return [sys.executable, "-c", start.format(module) + "; main()", archive]


def sweep(session: int, folder: str) -> None:
    """Kill every other process of a session, then remove its folder."""
    for _ in range(2):  # The second pass takes those that were forked during the first.
        for name in os.listdir("/proc") if os.path.isdir("/proc") else [str(session)]:
            with suppress(OSError, ValueError):
                if os.getsid(int(name)) == session and int(name) != os.getpid():
                    os.kill(int(name), signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


def keep(archive_size: int, patience: float) -> None:
    source = os.fdopen(os.dup(0), "rb", buffering=0)
    stop = threading.Event()
    for number in signal.SIGHUP, signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: stop.set())
    # Login scripts may have printed anything before this. The controller waits for it.
    os.write(1, GREETING)
    code = bytearray()
    while len(code) < archive_size:
        code += source.read(archive_size - len(code)) or sys.exit(1)
    folder, session = "", -1
    try:
        folder = tempfile.mkdtemp(prefix="watsapi-node-")
        agent = _start_agent(folder, bytes(code))
        session = agent.pid
        heard = [time.monotonic()]
        threading.Thread(target=_pass_on, args=(source, agent.stdin, heard, stop)).start()
        while agent.poll() is None and time.monotonic() - heard[0] < patience:
            if stop.wait(0.2):
                break
    except OSError as error:
        os.write(2, "cannot start in a temporary folder: {}\n".format(error).encode())
    finally:
        sweep(session, folder)
        os._exit(0)


def _start_agent(folder: str, code: bytes) -> "subprocess.Popen[bytes]":
    archive = os.path.join(folder, ARCHIVE)
    with open(archive, "wb") as file:
        file.write(code)
    scratch = os.path.join(folder, "tmp")
    os.mkdir(scratch)
    return subprocess.Popen(
        python_command(archive, "agent"),
        stdin=subprocess.PIPE,
        env=dict(os.environ, TMPDIR=scratch, PYTHONUNBUFFERED="1"),
        start_new_session=True,
    )


def _pass_on(
    source: "IO[bytes]", agent: "IO[bytes]", heard: "list[float]", stop: threading.Event
) -> None:
    with suppress(OSError):
        for data in iter(lambda: source.read(65536), b""):
            heard[0] = time.monotonic()
            agent.write(data)
            agent.flush()
    stop.set()
