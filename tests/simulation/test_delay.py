"""A wait before each task is sent, which holds neither the scheduler nor a core."""

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
CHAIN = {"workflow": [{"name": "x"}, {"name": "y", "parents": ["x"]}], "flops": 1}


@pytest.mark.parametrize("policy", ["round-robin", "edf", "min-min"])
def test_a_batch_waits_side_by_side(scenario, policy):
    tasks = watsapi.simulate(scenario(scheduler__delay=10), policy=policy).tasks
    assert sorted(tasks.finish_s) == pytest.approx([11, 11, 12, 12])


def test_each_task_of_a_stream_waits_from_its_arrival_even_while_a_round_lasts(scenario):
    stream = {"count": 3, "flops": 1, "arrival": "periodic", "rate": 0.5, "start": 0}
    stated = scenario(workload=stream, scheduler={"delay": 5, "dispatch": "rounds"})
    assert watsapi.simulate(stated).tasks.start_s.tolist() == pytest.approx([5, 7, 9])


@pytest.mark.parametrize(("policy", "starts"), [("edf", [10, 21]), ("heft", [10, 11])])
def test_a_task_waits_after_its_parents_unless_it_was_planned(scenario, policy, starts):
    results = watsapi.simulate(scenario(workload=CHAIN, scheduler__delay=10), policy=policy)
    assert results.tasks.start_s.tolist() == pytest.approx(starts)
    assert ("side by side" in " ".join(results.manifest["notes"])) == (policy == "heft")


def test_a_task_that_is_submitted_again_waits_again(scenario):
    stated = scenario(
        workload__count=1,
        scheduler={"delay": 10, "resubmit": 1},
        failures=[{"node": "n-1", "at": 10.5}],
    )
    assert watsapi.simulate(stated).tasks.dispatch_s.tolist() == pytest.approx([10, 20.5])


def test_a_waiting_task_goes_down_with_its_origin(scenario):
    stated = scenario(
        nodes=[{"name": "phone"}, {"name": "edge", "speed": 1}],
        workload={"origin": "phone", "count": 1, "flops": 1},
        scheduler__delay=10,
        failures=[{"node": "phone", "at": 2, "until": 3}],
    )
    assert watsapi.simulate(stated).tasks.status.tolist() == ["origin_down"]


def test_a_real_scheduler_waits_too(scenario):
    stated = scenario(workload=CHAIN | {"flops": 0.01}, scheduler__delay=0.2)
    first, second = watsapi.validate(stated).tasks.itertuples()
    assert first.dispatch_s >= 0.2
    assert second.dispatch_s >= first.finish_s + 0.2
