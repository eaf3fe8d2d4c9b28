import random

import pytest
from scipy.stats import chisquare

import watsapi


def sequence(values):
    return {"dist": "sequence", "values": values}


def placed(scenario, policy):
    return [int(name[2:]) for name in watsapi.simulate(scenario, policy=policy).tasks.worker]


def test_round_robin_takes_each_worker_in_turn(scenario):
    assert placed(scenario(nodes__count=3, workload__count=7), "round-robin") == [1, 2, 3] * 2 + [1]


def test_random_is_uniform(scenario):
    workers = placed(scenario(nodes__count=4, workload__count=2000), "random")
    assert chisquare([workers.count(n) for n in (1, 2, 3, 4)]).pvalue > 0.001


def test_least_loaded_passes_over_a_worker_that_is_still_busy(scenario):
    stream = scenario(
        workload__flops=sequence([10, 0.5, 0.5, 0.5]),
        workload__arrival="periodic",
        workload__rate=1,
    )
    assert placed(stream, "least-loaded") == [1, 2, 2, 2]


def test_earliest_finish_waits_for_a_fast_worker_while_that_pays(scenario):
    # The fast worker finishes at 0.4, 0.8 and 1.2; the slow one would at 1.
    assert placed(scenario(nodes__speed=[1, 2.5]), "earliest-finish") == [2, 2, 1, 2]


def test_policies_see_the_advertised_speed_and_tasks_run_at_the_true_one(scenario):
    nodes = [{"name": "n-1", "speed": 1, "advertised_speed": 100}, {"name": "n-2", "speed": 2}]
    results = watsapi.simulate(scenario(nodes=nodes), policy="earliest-finish")
    assert results.runs.makespan_s[0] == pytest.approx(4)


@pytest.mark.parametrize(("policy", "pick"), [("min-min", min), ("max-min", max)])
def test_min_min_and_max_min_match_their_definition_by_completion_times(scenario, policy, pick):
    rng = random.Random(1)
    flops, speeds = [rng.uniform(1, 20) for _ in range(15)], [1.0, 1.7, 3.1]
    ready, left, expected = [0.0] * 3, set(range(15)), {}
    while left:
        best = {t: min((ready[w] + flops[t] / speeds[w], w) for w in range(3)) for t in left}
        task = pick(left, key=best.get)
        done, worker = best[task]
        ready[worker], expected[task] = done, worker + 1
        left.remove(task)
    unequal = scenario(
        nodes__count=3, nodes__speed=speeds, workload__count=15, workload__flops=sequence(flops)
    )
    assert placed(unequal, policy) == [expected[task] for task in range(15)]


def test_edf_lets_an_urgent_arrival_pass_those_that_wait(scenario, write):
    write("t.csv", "arrival_s,flops,deadline_s\n0,2,50\n0.5,1,40\n1,1,3.5\n")
    one = scenario(nodes__count=1, workload={"trace": "t.csv"})
    results = watsapi.simulate(one, policy=["edf", "round-robin"])
    assert results.tasks.start_s.tolist() == pytest.approx([0, 3, 2, 0, 2, 3])
    assert results.runs.success_rate.tolist() == pytest.approx([1, 2 / 3])
