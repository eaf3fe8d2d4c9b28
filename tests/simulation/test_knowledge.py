"""What a scheduler knows sooner than a real one, and what it learns as late as one."""

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
CHARGE = """
from watsapi import Policy

class Charge(Policy):
    def choose(self, task, workers):
        self.record(charge=workers[0].battery)
        return workers[0]
"""


def test_with_instant_knowledge_a_core_is_free_before_its_result_is_back(scenario):
    stated = scenario(nodes__count=1, sites__latency=1, workload={"count": 2, "flops": 3})
    late, instant = (
        watsapi.simulate(stated, policy="edf", set=changes).tasks
        for changes in ({}, {"scheduler.load_reports": "instant"})
    )
    assert (late.dispatch_s[1], instant.dispatch_s[1]) == pytest.approx((5, 4))


def test_with_instant_knowledge_a_charge_is_exact(scenario, write):
    stated = scenario(
        nodes=[{"name": "n", "speed": 1, "battery": 1000, "idle_power": 1, "busy_power": 1}],
        workload={"count": 3, "flops": 1, "arrival": "periodic", "rate": 0.5},
        scheduler={"load_reports": "instant", "policy": f"{write('c.py', CHARGE)}:Charge"},
    )
    seen = watsapi.simulate(stated).recorded
    assert seen.charge.tolist() == pytest.approx((1 - seen.time_s / 1000).tolist())


@pytest.mark.parametrize(("run", "unit"), [(watsapi.simulate, 1), (watsapi.validate, 0.25)])
@pytest.mark.parametrize(("delay", "lost"), [(0, [0]), (2, [0, 2]), (4, [0, 2, 4])])
def test_tasks_go_to_a_failed_worker_until_that_is_noticed(scenario, run, unit, delay, lost):
    stated = scenario(
        workload={"count": 8, "flops": unit, "arrival": "periodic", "rate": 1 / unit, "start": 0},
        failures=[{"node": "n-1", "at": 0.5 * unit}],
        scheduler={"notice_after": delay * unit},
    )
    tasks = run(stated).tasks
    assert tasks.task[tasks.status == "worker_died"].tolist() == lost
    assert set(tasks.worker[tasks.status == "completed"]) == {"n-2"}
