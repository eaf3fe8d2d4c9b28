"""Calibration from logs tests itself, and says what a log cannot show."""

import json

import numpy as np
import pandas as pd
import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
LAB = {
    "sites": [{"name": "lab", "latency": 0, "bandwidth": "100Mbps"}],
    "nodes": [{"name": "n", "speed": "1Gf"}],
    "workload": {"count": 10, "flops": "1Gf"},
}
VARIED = {"dist": "uniform", "min": "0.2Gf", "max": "3.8Gf"}


@pytest.fixture
def calibrated(tmp_path):
    """Calibrate a changed `LAB` on a log with some columns. Return it, and its file's text."""

    def calibrated(changes, **columns):
        stated, out = watsapi.load(LAB, changes), tmp_path / "calibrated.toml"
        pd.DataFrame({"worker": "n", **columns}).to_csv(log := tmp_path / "log.csv", index=False)
        real = watsapi.import_log(log, scenario=stated, policy="round-robin", out=tmp_path / "real")
        return watsapi.calibrate(stated, results=real, out=out), out.read_text()

    return calibrated


def back_to_back(seconds):
    return {"start_s": np.cumsum(seconds) - seconds, "finish_s": np.cumsum(seconds)}


def test_each_case_is_predicted_from_the_others_alone(calibrated):
    """Tasks take 1 s in batches of 4 and of 8, and 3 s in a batch of 12."""
    runs = [back_to_back(np.full(count, pace)) for count, pace in ((4, 1.0), (8, 1.0), (12, 3.0))]
    log = pd.concat(pd.DataFrame(run).assign(run=number) for number, run in enumerate(runs))
    found, text = calibrated({}, flops=1e9, **log.reset_index(drop=True))
    assert found.nodes[0].speed == pytest.approx(0.5e9)
    assert np.ravel(found.calibration.pairs("makespan_s")[2]) == pytest.approx([12, 36])
    assert "By 3 held-out cases" in text


def test_repeats_of_one_case_give_no_interval(calibrated):
    flops = np.random.default_rng(1).uniform(0.2e9, 3.8e9, (5, 30))
    times = {
        k: np.concatenate([back_to_back(f / 1e9)[k] for f in flops]) for k in back_to_back([1])
    }
    found, text = calibrated({}, run=np.repeat(range(5), 30), flops=flops.ravel(), **times)
    assert "from 5 recorded runs of 1 case" in text
    assert "2 more cases" in text
    assert watsapi.simulate(found).runs.makespan_s_low.isna().all()


def test_makespans_of_four_workflows_give_both_an_overhead_and_a_delay(write, tmp_path):
    """A fan of `width` jobs of 1 s, and then a chain, on two cores."""
    cluster = watsapi.load(LAB, {"nodes.cores": 2, "scheduler.policy": "edf"})
    logs = []
    for width, depth in (2, 6), (20, 1), (8, 3), (12, 5):
        fan = [{"name": f"f{i}", "runtime": 1} for i in range(width)]
        above = [[job["name"] for job in fan], *([f"c{i}"] for i in range(depth))]
        chain = [{"name": f"c{i}", "runtime": 1, "parents": above[i]} for i in range(depth)]
        makespan = 7 + width / 2 * (1 + 2) + depth * (7 + 2 + 1)
        run = {"workflow": {"makespan": makespan, "jobs": fan + chain}}
        log = write(f"{width}.json", json.dumps(run))
        logs.append(
            watsapi.import_log(log, scenario=cluster, policy="edf", out=log.with_suffix(""))
        )
    found = watsapi.calibrate(cluster, results=logs)
    assert (found.scheduler.delay, found.nodes[0].overhead) == pytest.approx((7, 2), rel=0.01)
    for simulated, real in found.calibration.pairs("workflow_makespan_s"):
        assert simulated == pytest.approx(real, rel=0.01)
    assert found.calibration.seen["workflow_tasks"] == [8, 21]


def test_tasks_that_wait_for_an_idle_worker_show_a_delay(calibrated):
    arrivals = np.cumsum(np.random.default_rng(2).uniform(2, 5, 20))
    times = {"arrival_s": arrivals, "start_s": arrivals + 3, "finish_s": arrivals + 4}
    found, _ = calibrated({}, flops=1e9, **times)
    assert (found.scheduler.delay, found.scheduler.overhead) == pytest.approx((3, 0), abs=0.01)


@pytest.mark.parametrize("noise", [0, 0.8])
def test_without_flops_only_the_spread_beyond_the_workloads_own_is_noise(calibrated, noise):
    rng, sigma = np.random.default_rng(3), np.sqrt(np.log1p(noise**2))
    seconds = rng.uniform(0.2, 3.8, 1000) * rng.lognormal(-(sigma**2) / 2, sigma, 1000)
    found, _ = calibrated({"workload.flops": VARIED}, **back_to_back(seconds))
    assert found.noise.task == pytest.approx(noise, rel=0.15)
    assert found.nodes[0].speed == pytest.approx(2e9 / seconds.mean(), rel=0.04)
    assert found.nodes[0].overhead == pytest.approx(0, abs=1e-6)


