"""What fog nodes use and draw, as the records have it and as a policy sees it."""

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")


class Watcher(watsapi.Placement):
    def choose(self, instance, nodes):
        self.record(load=instance.cloudlet.utilization, battery=instance.cloudlet.battery)
        return instance.cloudlet


def node(results, name="cloudlet-1"):
    row = results.nodes.set_index("node").loc[name]
    return row.utilization, row.energy_j


def test_work_counts_while_it_is_done(fog):
    """The first message comes at 0.56 s, and its computing outlasts the run."""
    scenario = fog(cloudlets__speed=0.01, cloudlets__battery=1000, placement__every=50)
    results = watsapi.simulate(scenario, policy=Watcher)
    assert node(results) == pytest.approx((0.9944, 100 + 2 * 99.44))
    seen = results.recorded.iloc[1]
    assert (seen.load, seen.battery) == pytest.approx((49.44 / 50, 1 - (50 + 2 * 49.44) / 1000))


def test_one_busy_core_of_four_draws_a_quarter_of_the_busy_power(fog):
    results = watsapi.simulate(fog(cloudlets__speed=0.01, cloudlets__cores=4), policy="concurrent")
    assert node(results) == pytest.approx((0.9944 / 4, 100 + 2 * 99.44 / 4))


@pytest.mark.parametrize("more", [{}, {"cloudlets__battery": 1e6}, {"failures__until": 200}])
def test_a_node_that_is_down_draws_nothing_and_its_lost_work_counts(fog, more):
    scenario = fog(failures=[{"node": "cloudlet-1", "at": 0.76}], **more)
    results = watsapi.simulate(scenario, policy="concurrent")
    assert node(results) == pytest.approx((0.2 / 100, 0.76 + 2 * 0.2))


@pytest.mark.parametrize("name", ["cloudlet-2", "gateway"])
def test_a_battery_lasts_longer_by_the_time_that_its_node_is_down(fog, name):
    table = "gateways" if name == "gateway" else "cloudlets"
    power = {f"{table}__battery": 30, f"{table}__idle_power": 1, f"{table}__busy_power": 1}
    failures = [{"node": name, "at": 10, "until": 35}, {"node": name, "at": 50, "until": 52}]
    failures.append({"node": name, "at": 60, "until": 70})
    results = watsapi.simulate(fog(failures=failures, **power), policy="cloud-only")
    events = results.table("events.parquet").query(f"subject == '{name}'")
    assert events.event.tolist() == ["failed", "repaired"] * 2 + ["depleted"]
    assert (events.time_s.iloc[-1], *node(results, name)) == pytest.approx((57, 0, 30))


def test_messages_that_follow_their_instance_to_a_node_that_is_down_are_lost(fog):
    """The reading of time 10 is on its way when its user moves to the failed cloudlet."""
    moves = [{"user": "user", "at": 10.4, "to": "cloudlet-2"}]
    scenario = fog(moves=moves, failures=[{"node": "cloudlet-2", "at": 0}])
    run = watsapi.simulate(scenario, policy="concurrent").runs.loc[0]
    assert (run.messages_lost, run.executions) == (9, 10 + 1)


def test_an_instance_can_migrate_before_its_first_message(fog):
    moves = [{"user": "user", "at": 0.1, "to": "cloudlet-2"}]
    scenario = fog(moves=moves, applications__modules__far__state=0, users__speed=1)
    run = watsapi.simulate(scenario, policy="concurrent").runs.loc[0]
    assert (run.migrations, run.messages_delivered) == (1, 30)


@pytest.mark.parametrize("more", [{}, {"cloud__battery": 1e9}])
def test_a_migration_does_not_wait_for_a_message_that_is_still_on_its_way(fog, more):
    """The state leaves at 0.4 s and takes 2.5 s. The computing and the answer then take 0.72 s."""
    moves = [{"user": "user", "at": 0.4, "to": "cloudlet-2"}]
    scenario = fog(moves=moves, cloud__idle_power=1, cloud__busy_power=1, **more)
    assert watsapi.simulate(scenario, policy="concurrent").loops.delay_s[0] == pytest.approx(3.62)


@pytest.mark.filterwarnings("error")
def test_the_busy_power_that_a_battery_needs_gets_no_warning(fog):
    """The device runs no module, so it draws 1 W until its 30 J are gone."""
    power = {"users__battery": 30, "users__idle_power": 1, "users__busy_power": 2}
    idle = fog(**power, applications__modules__near__runs_on="placed")
    assert node(watsapi.simulate(idle), "user") == pytest.approx((0, 30), abs=0.01)


def test_a_battery_that_lasts_changes_no_delay(fog):
    """Readings come faster than the cloudlet serves them, so they queue there."""
    crowded = {"applications__sensors__eye__every": 0.3, "duration": 30, "users__bandwidth": 60}
    power = {"users__battery": 1e9, "users__idle_power": 1, "users__busy_power": 2}
    without, with_one = (watsapi.simulate(fog(**crowded, **more)).loops for more in ({}, power))
    assert without.delay_s.max() > 5
    assert with_one.delay_s.tolist() == without.delay_s.tolist()


def test_a_pass_that_takes_just_its_deadline_is_in_time(fog):
    """The device takes 1 / 4 s, and the way out and back 0.1 s of latency and its bytes each."""
    seconds = 0.01 + 1 / 4 + (0.1 + 0.2) + 5 / 10 + (0.1 + 0.1) + 0.02
    results = watsapi.simulate(fog(applications__loops__see__deadline=seconds))
    assert results.loops.delay_s.tolist() == pytest.approx([seconds] * 10)
    assert results.runs.app_success_rate[0] == 1
