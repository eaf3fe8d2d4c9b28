"""A recorded run, as a case of the scenario that is being calibrated."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from watsapi.errors import InputError
from watsapi.experiment.planning.options import planned_tasks
from watsapi.experiment.tasks.building import TaskCases
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.recorded import RecordedRun
from watsapi.experiment.tasks.replaying import attempts_of, simulate_trials
from watsapi.results.reading import Results
from watsapi.scenario.loading import revise
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.levels import with_levels
from watsapi.workloads.taskset import TaskSet

TIMES = ["dispatch_s", "delivered_s", "start_s", "finish_s", "return_s"]
MOST_RUNS_OF_A_FOLDER, DRAWN_TASKS, MOST_DRAWS = 48, 20_000, 100
MOST_RESPONSES = 100
# The steps in which clocks commonly count, in seconds.
TICKS = (60.0, 1.0, 0.1, 0.01, 0.001)


def runs_to_use(results: Results, kind: str) -> pd.DataFrame:
    """Return a folder's finished runs or, of many, some from all over its first repetitions."""
    if results.manifest["scenario"].get("kind", "tasks") != kind:
        raise InputError(f"{results.folder}: holds another kind of scenario. Give another --from.")
    runs = results.runs[results.runs["status"] == "completed"]
    if kind == "tasks":
        runs = runs[runs.reindex(columns=["makespan_s"])["makespan_s"] > 0]
    if runs.empty:
        raise InputError(f"{results.folder}: has no run with finished tasks. Give another --from.")
    first = runs[runs["repetition"] == 0]
    if len(first) <= MOST_RUNS_OF_A_FOLDER:
        return runs.head(MOST_RUNS_OF_A_FOLDER)
    return first.sample(MOST_RUNS_OF_A_FOLDER, random_state=0).sort_index()


