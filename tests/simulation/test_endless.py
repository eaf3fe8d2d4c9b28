"""Runs with too many events are refused, and those that cannot end are stopped."""

import time

import pytest

import watsapi
from watsapi import InputError, Policy, RunError
from watsapi.simulation.processes import watchdog

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
FLICKER = {"node": "n-1", "mtbf": 1e-9, "mttr": 1e-9}
DWELLING = {
    "sites": [{"name": "ap", "positions": [[0, 0], [9, 0]], "latency": 0, "bandwidth": 1e9}],
    "links": [{"between": ["ap", "ap"], "latency": 0, "bandwidth": 1e9}],
    "nodes": [{"name": "phone", "count": 3}, {"name": "edge", "site": "ap", "speed": 1}],
    "radio": {"access_points": "ap"},
    "mobility": {"model": "dwell", "dwell": 1e-8},
    "scheduler": {"at": "origin"},
    "workload__origin": "phone",
}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        # Four seconds of work take two workers 2 s.
        ({"failures": [FLICKER]}, r"failures.0.mtbf: makes 2e\+09 events .* Raise it or mttr"),
        (DWELLING, r"mobility.dwell: makes 6e\+08 events .* Raise it"),
        (DWELLING | {"sites__dwell": 1e-9}, r"sites.dwell: makes 6e\+09 events"),
    ],
)
def test_too_many_events_are_refused(scenario, keys, message):
    with pytest.raises(InputError, match=message):
        watsapi.simulate(scenario(**keys))


def test_where_all_work_may_be_lost_only_arrivals_count(scenario, write):
    failures = [FLICKER | {"node": "n"}]
    assert watsapi.simulate(scenario(failures=failures)).runs.completed[0] == 0
    write("late.csv", "arrival_s,flops\n0,1\n30,1\n")
    with pytest.raises(InputError, match=r"makes 6e\+10 events"):
        watsapi.simulate(scenario(failures=failures, workload={"trace": "late.csv"}))


def test_a_fog_counts_its_events_over_its_duration():
    failures = [{"node": "cloud", "mtbf": 1e-6, "mttr": 1e-6}]
    with pytest.raises(InputError, match=r"failures.0.mtbf: makes 2e\+08 events"):
        watsapi.simulate("fog-surge", set={"duration": 200, "failures": failures})


class Dithering(Policy):
    def choose(self, task, workers):
        self.wake_at(self.now + 1e-6)


class Dawdling(Policy):
    """Takes 2 s of real time over its 100 timers, while the first task is computed."""

    def choose(self, task, workers):
        if task.id == 0 or self.now >= 1:
            return workers[0]
        time.sleep(0.02)
        return self.wake_at(self.now + 0.01)


def test_a_run_in_which_only_time_moves_is_stopped(scenario, monkeypatch):
    monkeypatch.setattr(watchdog, "STUCK_AFTER_S", 1)
    with pytest.raises(RunError, match=r"s of simulated time \(tasks waiting: 4, under way: 0\)"):
        watsapi.simulate(scenario(failures=[{"node": "n-1", "at": 1e5}]), policy=Dithering)


def test_a_result_that_never_gets_through_stops_the_run(scenario, monkeypatch):
    monkeypatch.setattr(watchdog, "STUCK_AFTER_S", 1)
    keys = {
        "mobility": {"model": "random-waypoint", "area": [40, 40]},
        "radio": {"range": 15},
        "nodes": [{"name": "n", "speed": 1, "works_offline": True}],
        "workload": {"count": 1, "flops": 1, "output": 1e14},
    }
    with pytest.raises(RunError, match="waiting: 0, under way: 1"):
        watsapi.simulate(scenario(**keys))


def test_a_run_goes_on_while_a_task_is_computed(scenario, monkeypatch):
    monkeypatch.setattr(watchdog, "STUCK_AFTER_S", 1)
    assert watsapi.simulate(scenario(workload__count=2), policy=Dawdling).runs.completed[0] == 2
