import pytest

import watsapi
from watsapi.platforms.radios import radio_of


def test_a_task_without_work_takes_no_time_under_a_changing_background(scenario, write):
    write("load.csv", "time_s,load\n0,0.5\n10,0\n")
    steps = [{"name": "nothing", "flops": 0}, {"name": "work", "flops": 1, "parents": ["nothing"]}]
    loaded = scenario(nodes__count=1, nodes__background="load.csv", workload={"workflow": steps})
    assert watsapi.simulate(loaded).tasks.finish_s.tolist() == pytest.approx([0, 1 / 0.5])


@pytest.mark.parametrize(("stated", "joules"), [({}, 20 * 2), ({"large_joules_per_kib": 0}, 0)])
def test_large_messages_cost_what_small_ones_do_unless_stated(scenario, stated, joules):
    level = {"signal": -50, "bandwidth": 1, "joules_per_kib": 2} | stated
    [found] = radio_of(scenario(radio__levels=[level])).levels
    assert found.joules(20 * 1024) == joules
