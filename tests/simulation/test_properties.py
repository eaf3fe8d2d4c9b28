"""Whatever features a scenario mixes, its records keep to the rules of the model."""

import random

import numpy as np
import pytest

import watsapi
from watsapi.core.task import LOSSES
from watsapi.policies import BUNDLED
from watsapi.workloads.generation import TaskSource

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
TIMES = ["arrival_s", "dispatch_s", "delivered_s", "start_s", "finish_s", "end_s"]
COUNT, RAM = 40, 4
PLANNERS = ["heft", "cpop", "peft", "contention-aware"]


def most_at_once(rows, amounts):
    times = np.concatenate([rows.start_s + 1e-7, rows.finish_s.fillna(rows.end_s)])
    return np.concatenate([amounts, -amounts])[np.argsort(times, kind="stable")].cumsum().max()


def check_each_task_ends_once(tasks):
    for _, attempts in tasks.groupby("task"):
        assert attempts.attempt.tolist() == list(range(len(attempts)))
        assert attempts.status[:-1].isin(LOSSES).all()
        assert not (attempts.dispatch_s < attempts.end_s.shift()).any()


def check_times_are_ordered(tasks):
    assert not (tasks[TIMES].ffill(axis="columns").diff(axis="columns") < 0).any(axis=None)
    assert tasks[tasks.status == "completed"][TIMES].notna().all(axis=None)


def check_nothing_is_overcommitted(tasks, scenario, needs):
    for group in scenario.nodes:
        for _, rows in tasks[tasks.worker.isin(group.names) & tasks.start_s.notna()].groupby(
            "worker"
        ):
            assert most_at_once(rows, needs[rows.task]) <= RAM + 1e-6
            assert group.sharing == "time" or most_at_once(rows, np.ones(len(rows))) <= group.cores
            done = rows[rows.status == "completed"]
            if len(done) and not scenario.noise.task:
                span = done.finish_s.max() - done.start_s.min()
                assert done.flops.sum() <= span * group.speed * group.cores + 1e-6
                assert (done.finish_s - done.start_s >= done.flops / group.speed - 1e-6).all()


@pytest.mark.parametrize("seed", range(60))
def test_the_records_of_a_random_mixture_keep_to_the_rules(scenario, mixture, seed):
    mixed = scenario(**mixture(random.Random(seed)))
    results = watsapi.simulate(mixed)
    tasks, needs = results.tasks, TaskSource(mixed).draw(mixed.seed).needs
    assert tasks.task.nunique() == COUNT
    check_each_task_ends_once(tasks)
    check_times_are_ordered(tasks)
    check_nothing_is_overcommitted(tasks, mixed, needs[:, 1] if needs.size else np.zeros(COUNT))
    assert not results.runs.utilization[0] > 1 + 1e-9


@pytest.mark.parametrize("seed", range(60))
def test_a_random_workflow_keeps_precedence_and_its_critical_path(scenario, mixture, seed):
    rng = random.Random(seed)
    keys = mixture(rng) | {"noise": {}, "workload.count": 4}
    keys["workload.workflow"] = {"shape": "layered", "layers": 5, "width": 2}
    keys["schedulers.data"] = rng.choice(["direct", "direct", "relayed"])
    keys["schedulers.policy"] = rng.choice([*PLANNERS, *rng.sample(sorted(BUNDLED), 4)])
    results = watsapi.simulate(scenario(**keys))
    tasks, workflows = results.tasks, results.workflows
    assert tasks.task.nunique() == COUNT
    assert (tasks.attempt == tasks.groupby("task").cumcount()).all()
    check_times_are_ordered(tasks)
    edges, times = results.table("dependencies.parquet"), tasks.groupby("task")
    started, finished = edges.task.map(times.start_s.min()), edges.parent.map(times.finish_s.min())
    assert (started.isna() | (started >= finished)).all()
    assert not (workflows.makespan_s < workflows.critical_path_s - 1e-6).any()
    is_calm = not (keys["failures"] or "mobility" in keys or "battery" in str(keys))
    if is_calm and not {"needs", "timeout"} & keys["workload"].keys():
        assert set(tasks.status) <= {"completed", "rejected", "parent_failed"}
