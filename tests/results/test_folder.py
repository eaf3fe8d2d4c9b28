import fcntl
import json
import os

import pandas as pd
import pytest

import watsapi
from watsapi import InputError

POLICY = """\
from watsapi import Policy
from helper import WHICH

class Mine(Policy):
    def choose(self, task, workers):
        return workers[WHICH]
"""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_folder_opens_with_pandas_and_holds_what_made_it(scenario, write, out):
    write("mine.py", POLICY)
    write("helper.py", "WHICH = 0")
    trace = write("runs.csv", "arrival_s,flops\n0,1\n")
    mine = scenario(scheduler__policy="mine.py:Mine", workload={"trace": "runs.csv"})
    watsapi.simulate(mine, out=out)
    manifest = json.loads((out / "manifest.json").read_text())
    assert (manifest["format"], manifest["seeds"]) == (1, [1])
    assert all(manifest["versions"][name] for name in ("watsapi", "simgrid", "python"))
    assert manifest["copies"] == ["helper.py", "mine.py", "other-1/runs.csv"]
    assert (out / "mine.py").read_text() == POLICY
    assert (out / manifest["files"]["runs.csv"]["copy"]).read_text() == trace.read_text()
    assert pd.read_csv(out / "runs.csv").source.tolist() == ["simulated"]
    assert " ".join(pd.read_parquet(out / "tasks.parquet")) == (
        "run_id task attempt scheduler worker status flops input_bytes output_bytes deadline_s "
        "arrival_s dispatch_s delivered_s start_s finish_s return_s end_s "
        "origin application kind tier workflow name priority share paused_s cores is_copy "
        "cold pull_s cold_start_s"
    )


def test_more_repetitions_carry_on_from_the_runs_already_made(scenario, out):
    watsapi.simulate(scenario(), policy="random", repetitions=2, out=out)
    [part] = (out / "tasks.parquet").glob("runs-0000000*")
    written = part.stat().st_mtime_ns
    resumed = watsapi.simulate(scenario(), policy="random", repetitions=5, out=out)
    unbroken = watsapi.simulate(scenario(), policy="random", repetitions=5)
    assert part.stat().st_mtime_ns == written
    pd.testing.assert_frame_equal(resumed.runs, unbroken.runs)
    pd.testing.assert_frame_equal(resumed.tasks, unbroken.tasks)


def test_another_experiment_is_refused_unless_it_may_overwrite(scenario, out):
    watsapi.simulate(scenario(), repetitions=3, out=out)
    (out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="another experiment, which differs in workload"):
        watsapi.simulate(scenario(workload__count=2), repetitions=3, out=out)
    assert len(watsapi.Results(out).tasks) == 12
    watsapi.simulate(scenario(workload__count=2), out=out, overwrite=True)
    assert len(pd.read_parquet(out / "tasks.parquet")) == 2
    assert (out / "notes.txt").read_text() == "mine"


def test_an_edited_policy_is_another_experiment_and_takes_effect(scenario, write, out):
    write("mine.py", POLICY)
    write("helper.py", "WHICH = 0")
    mine = scenario(scheduler__policy="mine.py:Mine")
    watsapi.simulate(mine, out=out)
    write("helper.py", "WHICH = 1")
    with pytest.raises(InputError, match="differs in files"):
        watsapi.simulate(mine, out=out)
    assert set(watsapi.simulate(mine).tasks.worker) == {"n-2"}


def test_a_folder_of_other_files_is_left_alone(scenario, tmp_path):
    with pytest.raises(InputError, match="holds other files"):
        watsapi.simulate(scenario(), out=tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["plain.toml"]


def test_two_commands_cannot_write_one_folder(scenario, out):
    out.mkdir()
    held = os.open(out, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    with pytest.raises(InputError, match="another command is writing"):
        watsapi.simulate(scenario(), out=out)
    os.close(held)


def test_a_newer_format_asks_for_an_upgrade(write):
    with pytest.raises(InputError, match=r"has format 2\. Upgrade"):
        watsapi.Results(write("new/manifest.json", '{"format": 2}').parent)
