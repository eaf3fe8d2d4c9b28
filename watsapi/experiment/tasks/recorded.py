"""A recorded run of tasks, and what can be read off its attempts."""

from dataclasses import fields, replace
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from watsapi.core.contracts.decider import Trait
from watsapi.core.contracts.task import CANCELLED, COMPLETED
from watsapi.experiment.planning.options import RunOptions
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.replay import Decision, Replay
from watsapi.policies import BUNDLED
from watsapi.results.arguments import swept_in
from watsapi.results.layout import CONTAINERS, POWER
from watsapi.results.metrics import outcomes
from watsapi.results.outcomes import as_columns
from watsapi.results.reading import Results
from watsapi.scenario.loading import load_tasks
from watsapi.workloads.taskset import TaskSet

STAND_IN = "least-loaded"


class RecordedRun:
    """One run of a results folder, whose `row` is its line of runs.csv.

    The `attempts` of an imported log may lack almost any column.
    """

    def __init__(self, results: Results, run_id: int) -> None:
        self.results, self.id = results, run_id
        runs = results.runs
        self.row: dict[Any, Any] = runs[runs["run_id"] == run_id].to_dict("records")[0]

    @cached_property
    def attempts(self) -> pd.DataFrame:
        """The attempt that counts for each task, in the order of the tasks."""
        return counting(self.all_attempts)

    @cached_property
    def all_attempts(self) -> pd.DataFrame:
        return self.results.tasks_of([self.id])

    @cached_property
    def _power(self) -> pd.DataFrame:
        return self.results.table(POWER, [self.id])

    @property
    def has_actions(self) -> bool:
        """Whether its policy did more than place tasks, which its decisions cannot repeat."""
        rows = self.all_attempts
        is_switched = self._power["state"].isin(["off", "booting"]) | (self._power["pace"] < 1)
        return bool(
            is_switched.any()
            or (rows["is_copy"].eq(1) | (rows["share"] < 1) | rows["status"].eq(CANCELLED)).any()
        )

    @property
    def cold(self) -> NDArray[np.bool_]:
        """Whether each task is known to have waited for a container to start."""
        return np.asarray(self.attempts["cold"].eq(1), bool)

    @cached_property
    def _own_policy_scales(self) -> bool:
        if self.has_bundled_policy:
            return False
        copies = self.results.folder.rglob("*.py")
        return any(b".set_containers(" in file.read_bytes() for file in copies) or bool(
            self.results.table(CONTAINERS, [self.id])["ended_by"].eq("policy").any()
        )

    def is_scaled(self, case: TaskCase) -> bool:
        """Tell whether its policy set the containers. A user's does so if its code has the call."""
        return bool(case.source.functions) and (
            any(policy.has(Trait.SCALES) for policy in case.policies) or self._own_policy_scales
        )

    @property
    def has_bundled_policy(self) -> bool:
        variants = self.results.manifest["scenario"].get("variants", [])
        named = {variant["name"]: variant["policy"] for variant in variants}
        names = (named.get(label, label) for label in self.row["policy"].split("+"))
        return all(name in BUNDLED or name.endswith(".npz") for name in names)

    def options(self, *, with_policy: bool) -> RunOptions:
        """Return what makes a scenario this run's one case, with its policy or a stand-in."""
        changes: dict[str, Any] = {"sweep": {}}
        for key, value in swept_in(self.results.manifest, self.row).items():
            if with_policy or not (key.endswith("policy") or ".params" in key):
                changes[key] = value
        if "+" not in self.row["dispatch"]:
            changes["scheduler.dispatch"] = self.row["dispatch"]
        if not with_policy:
            changes |= {"scheduler.params": {}, "scheduler.policy": STAND_IN}
        elif "+" not in self.row["policy"]:
            changes["sweep.policy"] = [self.row["policy"]]
        if self.results.manifest["scenario"].get("sweep", {}).get("workers"):
            changes["sweep.workers"] = self.row["workers"]
        if self.results.manifest.get("log") == "WfFormat":
            own = load_tasks(self.results.folder)
            changes["workload.workflow"] = own.path("workflow", str(own.workload.workflow))
            changes["workload.count"] = 1
        return {"set": changes}

    def replay(self, case: TaskCase) -> Replay:
        """Return its tasks and computing times. What it does not show is as in the scenario."""
        tasks, timed = self.tasks(case), self.timings(case)
        totals = timed[timed["flops"] > 0].groupby("node")[["seconds", "flops"]].sum()
        timed = timed[~(timed["share"] < 1)]
        seconds = timed.set_index(["task", "node"])["seconds"].to_dict()
        paces = (totals["seconds"] / totals["flops"]).to_dict()
        return Replay(tasks, seconds, paces)  # type: ignore[arg-type]

    def tasks(self, case: TaskCase) -> TaskSet:
        drawn, attempts = case.source.draw(self.row["seed"]), self.attempts
        if case.scenario.has_workflows:
            return drawn
        rows = np.minimum(np.arange(len(attempts)), len(drawn) - 1)
        applications = drawn.application[rows]
        for name, own in attempts.groupby("application").indices.items():
            if len(alike := np.flatnonzero(drawn.application == name)):
                rows[own] = alike[np.minimum(np.arange(len(own)), len(alike) - 1)]
            if len(alike) or name in case.source.functions:
                applications[own] = name
        tasks = TaskSet(*(getattr(drawn, field.name)[rows] for field in fields(TaskSet)))
        known: dict[str, Any] = {"application": applications}
        for name in "flops", "input_bytes", "output_bytes", "arrival":
            stated, seen = getattr(tasks, name), attempts[name.replace("arrival", "arrival_s")]
            if name != "flops" or not case.scenario.workload.is_own_work:  # Those are guesses.
                known[name] = np.where(seen.isna(), stated, seen).astype(stated.dtype)
        known["arrival"] = np.maximum.accumulate(known["arrival"])
        return replace(tasks, **known, deadline=tasks.deadline - tasks.arrival + known["arrival"])

    def timings(self, case: TaskCase) -> pd.DataFrame:
        """Return the completed tasks that were timed, with their flops and seconds at top speed."""
        nodes, tasks = {node.name: node for node in case.deployment.workers}, self.tasks(case)
        rows = self.attempts.dropna(subset=["start_s", "finish_s"])
        rows = rows[rows["worker"].isin(nodes) & (rows["task"] < len(tasks))]
        seconds = rows["finish_s"] - rows["start_s"] - rows["paused_s"].fillna(0)
        seconds /= rows["share"].fillna(1)
        for name, own in rows.groupby("worker"):
            node = nodes[str(name)]
            if node.sharing == "time":
                seconds[own.index] = _shared_seconds(own, node.cores)
            if node.power.levels[1:] and len(power := self._power[self._power["node"] == name]):
                seconds[own.index] *= _mean_paces(own, power)
        ran = zip(rows["worker"], tasks.tasks(rows["task"].to_numpy()), strict=True)
        flops = np.array([nodes[name].work(task) for name, task in ran], float)
        rows = rows.assign(node=rows["worker"], seconds=seconds, flops=flops)
        return rows[rows["status"] == COMPLETED]

    def decisions(self, case: TaskCase, like: pd.DataFrame) -> list[Decision] | None:
        """Return its policy's decisions, or None if its records cannot give them.

        The simulated attempts `like` tell whether its policy waits for a free core.
        """
        sent = self.attempts.dropna(subset="worker")
        is_known = sent["worker"].isin([node.name for node in case.deployment.workers]).all()
        if self.has_actions or any(policy.has(Trait.SCALES) for policy in case.policies):
            return None
        if not (is_known and sent[["dispatch_s", "finish_s"]].notna().any(axis=None)):
            return None
        most = max((decision.ahead for decision in decisions_in(like)), default=0)
        waits = most < max(node.cores for node in case.deployment.workers)
        return decisions_in(sent, most if waits else inf)


