"""What the release of trained policy 2 stored opens whole. The files in `2` are never rewritten."""

import shutil
from pathlib import Path

import pytest

import watsapi

KEPT = Path(__file__).with_name("2")
# A second for the input, two for each task, and a second for the output.
MAKESPAN_S = 1 + 2 + 2 + 1
# 10 ms and 100 bytes at 1 kB/s each way, and 1 MI at 10 MIPS.
LOOP_S = 2 * (0.01 + 0.1) + 0.1


def test_results_with_origins_and_workflows_open():
    results = watsapi.Results(KEPT / "town-results")
    assert results.workflows.makespan_s.tolist() == pytest.approx([MAKESPAN_S])
    assert results.table("dependencies.parquet").parent.tolist() == [0]
    assert results.by("origin").origin.tolist() == ["phone"]
    assert watsapi.compare(results).table.energy_j[0] == pytest.approx(MAKESPAN_S * 1)


def test_they_take_more_repetitions(tmp_path):
    out = shutil.copytree(KEPT / "town-results", tmp_path / "out")
    results = watsapi.simulate(KEPT / "town.toml", repetitions=2, out=out)
    assert results.runs.workflow_makespan_s.tolist() == pytest.approx([MAKESPAN_S] * 2)


def test_fog_results_open_and_run_again():
    kept = KEPT / "fog-results"
    assert watsapi.compare(kept).table.echo_delay_s[0] == pytest.approx(LOOP_S)
    assert watsapi.simulate(kept).runs.echo_delay_s[0] == pytest.approx(LOOP_S)


def test_a_learner_chooses_as_its_weights_say(scenario):
    """They score a worker by minus its wait."""
    policy = {"kept": (f"{KEPT / 'learner.py'}:Waits", {"weights": str(KEPT / "waits.npz")})}
    assert watsapi.simulate(scenario(), policy=policy).tasks.worker.tolist() == ["n-1", "n-2"] * 2


def test_a_run_whose_table_is_missing_is_made_again(tmp_path):
    """Only the list of tables that its part carries says that it had this one."""
    out = shutil.copytree(KEPT / "town-results", tmp_path / "out")
    for part in (out / "workflows.parquet").iterdir():
        part.unlink()
    with pytest.warns(UserWarning, match="damaged or missing, so its runs are made again"):
        results = watsapi.simulate(KEPT / "town.toml", out=out)
    assert results.workflows.makespan_s.tolist() == pytest.approx([MAKESPAN_S])
