"""Start a node's agent, and leave nothing of it behind, whatever happens.

The controller sends this file's text through SSH's standard input, then the archive of our code.
The supervisor passes the rest of that input on to the agent. When it ends or falls silent, or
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

GREETING = b"watsapi supervisor\n"
NO_FOLDER = "cannot use the temporary folder"
ARCHIVE = "code.zip"
_MARK = "WATSAPI_FOLDER"


def python_command(archive: str, module: str) -> "list[str]":
    """Return the command that calls a pushed module's `main`."""
    start = "import sys; sys.path[0] = sys.argv[1]; from watsapi.validation.node.{} import main"
    return [sys.executable, "-c", start.format(module) + "; main()", archive]


def sweep(session: int, folder: str) -> None:
    """Kill every other process that an agent started, then remove its folder."""
    killed = {os.getpid()}
    while True:  # Each pass takes those that were forked during the one before.
        names = os.listdir("/proc") if os.path.isdir("/proc") else [str(session)]
        pids = {int(name) for name in names if name.isdigit()} - killed
        ours = [pid for pid in pids if _is_ours(pid, session, folder)]
        if not ours:
            break
        for pid in ours:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        killed.update(ours)
    for parent, folders, _ in os.walk(folder):
        for path in (os.path.join(parent, name) for name in folders):
            if not os.path.islink(path):
                with suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _is_ours(pid: int, session: int, folder: str) -> bool:
    """Tell whether a process is in the agent's session, or is a daemon with the agent's mark."""
    try:
        if os.getsid(pid) == session:
            return True
        with open("/proc/{}/environ".format(pid), "rb") as file:
            return os.fsencode(_MARK + "=" + folder) in file.read().split(b"\0")
    except OSError:
        return False


def keep(archive_size: int, patience: float, tmp: "str | None") -> None:
    """Take the archive of our code, run an agent from it, and clean up once that is over."""
    source = os.fdopen(os.dup(0), "rb", buffering=0)
    # Login scripts may have printed anything before this. The controller waits for it.
    os.write(1, GREETING)
    code = bytearray()
    while len(code) < archive_size:
        code += source.read(archive_size - len(code)) or sys.exit(1)
    signal.alarm(0)
    stop = threading.Event()
    for number in signal.SIGHUP, signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: stop.set())
    folder, session = "", -1
    try:
        parent = tmp and os.path.abspath(os.path.expanduser(tmp))
        folder = tempfile.mkdtemp(prefix="watsapi-node-", dir=parent)
        agent = _start_agent(folder, bytes(code))
        session = agent.pid
        heard = [time.monotonic()]
        threading.Thread(target=_pass_on, args=(source, agent.stdin, heard, stop)).start()
        while agent.poll() is None and time.monotonic() - heard[0] < patience:
            if stop.wait(0.2):
                break
    except (OSError, UnicodeError) as error:
        os.write(2, "{}: {}\n".format(NO_FOLDER, error).encode(errors="replace"))
    finally:
        sweep(session, folder)
        os._exit(0)


def _start_agent(folder: str, code: bytes) -> "subprocess.Popen[bytes]":
    archive = os.path.join(folder, ARCHIVE)
    with open(archive, "wb") as file:
        file.write(code)
    scratch = os.path.join(folder, "tmp")
    os.mkdir(scratch)
    environment = dict(os.environ, TMPDIR=scratch, PYTHONUNBUFFERED="1")
    environment[_MARK] = folder
    if sys.getfilesystemencoding() == "ascii":  # From 3.7 on, Python does this itself.
        environment["LC_ALL"] = "C.UTF-8"
    return subprocess.Popen(
        python_command(archive, "agent"),
        stdin=subprocess.PIPE,
        env=environment,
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
