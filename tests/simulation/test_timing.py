"""Simulated times against arithmetic and queueing theory."""

import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import watsapi

TWO_SITES = {
    "sites": [
        {"name": "here", "latency": "2ms", "bandwidth": "8Mbps"},
        {"name": "there", "latency": "4ms", "bandwidth": "8Mbps"},
    ],
    "links": [{"between": ["here", "there"], "latency": "50ms", "bandwidth": "4Mbps"}],
    "scheduler__site": "here",
    "nodes__site": "there",
}


def tasks(scenario, **options):
    return watsapi.simulate(scenario, **options).tasks


def test_rounds_follow_the_papers_equation(scenario):
    paper = scenario(
        nodes__count=10,
        workload={"count": 100, "flops": 10},
        scheduler={"dispatch": "rounds", "overhead": 2.65},
    )
    runs = watsapi.simulate(paper, workers="1-5,10", policy=["random", "round-robin"]).runs
    expected = [10 * math.ceil(100 / n) + 99 * 2.65 for n in runs.workers]
    assert runs.makespan_s.tolist() == approx(expected)


def test_eager_dispatch_overlaps_overhead_with_computing(scenario):
    paper = scenario(nodes__count=10, workload={"count": 100, "flops": 10}, scheduler__overhead=2)
    runs = watsapi.simulate(paper, workers=[1, 2, 4, 10]).runs
    expected = [max(1000 / n + (n - 1) * 2, 99 * 2 + 10) for n in runs.workers]
    assert runs.makespan_s.tolist() == approx(expected)


def test_fitting_the_bundled_pair_recovers_the_papers_overheads():
    names = ["iotlab-intrasite", "iotlab-intersite"]
    fit = watsapi.fit(*(watsapi.simulate(name, repetitions=1) for name in names))
    assert fit.t1_s == approx(2.65, rel=0.03)
    assert fit.t2_s == approx(0.55, rel=0.10)


@pytest.mark.parametrize(("latency", "size"), [(0.0006, 10**6), (0.0006, 0), (0.2, 10**9)])
def test_a_transfer_takes_latency_plus_size_over_bandwidth(scenario, latency, size):
    wired = scenario(
        sites__latency=latency,
        sites__bandwidth="100Mbps",
        workload={"count": 1, "flops": 1, "input": size, "output": size / 2},
    )
    [task] = tasks(wired).itertuples()
    assert task.delivered_s == approx(latency + size / 12.5e6)
    assert task.return_s - task.finish_s == approx(latency + size / 2 / 12.5e6)


def test_two_flows_share_the_schedulers_link(scenario):
    wired = scenario(sites__bandwidth=1000, workload__count=2, workload__input=1000)
    assert tasks(wired).delivered_s.tolist() == approx([2, 2])


def test_one_workers_inputs_flow_in_order_while_it_computes_and_returns(scenario):
    wired = scenario(
        nodes__count=1,
        sites__bandwidth=1000,
        workload={"count": 3, "flops": 2, "input": 1000, "output": 3000},
    )
    found = tasks(wired)
    assert found.delivered_s.tolist() == approx([1, 2, 3])
    assert found.finish_s.tolist() == approx([3, 5, 7])
    assert found.return_s.tolist() == approx([6, 9, 12])


def test_a_route_between_sites_adds_half_of_each_sites_latency(scenario):
    far = scenario(**TWO_SITES, workload__count=1, workload__input="1MB")
    assert tasks(far).delivered_s[0] == approx(0.001 + 0.050 + 0.002 + 2)


def test_a_links_overhead_is_paid_for_each_task_but_the_first(scenario):
    far = scenario(**TWO_SITES, links__overhead=3, scheduler__overhead=1)
    assert tasks(far).dispatch_s.tolist() == approx([0, 4, 8, 12])


@pytest.mark.parametrize(("ack", "gap"), [(False, 0.1), (True, 0.2)])
def test_a_round_waits_for_each_delivery_or_its_acknowledgement(scenario, ack, gap):
    rounds = scenario(sites__latency=0.1, scheduler={"dispatch": "rounds", "wait_for_ack": ack})
    assert tasks(rounds).dispatch_s[1] == approx(gap)


def test_simgrids_own_network_model_can_be_chosen(scenario):
    tcp = scenario(sites__latency=0.001, platform__network_model="LV08")
    assert tasks(tcp).delivered_s[0] == approx(0.01301)


def test_each_core_runs_one_task_at_full_speed(scenario):
    multicore = scenario(nodes__count=1, nodes__cores=3, workload__count=7)
    assert tasks(multicore).finish_s.tolist() == approx([1, 1, 1, 2, 2, 2, 3])


