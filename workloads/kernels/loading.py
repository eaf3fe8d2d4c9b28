"""Turn the description of a kernel into a function from a task and its input to its output."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any, Callable, Dict, NamedTuple, Sequence

from watsapi.usercode.loading import load_file
from watsapi.usercode.redirecting import redirect
from watsapi.usercode.seeding import seed_globals
from watsapi.workloads.kernels import otsu
from watsapi.workloads.kernels.spin import spin

Description = Dict[str, Any]
# `suffix` is the ending of the input's file, and `seed` names the numbers that the kernel draws.
# `names` are the task's own and its kind's, and `parts` the sizes of the files in its input.
Job = NamedTuple(
    "Job",
    [
        ("flops", float),
        ("output_bytes", int),
        ("suffix", str),
        ("seed", str),
        ("timeout", float),
        ("names", Sequence[str]),
        ("parts", Sequence[int]),
    ],
)
Kernel = Callable[[Job, bytes], bytes]


class KernelError(Exception):
    """A kernel cannot start, or did not do its task."""


class Joined(bytes):
    """The files that a workflow's task reads, one after the other. `parts` has each by itself."""

    parts = ()  # type: Sequence[bytes]


def load_kernel(kernel: Description) -> Kernel:
    """Return the kernel as a function. Its imports and setup are done now, and so not timed."""
    if "kinds" in kernel:
        default = load_kernel(kernel["default"])
        kinds = {kind: load_kernel(own) for kind, own in kernel["kinds"].items()}
        return partial(_run_by_kind, kinds, default)
    if "command" in kernel:
        _check_command(kernel["command"])
        return partial(_run_command, kernel["command"])
    if "file" in kernel:
        if kernel.get("copies"):
            redirect(kernel["copies"])
        function = _users_function(kernel["file"], kernel["function"], kernel["roots"])
        return partial(_run_seeded, function)
    if "idle" in kernel:
        return _idle
    return BUNDLED[kernel["name"]]()


def _run_by_kind(kinds: "dict[str, Kernel]", default: Kernel, job: Job, data: bytes) -> bytes:
    return next((kinds[name] for name in job.names if name in kinds), default)(job, data)


def _spin(job: Job, data: bytes) -> bytes:
    spin(job.flops)
    return _idle(job, data)


def _idle(job: Job, data: bytes) -> bytes:
    return bytes(job.output_bytes)


def _run_function(function: Callable[[bytes], object], job: Job, data: bytes) -> bytes:
    output = function(data)
    if not isinstance(output, (bytes, bytearray, memoryview)):
        raise KernelError("the kernel returned {}. Return bytes.".format(type(output).__name__))
    return bytes(output)


def _run_seeded(function: Callable[[bytes], object], job: Job, data: bytes) -> bytes:
    """Call a user's function, seeded so that a task draws the same numbers on any node."""
    seed_globals("task", job.seed)
    if job.parts:
        data, ends = Joined(data), list(accumulate(job.parts))
        data.parts = [data[end - size : end] for size, end in zip(job.parts, ends)]
    return _run_function(function, job, data)


def _users_function(file: str, name: str, roots: "list[str]") -> Any:
    module = _users_module(file, tuple(roots))
    if not callable(getattr(module, name, None)):
        raise KernelError("{} has no function {!r}.".format(file, name))
    return getattr(module, name)


@lru_cache(maxsize=None)
def _users_module(file: str, roots: Sequence[str]) -> Any:
    seed_globals("kernel")
    module = load_file(os.path.abspath(file), [os.path.abspath(root) for root in roots])
    if hasattr(module, "setup"):
        module.setup()
    return module


def _check_command(command: "str | list[str]") -> None:
    if isinstance(command, str):
        parsed = subprocess.run(["sh", "-n", "-c", command], stderr=subprocess.PIPE)
        if parsed.returncode:
            raise KernelError(parsed.stderr.decode(errors="replace").strip())
        # Only a plain first word is sure to name a program, or something built into the shell.
        first = re.match(r"\s*([\w./-]+)(\s+[^\s(]|\s*$)", command)
        program = first.group(1) if first else ":"
        asking = ["sh", "-c", 'command -v "$0"', program]
        found = not subprocess.call(asking, stdout=subprocess.DEVNULL)
    else:
        program = command[0]
        found = shutil.which(program) is not None
    if not found:
        raise KernelError(
            "there is no program {!r}. Install it, or list it in workload.files, make it "
            "executable and call it with ./ in front.".format(program)
        )


def _run_command(command: "str | list[str]", job: Job, data: bytes) -> bytes:
    """Run a shell line or a list of arguments, through files if it names them, else pipes."""
    words = ["sh", "-c", command] if isinstance(command, str) else command
    quote = shlex.quote if isinstance(command, str) else str
    with tempfile.TemporaryDirectory() as folder:
        # The input's own name stays out of the command; tools need only its ending.
        source, target = (os.path.join(folder, name + job.suffix) for name in ("in", "out"))
        reads, writes = (any(mark in word for word in words) for mark in ("{input}", "{output}"))
        if reads:
            with open(source, "wb") as file:
                file.write(data)
        paths = {"{input}": quote(source), "{output}": quote(target)}
        filled = [re.sub("{input}|{output}", lambda mark: paths[mark.group()], w) for w in words]
        done = subprocess.run(
            filled, input=b"" if reads else data, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        if done.returncode:
            complaint = done.stderr.decode(errors="replace").strip()[-1000:]
            raise KernelError("the command's status was {}: {}".format(done.returncode, complaint))
        if not writes:
            return done.stdout
        if not os.path.exists(target):
            raise KernelError("the command did not write its {output} file.")
        with open(target, "rb") as written:
            return written.read()


BUNDLED = {
    "spin": lambda: _spin,
    "otsu": lambda: partial(_run_function, otsu.best_available()),
}  # type: dict[str, Callable[[], Kernel]]
