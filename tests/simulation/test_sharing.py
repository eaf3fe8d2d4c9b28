"""Nodes whose running tasks share the cores."""

import pytest

import watsapi

SHORT_AND_LONG = {"count": 2, "flops": {"dist": "sequence", "values": [0.2, 0.4]}}


def test_processor_sharing_has_its_textbook_mean_response_whatever_the_sizes(scenario):
    work = {"count": 20_000, "flops": 1, "arrival": "poisson", "rate": 0.5}
    run = watsapi.simulate(scenario(nodes__count=1, nodes__sharing="time", workload=work)).runs
    assert run.mean_response_s[0] == pytest.approx(1 / (1 - 0.5), rel=0.04)
    assert run.utilization[0] == pytest.approx(0.5, rel=0.03)


@pytest.mark.parametrize(("background", "ends"), [(0, [0.4, 0.6]), (0.5, [0.8, 1.2])])
def test_two_tasks_on_one_core_each_get_half_of_it(scenario, background, ends):
    shared = scenario(
        nodes__count=1, nodes__sharing="time", nodes__background=background, workload=SHORT_AND_LONG
    )
    assert watsapi.simulate(shared).tasks.finish_s.tolist() == pytest.approx(ends)


@pytest.mark.parametrize("pacing", [True, False])
def test_on_nodes_the_second_task_starts_before_the_first_has_ended(scenario, pacing):
    work = SHORT_AND_LONG | ({} if pacing else {"command": "sleep 0.4"})
    tasks = watsapi.validate(
        scenario(nodes__count=1, nodes__sharing="time", workload=work), pacing=pacing
    ).tasks
    assert tasks.start_s[1] < tasks.finish_s[0]
    # A sleep needs no core, so sharing one does not stretch it.
    shared = tasks.finish_s[0] - tasks.start_s[1]
    least = 0.2 + shared / 2 if pacing else 0.4
    assert tasks.finish_s[0] - tasks.start_s[0] >= least - 0.01
