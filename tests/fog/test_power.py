"""Power and money in a fog. Its cloudlet gets 5 instructions 0.55 s after each tenth second."""

import pytest

import watsapi
from watsapi import Placement

approx = pytest.approx
pytestmark = pytest.mark.filterwarnings("ignore:.*far.state")
LEVELS = [{"speed": 5, "busy_power": 1.5}]


def first_cloudlet(results):
    return results.energy.set_index("node").loc["cloudlet-1"]


def test_a_message_boots_a_cloudlet_that_has_slept(fog):
    plain = watsapi.simulate(fog())
    sleepy = watsapi.simulate(fog(cloudlets__sleep_after=2, cloudlets__boot_time=1))
    assert (sleepy.loops.delay_s - plain.loops.delay_s).tolist() == approx([0] + [1] * 9)
    used = first_cloudlet(sleepy)
    assert (used.computing_j, used.booting_j, used.idle_j) == approx((10, 9 * 3, 0.56 + 10 * 2.5))


def test_a_placement_sets_speeds_and_switches_nodes_off(fog):
    class Thrifty(Placement):
        def choose(self, instance, nodes):
            self.set_speed(nodes[0], 1)
            self.switch_off(next(node for node in nodes[1:] if node.kind == "cloudlet"))
            self.record(speed=nodes[0].speed, carbon=nodes[0].carbon_at(50))
            return nodes[0]

    results = watsapi.simulate(fog(cloudlets__levels=LEVELS, cloudlets__carbon=36), policy=Thrifty)
    assert results.recorded.iloc[0][["speed", "carbon"]].tolist() == [5, 36]
    assert results.runs.loc[0, ["energy_j", "carbon_g"]].tolist() == approx([105, 105e-5])


def test_cost_has_its_parts(fog, write):
    """Electricity costs 1 a joule from 50 s on, when the cloudlets draw 2 × 50 J and 5 J more."""
    write("price.csv", "time_s,price\n0,0\n50,3600000\n")
    keys = {"cloudlets.price": 3, "cloudlets.rent": 0.5, "cloudlets.electricity_price": "price.csv"}
    run = watsapi.simulate(fog(**keys, users__price_per_gb=1e7)).runs.iloc[0]
    parts = [run.computing_cost, run.rent_cost, run.electricity_cost, run.traffic_cost]
    assert [*parts, run.cost] == approx([15, 100, 105, 3, 223])


def test_a_link_adds_its_energy(fog):
    assert watsapi.simulate(fog(users__joules_per_gb=1e8)).runs.energy_j[0] == approx(210 + 30)


def test_a_failure_that_outlasts_an_empty_battery_is_among_the_events(fog, write):
    write("sun.csv", "time_s,watts\n0,0\n50,2\n")
    failures = [{"node": "cloudlet-2", "at": 30, "until": 70}]
    scenario = fog(cloudlets__battery=20, cloudlets__solar="sun.csv", failures=failures)
    events = watsapi.simulate(scenario).table("events.parquet").query("subject == 'cloudlet-2'")
    assert events.event.tolist() == ["depleted", "recharged", "failed", "repaired"]
    assert events.time_s.tolist() == approx([20, 51, 51, 70], abs=0.01)


def test_the_sun_brings_an_empty_cloudlet_back(fog, write):
    """The idle one lasts for 20 s. From 50 s on, 2 W give it 2 J in a second."""
    write("sun.csv", "time_s,watts\n0,0\n50,2\n")
    results = watsapi.simulate(fog(cloudlets__battery=20, cloudlets__solar="sun.csv"))
    events = results.table("events.parquet").query("subject == 'cloudlet-2'")
    assert events.event.tolist() == ["depleted", "recharged"]
    assert events.time_s.tolist() == approx([20, 51], abs=0.01)
    own = results.power.query("node == 'cloudlet-2'")
    assert 20 + (own.solar_watts - own.watts) @ own.duration_s == approx(20 * own.charge.iloc[-1])


def test_a_battery_that_the_sun_has_charged_runs_empty_again(fog):
    """It lasts 10 s at a net 1 W. Then it charges 1 J in a second, and uses that in the next."""
    power = {"solar": 1, "battery": 10, "idle_power": 2, "busy_power": 2}
    rows = watsapi.simulate(fog(**{f"users__{key}": value for key, value in power.items()})).power
    assert rows.query("node == 'user' and state == 'down'").duration_s.sum() == approx(45, abs=0.6)
