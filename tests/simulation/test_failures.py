"""Nodes and links that fail and are repaired, in simulation and over SSH."""

import pytest

import watsapi
from watsapi import InputError

BOTH = pytest.mark.parametrize("make", [watsapi.simulate, watsapi.validate])
TWO_SITES = {
    "sites": [{"name": name, "latency": 0, "bandwidth": 1e9} for name in ("home", "away")],
    "links": [{"between": ["home", "away"], "latency": 0, "bandwidth": 1e9}],
    "nodes": [{"name": "n", "site": "away", "speed": 1}],
    "scheduler": {"site": "home", "resubmit": True},
    "workload": {"count": 2, "flops": 0.6},
}


@BOTH
@pytest.mark.parametrize(
    ("subject", "status"),
    [({"node": "n"}, "worker_died"), ({"link": ["away", "home"]}, "worker_silent")],
)
def test_a_lost_task_is_done_again_after_the_repair(scenario, make, subject, status):
    results = make(scenario(**TWO_SITES, failures=[subject | {"at": 0.9, "until": 1.5}]))
    assert results.tasks.status.tolist() == ["completed", status, "completed"]
    assert results.runs.status[0] == "completed"
    assert results.runs.makespan_s[0] >= 1.5 + 0.6 - 1e-9
    if make is watsapi.simulate:
        assert results.runs.makespan_s[0] == pytest.approx(1.5 + 0.6)


def test_overlapping_failures_of_a_group_last_until_the_last_repair(scenario):
    spans = [{"node": "n", "at": 0, "until": 5}, {"node": "n-1", "at": 3, "until": 7000}]
    pinned = scenario(failures=spans, scheduler__workers=["n-1"])
    assert watsapi.simulate(pinned).tasks.start_s[0] == pytest.approx(7000)


def test_random_failures_leave_the_share_of_time_that_theory_says(scenario):
    """A task that arrives while the node is down waits, for mttr on average."""
    probed = scenario(
        nodes__count=1,
        failures=[{"node": "n", "mtbf": 3, "mttr": 1}],
        workload={"count": 8000, "flops": 1e-6, "arrival": "periodic", "rate": 1},
    )
    tasks = watsapi.simulate(probed).tasks
    waits = (tasks.dispatch_s - tasks.arrival_s)[lambda wait: wait > 1e-6]
    assert len(waits) / len(tasks) == pytest.approx(1 / 4, abs=0.02)
    assert waits.mean() == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ({"node": "n", "at": 2, "until": 1}, "later than at"),
        ({"node": "n", "mtbf": 2}, "mtbf and mttr"),
        ({"link": ["home", "awry"], "at": 1}, "Did you mean 'away'"),
        ({"at": 1}, "either node"),
    ],
)
def test_a_failure_that_makes_no_sense_is_refused(scenario, failure, message):
    with pytest.raises(InputError, match=message):
        watsapi.simulate(scenario(**TWO_SITES, failures=[failure]))


def test_a_result_kept_while_away_is_lost_for_good_with_its_device(scenario, write):
    write("away.csv", "LEAVE_NETWORK;500\nENTER_NETWORK;4000\n")
    away = scenario(
        nodes=[{"name": "n", "speed": 1, "connections": "away.csv", "works_offline": True}],
        failures=[{"node": "n", "at": 2, "until": 3}],
        workload={"count": 2, "flops": 1, "arrival": "periodic", "rate": 0.2},
    )
    assert watsapi.simulate(away).tasks.status.tolist() == ["worker_died", "completed"]
