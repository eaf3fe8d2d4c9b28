"""Tasks with needs, and the window over which a run is measured."""

import pytest

import watsapi

SIZES = [
    {"name": name, "speed": 1, "resources": {"ram": ram}} for name, ram in [("l", 8), ("s", 2)]
]


def needing(*amounts):
    return {"ram": {"dist": "sequence", "values": list(amounts)}}


def test_edf_passes_over_a_task_that_fits_no_worker_left(scenario):
    blocked = scenario(
        nodes=SIZES,
        failures=[{"node": "l", "at": 0}],
        scheduler__policy="edf",
        workload__needs=needing(4, 1, 1, 1),
        workload__deadline=9,
    )
    assert watsapi.simulate(blocked).tasks.status.tolist()[1:] == ["completed"] * 3


@pytest.mark.parametrize("make", [watsapi.simulate, watsapi.validate])
def test_a_worker_runs_no_more_than_fits_whatever_several_schedulers_send(scenario, make):
    crowded = scenario(
        nodes=[{"name": "n", "speed": 20, "cores": 4, "resources": {"ram": 4}}],
        schedulers=[{"name": name} for name in "abc"],
        workload={"count": 6, "flops": 1, "needs": {"ram": 3}},
    )
    results = make(crowded)
    tasks = results.tasks.sort_values("start_s")
    # Real times come from the worker's clock, as each scheduler reads it.
    assert (tasks.start_s.to_numpy()[1:] > tasks.finish_s.to_numpy()[:-1] - 0.025).all()
    assert results.runs.resource_utilization[0] <= 1


def test_batteries_are_metered_until_the_last_attempt_ends(scenario):
    """The last task waits in vain for an hour. The phone is busy for 2 s before that."""
    phone = SIZES[1] | {"battery": 1e5, "idle_power": 1, "busy_power": 3}
    stranded = scenario(
        nodes=[SIZES[0] | {"wired": True}, phone],
        mobility={"model": "random-walk", "area": 5},
        failures=[{"node": "l", "at": 0}],
        workload={
            "count": 3,
            "flops": 1,
            "arrival": "periodic",
            "rate": 1,
            "needs": needing(1, 1, 4),
        },
    )
    run = watsapi.simulate(stranded, policy="earliest-finish", set={"failures.at": 0}).runs
    assert run.energy_j[0] == pytest.approx(run.makespan_s[0] + 2 * run.completed[0])
