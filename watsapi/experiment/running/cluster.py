"""Make a plan's runs on the workers of a Dask scheduler, which share no files with us."""

import math
import pickle
import sys
import tempfile
import threading
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle
import distributed

import watsapi
from watsapi.errors import InputError, RunError
from watsapi.experiment.planning.options import plan_in
from watsapi.experiment.planning.plan import AnyCase, Plan, Run
from watsapi.experiment.planning.user_code import UserCode, entered
from watsapi.experiment.running.batches import simulate_runs
from watsapi.experiment.running.recording import Progress
from watsapi.experiment.running.trials import try_policies
from watsapi.inputs.bundle import pack
from watsapi.results.rows import Finished
from watsapi.scenario.loading import load_from, origin_in

CONNECT_S = 10
# Larger batches lower Dask's own cost for each run, but more work is lost with a worker.
MOST_IN_A_BATCH = 20
BATCHES_AHEAD_PER_THREAD = 3
# A worker hands in what it has after this long, and the rest of its batch is dealt out again.
LONGEST_BATCH_S = 2.0


@dataclass(frozen=True)
class Parcel:
    """All that a worker needs to make the same plan. `files` go by their relative paths."""

    key: str
    manifest: dict[str, Any]
    files: dict[str, bytes]
    classes: dict[str, bytes]
    timeout: float | None


class Cluster:
    """A plan's connection to a Dask scheduler, which itself repeats the work of a lost worker."""

    def __init__(self, address: str, plan: Plan[AnyCase], timeout: float | None) -> None:
        self._plan, self._timeout, self._retries = plan, timeout, 1
        cases = {_code_and_params(case): index for index, case in enumerate(plan.cases)}
        try_policies(plan[index] for index in cases.values())
        try:
            self._client: Any = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(
                f"dask: no scheduler answers at {address} ({error}). Start one with "
                "`dask scheduler`, and give its address, as in tcp://host:8786."
            ) from None
        try:
            self.simgrid = self._check_workers()
            self._send_files()
        except BaseException:
            self.close()
            raise

    def make(self, runs: list[Run[AnyCase]]) -> Generator[Progress, None, None]:
        batches = deque(_batches(runs))
        sent: dict[Any, list[int]] = {}
        while batches or sent:
            room = BATCHES_AHEAD_PER_THREAD * max(1, sum(self._client.nthreads().values()))
            while batches and len(sent) < room:
                batch = batches.popleft()
                sent[self._client.submit(_work, self._parcel, batch, pure=False)] = batch
            with suppress(TimeoutError), self._client.as_current():
                distributed.wait(list(sent), LONGEST_BATCH_S, "FIRST_COMPLETED")  # type: ignore[no-untyped-call]
            yield None
            for future in [future for future in sent if future.done()]:
                batch = sent.pop(future)
                done = dict(self._outcomes(future, batch))
                yield from done.items()
                if rest := [run_id for run_id in batch if run_id not in done]:
                    batches.appendleft(rest)

    def _outcomes(self, future: Any, batch: list[int]) -> Iterator[tuple[int, Finished | str]]:
        """Yield a batch's outcomes, but not failures that a file sent since then may mend."""
        try:
            key, outcomes = future.result()
        except distributed.KilledWorker:
            yield from ((i, "Several Dask workers died while they had this run.") for i in batch)
            return
        except (OSError, CancelledError) as error:
            raise RunError(f"Dask stopped: {error!r}. The same command resumes.") from None
        for run_id, outcome in outcomes:
            if isinstance(outcome, str) and key == self._key and self._retries:
                if try_policies([self._plan[run_id]]):
                    self._send_files()
                else:
                    self._retries -= 1
            if key == self._key or not isinstance(outcome, str):
                yield run_id, outcome

    def _send_files(self) -> None:
        plan, self._key = self._plan, uuid.uuid4().hex
        plan.scenario.listed_files()  # This notes them as used, so that they are packed.
        bundle = pack(plan.scenario.origin.used, plan.scenario.origin.reads, math.inf)
        passed_in = [p for p in plan.policies if p.code and p.code.is_written_out]
        parcel = Parcel(
            self._key,
            {"scenario": plan.scenario.resolved(), "files": bundle.index},
            {name: path.read_bytes() for name, path in bundle.copies.items()},
            {policy.name: cloudpickle.dumps(policy.cls) for policy in passed_in},
            self._timeout,
        )
        # As a task's result it can be made again, where scattered data dies with its worker.
        self._parcel = self._client.submit(_same, parcel, pure=False)

    def close(self) -> None:
        self._client.close()

    def _check_workers(self) -> str:
        """Wait for a first worker, and return its version of SimGrid."""

        def versions() -> tuple[str, str] | str:  # Sent as code, for a worker that lacks ours.
            try:
                library = __import__("watsapi.simulation.library", fromlist=["VERSION"])
                return __import__("watsapi").__version__, library.VERSION
            except Exception as error:
                return str(error)

        if not self._client.nthreads():
            print("Waiting for a Dask worker to join.", file=sys.stderr)
            self._client.wait_for_workers(1)
        found = self._client.run(versions)
        for worker, answer in found.items():
            if isinstance(answer, str) or answer[0] != watsapi.__version__:
                raise RunError(
                    f"The Dask worker {worker} needs Watsapi {watsapi.__version__} and SimGrid "
                    f"({answer}). Install them there, with `watsapi setup`."
                )
        return ", ".join(sorted({answer[1] for answer in found.values()}))


