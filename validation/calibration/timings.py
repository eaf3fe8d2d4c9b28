"""Time the scenario's own tasks on each worker."""

from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np
import pandas as pd

from watsapi.core.contracts.task import COMPLETED, Task
from watsapi.errors import RunError
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.platforms.nodes import Node
from watsapi.validation.fleet import Fleet, each
from watsapi.validation.node.scheduling import default_timeout
from watsapi.validation.provisioning import provision_worker
from watsapi.workloads.kernels.loading import Job
from watsapi.workloads.taskset import Floats

REPRESENTATIVE_TASKS = 3
ALIKE_TASKS_TIMED = 12
MOST_TIMINGS = 300
# A node is timed for this long at least, and at most while its mean is less precise than wanted.
TIMING_S = (0.25, 4.0)
WANTED_PRECISION = 0.01
MOST_INPUTS_TIMED = 200
# Quick inputs are timed several times over.
MOST_TURNS, TURNS_S = 3, 1.0


@dataclass(frozen=True)
class Costs:
    """The measured flops and output bytes of a workload's first inputs, on the `reference`."""

    reference: str
    flops: Floats
    output_bytes: list[int]


@dataclass(frozen=True)
class Timings:
    """`samples` has node, site, flops and seconds. `costs` is None where stated flops hold."""

    samples: pd.DataFrame
    costs: Costs | None

    def speeds(self) -> pd.DataFrame:
        """Return `Probe`'s speeds."""
        samples = self.samples.assign(pace=self.samples.seconds / self.samples.flops)
        nodes = samples.groupby(["node", "site"], sort=False)
        columns = {
            "task_s": nodes.seconds.mean(),
            "task_cv": nodes.pace.std() / nodes.pace.mean(),
            "speed_flops": nodes.flops.sum() / nodes.seconds.sum(),
        }
        return pd.DataFrame(columns).reset_index()


def time_workers(fleet: Fleet, case: TaskCase) -> Timings:
    """Time the same few tasks on every worker, and where costs are unknown, each input on one."""
    workers = [node for node in case.deployment.workers if node.computes]
    each(lambda node: provision_worker(fleet, case, node), workers)
    tasks = _first_tasks(case)
    costs = None if _stated_flops_hold(fleet, case) else time_inputs(fleet, case)
    flops = np.resize(costs.flops if costs else [task.flops for task in tasks], len(tasks))
    if not (tasks := [task for task in tasks if flops[task.id]]):
        raise case.scenario.error(
            "workload", "its first tasks have no work, so no speed can be measured. Add some."
        )

    def time_worker(node: Node) -> list[tuple[str, str, float, float]]:
        _time_task(fleet, case, node, tasks[0])  # The first call pays for cold caches.
        rows: list[tuple[str, str, float, float]] = []
        for task in islice(cycle(tasks[:REPRESENTATIVE_TASKS]), MOST_TIMINGS):
            if len(rows) % REPRESENTATIVE_TASKS == 0 and _enough([row[3] for row in rows]):
                break
            seconds, _ = _time_task(fleet, case, node, task)
            rows.append((node.name, node.site, flops[task.id], seconds))
        return rows

    share_cores = fleet.testbed.source == "emulated" and not fleet.testbed.paced
    timed = map(time_worker, workers) if share_cores else each(time_worker, workers)
    rows = [row for rows in timed for row in rows]
    return Timings(pd.DataFrame(rows, columns=["node", "site", "flops", "seconds"]), costs)


def _enough(seconds: list[float]) -> bool:
    """Tell whether a node has been timed long enough, or precisely enough.

    Precision is judged by whole turns through the representative tasks, which should take equally
    long.
    """
    if not TIMING_S[0] < sum(seconds) < TIMING_S[1]:
        return sum(seconds) >= TIMING_S[1]
    turns = np.reshape(seconds, (-1, REPRESENTATIVE_TASKS)).sum(axis=1)
    return bool(turns.std() / np.sqrt(len(turns)) < WANTED_PRECISION * turns.mean())


def _stated_flops_hold(fleet: Fleet, case: TaskCase) -> bool:
    """Tell whether a task's time follows from its stated flops, rather than from its input."""
    workload = case.scenario.workload
    if not case.source.knows_flops:
        return False
    if fleet.testbed.paced or workload.trace:
        return True
    spins = workload.kernel == "spin" and not workload.command
    return spins or (isinstance(workload.flops, float) and not workload.inputs)


def _first_tasks(case: TaskCase) -> list[Task]:
    batch = case.source.first_batch(MOST_INPUTS_TIMED).draw(case.scenario.seed)
    return list(batch.tasks(np.arange(len(batch))))


def time_inputs(fleet: Fleet, case: TaskCase) -> Costs:
    """Time each input on the first worker. Its flops are its seconds times that node's speed."""
    reference, tasks = next(n for n in case.deployment.workers if n.computes), _first_tasks(case)
    provision_worker(fleet, case, reference)
    _time_task(fleet, case, reference, tasks[0])
    distinct = len(case.source.payloads.files)
    turns: list[Floats] = []
    while len(turns) < MOST_TURNS and sum(turn[:, 0].sum() for turn in turns) < TURNS_S:
        timed = tasks[: distinct or ALIKE_TASKS_TIMED]
        turns.append(np.array([_time_task(fleet, case, reference, task) for task in timed]))
    seconds, sizes = np.median(turns, axis=0).T
    if not distinct:  # Tasks are alike, so their spread is noise.
        seconds, sizes = seconds.mean(keepdims=True), sizes.mean(keepdims=True)
    return Costs(reference.name, seconds * reference.speed, [round(size) for size in sizes])


def _time_task(fleet: Fleet, case: TaskCase, node: Node, task: Task) -> tuple[float, int]:
    return time_job(fleet, node, *_job(case, node, task))


def first_job(case: TaskCase, node: Node) -> tuple[Job, bytes]:
    """Return the job and the input of the first task that has any work."""
    return _job(case, node, max(_first_tasks(case), key=lambda task: task.flops > 0))


def _job(case: TaskCase, node: Node, task: Task) -> tuple[Job, bytes]:
    payloads = case.source.payloads
    items = payloads.items or [bytes(task.input_bytes)]
    timeout = case.scenario.workload.timeout or default_timeout(task.flops / node.speed)
    seed = f"{case.scenario.seed}/{task.id}"
    job = Job(
        task.flops, task.output_bytes, payloads.suffix(task.id), seed, timeout, [task.kind], ()
    )
    return job, items[task.id % len(items)]


def time_job(fleet: Fleet, node: Node, job: Job, data: bytes) -> tuple[float, int]:
    """Return the seconds that a job takes on a node, and the size of its output."""
    agent = fleet.agent(node.name)
    result, size = agent.ask("time_job", data, job=job)
    if result.status != COMPLETED:
        raise RunError(f"{agent.login.label}: {result.error}")
    return result.finish - result.start, size
