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
