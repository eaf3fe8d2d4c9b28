"""Whatever features a scenario mixes, its records keep to the rules, on either backend."""

import os
import random
from itertools import combinations

import numpy as np
import pandas as pd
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
ROUGH |= {"needs", "timeout", "drop-late", "acting"}


def spells(results):
    """Return a row for each stretch of time in which an attempt held its cores."""
    ran = results.tasks.dropna(subset="start_s")
    ran = ran.assign(finish_s=ran.finish_s.fillna(ran.end_s)).set_index(["task", "attempt"])
    pauses = results.table("pauses.parquet").groupby(["task", "attempt"])[["start_s", "end_s"]]
    rows = []
    for key, row in ran.iterrows():
        own = pauses.get_group(key).to_numpy().ravel() if key in pauses.groups else []
        times = np.clip([row.start_s, *own, row.finish_s], row.start_s, None).reshape(-1, 2)
        rows += [(key[0], row.worker, row.cores, *spell) for spell in times if np.ptp(spell) > 1e-6]
    return pd.DataFrame(rows, columns=["task", "worker", "cores", "start_s", "finish_s"])


def most_at_once(rows, amounts):
    times = np.concatenate([rows.start_s + 1e-7, rows.finish_s])
    return np.concatenate([amounts, -amounts])[np.argsort(times, kind="stable")].cumsum().max()


def check_each_task_ends_once(tasks, may_rerun):
    """A task of a workflow runs again if a node took its files with it."""
    for _, attempts in tasks.groupby("task"):
        assert attempts.attempt.tolist() == list(range(len(attempts)))
        done = attempts.share[attempts.status == "completed"].sum()
        assert done == pytest.approx(round(done) if may_rerun else min(round(done), 1))
        assert done or "superseded" not in set(attempts.status)
        if not (attempts.is_copy.any() or (attempts.share < 1).any()):
            assert may_rerun or attempts.status[:-1].isin(LOSSES).all()
            assert not (attempts.dispatch_s < attempts.end_s.shift()).any()


def check_times_are_ordered(tasks):
    assert not (tasks[TIMES].ffill(axis="columns").diff(axis="columns") < 0).any(axis=None)
    assert tasks[tasks.status == "completed"][TIMES].notna().all(axis=None)


def check_nothing_is_overcommitted(tasks, held, scenario, needs):
    for group in scenario.nodes:
        for _, rows in held[held.worker.isin(group.names)].groupby("worker"):
            assert most_at_once(rows, needs[rows.task]) <= 1 + 1e-6
            assert group.sharing == "time" or most_at_once(rows, rows.cores) <= group.cores
        own = tasks[tasks.worker.isin(group.names) & (tasks.status == "completed")]
        for _, done in own.groupby("worker") if not scenario.noise.task else ():
            span = done.finish_s.max() - done.start_s.min()
            assert (done.flops * done.cores).sum() <= span * group.speed * group.cores + 1e-6
            seconds = done.finish_s - done.start_s - done.paused_s
            assert (seconds >= done.flops / group.speed - 1e-6).all()


def check_useful_and_wasted_work_fill_the_busy_time(run, tasks, scenario):
    """The nodes have one speed, and take what tasks state."""
    done, cores = tasks[tasks.status == "completed"], sum(g.cores * g.count for g in scenario.nodes)
    hosts = {table.node for table in scenario.schedulers if table.node and not table.works}
    cores -= len(hosts) * scenario.nodes[0].cores
    busy = run.utilization * cores * tasks.end_s.max() * scenario.nodes[0].speed
    assert (done.flops * done.cores).sum() + run.wasted_flops == pytest.approx(busy, rel=1e-6)


def check_workflows_keep_their_order(results):
    edges, times = results.table("dependencies.parquet"), results.tasks.groupby("task")
    started, finished = edges.task.map(times.start_s.min()), edges.parent.map(times.finish_s.min())
    assert (started.isna() | (started >= finished)).all()


def check_usage_is_possible(run, tasks, scenario):
    nodes = sum(len(group.names) for group in scenario.nodes)
    assert not run.utilization > 1 + 1e-9
    assert not run.energy_j < 0
    if not (scenario.radio or scenario.mobility):
        assert not run.energy_j > 2 * nodes * run.window_s + run.get("traffic_cost", 0) + 1e-6


