"""Nothing that has been run is lost, and damage to a folder never passes for a result."""

import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import watsapi
from watsapi import InputError
from watsapi.errors import WatsapiWarning


@pytest.fixture
def make(scenario, tmp_path):
    on_batteries = scenario(nodes__battery=100, nodes__idle_power=1, nodes__busy_power=2)
    return lambda **more: watsapi.simulate(on_batteries, out=tmp_path / "o", repetitions=4, **more)


def cut(path):
    path.write_bytes(path.read_bytes()[:-60])


@pytest.mark.parametrize("table", ["tasks", "devices"])
@pytest.mark.parametrize("damage", [cut, lambda path: path.unlink()], ids=["cut", "missing"])
@pytest.mark.filterwarnings("ignore:.*its runs are made again")
def test_the_runs_of_a_damaged_part_are_made_again(make, table, damage):
    first = make()
    whole = getattr(first, table)
    damage(next(first.folder.glob(f"{table}.parquet/runs-*")))
    with pytest.raises(InputError, match="Run the command that made the folder again"):
        getattr(watsapi.Results(first.folder), table)
    pd.testing.assert_frame_equal(getattr(make(), table), whole)


def test_a_cut_list_of_runs_is_noticed_and_mended(make):
    first = make()
    whole, text = first.runs, (first.folder / "runs.csv").read_bytes()
    cut(first.folder / "runs.csv")
    with pytest.warns(WatsapiWarning, match="cut short"):
        pd.testing.assert_frame_equal(watsapi.Results(first.folder).runs, whole)
    assert (make().folder / "runs.csv").read_bytes() == text


def test_only_overwrite_gets_past_a_damaged_manifest(make):
    cut(make().folder / "manifest.json")
    with pytest.raises(InputError, match="--overwrite"):
        make()
    assert len(make(overwrite=True).runs) == 4


def test_runs_that_share_a_process_are_saved_before_it_ends(tmp_path):
    """A batch has 100 runs here, and the first part is on disk with fewer."""
    line = ["simulate", "dew-walk", "--policy", "random", "--repetitions", "400", "--jobs", "1"]
    line += ["--set", "workload.count=90", "--set", "workload.rate=0.1", "--out", tmp_path / "o"]
    with subprocess.Popen([sys.executable, "-m", "watsapi", *line]) as process:
        while not (tmp_path / "o/runs.csv").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert 0 < len(watsapi.Results(tmp_path / "o").runs) < 100
