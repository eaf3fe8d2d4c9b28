"""Draw the tasks of one application."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from math import inf, nan
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.core.contracts.task import NO_STEP, Step
from watsapi.scenario.clock import Zeros
from watsapi.scenario.distributions import Distribution
from watsapi.scenario.schema import Scenario
from watsapi.scenario.workload import Needs
from watsapi.workloads.arrivals import Arrivals, Presence
from watsapi.workloads.calls import MINUTE_S, calls_by_the_minute
from watsapi.workloads.functions import with_functions
from watsapi.workloads.kinds import spell_as_nodes
from watsapi.workloads.origins import traced_origins
from watsapi.workloads.payloads import Payloads
from watsapi.workloads.runtimes import read_runtimes
from watsapi.workloads.sampling import draw, stream
from watsapi.workloads.taskset import Floats, Integers, TaskSet, objects
from watsapi.workloads.traces import NEEDS, read_trace
from watsapi.workloads.workflows.instances import Instances

# What policies are told of tasks whose flops nobody has measured yet.
NOMINAL_FLOPS = 1e9


class ApplicationTasks:
    """The source of one application's tasks, as the scenario's table at `key` describes them.

    The tasks arise at `origins`. `count` is how many there are or, where they arrive at random for
    a duration, how many are expected.
    """

    def __init__(
        self,
        scenario: Scenario,
        key: str,
        origins: Sequence[str],
        payloads: Payloads,
        zeros: Zeros,
        presence: Presence,
    ) -> None:
        self.workload = workload = scenario.workload_tables[key]
        self._origins, self._payloads = np.array(origins or [""], object), payloads
        self._prefix = f"{workload.name}/" if scenario.workloads else ""
        self._trace = read_trace(scenario, key, zeros) if workload.trace else {}
        if workload.calls:
            self._trace = calls_by_the_minute(scenario, key)
        self.functions = (
            with_functions(scenario, key, self._trace) if workload.has_containers else {}
        )
        count = workload.count or (0 if workload.duration else len(payloads.files))
        if workload.workflow and (not workload.duration or workload.arrival == "batch"):
            count = count or 1
        self._arrivals = Arrivals(scenario, key, origins, count, zeros, presence)
        self.count = len(self._trace["flops"]) if self._trace else self._arrivals.expected
        if "origin" in self._trace:
            self._trace["origin"] = traced_origins(scenario, key, self._trace["origin"])
        if self._trace and presence:
            self._keep_to_the_present(scenario, key, presence)
        if "kind" in self._trace:
            spelt = spell_as_nodes(scenario, f"{key}.trace", self._trace["kind"])
            self._trace["kind"] = np.array([spelt[kind] for kind in self._trace["kind"]], object)
        shares = {} if self.fills("kind") else workload.kinds or {}
        drawn = [kind for kind, share in shares.items() if share]
        self._spelling = spell_as_nodes(scenario, f"{key}.kinds", drawn)
        self.kinds = {*self._spelling.values(), *self._trace.get("kind", ())} - {""}
        self.names, self.workflow = set(self.kinds), None
        if workload.workflow:
            self.workflow = Instances(scenario, key, next(iter(payloads.input_sizes), 0))
            jobs = self.workflow.sample.jobs
            self.count *= len(jobs)
            self._spelling |= spell_as_nodes(scenario, f"{key}.workflow", (j.kind for j in jobs))
            self.kinds |= {self._spelling[job.kind] for job in jobs} - {""}
            self.names |= self.kinds | {job.name for job in jobs}
        self._runtimes = read_runtimes(scenario, key, self.names) if workload.runtimes else {}
        self._lack = partial(scenario.error, f"{key}.flops")

    def draw(self, seed: int, *, with_needs: bool) -> TaskSet:
        tasks = self._arriving(seed, with_needs=with_needs)
        if self.workload.calls:
            tasks = self._spread(tasks, seed)
        if self.workflow:
            tasks = self._unfolded(tasks, self.workflow, seed)
        if self._runtimes:
            tasks = self._timed(tasks)
        if not (unknown := np.isnan(tasks.flops)).any():
            return tasks
        if self.workload.is_unmeasured:
            return replace(tasks, flops=np.nan_to_num(tasks.flops, nan=NOMINAL_FLOPS))
        name = tasks.step[unknown][0].name or tasks.kind[unknown][0]
        raise self._lack(f"is missing, and the task {name!r} has no runtime. Give one of them.")

    def _spread(self, tasks: TaskSet, seed: int) -> TaskSet:
        """Move each call from the start of its minute: at random, or else to even gaps."""
        shares = stream(seed, f"{self._prefix}arrival").random(len(tasks))
        later = MINUTE_S * (self._trace["share"] if self.workload.arrival == "periodic" else shares)
        tasks = replace(tasks, arrival=tasks.arrival + later, deadline=tasks.deadline + later)
        return TaskSet.merged([tasks], len(tasks))

    def _unfolded(self, arrivals: TaskSet, workflow: Instances, seed: int) -> TaskSet:
        """Put an instance of the workflow in the place of each task that arrives."""
        graphs = workflow.draw(len(arrivals), seed)
        rows = np.repeat(np.arange(len(graphs)), len(workflow.sample.jobs))
        tasks = TaskSet(*(getattr(arrivals, field.name)[rows] for field in fields(TaskSet)))
        jobs = [job for graph in graphs for job in graph.jobs]
        steps = [step for graph in graphs for step in graph.steps]
        kinds = objects([self._spelling[job.kind] for job in jobs])
        cores = np.array([job.cores or 0 for job in jobs], np.int64)
        return replace(
            tasks,
            flops=np.array([job.flops for job in jobs], float),
            input_bytes=np.array([sum(f.size for f in step.inputs) for step in steps], np.int64),
            output_bytes=np.array([sum(f.size for f in step.outputs) for step in steps], np.int64),
            kind=np.where(kinds == "", tasks.kind, kinds),
            step=objects(steps),
            cores=np.where(cores, cores, tasks.cores),
        )

    def _timed(self, tasks: TaskSet) -> TaskSet:
        """Give tasks their runtimes. One without flops gets those of its mean runtime."""
        table, flops = self._runtimes, tasks.flops.copy()
        steps: list[Step] = []
        for row, (step, kind) in enumerate(zip(tasks.step, tasks.kind, strict=True)):
            steps.append(step._replace(runtimes=table.get(step.name) or table.get(kind, ())))
            if steps[-1].runtimes and np.isnan(flops[row]):
                flops[row] = (
                    fmean(r.seconds for r in steps[-1].runtimes) * self.workload.reference_speed
                )
        return replace(tasks, flops=flops, step=objects(steps))

    def _arriving(self, seed: int, *, with_needs: bool) -> TaskSet:
        workload, payloads = self.workload, self._payloads
        if self._trace:
            arrival, owners = self._trace["arrival_s"], np.arange(self.count) % len(self._origins)
        else:
            arrival, owners = self._arrivals.draw(seed, f"{self._prefix}arrival")
        count = len(arrival)

        def column(name: str, stated: float | Distribution[float], purpose: str = "") -> Floats:
            if not isinstance(stated, Distribution):  # A random stream is slow to make.
                return self._traced(name, np.full(count, stated, float))
            rng = stream(seed, self._prefix + (purpose or name))
            return self._traced(name, draw(stated, rng, count))

        def sizes(
            name: str, stated: float | Distribution[float] | None, real: list[int]
        ) -> Integers:
            """Prefer the trace's sizes, then the stated ones, then those of the real data."""
            otherwise = np.resize(np.array(real, dtype=float), count)
            found = self._traced(name, otherwise) if stated is None else column(name, stated)
            return np.rint(found).astype(np.int64)

        needs = zip(NEEDS, workload.needs or Needs(), strict=True) if with_needs else ()
        allowed = column("", workload.deadline or inf, "deadline")
        return TaskSet(
            flops=column("flops", workload.flops or nan),
            input_bytes=sizes("input_bytes", workload.input, payloads.input_sizes),
            output_bytes=sizes("output_bytes", workload.output, payloads.output_sizes),
            arrival=arrival,
            deadline=self._traced("deadline_s", arrival + allowed),
            kind=self._traced("kind", self._kinds(seed, count)),
            needs=np.column_stack(
                [np.empty((count, 0)), *(column(n, need or 0.0) for n, (_, need) in needs)]
            ),
            origin=self._traced("origin", self._origins[owners]),
            application=self._traced("application", np.full(count, workload.name or "", object)),
            step=objects([NO_STEP]).repeat(count),
            priority=column("priority", workload.priority),
            cores=np.ceil(column("cores", workload.cores)).clip(min=1).astype(np.int64),
        )

    @property
    def has_needs(self) -> bool:
        return self.workload.needs is not None or not self._trace.keys().isdisjoint(NEEDS)

    @property
    def may_be_wide(self) -> bool:
        jobs = self.workflow.sample.jobs if self.workflow else ()
        is_stated = self.workload.cores != 1 or any((job.cores or 1) > 1 for job in jobs)
        return is_stated or bool((self._trace.get("cores", np.ones(1)) > 1).any())

    @property
    def has_priorities(self) -> bool:
        return bool(self.workload.priority or self.given("priority").any())

    @property
    def has_deadlines(self) -> bool:
        return bool(self.workload.deadline or self.given("deadline_s").any())

    def fills(self, column: str) -> bool:
        """Tell whether the trace has a value for every task in a column, such as `deadline_s`."""
        return bool(self.given(column).all())

    def given(self, column: str) -> NDArray[np.bool_]:
        """Tell, for each task, whether the trace has a value for it in a column."""
        cells = self._trace.get(column)
        if cells is None:
            return np.zeros(1, bool)
        return np.asarray(cells != "" if cells.dtype == object else ~np.isnan(cells))

    def _keep_to_the_present(self, scenario: Scenario, key: str, presence: Presence) -> None:
        origins = self._traced("origin", self._origins[np.arange(self.count) % len(self._origins)])
        first, last = np.transpose([presence.get(origin, (0, inf)) for origin in origins])
        is_there = (first <= self._trace["arrival_s"]) & (self._trace["arrival_s"] < last)
        if not is_there.all():
            problem = (
                f"{(~is_there).sum():,} of its tasks are left out, as their origins are absent."
            )
            scenario.warn(f"{key}.trace", problem)
            columns = self._trace | {"origin": origins}
            self._trace = {name: column[is_there] for name, column in columns.items()}
            self.count = int(is_there.sum())

    def _kinds(self, seed: int, count: int) -> NDArray[np.object_]:
        shares = self.workload.kinds or {"": 1.0}
        chances = np.array(list(shares.values())) / sum(shares.values())
        kinds = np.array([self._spelling.get(kind, kind) for kind in shares], object)
        return stream(seed, f"{self._prefix}kind").choice(kinds, count, p=chances)

    def _traced(self, column: str, otherwise: NDArray[Any]) -> NDArray[Any]:
        """Return the trace's values in a column, and the others where it has none."""
        traced = self._trace.get(column)
        return otherwise if traced is None else np.where(self.given(column), traced, otherwise)