def check_energy_and_charge_add_up(run, results, scenario):
    """At 360 g/kWh and 3.6e6 a kWh, a joule from the grid is 0.1 mg and costs 1."""
    power = results.power.assign(
        seconds=lambda rows: rows.groupby("node").time_s.diff(-1).abs().fillna(0)
    )
    joules = power.filter(like="watts").mul(power.seconds, axis="index").groupby(power.node).sum()
    assert joules.watts.sum() == pytest.approx(run.energy_j)
    assert (power.filter(like="watts") >= -1e-6).all(axis=None)
    assert results.energy.iloc[:, 2:-1].sum().sum() == pytest.approx(run.energy_j)
    assert power.time_s.max() == run.window_s >= (scenario.horizon or 0)
    for group in (group for group in scenario.nodes if group.battery):
        for name, own in power[power.node.isin(group.names)].groupby("node"):
            left = own.charge.iloc[-1] * group.battery
            assert own.charge.between(0, 1).all()
            gained, used = joules.solar_watts[name], joules.watts[name]
            assert group.battery + gained - used == pytest.approx(left, abs=1e-6)
    if "rent_cost" in run:
        grid = joules.grid_watts.sum()
        assert (run.electricity_cost, run.carbon_g) == pytest.approx((grid, grid / 1e4))
        assert run.cost == pytest.approx(run.electricity_cost + run.rent_cost + run.traffic_cost)
        assert joules.watts.filter(like=" to ").sum() == pytest.approx(run.traffic_cost)


def check_nothing_computes_while_off(held, power):
    off = power[power.state.isin(["off", "booting"])].rename(columns={"node": "worker"})
    both = held.merge(off, on="worker")
    ends = np.minimum(both.finish_s, both.time_s + both.duration_s)
    assert not (ends - np.maximum(both.start_s, both.time_s) > 1e-6).any()


def check_tasks_run_in_containers_that_fit(results, held, scenario, ram):
    lives, container = results.containers, next(iter(scenario.workload_tables.values())).container
    for _, own in lives[lives.end_s > lives.created_s + 1e-6].groupby("worker"):
        spans = own.rename(columns={"created_s": "start_s", "end_s": "finish_s"})
        assert most_at_once(spans, own.ram_bytes) <= ram
    assert not (lives.ready_s < lives.created_s + container.start - 1e-6).any()
    assert not (lives.idle_s > lives.end_s - lives.ready_s + 1e-6).any()
    for spell in held.itertuples():
        own, time = lives[lives.worker == spell.worker], spell.start_s + 1e-7
        ready = ((own.ready_s <= time) & (time < own.end_s)).sum()
        busy = (held.worker == spell.worker) & (held.start_s < time) & (time < held.finish_s)
        assert busy.sum() <= ready * container.concurrency
    tasks = results.tasks
    assert not (tasks.pull_s + tasks.cold_start_s > tasks.start_s - tasks.delivered_s + 1e-6).any()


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
    check_nothing_is_overcommitted(tasks, held := spells(results), mixed, ram / drawn.RAM)
    if "energy_j" in results.runs:
        check_energy_and_charge_add_up(results.runs.iloc[0], results, mixed)
        check_nothing_computes_while_off(held, results.power)
    check_usage_is_possible(results.runs.iloc[0], tasks, mixed)
    if "containers" in drawn:
        check_tasks_run_in_containers_that_fit(results, held, mixed, drawn.RAM)
    if "workflows" in drawn:
        check_workflows_keep_their_order(results)
        workflows = results.workflows
        assert (
            "noise" in drawn or not (workflows.makespan_s < workflows.critical_path_s - 1e-6).any()
        )
    if drawn.features.isdisjoint(ROUGH):
        assert set(tasks.status) <= {"completed", "rejected", "parent_failed", "superseded"}
    assert_frame_equal(plainly(mixed).tasks, tasks, rtol=0, atol=1e-7)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 5])
def test_useful_and_wasted_work_add_up_to_the_busy_time(scenario, mixture, seed):
    drawn = mixture(random.Random(seed), {"noise", "background", "start-up", "speeds"})
    drawn.features.add("acting")
    mixed = scenario(**drawn.keys(), nodes__speed=2)
    results = watsapi.simulate(mixed)
    check_each_task_ends_once(results.tasks, may_rerun="workflows" in drawn)
    if results.tasks.start_s.notna().any():
        check_useful_and_wasted_work_fill_the_busy_time(results.runs.iloc[0], results.tasks, mixed)
