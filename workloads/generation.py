"""Turn a scenario's `[workload]` and a seed into tasks."""

from copy import copy
from math import inf
from typing import Self

import numpy as np
from numpy.typing import NDArray

from watsapi.scenario.distributions import Distribution
from watsapi.scenario.schema import Scenario
from watsapi.scenario.workload import Needs
from watsapi.workloads.kinds import spell_as_nodes
from watsapi.workloads.payloads import Payloads, payloads_of
from watsapi.workloads.sampling import draw, stream
from watsapi.workloads.taskset import Floats, Integers, TaskSet
from watsapi.workloads.traces import NEEDS, read_trace
from watsapi.workloads.work import work_of

# What policies are told of tasks whose flops nobody has measured yet.
NOMINAL_FLOPS = 1e9


class TaskSource:
    """Reads a workload's files once, and draws the tasks of each run."""

    def __init__(self, scenario: Scenario) -> None:
        self._workload = workload = scenario.workload
        self.payloads: Payloads = payloads_of(scenario)
        self.work = work_of(scenario)
        self.knows_flops = not workload.is_unmeasured
        self._trace = {}
        self.count = workload.count or len(self.payloads.files)
        if workload.trace:
            self._trace = read_trace(scenario, workload.trace)
            self.count = len(self._trace["flops"])
        if "kind" in self._trace:
            spelt = spell_as_nodes(scenario, "workload.trace", self._trace["kind"])
            self._trace["kind"] = np.array([spelt[kind] for kind in self._trace["kind"]], object)
        shares = {} if self.fills("kind") else workload.kinds or {}
        drawn = [kind for kind, share in shares.items() if share]
        self._spelling = spell_as_nodes(scenario, "workload.kinds", drawn)
        if workload.warmup >= self.count:
            raise scenario.error("workload.warmup", f"leaves none of {self.count} tasks. Lower it.")

    def first(self, count: int) -> Self:
        """Return a source of the first `count` tasks at most."""
        part = copy(self)
        part.count = min(count, self.count)
        part._trace = {name: column[:count] for name, column in self._trace.items()}
        return part

    def first_batch(self, count: int) -> Self:
        """As `first`, with all arriving at once."""
        batch = self.first(count)
        batch._trace["arrival_s"] = np.zeros(batch.count)
        return batch

    def draw(self, seed: int) -> TaskSet:
        workload, payloads = self._workload, self.payloads
        arrival = self._arrivals(seed)
        deadline = arrival + self._draw(workload.deadline or inf, seed, "deadline")
        return TaskSet(
            flops=self._traced("flops", self._draw(workload.flops or NOMINAL_FLOPS, seed, "flops")),
            input_bytes=self._sizes("input_bytes", workload.input, payloads.input_sizes, seed),
            output_bytes=self._sizes("output_bytes", workload.output, payloads.output_sizes, seed),
            arrival=arrival,
            deadline=self._traced("deadline_s", deadline),
            kind=self._kinds(seed),
            needs=self._needs(seed),
        )

    @property
    def has_needs(self) -> bool:
        return self._workload.needs is not None or not self._trace.keys().isdisjoint(NEEDS)

    @property
    def has_deadlines(self) -> bool:
        """Whether any task can have a deadline, from the workload or from the trace."""
        return self._workload.deadline is not None or bool(self.given("deadline_s").any())

    @property
    def has_kinds(self) -> bool:
        """Whether any task can have a kind, from the workload or from the trace."""
        return self._workload.kinds is not None or bool(self.given("kind").any())

    def fills(self, column: str) -> bool:
        """Tell whether the trace has a value for every task in a column, such as `deadline_s`."""
        return bool(self.given(column).all())

    def given(self, column: str) -> NDArray[np.bool_]:
        """Tell, for each task, whether the trace has a value for it in a column."""
        cells = self._trace.get(column)
        if cells is None:
            return np.zeros(self.count, bool)
        return np.asarray(cells != "" if column == "kind" else ~np.isnan(cells))

    def _kinds(self, seed: int) -> NDArray[np.object_]:
        shares = self._workload.kinds or {"": 1.0}
        chances = np.array(list(shares.values())) / sum(shares.values())
        kinds = np.array([self._spelling.get(kind, kind) for kind in shares], object)
        drawn = stream(seed, "kind").choice(kinds, self.count, p=chances)
        traced = self._trace.get("kind", drawn)
        return np.where(traced == "", drawn, traced)

    def _needs(self, seed: int) -> Floats:
        if not self.has_needs:
            return np.empty((self.count, 0))
        stated = zip(NEEDS, self._workload.needs or Needs(), strict=True)
        return np.column_stack(
            [self._traced(name, self._draw(need or 0.0, seed, name)) for name, (_, need) in stated]
        )

    def _arrivals(self, seed: int) -> Floats:
        rate = self._workload.rate
        if self._trace:
            return self._trace["arrival_s"]
        if self._workload.arrival == "batch" or rate is None:
            return np.zeros(self.count)
        if self._workload.arrival == "periodic":
            return np.arange(self.count) / rate
        return np.cumsum(stream(seed, "arrival").exponential(1 / rate, self.count))

    def _sizes(
        self, column: str, stated: float | Distribution[float] | None, real: list[int], seed: int
    ) -> Integers:
        """Prefer the trace's sizes, then the stated ones, then those of the real data."""
        if stated is None:
            sizes = np.resize(np.array(real, dtype=float), self.count)
        else:
            sizes = self._draw(stated, seed, column)
        return np.rint(self._traced(column, sizes)).astype(np.int64)

    def _draw(self, quantity: float | Distribution[float], seed: int, purpose: str) -> Floats:
        return draw(quantity, stream(seed, purpose), self.count)

    def _traced(self, column: str, otherwise: Floats) -> Floats:
        traced = self._trace.get(column, otherwise)
        return np.where(np.isnan(traced), otherwise, traced)
