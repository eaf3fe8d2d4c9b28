"""The policies about power, on cases that can be worked out by hand."""

import pytest

import watsapi

approx = pytest.approx
NODE = {"name": "n", "speed": 4, "idle_power": 1, "busy_power": 9}


def test_slowest_in_time_speeds_up_for_a_second_task_and_slows_down_after(scenario, write):
    """By 4 s, 4 of 10 flop are done. The other 6 and 18 more have 8 s, and so need 3 flop/s."""
    write("t.csv", "arrival_s,flops,deadline_s\n0,10,10\n4,18,12\n")
    one = scenario(nodes=[NODE | {"min_speed": 0.5}], workload={"trace": "t.csv"}, horizon=20)
    results = watsapi.simulate(one, policy="slowest-in-time")
    assert results.tasks.finish_s.tolist() == approx([6, 12])
    assert results.power.query("duration_s > 0.01").speed.unique() == approx([1, 3, 0.5])
    assert results.runs.success_rate[0] == 1


def test_pack_fills_a_worker_as_far_as_deadlines_allow_and_switches_the_rest_off(scenario):
    nodes = [NODE | {"count": 4, "boot_time": 1}]
    batch = scenario(nodes=nodes, workload={"count": 5, "flops": 4, "deadline": 3}, horizon=100)
    results = watsapi.simulate(batch, policy="pack")
    assert results.tasks.worker.tolist() == ["n-1"] * 3 + ["n-2"] * 2
    assert results.runs.energy_j[0] == approx(5 * 8 + 100 + 3 + 1 + 1)


def test_clean_power_waits_for_the_cleanest_hour_that_has_room(scenario, write):
    write("grid.csv", "time_s,g\n0,300\n24,100\n36,200\n48,400\n96,0\n")
    work = {"count": 2, "flops": 48, "deadline": 96}
    one = scenario(nodes=[NODE], sites__carbon="grid.csv", workload=work)
    assert watsapi.simulate(one, policy="clean-power").tasks.start_s.tolist() == approx(
        [24, 36], abs=1
    )


def test_clean_power_moves_a_task_that_cannot_wait(scenario):
    sites = [
        {"name": n, "latency": 0, "bandwidth": 1, "carbon": g} for n, g in [("a", 9), ("b", 1)]
    ]
    link = {"between": ["a", "b"], "latency": 0.1, "bandwidth": 1}
    two = scenario(sites=sites, links=[link], nodes=[NODE | {"site": "*"}], scheduler__site="a")
    assert (
        watsapi.simulate(two, policy="clean-power", set={"workload.count": 1}).tasks.worker[0]
        == "n-2"
    )


@pytest.mark.parametrize(("v", "share", "speed"), [(0, 0.2, 4), (1e6, 0, None)])
def test_drift_plus_penalty_splits_by_the_backlogs_and_offloads_to_save(scenario, v, share, speed):
    """The least of (2 s)² + (1 − s)² is at s = 0.2."""
    nodes = [NODE | {"min_speed": 1}, {"name": "edge", "speed": 8}]
    own = scenario(
        nodes=nodes, workload={"count": 1, "flops": 8, "origin": "n"}, scheduler__params={"v": v}
    )
    results = watsapi.simulate(own, policy="drift-plus-penalty")
    assert results.tasks.query("worker == 'n'").share.sum() == approx(share)
    assert not speed or results.power.speed.iloc[-1] == speed


def test_clean_power_tells_the_nodes_of_a_site_apart(scenario):
    nodes = [NODE | {"name": n, "carbon": g} for n, g in [("dirty", 900), ("clean", 10)]]
    one = scenario(nodes=nodes, workload={"count": 1, "flops": 4, "deadline": 50})
    assert watsapi.simulate(one, policy="clean-power").tasks.worker.tolist() == ["clean"]


@pytest.mark.parametrize("policy", ["slowest-in-time", "clean-power"])
def test_a_workflow_keeps_time_for_its_later_tasks(scenario, write, policy):
    write("grid.csv", "time_s,g\n0,300\n3,100\n9,0\n")
    chain = {"workflow": {"shape": "chain", "layers": 3}, "flops": 4, "deadline": 4}
    one = scenario(nodes=[NODE | {"min_speed": 1, "carbon": "grid.csv"}], workload=chain)
    assert watsapi.simulate(one, policy=policy).runs.workflow_success_rate[0] == 1


def test_pack_keeps_another_worker_on_when_the_first_fails(scenario):
    work = {"count": 5, "arrival": "periodic", "rate": 0.05, "flops": 40, "deadline": 12}
    nodes, failures = [NODE | {"count": 3, "boot_time": 5}], [{"node": "n-1", "at": 15}]
    results = watsapi.simulate(
        scenario(nodes=nodes, workload=work, failures=failures), policy="pack"
    )
    assert results.runs.success_rate[0] == 1


def test_a_verdict_on_carbon_names_the_deadlines_that_the_cleanest_policy_missed(scenario, write):
    class Late(watsapi.Policy):
        def choose(self, task, workers):
            self.wake_at(99)
            return workers[0] if self.now >= 99 else None

    write("grid.csv", "time_s,g\n0,300\n99,1\n200,1\n")
    one = scenario(nodes=[NODE | {"carbon": "grid.csv"}], workload__deadline=9, horizon=200)
    results = watsapi.simulate(one, policy=["earliest-finish", Late])
    said = watsapi.compare(results, metric="carbon_g").to_dict()
    assert "But the success rate is 0" in str(said)
