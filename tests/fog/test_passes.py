"""How passes that did not finish count in a loop's rates."""

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")

# A reading each second takes under a second round its loop. The cloudlet fails half-way.
HALF = {
    "duration": 1000,
    "applications.sensors.eye.every": 1,
    "applications.edges.size": 0,
    "applications.edges.instructions": 1,
    "applications.loops.see.deadline": 0.9,
    "placement.policy": "concurrent",
    "failures": [{"node": "cloudlet-1", "at": 500}],
}


def rates(results):
    run = results.runs.iloc[0]
    return run.app_success_rate, run.app_completion_rate


@pytest.mark.parametrize("path", [["eye", "near", "far", "hand"], ["far", "hand"]])
@pytest.mark.parametrize("edge", [{}, {"every": 10}, {"every": 0.1}])
@pytest.mark.parametrize("node", ["cloudlet-1", "user"])
def test_a_failure_for_half_the_run_costs_half_the_passes(fog, path, edge, node):
    keys = {f"applications.edges.2.{key}": value for key, value in edge.items()}
    keys |= {"applications.loops.see.path": path, "failures.node": node}
    assert rates(watsapi.simulate(fog(**HALF | keys))) == pytest.approx((0.5, 0.5), abs=0.011)


@pytest.mark.parametrize("node", ["cloudlet-1", "user"])
def test_a_lost_message_counts_by_its_chance_of_going_on(fog, node):
    results = watsapi.simulate(
        fog(**HALF | {"applications.edges.2.share": 0.1, "failures.node": node})
    )
    finished = len(results.loops)
    assert rates(results) == pytest.approx((finished / (finished + 500 * 0.1),) * 2)


def test_an_overdue_pass_counts_by_its_chance_of_going_on(fog):
    keys = {"failures": [], "applications.edges.2.share": 0.1, "cloudlets.speed": 1e-6}
    results = watsapi.simulate(fog(**HALF | keys))
    assert results.table("unfinished.parquet").weight.sum() == pytest.approx(1000 * 0.1)
    assert (results.runs.app_success_rate[0], results.runs.queue_growing[0]) == (0, 1)


def test_readings_that_an_empty_device_never_took_are_missed(fog):
    keys = {"failures": [], "users.battery": 100, "users.idle_power": 1, "users.busy_power": 1}
    assert rates(watsapi.simulate(fog(**HALF | keys))) == pytest.approx((0.1, 0.1), abs=0.002)


def test_users_who_are_not_observed_miss_nothing(fog):
    keys = {"users.count": 1, "users.cloudlet": "cloudlet", "observe": ["cloudlet-2"]}
    assert rates(watsapi.simulate(fog(**HALF | keys))) == (1, 1)
