"""Simultaneous events keep one order, so that no result depends on the backend."""

import pytest
from pandas.testing import assert_frame_equal

import watsapi
from watsapi.simulation.backends.thrifty import MOST_ASKED

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
ROUND = {"sites__bandwidth": 1, "sites__latency": 1, "workload__input": 1, "workload__output": 2}


@pytest.fixture(params=["thrifty", "plain"])
def simulate(request, plainly):
    return plainly if request.param == "plain" else watsapi.simulate


def test_a_result_that_comes_as_a_task_arrives_is_heard_of_first(scenario, simulate):
    """Each task is back after 1 s on the way there, 2 s of work and 1 s on the way back."""
    ticks = {"count": 4, "flops": 2, "input": 1, "output": 1, "arrival": "periodic", "rate": 1 / 4}
    tasks = simulate(scenario(sites__bandwidth=1, workload=ticks), policy="least-loaded").tasks
    assert tasks.worker.tolist() == ["n-1"] * 4
    assert tasks.return_s.tolist() == pytest.approx([4, 8, 12, 16])


def test_inputs_that_come_together_run_in_the_order_that_they_were_sent(scenario, simulate):
    three = [{"name": name, "site": "here"} for name in "abc"]
    crowd = scenario(sites__latency=1, nodes__count=1, schedulers=three, workload__count=3)
    tasks = simulate(crowd).tasks
    assert tasks.scheduler.tolist() == ["a", "b", "c"]
    assert tasks.start_s.tolist() == pytest.approx([1, 2, 3])


@pytest.mark.parametrize("model", ["CM02", "pipelined", "uncontended", "LV08"])
@pytest.mark.parametrize("workers", [3, MOST_ASKED + 20])
def test_both_backends_settle_the_ties_of_round_figures_alike(scenario, plainly, model, workers):
    ticks = {"workload__arrival": "periodic", "workload__rate": 1} if workers == 3 else {}
    alike = scenario(
        **ROUND,
        **ticks,
        platform__network_model=model,
        nodes__count=workers,
        schedulers=[{"site": "here", "policy": policy} for policy in ("edf", "least-loaded")],
        workload__count=2 * workers + 60,
    )
    assert_frame_equal(plainly(alike).tasks, watsapi.simulate(alike).tasks, rtol=0, atol=1e-7)


def test_they_do_in_the_fog_study_too(plainly):
    options = {"policy": "concurrent", "set": {"moved": 4, "duration": 0.5}}
    plain, thrifty = (make("fog-rush-hour", **options) for make in (plainly, watsapi.simulate))
    assert len(plain.loops) > 100
    assert_frame_equal(plain.loops, thrifty.loops, rtol=0, atol=1e-7)


@pytest.mark.parametrize("sharing", ["queue", "time"])
@pytest.mark.parametrize("timeout", [None, 0.1, 0.2])
def test_rounding_decides_no_deadline_and_no_time_out(scenario, simulate, sharing, timeout):
    tenths = {"count": 100, "flops": 0.1, "arrival": "periodic", "rate": 10, "deadline": 0.1}
    exact = scenario(nodes__count=1, nodes__sharing=sharing, workload=tenths | {"timeout": timeout})
    results = simulate(exact)
    assert results.runs.success_rate[0] == 1
    assert results.tasks.return_s.iloc[-1] == pytest.approx(10, abs=1e-11)


@pytest.mark.parametrize("pair", [(0, 1), (1, 0)])
def test_transfers_that_set_out_together_slow_a_third_that_one_of_them_meets(
    scenario, simulate, write, pair
):
    """The third moves 2 B/s from 1 s on, but only 1 B/s during the 4 s that the pair takes."""

    class Fixed(watsapi.Policy):
        def choose(self, task, workers):
            return workers[(1, *pair)[task.id]]

    write("sent.csv", "arrival_s,origin,flops,input_bytes\n0,one,1,20\n2,two,1,4\n2,two,1,4\n")
    senders = [{"name": name, "wired": True} for name in ("one", "two")]
    crossing = scenario(
        sites__latency=1,
        sites__bandwidth=2,
        nodes=[{"name": "n", "count": 2, "speed": 1}, *senders],
        scheduler__at="origin",
        workload={"trace": "sent.csv", "origin": ["one", "two"]},
    )
    delivered = simulate(crossing, policy=Fixed).tasks.delivered_s
    assert delivered.tolist() == pytest.approx([1 + 10 + 2, 2 + 1 + 4, 2 + 1 + 4])
