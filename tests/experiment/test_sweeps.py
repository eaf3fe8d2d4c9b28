import gc
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from unittest.mock import Mock

import pandas as pd
import pytest
from scipy import stats

import watsapi
from watsapi import InputError, Policy, RunError
from watsapi.errors import WatsapiWarning
from watsapi.simulation.library import CAN_REWIND
from watsapi.simulation.processes import watchdog

VARIED = {"dist": "exponential", "mean": 1}
HELPER = """
from pathlib import Path

def pick(rng, workers):
    return rng.choice(workers[int(Path(__file__).with_name("first.txt").read_text()) :])
"""
DAWDLER = """
import time
from helper import pick
from watsapi import Policy

class Dawdler(Policy):
    def choose(self, task, workers):
        time.sleep(0.02)
        return pick(self.rng, workers)
"""


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.runs, second.runs)
    pd.testing.assert_frame_equal(first.tasks, second.tasks)


@pytest.fixture
def own_files(write, tmp_path):
    """A scenario with a policy, its package, a data file and a trace, in a folder of their own."""
    write("mine/code/policy.py", DAWDLER)
    write("mine/code/helper/__init__.py", HELPER)
    write("mine/code/helper/first.txt", "1")
    write("mine/data/runs.csv", "arrival_s,flops\n0,1\n0,2\n1,3\n1,1")
    return write(
        "mine/study.toml",
        """
        sites = [{ name = "here", latency = "1ms", bandwidth = "1Mbps" }]
        nodes = [{ name = "n", count = 3, speed = 1 }]
        workload = { trace = "data/runs.csv" }
        [sweep]
        policy = ["code/policy.py:Dawdler"]
        repetitions = 30
        "workload.input" = [0, "1kB"]
        """,
    )


def test_a_dry_run_shows_the_plan_and_writes_nothing(command, tmp_path):
    done = command("simulate", "iotlab-intrasite", "--dry-run", "--out", "results")
    assert "20 cases × 10 repetitions = 200 runs" in done.stdout
    assert "policy: random, round-robin" in done.stdout
    assert "would take about" in done.stdout
    assert not (tmp_path / "results").exists()


def test_repetitions_stop_at_the_first_stage_whose_interval_is_narrow_enough(scenario, tmp_path):
    noisy = scenario(workload__flops=VARIED, workload__count=20)
    makespans = watsapi.simulate(noisy, precision=0.1, out=tmp_path / "out").runs.makespan_s

    def width(count):
        return makespans[:count].sem() * stats.t.ppf(0.975, count - 1) / makespans[:count].mean()

    stages = [5, 8, 12, 18, 27, 41, 62, 93]
    assert len(makespans) == next(count for count in stages if width(count) <= 0.1) > 5
    assert len(watsapi.simulate(noisy, precision=0.1, out=tmp_path / "out").runs) == len(makespans)


def test_a_precision_out_of_reach_is_reported(scenario):
    with pytest.warns(WatsapiWarning, match="After 6 repetitions"):
        watsapi.simulate(scenario(workload__flops=VARIED), precision=0.001, repetitions=6)


class Endless(Policy):
    def choose(self, task, workers):
        while len(workers) == 2:
            time.sleep(0.01)
        return workers[0]


@pytest.mark.parametrize(("timeout", "message"), [(None, "time.sleep"), ("1s", "--timeout allows")])
def test_an_endless_run_fails_and_the_others_go_on(
    scenario, tmp_path, monkeypatch, timeout, message
):
    monkeypatch.setattr(watchdog, "STUCK_AFTER_S", 1)
    options = {"policy": Endless, "workers": [2, 1], "timeout": timeout}
    with pytest.raises(RunError, match=message):
        watsapi.simulate(scenario(), out=tmp_path / "out", **options)
    assert watsapi.Results(tmp_path / "out").runs.status.tolist() == ["failed", "completed"]


def test_after_kill_9_the_same_command_gives_what_an_unbroken_sweep_does(
    own_files, tmp_path, command
):
    line = ["simulate", own_files, "--out", tmp_path / "out", "--jobs", "1"]
    with subprocess.Popen([sys.executable, "-m", "watsapi", *line]) as process:
        wait_until((tmp_path / "out/runs.csv").exists)
        process.kill()
    assert 0 < len(watsapi.Results(tmp_path / "out").runs) < 60
    assert command(*line[:-1], "8").returncode == 0
    assert_same(watsapi.Results(tmp_path / "out"), watsapi.simulate(own_files, jobs=8))


def test_after_a_full_disk_the_same_command_finishes(scenario, tmp_path):
    sweep, out = scenario(workload__flops=VARIED), tmp_path / "out"
    watsapi.simulate(sweep, repetitions=2, out=out)
    (out / "tasks.parquet/.runs-0000002.parquet.draft").symlink_to("/dev/full")
    with pytest.raises(RunError, match="No space left"):
        watsapi.simulate(sweep, repetitions=4, out=out)
    assert_same(
        watsapi.simulate(sweep, repetitions=4, out=out), watsapi.simulate(sweep, repetitions=4)
    )