def test_without_arrivals_the_gaps_of_a_random_stream_are_no_overhead(calibrated):
    starts = np.cumsum(1 + np.random.default_rng(4).exponential(4, 60))
    stream = {"workload.arrival": "poisson", "workload.rate": 0.2}
    found, text = calibrated(stream, start_s=starts, finish_s=starts + 1)
    assert (found.scheduler, found.nodes[0].overhead) == (None, 0)
    assert "lacks the arrival_s" in text


@pytest.mark.parametrize("stated", ["1Gf", "4Gf"])
def test_whole_seconds_still_give_the_speed_of_shorter_tasks(calibrated, stated):
    """Of tasks that take 0.25 s, one in four spans a tick."""
    starts = 5 * np.arange(800) + np.tile([0.1, 0.35, 0.6, 0.85], 200)
    times = {"arrival_s": starts // 1, "start_s": starts // 1, "finish_s": (starts + 0.25) // 1}
    found, text = calibrated({"nodes.speed": stated}, flops=1e9, **times)
    assert found.nodes[0].speed == pytest.approx(4e9, rel=0.07)
    assert (found.noise.task, found.scheduler) == (0, None)
    assert "resolution of 1 s" in text


def test_a_clock_that_shows_no_task_at_all_leaves_the_speed(calibrated):
    ticks = 60.0 * np.arange(1, 11)
    found, text = calibrated({}, flops=1e9, arrival_s=ticks, start_s=ticks, finish_s=ticks)
    assert found.nodes[0].speed == 1e9
    assert "Speeds therefore stay as stated" in text


def test_a_slow_link_is_told_from_an_overhead_only_if_tasks_differ(calibrated, tmp_path):
    """An input of 20 MB takes 8 s at 20 Mbit/s."""
    starts, data = 8.0 * np.arange(1, 21), {"workload.input": "20MB"}
    with pytest.warns(match=r"cannot tell sites\.lab\.bandwidth from nodes\.overhead"):
        calibrated(data, flops=1e9, start_s=starts, finish_s=starts + 1)
    (tmp_path / "real").rename(tmp_path / "earlier")
    seconds, sizes = np.random.default_rng(5).uniform([1, 10e6], [6, 30e6], (20, 2)).T
    starts = np.cumsum(sizes / 1e6)
    times = {"start_s": starts, "finish_s": starts + seconds}
    found, text = calibrated(data, flops=seconds * 1e9, input_bytes=sizes, **times)
    assert (found.sites[0].bandwidth, found.nodes[0].overhead) == pytest.approx((1e6, 0), rel=0.01)
    assert "cannot tell" not in text


def test_a_log_of_three_sizes_is_compared_as_three_cases(calibrated, tmp_path):
    runs = {count: back_to_back(np.full(count, 2.5)) for count in (2, 3, 4)}
    log = pd.concat(pd.DataFrame(run).assign(run=count) for count, run in runs.items())
    found, _ = calibrated({"workload.count": 3}, **log.reset_index(drop=True))
    predicted = watsapi.simulate(found, set={"sweep.workload.count": [2, 3, 4, 5]})
    [accuracy] = watsapi.compare(predicted, tmp_path / "real", replay=False).accuracy
    assert accuracy.cases.real_makespan_s.tolist() == [5, 7.5, 10]
    assert "hold 3 of 3 real runs" in accuracy.headline[-1]


def test_a_groups_size_can_be_swept_before_and_after_calibration():
    sweep = {"sweep.nodes.count": [1, 2, 3], "nodes.speed": 2e9}
    stated = watsapi.load(LAB, {"nodes.count": 2})
    found = watsapi.calibrate(stated, results=watsapi.simulate(stated, set=sweep))
    assert watsapi.simulate(found, set={"nodes.count": 5}).runs.makespan_s[0] == pytest.approx(1)


def test_waits_that_rest_on_a_stated_rate_are_doubted(calibrated):
    starts, stream = 10.0 * np.arange(20), {"workload.arrival": "periodic", "workload.rate": 0.2}
    with pytest.warns(match="only if the tasks really arrived as the scenario says"):
        found, _ = calibrated(stream, start_s=starts, finish_s=starts + 2.5)
    assert found.calibration.seen["load"] == pytest.approx([0.25, 0.25])


def test_a_fog_is_tested_on_recorded_runs():
    short = watsapi.load("fog-rush-hour", {"duration": 1.5, "sweep": {}})
    policies = ["nearest-fit", "cloud-only", "fcfs"]
    real = watsapi.simulate(short, policy=policies, set={"gateways.latency": "150ms"})
    found = watsapi.calibrate(short, results=real)
    assert found.calibration.cases == 3
    [judge, *_] = real.manifest["judged_by"]
    assert watsapi.simulate(found).runs[f"{judge}_high"].notna().all()
