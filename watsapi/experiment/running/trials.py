"""Try users' code on this machine, to see which files it will need on another.

A trial prints nothing, writes no file, and reaches no other process.
"""

import builtins
import io
import os
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from watsapi.errors import RunError
from watsapi.experiment.planning.plan import AnyCase, Plan, Run
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.inputs.observing import WRITING, Observer
from watsapi.inputs.reads import Reads, absolute
from watsapi.results.rows import Finished
from watsapi.simulation.processes.forks import Job, Reply, answers_of, run_forked
from watsapi.simulation.processes.pinning import usable_cpus
from watsapi.usercode.redirecting import redirect
from watsapi.workloads.kernels.loading import Job as KernelJob
from watsapi.workloads.kernels.loading import load_kernel
from watsapi.workloads.work import Work

MOST_TRIALS = 100
KERNEL_INPUTS, KERNEL_TRIAL_S = 20, 5.0
KERNEL_START_S = 60.0
_FORBIDDEN = (
    *("os.kill", "os.killpg", "os.system", "os.exec", "os.fork", "os.posix_spawn"),
    *("subprocess.Popen", "socket.connect", "socket.sendto", "os.truncate", "os.rmdir"),
)


class _Reading(Reply[Finished]):
    """Answers with what a run has read, even if it failed."""

    def __init__(self, reply: Reply[Reads], observer: Observer) -> None:
        self._reply, self._observer = reply, observer
        reply.pulse = lambda: self.pulse()

    def __call__(self, answer: object) -> NoReturn:
        self._reply(self._observer.reads())


def try_policies(runs: Iterable[Run[AnyCase]]) -> bool:
    """Simulate those runs that have a user's policy, and tell whether any read something new."""
    runs = [run for run in runs if run.codes]
    if not runs:
        return False
    try:
        from watsapi.experiment.running.batches import simulate_batch
    except RunError:
        runs[0].case.scenario.warn(
            "files",
            "without SimGrid, the files that a policy opens during a run cannot be found "
            "beforehand. List them in this key, or run `watsapi setup`.",
        )
        return False

    def trial(run: Run[AnyCase], scratch: str, reply: Reply[Reads]) -> None:
        observer = Observer(run.codes[0].reads.folder)
        simulate_batch([run], _Reading(reply, observer), partial(_confine, scratch, observer))

    news = False
    for run in runs:
        run.case.prepare()
    with tempfile.TemporaryDirectory() as scratch:
        jobs: deque[tuple[Run[AnyCase], Job[Reads]]]
        jobs = deque((run, partial(trial, run, scratch)) for run in runs)
        for run, answer in filter(None, run_forked(jobs, usable_cpus())):
            if isinstance(answer, Reads):
                for code in run.codes:
                    news |= code.reads.merge(answer)
    return news


def try_plan(plan: Plan[TaskCase]) -> None:
    """Try each case once, more repetitions while trials are few, and each kernel of the user's."""
    try_policies(plan[i] for i in range(min(len(plan), max(len(plan.cases), MOST_TRIALS))))
    for case in {id(case.source): case for case in plan.cases}.values():
        try_kernels(case.source.work, case.source.payloads.items, case.scenario.workload.timeout)


def try_kernels(whole: Work, inputs: Sequence[bytes], timeout: float | None = None) -> None:
    for work in whole, *whole.by_kind.values():
        if reads := work.reads:
            limit = min(timeout or KERNEL_START_S, KERNEL_START_S)
            with tempfile.TemporaryDirectory() as scratch:
                for found in answers_of(partial(_try_kernel, work, inputs, scratch), limit):
                    if isinstance(found, Reads):
                        reads.merge(found)


def _try_kernel(work: Work, inputs: Sequence[bytes], scratch: str, reply: Reply[Reads]) -> None:
    listed = work.listed
    assert work.reads
    os.chdir(work.reads.folder)
    redirect({name: str(path) for name, path in listed.items()} | work.reads.redirections)
    observer = Observer(work.reads.folder)
    _confine(scratch, observer)

    def reads() -> Reads:
        found = observer.reads()
        found.files = {
            file: set(filter(os.path.isabs, opened_as))
            for file, opened_as in found.files.items()
            if file not in listed.values()
        }
        return found

    with suppress(BaseException):  # The nodes may have libraries that this machine lacks.
        kernel = load_kernel(work.kernel | {"roots": list(map(str, work.reads.roots))})
        began = time.monotonic()
        for data in inputs[:KERNEL_INPUTS] or [b""]:
            reply.send(reads())
            if time.monotonic() - began < KERNEL_TRIAL_S:
                kernel(KernelJob(0.0, 0, "", "", KERNEL_TRIAL_S, (), [len(data)]), data)
    reply(reads())


def _confine(scratch: str, observer: Observer) -> None:
    """Turn this process's writes into `scratch`, and refuse whatever else would leave a trace."""
    real_open, shadows = io.open, dict[str, str]()

    def shadowed(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if not isinstance(file, int):
            path = os.path.abspath(os.fsdecode(file))
            if set(mode) & set("wax+") and not path.startswith(scratch):
                observer.opened[path, path, True] = None
                shadows.setdefault(path, f"{scratch}/{os.getpid()}-{len(shadows)}")
            file = shadows.get(path, file)
        return real_open(file, mode, *arguments, **options)

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        changes = event in ("os.remove", "os.rename") or (
            event == "open" and arguments[2] & WRITING
        )
        target = arguments[0] if changes and not isinstance(arguments[0], int) else None
        outside = target and not absolute(os.fsdecode(target)).is_relative_to(scratch)
        if event in _FORBIDDEN or (outside and Path(os.fsdecode(target or "")) != Path(os.devnull)):
            raise PermissionError(f"{event} is not allowed in a trial")

    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    os.dup2(sys.stdout.fileno(), 1)
    tempfile.tempdir, time.sleep = scratch, lambda seconds: None
    builtins.open = io.open = shadowed
    sys.addaudithook(refuse)
