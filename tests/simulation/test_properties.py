"""Whatever features a scenario mixes, its records keep to the rules, on either backend."""

import os
import random
from itertools import combinations

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import watsapi
from watsapi.core.contracts.task import LOSSES
from watsapi.workloads.generation import TaskSource

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
TIMES = ["arrival_s", "dispatch_s", "delivered_s", "start_s", "finish_s", "end_s"]
SEEDS = range(int(os.environ.get("MIXTURES", 120)))
# What may cost a task.
ROUGH = {"node-failure", "link-failure", "host-failure", "moving", "origins", "battery"}
ROUGH |= {"needs", "timeout"}


def most_at_once(rows, amounts):
    times = np.concatenate([rows.start_s + 1e-7, rows.finish_s.fillna(rows.end_s)])
    return np.concatenate([amounts, -amounts])[np.argsort(times, kind="stable")].cumsum().max()


def check_each_task_ends_once(tasks, may_rerun):
    """A task of a workflow runs again if a node took its files with it."""
    for _, attempts in tasks.groupby("task"):
        assert attempts.attempt.tolist() == list(range(len(attempts)))
        assert may_rerun or attempts.status[:-1].isin(LOSSES).all()
        assert not (attempts.dispatch_s < attempts.end_s.shift()).any()


def check_times_are_ordered(tasks):
    assert not (tasks[TIMES].ffill(axis="columns").diff(axis="columns") < 0).any(axis=None)
    assert tasks[tasks.status == "completed"][TIMES].notna().all(axis=None)


def check_nothing_is_overcommitted(tasks, scenario, needs):
    for group in scenario.nodes:
        for _, rows in tasks[tasks.worker.isin(group.names) & tasks.start_s.notna()].groupby(
            "worker"
        ):
            assert most_at_once(rows, needs[rows.task]) <= 1 + 1e-6
            assert group.sharing == "time" or most_at_once(rows, np.ones(len(rows))) <= group.cores
            done = rows[rows.status == "completed"]
            if len(done) and not scenario.noise.task:
                span = done.finish_s.max() - done.start_s.min()
                assert done.flops.sum() <= span * group.speed * group.cores + 1e-6
                assert (done.finish_s - done.start_s >= done.flops / group.speed - 1e-6).all()


def check_workflows_keep_their_order(results):
    edges, times = results.table("dependencies.parquet"), results.tasks.groupby("task")
    started, finished = edges.task.map(times.start_s.min()), edges.parent.map(times.finish_s.min())
    assert (started.isna() | (started >= finished)).all()


def check_usage_is_possible(run, tasks, scenario):
    nodes = sum(len(group.names) for group in scenario.nodes)
    assert not run.utilization > 1 + 1e-9
    assert not run.energy_j < 0
    if not (scenario.radio or scenario.mobility):
        assert not run.energy_j > 2 * nodes * tasks.end_s.max() + 1e-6


def test_the_seeds_cover_every_pair_of_features(mixture):
    drawn = [sorted(mixture(random.Random(seed)).features) for seed in SEEDS]
    met = {pair for features in drawn for pair in combinations(features, 2)}
    assert met == set(combinations(sorted(mixture.ALL), 2))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_records_of_a_random_mixture_keep_to_the_rules(scenario, mixture, plainly, seed):
    drawn = mixture(random.Random(seed))
    mixed = scenario(**drawn.keys())
    results = watsapi.simulate(mixed)
    tasks, needs = results.tasks, TaskSource(mixed).draw(mixed.seed).needs
    assert tasks.task.nunique() == drawn.count
    check_each_task_ends_once(tasks, may_rerun="workflows" in drawn)
    check_times_are_ordered(tasks)
    ram = needs[:, 1] if needs.size else np.zeros(drawn.count)
    check_nothing_is_overcommitted(tasks, mixed, ram / drawn.RAM)
    check_usage_is_possible(results.runs.iloc[0], tasks, mixed)
    if "workflows" in drawn:
        check_workflows_keep_their_order(results)
        workflows = results.workflows
        assert (
            "noise" in drawn or not (workflows.makespan_s < workflows.critical_path_s - 1e-6).any()
        )
    if drawn.features.isdisjoint(ROUGH):
        assert set(tasks.status) <= {"completed", "rejected", "parent_failed"}
    assert_frame_equal(plainly(mixed).tasks, tasks, rtol=0, atol=1e-7)
