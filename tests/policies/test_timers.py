"""Timers, recorded values and held tasks, as a user's policy has them."""

import pytest

import watsapi
from watsapi import Placement, Policy, RunError


@pytest.mark.parametrize("make", [watsapi.simulate, watsapi.validate])
def test_a_timer_releases_held_tasks_and_keeps_no_finished_run_alive(scenario, make):
    class Batches(Policy):
        """Sends what has gathered, half a second after the first of it came."""

        due = None

        def choose(self, task, workers):
            if self.due is None:
                self.due = self.now + 0.5
                self.wake_at(self.due)
            return workers[0] if self.now >= self.due else self.HOLD_ALL

        def on_timer(self):
            self.record(batch=1, word="=sent")

        def on_result(self, task, worker, outcome):
            self.wake_at(self.now + 1000)

    results = make(scenario(nodes__speed=100), policy=Batches)
    assert results.runs.completed[0] == 4
    assert results.tasks.dispatch_s.min() >= 0.5
    [row] = results.recorded.to_dict("records")
    assert row.pop("time_s") >= 0.5
    assert row == {"run_id": 0, "scheduler": "scheduler", "batch": 1, "word": "=sent"}


def test_hold_all_spares_the_policy_the_tasks_behind(scenario):
    class Pulls(Policy):
        def choose(self, task, workers):
            self.record(task=task.id)
            return next((w for w in workers if not w.queued), self.HOLD_ALL)

    results = watsapi.simulate(scenario(nodes__count=1, workload__count=100), policy=Pulls)
    assert results.runs.makespan_s[0] == pytest.approx(100)
    assert len(results.recorded) == 100 + 99


def test_a_policy_that_only_ever_sets_timers_leaves_its_tasks_unscheduled(scenario):
    class Dithers(Policy):
        def choose(self, task, workers):
            self.wake_at(self.now + 1)

    assert set(watsapi.simulate(scenario(), policy=Dithers).tasks.status) == {"unscheduled"}


def test_a_value_that_no_table_can_hold_is_named(scenario):
    class Hoards(Policy):
        def choose(self, task, workers):
            self.record(seen=workers)

    with pytest.raises(RunError, match=r"record\(\) got seen=.*Give a number or a text"):
        watsapi.simulate(scenario(), policy=Hoards)


def test_a_placement_is_made_again_at_its_timer():
    class Retreats(Placement):
        def choose(self, instance, nodes):
            self.wake_at(0.02 if not self.now else 99)
            return nodes[-1] if self.now else instance.cloudlet

        def on_timer(self):
            self.record(retreated=True)

    results = watsapi.simulate("fog-rush-hour", policy=Retreats, set={"duration": 0.05, "moved": 1})
    assert set(results.placement.query("time_s > 0").node) == {"cloud"}
    assert results.recorded.time_s.tolist() == [0.02]


@pytest.mark.parametrize(("policy", "name"), [("hedged", "after"), ("genetic", "window")])
def test_a_bundled_policys_time_may_have_a_unit(scenario, policy, name):
    def ends(value):
        own = scenario(scheduler={"policy": policy, "params": {name: value}}, workload__count=1)
        return watsapi.simulate(own).tasks.dispatch_s.max()

    assert ends("250ms") == pytest.approx(0.25)
    with pytest.raises(watsapi.WatsapiError, match=f"{name}: 'MB' is not a unit of a time"):
        ends("1MB")
