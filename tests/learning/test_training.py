import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import watsapi
from watsapi import InputError
from watsapi.learning.network import Scorer
from watsapi.trained.weights import Weights, read_weights


@pytest.fixture
def tiny(scenario):
    """Only the VM of a job's own kind meets its deadline, so chance succeeds half the time."""
    return scenario(
        nodes=[{"name": kind, "kind": kind, "speed": 100} for kind in "ab"],
        workload={"count": 100, "flops": 1, "kinds": {"a": 1, "b": 1}, "deadline": 0.015},
        workload__arrival="periodic",
        workload__rate=40,
    )


def untrained(scenario, path, agent="rl-ots", **options):
    return str(watsapi.train(scenario, agent=agent, out=path, steps=0, **options))


@pytest.mark.parametrize(
    ("agent", "steps"), [("lbets", 2400), ("rl-ots", 2400), ("dew-ppo", 12_000)]
)
def test_each_agent_learns_a_tiny_problem_that_it_starts_by_getting_wrong(
    tiny, tmp_path, agent, steps
):
    def success(path):
        return watsapi.simulate(tiny, policy=str(path), seed=77).runs.success_rate[0]

    # A network that happens to start right would prove nothing, so it is turned round.
    start = read_weights(untrained(tiny, tmp_path / "start.npz", agent))
    if success(tmp_path / "start.npz") > 0.5:
        start.arrays[[name for name in start.arrays if name.startswith("layers")][-2]] *= -1
        with (tmp_path / "start.npz").open("wb") as file:
            start.write(file)
    assert success(tmp_path / "start.npz") <= 0.6
    out = tmp_path / "learned.npz"
    watsapi.train(tiny, agent=agent, out=out, steps=steps, start_from=tmp_path / "start.npz")
    assert success(out) >= (0.95 if read_weights(str(out)).draws else 1)
    assert "Success rate" in (tmp_path / "learned.curve.svg").read_text()


@pytest.mark.parametrize("agent", ["lbets", "rl-ots", "dew-ppo"])
def test_the_papers_presets_train_a_network_for_one_number_of_workers(tiny, tmp_path, agent):
    options = {"preset": "paper", "steps": 200, "set": {"workload.count": 8}}
    out = watsapi.train(tiny, agent=agent, out=tmp_path / "paper.npz", **options)
    assert watsapi.simulate(tiny, policy=str(out)).runs.completed[0] == 100
    with pytest.raises(InputError, match="takes exactly 2 workers, and there are 1"):
        watsapi.simulate(tiny, policy=str(out), workers=1)


@pytest.mark.parametrize("shared", [True, False])
def test_numpy_scores_as_torch_does(shared):
    torch.manual_seed(0)
    network = Scorer(4, 8, (16, 8, 4), shared=shared)
    rows = np.random.default_rng(0).random((4, 8), np.float32)
    rows[1] = 0
    expected = network(torch.from_numpy(rows.reshape(1, -1))).detach().numpy()[0, [0, 2, 3]]
    weights = Weights({"workers": None if shared else 4}, network.export())
    found = weights.scores(rows[[0, 2, 3]]) if shared else weights.scores(rows)[[0, 2, 3]]
    assert found == pytest.approx(expected, abs=1e-6)


def test_one_file_runs_on_10_and_50_devices_without_torch_and_says_what_it_optimised(tmp_path):
    untrained("dew-walk", tmp_path / "dew.npz", "dew-ppo")
    program = """if True:
        import sys, watsapi
        changes = {"workload.count": 30, "nodes.count": 10}
        options = {"policy": "dew.npz", "workers": [10, 50], "repetitions": 1}
        found = watsapi.simulate("dew-walk", set=changes, **options)
        print(found.runs.workers.tolist(), "torch" in sys.modules, found.manifest["notes"])
    """
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.startswith("[10, 50] False")
    assert "to optimise tasks completed" in done.stdout


def test_a_trained_policy_schedules_real_tasks_over_ssh(tiny, tmp_path):
    policy = untrained(tiny, tmp_path / "policy.npz")
    changes = {"workload.count": 8, "workload.rate": 5}
    real, simulated = (
        run(tiny, policy=policy, set=changes) for run in (watsapi.validate, watsapi.simulate)
    )
    assert real.runs.loc[0, ["source", "completed"]].tolist() == ["emulated", 8]
    assert real.tasks.worker.tolist() == simulated.tasks.worker.tolist()


def test_a_file_that_does_not_fit_or_is_no_policy_is_refused_with_the_reason(tiny, tmp_path, write):
    with pytest.raises(InputError, match="does not fit: it was trained for tasks without needs"):
        watsapi.simulate("dew-walk", policy=untrained(tiny, tmp_path / "policy.npz"))
    np.savez(tmp_path / "pickled.npz", about=np.array([print], dtype=object))
    for path in write("notes.txt", "mine"), tmp_path / "pickled.npz":
        with pytest.raises(InputError, match="is no trained policy"):
            watsapi.simulate(tiny, policy=str(path))
    with pytest.raises(InputError, match="Only a trained policy is replaced"):
        untrained(tiny, tmp_path / "notes.txt")


def test_ctrl_c_keeps_what_was_learned(tmp_path):
    out = tmp_path / "policy.npz"
    program = (
        "import watsapi.cli, watsapi.learning.training as training;"
        "training.CHECKPOINT_EVERY_S = 0; watsapi.cli.main()"
    )
    line = [sys.executable, "-c", program, "train", "cloud-vms", "--agent=rl-ots", f"--out={out}"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        while not (out.exists() and (saved := read_weights(str(out)).about["steps"])):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "--from" in process.stderr.read()
    assert saved <= read_weights(str(out)).about["steps"] < 120_000


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "watsapi.learning.training", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install 'watsapi\[rl\]'"):
        watsapi.train("cloud-vms", agent="lbets", out="never.npz")
