import pytest

import watsapi


def vms(*kinds, **keys):
    return [{"name": f"vm{i}", "speed": 1, "kind": kind} | keys for i, kind in enumerate(kinds)]


def traced(scenario, write, nodes, *rows, header="arrival_s,flops,kind,deadline_s", **changes):
    write("jobs.csv", "\n".join([header, *rows]))
    return scenario(nodes=nodes, workload={"trace": "jobs.csv"}, **changes)


def test_a_job_takes_twice_as_long_on_the_other_kind_and_costs_its_time(scenario, write):
    cloud = traced(scenario, write, vms("a", "b", price=3), "0,1,a,1.5", "0,1,a,1.5")
    results = watsapi.simulate(cloud)
    assert results.tasks.finish_s.tolist() == [1, 2]
    assert results.runs.loc[0, ["success_rate", "cost", "utilization"]].tolist() == [0.5, 9, 0.75]


@pytest.mark.parametrize("policy", ["random", "min-min", "edf"])
def test_a_job_waits_for_its_resources_and_one_that_never_fits_is_rejected(scenario, write, policy):
    nodes = vms("a", cores=4, resources={"cpu": 4, "ram": 10})
    rows = "0,2,3,5", "0,2,2,5", "0,2,1,11"
    cloud = traced(scenario, write, nodes, *rows, header="arrival_s,flops,cpu,ram_bytes")
    results = watsapi.simulate(cloud, policy=policy)
    assert results.tasks.status.tolist() == ["completed", "completed", "rejected"]
    assert results.tasks.start_s[:2].tolist() == [0, 2]
    assert results.runs.resource_utilization[0] == pytest.approx((2.5 / 4 + 5 / 10) / 2)


def test_earliest_takes_the_vm_that_has_been_free_longest(scenario, write):
    cloud = traced(scenario, write, vms("a", "a"), "0,3,a,", "0,1,a,", "5,1,a,")
    assert watsapi.simulate(cloud, policy="earliest").tasks.worker.tolist() == ["vm0", "vm1", "vm1"]


def test_deadline_aware_packs_tightly_and_parks_a_hopeless_job_on_the_other_kind(scenario, write):
    rows = "0,1,a,1", "0,1,a,2", "0,1,a,1", "0,1,a,1"
    cloud = traced(scenario, write, vms("a", "a", "b"), *rows)
    workers = watsapi.simulate(cloud, policy="deadline-aware").tasks.worker
    assert workers.tolist() == ["vm0", "vm0", "vm1", "vm2"]


def test_the_five_baselines_match_an_independent_queueing_model():
    runs = watsapi.simulate("cloud-vms", repetitions=2, set={"workload.count": 5000}).runs
    expected = {
        "random": 0.292,
        "round-robin": 0.474,
        "earliest": 0.547,
        "earliest-finish": 0.793,
        "deadline-aware": 0.897,
    }
    assert runs.groupby("policy").success_rate.mean().to_dict() == pytest.approx(expected, abs=0.02)
