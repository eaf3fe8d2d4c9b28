import json
import os
import subprocess
import sys

import pandas as pd
import pytest


def test_help_loads_no_heavy_library():
    check = "import sys, watsapi.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"numpy", "pandas", "pydantic", "paramiko", "simgrid"} & set(loaded.split())


def test_a_simulation_loads_no_library_for_analysis(scenario, command, tmp_path):
    scenario()
    done = command(
        "simulate", "plain.toml", "--out=out", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "4 of 4 tasks completed" in done.stdout
    assert "pyarrow" in loaded
    assert not {"pandas", "matplotlib", "networkx", "paramiko", "scipy"} & loaded


def test_list_shows_scenarios_and_policies(command):
    words = command("list").stdout.split()
    assert {"iotlab-intrasite", "iotlab-intersite", "round-robin", "max-min", "edf"} <= set(words)


def test_options_override_the_sweep_and_fit_prints_json_alone(command, tmp_path):
    options = ["--workers", "1-2,5", "--repetitions", 1, "--policy", "edf", "--seed", 7]
    settings = ["--set", "scheduler.overhead=500ms", "--set", "workload.input=0"]
    done = command("simulate", "iotlab-intrasite", "--out", "out", *options, *settings)
    assert (done.returncode, done.stderr) == (0, "")
    runs = pd.read_csv(tmp_path / "out/runs.csv")
    assert runs[["policy", "workers", "seed"]].values.tolist() == [["edf", n, 7] for n in (1, 2, 5)]
    fit = json.loads(command("fit", "out", "--json").stdout)
    assert (fit["single_time_s"], fit["t1_s"]) == pytest.approx((10, 0.5), rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "nowhere.toml", "--out", "o"], "neither a scenario file"),
        (["simulate", "demo-intrasite", "--out", "o", "--set", "seed"], "KEY=VALUE"),
        (["simulate", "demo-intrasite", "--out", "o", "--jobs", "0"], "from 1 to"),
        (["validate", "demo-intrasite", "--out", "o", "--testbed", "x.toml"], "x.toml: No such"),
        (["compare", "."], "not a results folder"),
    ],
)
def test_bad_input_exits_with_2_and_one_short_message(command, arguments, message):
    done = command(*arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_init_never_overwrites(command, write):
    mine = write("study/policy.py", "mine")
    assert command("init", "study").returncode == 2
    assert mine.read_text() == "mine"
