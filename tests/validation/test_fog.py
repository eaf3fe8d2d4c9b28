"""Fog scenarios over SSH."""

import pytest

import watsapi
from watsapi.platforms.topology import Route
from watsapi.validation.local.lag import is_fog_overloaded

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
TOWN = """
kind = "fog"
duration = "3s"
cloud = { speed = "4000MIPS" }
cloudlets = [{ name = "kiosk", count = 2, speed = "1000MIPS", latency = "15ms", bandwidth = "20Mbps" }]
moves = [{ user = "walker-1", at = "1.05s", to = "kiosk-2" }]

[[users]]
name = "walker"
count = 2
application = "lens"
cloudlet = "kiosk-1"
speed = "500MIPS"
latency = "4ms"
bandwidth = "20Mbps"

[[applications]]
name = "lens"
sensors = [{ name = "camera", every = "100ms", phase = "random" }]
actuators = [{ name = "screen" }]
modules = [{ name = "recogniser", reserves = "300MIPS", state = "1MB" }, { name = "show", runs_on = "device" }]
edges = [
  { source = "camera", target = "recogniser", instructions = "25MI", size = "10kB" },
  { source = "recogniser", target = "show", instructions = "1MI", size = "100B" },
  { source = "show", target = "screen" },
]
loops = [{ name = "look", path = ["camera", "recogniser", "show", "screen"] }]
"""  # noqa: E501
OWN = """
import os, time
from watsapi import Placement

class Wander(Placement):
    def choose(self, instance, nodes):
        self.record(seen=len(nodes))
        return self.rng.choice(nodes)

class Broken(Placement):
    def choose(self, instance, nodes):
        return nodes[int(self.now) * 9]

def shrink(data):
    return data[:7]

def nap(data):
    time.sleep(0.05)
    return data

def one_core(data):
    assert len(os.sched_getaffinity(0)) == 1
    return data

def crash(data):
    raise ValueError("out of film")
"""


@pytest.fixture
def town(write):
    write("own.py", OWN)
    return lambda changes=None: watsapi.load(write("town.toml", TOWN), changes)


@pytest.mark.parametrize("is_cut", [False, True])
def test_an_image_counts_as_traffic_and_crosses_no_failed_link(town, is_cut):
    """The image of 1 MB crosses one link, to the walker's new kiosk."""
    module = "applications.modules.recogniser"
    changes = {f"{module}.container": {"image": "1MB"}, f"{module}.state": 0}
    changes["failures"] = [{"link": ["kiosk-2", "cloud"], "at": 1.2}] * is_cut
    simulated, real = watsapi.simulate(town(changes)), watsapi.validate(town(changes))
    for results in simulated, real:
        assert results.containers.pulled_bytes.sum() == (0 if is_cut else 1e6)
    assert real.runs.network_bytes[0] == pytest.approx(simulated.runs.network_bytes[0], abs=2e5)


def test_a_migration_moves_its_state_and_the_loops_are_compared(town, tmp_path):
    simulated, real = watsapi.simulate(town()), watsapi.validate(town())
    assert real.placement.equals(simulated.placement)
    assert real.runs.network_bytes[0] == pytest.approx(simulated.runs.network_bytes[0], rel=0.03)
    # 1 MB at 20 Mbps holds the instance up for 0.4 s. No loop can beat its links and its computing.
    assert real.loops.delay_s.max() > 0.3
    assert real.loops.delay_s.min() > 0.008 + 0.027
    comparison = watsapi.compare(simulated, real)
    assert comparison.accuracy[0].summary.index.tolist() == ["lens_delay_s", "lens_p95_delay_s"]
    assert "lens: loop delay" in comparison.report(tmp_path / "report.html").read_text()


