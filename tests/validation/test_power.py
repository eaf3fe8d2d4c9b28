"""Speeds and sleep on real nodes, and a stand-in for a meter."""

import pytest

import watsapi
from watsapi.validation.node.meter import MeterError, unwrapped

approx = pytest.approx
pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
NODE = {"name": "n", "speed": 10, "idle_power": 1, "busy_power": 9}
HALVING = """
from watsapi import Policy

class Halving(Policy):
    def choose(self, task, workers):
        self.record(is_on=workers[0].is_on)
        self.wake_at(self.now + 0.5)
        return workers[0]

    def on_timer(self):
        self.set_speed(self.all_workers()[0], 5)
"""
KERNEL = """
import time

def work(data):
    time.sleep(0.05)
    with open({tally!r}, "a") as file:
        file.write("x")
    return b""
"""


def test_a_node_acts_out_its_speed_and_its_sleep(scenario, write):
    """5 flop go at 10 flop/s and 5 at half that. It sleeps at 2 s, and boots from 3 to 3.5 s."""
    node = NODE | {"min_speed": 1, "sleep_after": 0.5, "boot_time": 0.5}
    work = {"count": 2, "flops": 10, "arrival": "periodic", "rate": 1 / 3}
    own, policy = scenario(nodes=[node], workload=work, horizon=6.5), write("p.py", HALVING)
    real, model = (
        run(own, policy=f"{policy}:Halving") for run in (watsapi.validate, watsapi.simulate)
    )
    assert model.tasks.finish_s.tolist() == approx([1.5, 5.5])
    assert real.tasks.finish_s.tolist() == approx([1.5, 5.5], abs=0.25)
    assert real.recorded.is_on.tolist() == [True, False]
    assert real.runs.energy_j[0] == approx(model.runs.energy_j[0], rel=0.12)
    assert real.runs.power[0] == "replayed"
    assert "Speeds were paced and sleep was replayed" in " ".join(watsapi.compare(real).notes)


def test_real_work_is_stretched_by_a_lower_speed(scenario, write, tmp_path):
    kernel = write("k.py", KERNEL.format(tally=str(tmp_path / "tally")))
    slow = NODE | {"min_speed": 2, "governor": "powersave"}
    own = scenario(nodes=[slow], workload={"count": 5, "flops": 1, "kernel": f"{kernel}:work"})
    tasks = watsapi.validate(own, pacing=False).tasks
    assert 5 * 0.05 <= (tasks.finish_s - tasks.start_s).min() < 0.4


def test_a_meter_gives_energy_its_error_and_both_powers(scenario, write, lab, tmp_path):
    """The stand-in draws 5 W, and 1 J for each task of 0.05 s. It wraps round at 40 J."""
    tally = write("tally", "")
    sums = f"t=$(date +%s.%N) n=$(wc -c < {tally})"
    meter = f"{sums}; awk -v t=$t -v n=$n 'BEGIN {{ print (5 * t + n) % 40, 40 }}'"
    nodes = lab.inventory(lab.openssh().ssh, names=["boss", "n"], changes={"n": {"meter": meter}})
    kernel = write("k.py", KERNEL.format(tally=str(tally)))
    own = scenario(
        nodes=[NODE | {"idle_power": 10, "busy_power": 50}],
        workload={"count": 40, "flops": 0.5, "kernel": f"{kernel}:work"},
        horizon=6,
    )
    real = watsapi.validate(own, testbed=nodes)
    assert real.runs.metered_j[0] == real.runs.energy_j[0] == approx(5 * 6 + 40, rel=0.08)
    [accuracy] = watsapi.compare(watsapi.simulate(own), real, replay=False).accuracy
    assert accuracy.cases.energy_error[0] == approx(1, abs=0.2)
    for options in {"results": real}, {"testbed": nodes, "hold_out": False, "repetitions": 1}:
        [node] = watsapi.calibrate(own, **options).nodes
        assert (node.idle_power, node.busy_power) == approx((5, 25), rel=0.25)


def test_a_meter_that_prints_no_number_is_named(scenario, lab):
    nodes = lab.inventory(lab.openssh().ssh, changes={"n-2": {"meter": "echo 12 W"}})
    with pytest.raises(watsapi.WatsapiError, match=r"n-2.*meter: it printed '12 W'"):
        watsapi.validate(scenario(), testbed=nodes)


def test_a_counter_without_a_range_goes_on_at_its_pace_over_a_wrap():
    readings = [(0, 70, 0), (1, 90, 0), (2, 10, 0), (3, 30, 0)]
    assert unwrapped(readings) == [(0, 0), (1, 20), (2, 40), (3, 60)]
    with pytest.raises(MeterError, match="keeps falling"):
        unwrapped([(time, -time, 0) for time in range(4)])


def test_the_work_of_a_lost_attempt_counts_on_nodes_too(scenario, write):
    """The low task runs from 0 to 0.5 s and from 1 s until its node fails at 2 s."""
    write("tasks.csv", "arrival_s,flops,priority\n0,100,0\n0.5,5,1")
    work = {"trace": "tasks.csv", "columns": {"priority": "priority"}}
    node = NODE | {"queue": "priority", "preempt": True}
    own = scenario(nodes=[node], workload=work, failures=[{"node": "n", "at": 2}])
    real = watsapi.validate(own)
    assert real.tasks.status.tolist() == ["worker_died", "completed"]
    assert real.tasks.paused_s[0] == approx(0.5, abs=0.2)
    assert (real.runs.wasted_flops[0], real.runs.energy_j[0]) == approx((15, 18), rel=0.2)


def test_a_device_idles_through_a_cold_start_and_pays_for_its_pull(scenario):
    """It receives for 0.5 s at 4 W, and computes for 0.5 s at 8 W above idle."""
    radio = {"levels": [{"signal": -50, "bandwidth": 1e6}], "receive_power": 4}
    work = {"count": 1, "flops": 5, "origin": "n", "container": {"image": 5e5, "start": 1}}
    own = scenario(nodes=[NODE | {"battery": 1e3, "signal": -50}], radio=radio, workload=work)
    real = watsapi.validate(own)
    [energy], seconds = real.energy.itertuples(), real.runs.window_s[0]
    assert (energy.network_j, energy.computing_j) == approx((2, 4), rel=0.2)
    assert energy.idle_j == approx(seconds, abs=1)


@pytest.mark.parametrize("run", [watsapi.simulate, watsapi.validate])
def test_an_input_that_is_cut_off_pays_for_its_time_on_the_air(scenario, run):
    """The first of two inputs, of 2 s each, has been sent at 2 W for a second."""
    own = scenario(
        radio={"levels": [{"signal": -50, "bandwidth": 1e5}], "transmit_power": 2},
        nodes=[NODE | {"name": "phone", "signal": -50}, NODE | {"tier": "edge", "wired": True}],
        scheduler={"at": "origin", "policy": "nearest-edge"},
        workload={"origin": "phone", "count": 2, "flops": 1, "input": 2e5},
        failures=[{"node": "n", "at": 1}],
    )
    assert run(own).energy.network_j.sum() == approx(2, rel=0.25)
