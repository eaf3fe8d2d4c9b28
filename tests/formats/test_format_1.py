"""What users stored in format 1 opens whole. The files in `1` are never rewritten."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import watsapi
from watsapi.validation.inventory import read_inventory

KEPT = Path(__file__).with_name("1")
# Each task takes 0.5 s to go, a second for each Mflop, and 0.5 s to come back.
RETURNS = [2, 3, 14]
# 10 ms and 100 bytes at 1 kB/s each way, and 1 MI at 10 MIPS.
LOOP_S = 2 * (0.01 + 0.1) + 0.1


@pytest.mark.parametrize("name", ["tasks.toml", "task-results"])
def test_a_task_scenario_runs_and_so_do_its_results(name):
    assert watsapi.simulate(KEPT / name).tasks.return_s.tolist() == pytest.approx(RETURNS)


@pytest.mark.parametrize("name", ["fog.toml", "fog-results"])
def test_a_fog_scenario_runs_and_so_do_its_results(name):
    assert watsapi.simulate(KEPT / name).runs.echo_delay_s[0] == pytest.approx(LOOP_S)


def test_task_results_open():
    results = watsapi.Results(KEPT / "task-results")
    assert results.tasks.return_s.tolist() == pytest.approx(RETURNS)
    assert results.devices.groupby("worker").charge.min().tolist() == pytest.approx([0.96, 0.98])
    assert watsapi.compare(results).table.energy_j[0] == pytest.approx(1 + 2 + 3)


def test_fog_results_open():
    results = watsapi.Results(KEPT / "fog-results")
    assert results.loops.delay_s.tolist() == pytest.approx([LOOP_S, LOOP_S])
    assert results.placement.node.tolist() == ["near"]
    assert watsapi.compare(results).table.echo_delay_s[0] == pytest.approx(LOOP_S)


def test_results_take_more_repetitions(tmp_path):
    out = shutil.copytree(KEPT / "task-results", tmp_path / "out")
    results = watsapi.simulate(KEPT / "tasks.toml", repetitions=2, out=out)
    assert results.tasks.return_s.tolist() == pytest.approx(RETURNS * 2)


def test_a_trained_policy_chooses_as_its_weights_say():
    """Its weights score a worker by minus its `queued` feature, which is `least-loaded`."""
    options = {"repetitions": 1, "set": {"workload.count": 200}}
    kept, alike = (
        watsapi.simulate("cloud-vms", policy=policy, **options).tasks
        for policy in (str(KEPT / "fewest-queued.npz"), "least-loaded")
    )
    pd.testing.assert_frame_equal(kept, alike)


def test_an_inventory_opens():
    machines = read_inventory(KEPT / "inventory.toml").machines
    assert [(m.name, m.role) for m in machines] == [("desk", "scheduler"), ("n-1", None)]