def _code_and_params(case: AnyCase) -> str:
    """Return a key for the cases that one trial can stand for.

    What a policy reads may depend on its parameters, but seldom on the rest of a sweep.
    """
    params = {key: value for key, value in case.swept.items() if ".params" in key}
    return repr(([policy.label for policy in case.policies], params))


def _batches(runs: list[Run[AnyCase]]) -> Generator[list[int], None, None]:
    """Group the runs' ids. A batch ends when it is full, or after a long run."""
    batch: list[int] = []
    for run in runs:
        batch.append(run.id)
        if len(batch) == MOST_IN_A_BATCH or run.case.sample()[1] < 1:
            yield batch
            batch = []
    if batch:
        yield batch


def _same(parcel: Parcel) -> Parcel:
    return parcel


_UNPACKING = threading.Lock()
_UNPACKED: dict[str, tuple[Plan[AnyCase], tempfile.TemporaryDirectory[str]]] = {}


def _work(parcel: Parcel, run_ids: list[int]) -> tuple[str, list[tuple[int, Finished | str]]]:
    with _UNPACKING:
        if parcel.key not in _UNPACKED:
            _UNPACKED.clear()  # A folder goes when the last thread that uses it is done.
            _UNPACKED[parcel.key] = _unpack(parcel)
        plan, _folder = _UNPACKED[parcel.key]
    began, done = time.monotonic(), []
    with closing(simulate_runs([plan[i] for i in run_ids], 1, parcel.timeout)) as outcomes:
        for run_id, outcome in filter(None, outcomes):
            checked = outcome if isinstance(outcome, str) else _checked(plan[run_id], outcome)
            done.append((run_id, checked))
            if time.monotonic() - began > LONGEST_BATCH_S:
                break
    return parcel.key, done


def _checked(run: Run[AnyCase], finished: Finished) -> Finished | str:
    """Fail a run that read a file of this machine's, which nobody has fingerprinted."""
    for file in finished.reads.inputs if finished.reads else []:
        if not any(file in code.reads.files for code in run.codes):
            return f"The policy read {file} on a Dask worker. List it in the scenario's `files`."
    return replace(finished, reads=None)


def _unpack(parcel: Parcel) -> tuple[Plan[AnyCase], tempfile.TemporaryDirectory[str]]:
    folder = tempfile.TemporaryDirectory(prefix="watsapi-")
    files = Path(folder.name, "files")
    for name, data in parcel.files.items():
        (files / name).parent.mkdir(parents=True, exist_ok=True)
        (files / name).write_bytes(data)
    scenario = load_from(origin_in(files, parcel.manifest))
    classes = {}
    for name, pickled in parcel.classes.items():  # They may import modules that came with them.
        with entered(UserCode(name, files, scenario.reads_of(name), {})):
            classes[name] = pickle.loads(pickled)
    return plan_in(Path(folder.name), scenario, classes), folder