def test_poisson_arrivals_at_one_worker_wait_as_in_m_d_1(scenario):
    load = 0.6
    queue = scenario(
        nodes__count=1, workload={"count": 5000, "flops": 1, "arrival": "poisson", "rate": load}
    )
    results = watsapi.simulate(queue, repetitions=6)
    wait = results.tasks.start_s - results.tasks.arrival_s
    assert wait.mean() == approx(load / (2 * (1 - load)), rel=0.08)
    assert results.runs.offered_load.mean() == approx(load, rel=0.02)


def test_a_scheduler_that_also_works_pays_no_transfer_to_itself(scenario):
    shared = scenario(sites__latency=1, scheduler={"node": "n-1", "works": True}, workload__count=2)
    assert tasks(shared).return_s.tolist() == approx([1, 3])


def test_a_scheduler_on_a_listed_node_does_not_work_unless_asked(scenario):
    assert set(tasks(scenario(scheduler__node="n-1")).worker) == {"n-2"}


def test_schedulers_split_the_tasks_and_know_only_what_they_sent(scenario):
    both = [{"policy": "least-loaded", "share": 3}, {"policy": "least-loaded"}]
    found = tasks(scenario(schedulers=both, nodes__count=4))
    assert found.groupby("scheduler").worker.agg(list).tolist() == [["n-1", "n-2", "n-3"], ["n-1"]]
    assert found.return_s.max() == approx(2)


def test_a_scheduler_can_have_workers_of_its_own(scenario):
    both = [{"name": "a", "workers": ["n-2"]}, {"name": "b", "workers": ["n-1"]}]
    found = tasks(scenario(schedulers=both))
    assert set(zip(found.scheduler, found.worker, strict=True)) == {("a", "n-2"), ("b", "n-1")}


def test_a_failure_loses_the_workers_tasks_for_good(scenario):
    found = tasks(scenario(failures=[{"node": "n-2", "at": 0.5}]))
    assert found.status.tolist() == ["completed", "worker_died"] * 2


def test_lost_tasks_are_resubmitted_when_the_scenario_asks(scenario):
    found = tasks(scenario(failures=[{"node": "n-2", "at": 0.5}], scheduler__resubmit=True))
    second_tries = found[found.attempt == 1]
    assert second_tries.task.tolist() == [1, 3]
    assert second_tries.return_s.tolist() == approx([3, 4])


def test_a_failure_frees_the_link_that_its_transfer_shared(scenario):
    wired = scenario(
        sites__bandwidth=1000,
        workload={"count": 2, "flops": 1, "input": 1000},
        failures=[{"node": "n-2", "at": 1}],
    )
    assert tasks(wired).delivered_s[0] == approx(1.5)


def test_a_task_that_runs_past_the_timeout_is_given_up_then(scenario):
    slow = {"count": 2, "flops": {"dist": "sequence", "values": [9, 1]}, "timeout": 2}
    found = tasks(scenario(nodes__count=1, workload=slow))
    assert found.status.tolist() == ["timed_out", "completed"]
    assert found.return_s[1] == approx(3)


def test_task_noise_varies_runtimes_round_their_mean(scenario):
    found = tasks(scenario(noise__task=0.2, workload__count=3000))
    runtime = found.finish_s - found.start_s
    assert (runtime.mean(), runtime.std()) == approx((1, 0.2), abs=0.015)
    assert set(found.flops) == {1}


def test_run_noise_slows_or_speeds_a_node_for_a_whole_run(scenario):
    found = tasks(scenario(noise__run=0.1, nodes__count=100, workload__count=200), repetitions=3)
    runtimes = (found.finish_s - found.start_s).groupby([found.run_id, found.worker])
    assert np.allclose(runtimes.min(), runtimes.max())
    assert runtimes.mean().std() == approx(0.1, rel=0.15)


@pytest.mark.parametrize(
    ("model", "dispatch", "delivered"),
    [
        ("CM02", "eager", [12, 24]),
        ("pipelined", "eager", [12, 14]),
        ("pipelined", "rounds", [12, 35]),
    ],
)
def test_a_pipelined_stream_pays_its_latency_once(scenario, model, dispatch, delivered):
    far = scenario(
        sites=[{"name": "here", "latency": 10, "bandwidth": 100}],
        nodes__count=1,
        workload={"count": 2, "flops": 1, "input": 200},
        platform__network_model=model,
        scheduler__dispatch=dispatch,
    )
    tasks = watsapi.simulate(far).tasks
    assert tasks.delivered_s.tolist() == pytest.approx(delivered)
    assert (tasks.return_s - tasks.finish_s).tolist() == pytest.approx([10, 10])