class Evidence:
    """One recorded run, and the `case` of the scenario that matches it.

    `replay` has the run's tasks, computing times and decisions, as far as the record shows them.
    """

    def __init__(self, stated: Scenario, record: RecordedRun, stack: ExitStack) -> None:
        self.record, self.seed, self.makespan = record, record.row["seed"], record.row["makespan_s"]
        self.logged_times = record.attempts[TIMES].to_numpy(float)
        self.is_execution = record.results.manifest.get("log") == "WfFormat"
        self.swept: list[str] = record.results.manifest["swept"]
        self._changes = dict(record.options(with_policy=record.has_bundled_policy)["set"] or {})
        self.case = stack.enter_context(planned_tasks(stated, {"set": self._changes})).cases[0]
        is_drawn = not (
            stated.workloads or stated.workload.trace or self.case.scenario.has_workflows
        )
        # Drawn tasks fill in what the log lacks, so there must be one for each logged task.
        if is_drawn and len(record.attempts) > self.case.work:
            self._changes |= {"workload.count": len(record.attempts), "workload.duration": None}
            self.case = self.case_with({})
        if 0 < record.row["workers"] < len(self.case.deployment.servers):
            self._changes["sweep.workers"] = int(record.row["workers"])
            if self._strangers(fewer := self.case_with({})):
                del self._changes["sweep.workers"]
            else:
                self.case = fewer
        if strangers := self._strangers(self.case):
            raise InputError(
                f"{record.results.folder}: has the worker {min(strangers)!r}, which "
                f"{stated.origin.label} lacks. Give the scenario of these runs."
            )
        self.replay, self.is_scaled = record.replay(self.case), record.is_scaled(self.case)
        if len(self.replay.tasks) != len(record.attempts):
            raise InputError(f"{record.results.folder}: ran another workflow. Give its scenario.")
        if self.lacks("flops"):
            self.replay = replace(self.replay, tasks=self._sized_by_their_times())

    def case_with(self, figures: Mapping[str, Any]) -> TaskCase:
        """Return its case with other figures. The scenario's files are not read again."""
        changes = with_levels(self.case.scenario, figures) | self._changes
        scenario = revise(Scenario, self.case.scenario.origin, changes)
        return TaskCases(self.case.scratch, {})(scenario, {})[0]

    @property
    def hides_waits(self) -> bool:
        """Whether a user's policy set its containers, which a replay does not do again."""
        return self.is_scaled and not self.record.has_bundled_policy

    def has(self, column: str) -> bool:
        return bool(self.record.attempts[column].notna().any())

    def lacks(self, column: str) -> bool:
        """Tell whether it leaves out a column that the scenario draws at random."""
        name = column.replace("arrival_s", "arrival")
        if self.is_execution or self.has(column):
            return False
        return not np.array_equal(*(getattr(self._draw(n), name) for n in (0, 1)))

    @cached_property
    def response(self) -> float:
        """The median time from a task's arrival to its finish, or else the makespan."""
        rows = self.record.attempts
        seconds = (rows["finish_s"] - rows["arrival_s"]).dropna()
        return float((seconds.median() if len(seconds) else 0) or self.makespan)

    @property
    def span(self) -> float:
        """The time by which its errors are divided.

        That is the makespan, but capped, as any error would look small beside a long stream's.
        """
        return float(min(self.makespan, MOST_RESPONSES * self.response))

    @cached_property
    def resolution(self) -> float:
        """The step of an imported log's clock, or 0 if that is finer than a millisecond."""
        times = self.logged_times[np.isfinite(self.logged_times)]
        if self.is_execution or "log" not in self.record.results.manifest or not times.any():
            return 0.0
        steps = (times / tick for tick in TICKS)
        whole = (np.allclose(own, own.round(), rtol=0, atol=1e-3) for own in steps)
        return next((tick for tick, is_whole in zip(TICKS, whole, strict=True) if is_whole), 0.0)

    @cached_property
    def timings(self) -> pd.DataFrame:
        """Its timed tasks. If it `lacks` their flops, each has the mean, and their `work_cv`."""
        rows = self.record.timings(self.case).assign(work_cv=0.0, tick=self.resolution)
        if self.lacks("flops"):
            count = min(DRAWN_TASKS // max(self.case.work, 1) + 1, MOST_DRAWS)
            drawn = np.concatenate([self._draw(number).flops for number in range(count)])
            rows = rows.assign(flops=drawn.mean(), work_cv=drawn.std() / drawn.mean())
        # A coarse clock shows a short task as taking no time, which belongs in the mean.
        return rows[(rows["seconds"] > 0) | (rows["tick"] > 0)]

    @property
    def tasks_seen(self) -> TaskSet:
        """Its tasks. Those of a stream without arrivals come at the pace at which they began."""
        tasks, rows = self.replay.tasks, self.record.attempts
        if not self.assumes_arrivals:
            return tasks
        return replace(tasks, arrival=np.sort(rows[TIMES].min(axis="columns").fillna(0)))

    @property
    def assumes_arrivals(self) -> bool:
        return not (self.is_execution or self.has("arrival_s")) and bool(
            np.ptp(self.replay.tasks.arrival)
        )

    def _sized_by_their_times(self) -> TaskSet:
        """Give its tasks flops that go with their times, with the scenario's mean on each node."""
        rows, flops = self.timings, self.replay.tasks.flops.copy()
        sizes = rows["flops"] * rows["seconds"] / rows.groupby("node")["seconds"].transform("mean")
        flops[rows["task"]] = sizes.fillna(rows["flops"])
        return replace(self.replay.tasks, flops=flops)

    def _draw(self, number: int) -> TaskSet:
        return self.case.source.draw(self.seed + number)

    def _strangers(self, case: TaskCase) -> set[str]:
        named = () if self.is_execution else self.record.attempts["worker"].dropna()
        return set(named) - set(case.node_names)


def evidence_in(stated: Scenario, folders: Sequence[Results], stack: ExitStack) -> list[Evidence]:
    runs = [Evidence(stated, record, stack) for record in _records(folders)]
    unsent = [run for run in runs if run.has("finish_s") and not run.has("dispatch_s")]
    simulated = simulate_trials([(run.case, run.replay, run.seed) for run in unsent])
    like = dict(zip(unsent, map(attempts_of, simulated), strict=True))
    for run in runs:
        decisions = run.record.decisions(run.case, like.get(run, run.record.attempts))
        run.replay = replace(run.replay, decisions=decisions)
    return runs


def _records(folders: Sequence[Results]) -> Iterator[RecordedRun]:
    for results in folders:
        for record in (RecordedRun(results, id) for id in runs_to_use(results, "tasks")["run_id"]):
            if record.has_actions and not record.has_bundled_policy:
                raise InputError(
                    f"{results.folder}: {record.row['policy']} may do more than place tasks, as "
                    "its runs have copies, cancelling, splits, sleep or lower speeds. Calibration "
                    "cannot repeat that. Give runs of a bundled policy."
                )
            yield record