def counting(attempts: pd.DataFrame) -> pd.DataFrame:
    """Return the attempt that counts for each task of a run, with the whole task's sizes."""
    is_done = (attempts["status"] == COMPLETED).to_numpy(bool)
    places = as_columns(attempts.assign(place=np.arange(len(attempts))))
    found = outcomes(places, is_done)
    sizes = {name: found[name] for name in ("flops", "input_bytes", "output_bytes")}
    return attempts.iloc[found["place"]].reset_index(drop=True).assign(**sizes)


def decisions_in(attempts: pd.DataFrame, ahead: float = inf) -> list[Decision]:
    """Return the decisions that some attempts show, in their order.

    Without times of dispatch, each task is taken to have been sent with `ahead` others there.
    """
    sent = attempts.dropna(subset="worker").drop_duplicates("task", keep="last")
    if sent["dispatch_s"].isna().all():
        ran = sent.sort_values(["start_s", "finish_s"])
        # A worker's tasks go in the order that it ran them, at the turns of its tasks' ids.
        turns = ran.groupby("worker")["task"].transform(np.sort)
        sent = ran.assign(turn=turns, ahead=ahead).sort_values("turn")
    else:
        sent = sent.sort_values(["dispatch_s", "task"])
        ends = sent["end_s"].fillna(sent["finish_s"]).fillna(inf)
        gone = sent.groupby("worker")["dispatch_s"].transform(
            lambda times: np.searchsorted(np.sort(ends[times.index]), times, "right")
        )
        sent = sent.assign(ahead=(sent.groupby("worker").cumcount() - gone).clip(lower=0))
    return list(map(Decision, sent["task"], sent["worker"], sent["ahead"]))


def _mean_paces(rows: pd.DataFrame, power: pd.DataFrame) -> Any:
    """Return the share of its node's top speed that each task had on average."""
    worth = np.cumsum([0, *(power["pace"] * power["duration_s"])[:-1]])
    start, finish = (
        np.interp(rows[name], power["time_s"], worth) for name in ("start_s", "finish_s")
    )
    return ((finish - start) / (rows["finish_s"] - rows["start_s"])).fillna(1)


def _shared_seconds(rows: pd.DataFrame, cores: int) -> Any:
    """Return the time that each task had a core for, while they shared them equally."""
    starts, ends = np.sort(rows["start_s"]), np.sort(rows["finish_s"])
    times = np.union1d(starts, ends)
    running = np.searchsorted(starts, times, "right") - np.searchsorted(ends, times, "right")
    served = np.cumsum([0, *np.diff(times) * cores / np.maximum(running[:-1], cores)])
    return np.interp(rows["finish_s"], times, served) - np.interp(rows["start_s"], times, served)
