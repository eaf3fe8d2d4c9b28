import math

import pandas as pd
import pytest

import watsapi
from watsapi import InputError
from watsapi.analysis.probes.probe import Probe
from watsapi.validation.calibration import network
from watsapi.validation.calibration.overheads import overheads
from watsapi.validation.calibration.speeds import noise, speeds

QUICKLY = {"repetitions": 1, "hold_out": False}
TWO_SITES = {
    "sites": [{"name": name, "latency": "1ms", "bandwidth": "1MBps"} for name in ("a", "b")],
    "links": [{"between": ["a", "b"], "latency": "1ms", "bandwidth": "1GBps"}],
    "nodes": [{"name": site, "site": site, "count": 2, "speed": 10} for site in "ab"],
    "scheduler": {"site": "a"},
}


def probe_of(column, routes):
    table = pd.DataFrame([(*pair, value) for pair, value in routes.items()])
    table.columns = ["from_site", "to_site", column]
    return Probe("measured", table, table, pd.DataFrame())


def test_a_links_latency_is_what_its_sites_do_not_explain(scenario):
    probe = probe_of("round_trip_s", {"aa": 0.004, "bb": 0.008, "ab": 0.026})
    assert network.latencies(scenario(**TWO_SITES), probe) == pytest.approx(
        {"sites.0.latency": 0.002, "sites.1.latency": 0.004, "links.0.latency": 0.010}, rel=1e-3
    )


@pytest.mark.parametrize(("across", "link"), [(100, 100), (900, 1e9)])
def test_a_link_is_blamed_only_for_a_route_slower_than_its_sites(scenario, across, link):
    probe = probe_of("bandwidth_Bps", {"aa": 1000, "bb": 900, "ab": across})
    found = network.bandwidths(scenario(**TWO_SITES), probe)
    assert found == {"sites.0.bandwidth": 1000, "sites.1.bandwidth": 900, "links.0.bandwidth": link}


def test_overheads_are_found_net_of_transfers(scenario):
    known = scenario(
        **TWO_SITES,
        scheduler__dispatch="rounds",
        scheduler__overhead=0.03,
        scheduler__wait_for_ack=True,
        workload={"count": 20, "flops": 5, "input": "50kB", "output": "10kB"},
    )
    tasks = watsapi.simulate(known).tasks
    ends = {"from_node": "scheduler", "from_site": "a", "node": tasks.worker}
    attempts = tasks.assign(**ends, site=tasks.worker.str[0], scheduler=0)
    assert overheads(known, attempts) == pytest.approx(
        {"scheduler.overhead": 0.03, "links.0.overhead": 0}, abs=1e-6
    )


def test_an_untimed_node_is_as_far_off_as_its_group(scenario):
    samples = pd.DataFrame({"node": ["a-1", "b-1"], "flops": 10, "seconds": [2, 0.5]})
    found = speeds(scenario(**TWO_SITES), samples)
    assert found == {"nodes.0.speed": [5, 5], "nodes.1.speed": [20, 20]}


def test_noise_is_split_between_tasks_and_runs():
    seconds = [0.7, 0.9, 1.1, 1.3]
    attempts = pd.DataFrame({"run_id": [0, 0, 1, 1], "node": "n", "flops": 1, "seconds": seconds})
    assert noise(attempts) == pytest.approx(
        {"noise.task": math.sqrt(0.02), "noise.run": math.sqrt(0.08 - 0.02 / 2)}
    )


def test_a_probe_sees_no_less_than_the_emulated_delay(scenario):
    far = scenario(**TWO_SITES, links__latency="20ms", workload__flops=0.1)
    probe = watsapi.probe(far, duration=0)
    least = probe.round_trips.groupby(["from_site", "to_site"]).round_trip_s.min()
    assert least["a", "b"] >= 0.042
    assert (probe.speeds.speed_flops <= 10).all()
    assert probe.source == "emulated"


def test_calibration_finds_the_flops_of_a_users_own_work(scenario, write, tmp_path):
    write("wait.py", "import time\ndef run(data):\n    time.sleep(float(data))\n    return data")
    write("in/short", "0.01")
    write("in/tall", "0.2")
    work = {"kernel": "wait.py:run", "inputs": "in"}
    unknown = scenario(workload=work, nodes__speed=100, sites__bandwidth="10MBps")
    with pytest.raises(InputError, match="watsapi calibrate"):
        watsapi.simulate(unknown)
    watsapi.calibrate(unknown, out=tmp_path / "elsewhere/calibrated.toml", **QUICKLY)
    tasks = watsapi.simulate(tmp_path / "elsewhere/calibrated.toml").tasks
    assert (tasks.flops >= [1, 20]).all()
    assert tasks.output_bytes.tolist() == [4, 3]


def test_calibration_overwrites_only_its_own_file(scenario, write):
    mine = write("mine.toml", "name = 'mine'")
    with pytest.raises(InputError, match="not an earlier calibration"):
        watsapi.calibrate(scenario(), out=mine)
    assert mine.read_text() == "name = 'mine'"
