import math

import pytest

import watsapi


def test_a_late_task_completes_but_does_not_succeed(scenario):
    [run] = watsapi.simulate(scenario(nodes__count=1, workload__deadline=2.5)).runs.itertuples()
    assert (run.tasks, run.completed, run.completion_rate, run.success_rate) == (4, 4, 1, 0.5)
    assert (run.mean_response_s, run.p95_response_s) == pytest.approx((2.5, 3.85))
    assert math.isnan(run.offered_load)


def test_warmup_tasks_stay_out_of_rates_and_response_times(scenario):
    warm = scenario(nodes__count=1, workload__warmup=2, workload__deadline=3.5)
    [run] = watsapi.simulate(warm).runs.itertuples()
    assert (run.tasks, run.success_rate) == (4, 0.5)
    assert run.mean_response_s == pytest.approx(3.5)


def test_offered_load_is_arriving_work_over_all_cores(scenario):
    stream = scenario(nodes__cores=2, workload__arrival="periodic", workload__rate=3)
    assert watsapi.simulate(stream).runs.offered_load[0] == pytest.approx(3 / 4)


def test_the_99th_percentile_lies_between_the_two_longest_of_four(scenario):
    assert watsapi.simulate(scenario(nodes__count=1)).runs.p99_response_s[0] == pytest.approx(3.97)


def test_a_task_that_completed_counts_as_done_though_its_second_making_was_lost(scenario):
    chain = [{"name": "a", "flops": 1, "output": 1}, {"name": "b", "flops": 5, "parents": ["a"]}]
    results = watsapi.simulate(
        scenario(
            nodes=[{"name": "phone"}, {"name": "edge", "speed": 1}],
            scheduler={"at": "origin", "resubmit": True},
            failures=[{"node": "edge", "at": 2.5}],
            workload={"name": "app", "origin": "phone", "count": 1, "workflow": chain},
        )
    )
    assert results.tasks.query("task == 0").status.tolist()[0] == "completed"
    assert len(results.tasks.query("task == 0")) == 2
    run = results.runs.iloc[0]
    assert run.success_rate == run.miss_rate == results.by("application").success_rate[0] == 0.5


def test_an_application_whose_only_workflow_is_late_has_no_success(scenario):
    chain = {"count": 1, "flops": 1, "workflow": {"shape": "chain", "layers": 4}}
    both = [chain | {"name": "p", "deadline": 3.5}, chain | {"name": "q", "deadline": 99}]
    results = watsapi.simulate(scenario(workload={}, workloads=both, nodes__count=1))
    run = results.runs.iloc[0]
    assert (run["p.workflow_success_rate"], run["q.workflow_success_rate"]) == (0, 1)
    assert results.by("application").workflow_success_rate.tolist() == [0, 1]
    assert (run.workflow_success_rate, run.workflow_completion_rate) == (0.5, 1)


def test_deadlines_of_independent_tasks_judge_beside_a_workflow(scenario):
    chain = {"name": "w", "count": 1, "flops": 1, "workflow": {"shape": "chain", "layers": 2}}
    bag = {"name": "t", "count": 2, "flops": 1, "deadline": 1}
    results = watsapi.simulate(scenario(workload={}, workloads=[chain, bag]))
    assert results.manifest["judged_by"] == ["success_rate"]


@pytest.mark.parametrize(
    "changes",
    [
        {"scheduler.at": "origin", "workload.origin": ["own", "fast"]},
        {"scheduler.workers": ["own", "server"]},
        {"nodes.fast.resources": {"ram": 1}, "workload.needs": {"ram": 2}},
    ],
)
def test_the_critical_path_uses_only_workers_that_the_workflow_could_have(scenario, changes):
    speeds = {"own": 1, "fast": 100, "server": 10}
    results = watsapi.simulate(
        scenario(
            nodes=[{"name": name, "speed": speed} for name, speed in speeds.items()],
            workload={"count": 1, "workflow": [{"name": "a", "flops": 10}]},
            scheduler__policy="earliest-finish",
            **changes,
        )
    )
    assert results.workflows.critical_path_s[0] == 1
    assert results.runs.critical_path_ratio[0] == pytest.approx(1)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"workload.origin": "n", "scheduler.at": "site"},
        {"workload.workflow": {"shape": "chain", "layers": 2}, "scheduler.policy": "heft"},
        {"schedulers": [{}, {}], "nodes.battery": 9, "nodes.idle_power": 0.01},
    ],
)
def test_a_seed_with_no_arrivals_is_a_run_that_means_leave_out(scenario, tmp_path, changes):
    rare = {"arrival": "poisson", "rate": 0.02, "duration": 30, "flops": 1}
    keys = {"workload": rare, "nodes.idle_power": 0, "nodes.busy_power": 1, **changes}
    results = watsapi.simulate(scenario(**keys), repetitions=8)
    runs, comparison = results.runs, watsapi.compare(results)
    empty = runs[runs.tasks == 0]
    assert 0 < len(empty) < 8
    assert set(runs.status) == {"completed"}
    assert empty[["completion_rate", "energy_j", "giga_ops"]].isna().all(axis=None)
    assert comparison.table.energy_j[0] == pytest.approx(runs.energy_j[runs.tasks > 0].mean())
    assert f"No task arrived in {len(empty)} of the 8 runs" in comparison.notes[0]
    assert results.by("worker").tasks.sum() == runs.tasks.sum()


def test_a_swept_warm_up_stays_out_of_a_breakdown_too(scenario):
    results = watsapi.simulate(scenario(nodes__count=1, sweep={"workload.warmup": [0, 2]}))
    assert results.by("worker").mean_response_s.tolist() == pytest.approx([2.5, 3.5])


def test_a_log_without_return_times_has_the_same_figures_by_worker(scenario, write, tmp_path):
    log = write("log.csv", "task,worker,arrival_s,start_s,finish_s\n0,n-1,0,0,1\n1,n-1,0,1,3\n")
    results = watsapi.import_log(log, scenario=scenario(), policy="random", out=tmp_path / "out")
    for table in results.runs, results.by("worker"):
        assert (table.completion_rate[0], table.mean_response_s[0]) == (1, 2)
