"""Make a plan's runs on the workers of a Dask scheduler, which share no files with us."""

import math
import sys
import tempfile
import threading
import uuid
from collections import deque
from collections.abc import Generator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import distributed

import watsapi
from watsapi.errors import InputError, RunError
from watsapi.experiment.luggage import pack
from watsapi.experiment.options import plan_in
from watsapi.experiment.plan import Plan, Run
from watsapi.experiment.runs import SimulatedCase, simulate_runs
from watsapi.results.rows import Finished
from watsapi.scenario.loading import load_from, origin_in

CONNECT_S = 10
# A batch is what a lost worker costs, and what keeps Dask's own cost per run small.
MOST_IN_A_BATCH = 20
BATCHES_AHEAD_PER_THREAD = 3


@dataclass(frozen=True)
class Parcel:
    """All that a worker needs to make the same plan. `files` go by their relative paths."""

    key: str
    manifest: dict[str, Any]
    files: dict[str, bytes]
    classes: dict[str, type]
    timeout: float | None


class Cluster:
    """Dask itself makes again what a worker had under way when it died."""

    def __init__(self, address: str, plan: Plan[SimulatedCase], timeout: float | None) -> None:
        luggage = pack(plan.scenario.origin.used, most_folder_bytes=math.inf)
        policies = (policy for case in plan.cases for policy in case.policies)
        parcel = Parcel(
            uuid.uuid4().hex,
            {"scenario": plan.scenario.resolved(), "files": luggage.index},
            {name: path.read_bytes() for name, path in luggage.copies.items()},
            {p.label: p.cls for p in policies if not p.file and not p.is_bundled},
            timeout,
        )
        try:
            self._client: Any = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(
                f"dask: no scheduler answers at {address} ({error}). Start one with "
                "`dask scheduler`, and give its address, as in tcp://host:8786."
            ) from None
        try:
            self.simgrid = self._check_workers()
        except BaseException:
            self.close()
            raise
        # As a task's result it can be made again, where scattered data dies with its worker.
        self._parcel = self._client.submit(_same, parcel, pure=False)

    def make(self, runs: list[Run[SimulatedCase]]) -> Generator[Finished | str, None, None]:
        batches = _batches(runs)
        sent: deque[tuple[list[int], Any]] = deque()
        while True:
            room = BATCHES_AHEAD_PER_THREAD * max(1, sum(self._client.nthreads().values()))
            for batch in islice(batches, max(0, room - len(sent))):
                sent.append((batch, self._client.submit(_work, self._parcel, batch, pure=False)))
            if not sent:
                return
            batch, future = sent.popleft()
            try:
                yield from future.result()
            except distributed.KilledWorker:
                yield from ["Several Dask workers died while they had this run."] * len(batch)
            except (OSError, CancelledError) as error:
                raise RunError(f"Dask stopped: {error!r}. The same command resumes.") from None

    def close(self) -> None:
        self._client.close()

    def _check_workers(self) -> str:
        """Wait for a first worker, and return its version of SimGrid."""

        def versions() -> tuple[str, str] | str:  # Sent as code, for a worker that lacks ours.
            try:
                engine = __import__("watsapi.simulation.engine", fromlist=["VERSION"])
                return __import__("watsapi").__version__, engine.VERSION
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


def _batches(runs: list[Run[SimulatedCase]]) -> Generator[list[int], None, None]:
    """End a batch at each run that is too long to be its own sample."""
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
_UNPACKED: dict[str, tuple[Plan[SimulatedCase], tempfile.TemporaryDirectory[str]]] = {}


def _work(parcel: Parcel, run_ids: list[int]) -> list[Finished | str]:
    with _UNPACKING:
        if parcel.key not in _UNPACKED:
            _UNPACKED.clear()  # A folder goes when the last thread that uses it is done.
            _UNPACKED[parcel.key] = _unpack(parcel)
        plan, _folder = _UNPACKED[parcel.key]
    return list(simulate_runs([plan[run_id] for run_id in run_ids], 1, parcel.timeout))


def _unpack(parcel: Parcel) -> tuple[Plan[SimulatedCase], tempfile.TemporaryDirectory[str]]:
    folder = tempfile.TemporaryDirectory(prefix="watsapi-")
    files = Path(folder.name, "files")
    for name, data in parcel.files.items():
        (files / name).parent.mkdir(parents=True, exist_ok=True)
        (files / name).write_bytes(data)
    scenario = load_from(origin_in(files, parcel.manifest))
    return plan_in(Path(folder.name), scenario, parcel.classes), folder