def test_a_results_folder_alone_is_enough_to_run_it_again(own_files, tmp_path, command):
    first = watsapi.simulate(own_files, repetitions=2, out=tmp_path / "first")
    shutil.rmtree(own_files.parent)
    assert command("simulate", "first", "--out", "again").returncode == 0
    assert_same(first, watsapi.Results(tmp_path / "again"))


def test_a_dask_cluster_that_loses_a_worker_gives_what_a_local_sweep_does(own_files, tmp_path):
    import distributed

    local, elsewhere = watsapi.simulate(own_files, jobs=8), tmp_path / "elsewhere"
    elsewhere.mkdir()
    with ExitStack() as stack:
        settings = {
            "n_workers": 0,
            "host": "127.0.0.1",
            "protocol": "tcp",
            "dashboard_address": None,
        }
        address = stack.enter_context(distributed.LocalCluster(**settings)).scheduler_address
        client = stack.enter_context(distributed.Client(address))

        def start(*arguments, **options):
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", *arguments], **options)
            )
            stack.callback(process.kill)
            return process

        worker = ["distributed.cli.dask_worker", address, "--nthreads=1", "--host=127.0.0.1"]
        worker += ["--no-nanny", "--no-dashboard"]
        quiet = {"cwd": elsewhere, "stderr": subprocess.DEVNULL}
        workers = {}
        for name in "ab":
            (elsewhere / name).mkdir()
            variables = os.environ | {"TMPDIR": str(elsewhere / name)}
            workers[name] = start(*worker, **quiet, env=variables)
        client.wait_for_workers(2)
        sweep = start(
            "watsapi", "simulate", own_files, "--dask", address, "--out", tmp_path / "out"
        )
        wait_until(lambda: any(elsewhere.glob("*/watsapi-*/files/policy.py")))
        busy = next(elsewhere.glob("*/watsapi-*/files")).parent.parent.name
        shutil.rmtree(own_files.parent)  # The workers can only have what was shipped.
        workers[busy].kill()
        assert sweep.poll() is None
        assert sweep.wait() == 0
    assert_same(watsapi.Results(tmp_path / "out"), local)


def test_an_address_with_no_dask_scheduler_is_refused(scenario):
    with pytest.raises(InputError, match="no scheduler answers"):
        watsapi.simulate(scenario(), dask="nonsense://127.0.0.1")


def test_any_thread_can_simulate(scenario):
    here = watsapi.simulate(scenario())
    with ThreadPoolExecutor(1) as pool:
        assert_same(pool.submit(watsapi.simulate, scenario()).result(), here)


@pytest.mark.skipif(not CAN_REWIND, reason="runs share no process after SimGrid 4.1")
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        (
            "iotlab-intersite",
            {"sweep.workers": [3, 10], "sweep.scheduler.dispatch": ["rounds", "eager"]},
        ),
        (
            "dew-walk",
            {"mobility.speed": [5, 20], "scheduler.resubmit": 1, "nodes.works_offline": True},
        ),
        ("cloud-constrained", {"failures": [{"node": "large-io-1", "at": 1}]}),
    ],
)
def test_runs_that_share_a_process_equal_those_that_have_their_own(name, changes, monkeypatch):
    options = {"repetitions": 3, "set": changes | {"workload.count": 50}}
    alone = watsapi.simulate(name, jobs=8, **options)
    monkeypatch.setattr(os, "fork", fork := Mock(wraps=os.fork))
    shared = watsapi.simulate(name, jobs=1, **options)
    assert fork.call_count < len(shared.runs) / 2
    assert shared.runs.equals(alone.runs)
    assert shared.tasks.equals(alone.tasks)


def test_a_run_leaves_its_parents_garbage_alone(scenario, tmp_path):
    class Litter:
        def __del__(self):
            (tmp_path / f"collected-by-{os.getpid()}").touch()

    class Tidy(Policy):
        def choose(self, task, workers):
            heap.clear()
            gc.collect()
            return workers[0]

    heap = [Litter()]
    heap[0].cycle = heap[0]
    watsapi.simulate(scenario(), policy=Tidy)
    assert not list(tmp_path.glob("collected-by-*"))


def test_a_users_class_starts_afresh_in_every_run(scenario):
    class Counting(Policy):
        calls = 0

        def choose(self, task, workers):
            Counting.calls += 1
            return workers[Counting.calls > 4]

    tasks = watsapi.simulate(scenario(), policy=Counting, repetitions=16, jobs=1).tasks
    assert set(tasks.worker) == {"n-1"}