def test_a_users_file_makes_the_same_placements_in_both_worlds(town):
    failure = {"node": "kiosk-2", "at": "1.5s", "until": "2.2s"}
    scenario = town(
        {"placement": {"policy": "own.py:Wander", "every": "0.6s"}, "failures": [failure]}
    )
    simulated, real = watsapi.simulate(scenario), watsapi.validate(scenario)
    assert simulated.runs.migrations[0] > 4
    assert real.placement.equals(simulated.placement)
    assert real.recorded.equals(simulated.recorded)
    assert real.runs.messages_under_way[0] >= 0


def test_readings_that_a_failed_device_never_takes_are_missed_on_nodes_too(town):
    changes = {"failures": [{"node": "walker", "at": 1}], "duration": 2, "moves": []}
    results = watsapi.validate(town(changes))
    assert (results.table("unfinished.parquet").status == "unsensed").sum() == 2 * 10
    assert results.runs.lens_completion_rate[0] <= 0.5


def test_a_real_node_is_busy_until_it_fails_and_then_draws_nothing(town):
    """The first message would take 100 s. It comes within the first 0.1 s and a little."""
    changes = {"failures": [{"node": "kiosk-1", "at": 1}], "duration": 1.5, "moves": []}
    changes |= {"cloudlets.speed": "0.25MIPS", "placement.policy": "concurrent"}
    results = watsapi.validate(
        town(changes | {"cloudlets.idle_power": 1, "cloudlets.busy_power": 3})
    )
    assert 2 < results.nodes.set_index("node").energy_j["kiosk-1"] <= 3


def test_a_kernel_that_outlasts_its_nodes_pace_gets_a_warning(town):
    changes = {"applications.modules.recogniser.kernel": "own.py:nap", "duration": 0.5}
    with pytest.warns(watsapi.errors.WatsapiWarning, match="nodes fell behind"):
        watsapi.validate(town(changes | {"applications.modules.show.kernel": "own.py:nap"}))


def test_more_messages_than_this_machine_can_carry_get_a_warning(town):
    flood = {"applications.sensors.camera.every": "20us", "duration": 0.4, "moves": []}
    light = {f"applications.edges.{key}": 0 for key in ("size", "instructions")}
    with pytest.warns(watsapi.errors.WatsapiWarning, match="too loaded"):
        watsapi.validate(town(flood | light))


@pytest.mark.parametrize(("size", "is_late"), [(0, True), (100, False)])
def test_a_message_is_late_only_beyond_its_latency_and_its_bytes(size, is_late):
    deliveries = [(0, 0.3, 0.2, size)]
    assert is_fog_overloaded(deliveries, [Route(0, {"wire": 1000})], 2, 0.6) == is_late


def test_a_module_can_be_a_users_function_whose_output_travels_on(town):
    changes = {"applications.modules.recogniser.kernel": "own.py:shrink", "moves": []}
    results = watsapi.validate(town(changes | {"duration": 1}))
    down = results.table("links.parquet").set_index("node").down_bytes["walker-1"]
    assert down in (7 * 9, 7 * 10)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"applications.modules.recogniser.kernel": "own.py:crash"}, "out of film"),
        ({"placement.policy": "own.py:Broken"}, "IndexError"),
    ],
)
def test_a_fault_in_a_users_code_is_named(town, changes, message):
    with pytest.raises(watsapi.WatsapiError, match=message):
        watsapi.validate(town(changes))


def test_calibration_finds_the_figures_that_the_nodes_were_held_to(town):
    calibrated = watsapi.calibrate(town({"duration": 0.6}))
    [kiosks], [run] = calibrated.cloudlets, watsapi.simulate(calibrated).runs.itertuples()
    assert run.lens_delay_s_low <= run.lens_delay_s < run.lens_delay_s_high
    assert len({case.case for case in calibrated.calibration.held_out}) == 4
    assert kiosks.speed == pytest.approx(1e9, rel=0.25)
    assert 0.012 < kiosks.latency < 0.025


def test_an_unpaced_node_that_shares_time_keeps_to_its_stated_cores(town):
    changes = {"applications.modules.recogniser.kernel": "own.py:one_core", "duration": 0.5}
    assert watsapi.validate(town(changes), pacing=False).runs.executions[0] > 0
