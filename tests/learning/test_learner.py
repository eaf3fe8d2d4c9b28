"""A user's own observation and reward, in the environment and then as a policy."""

import inspect

import numpy as np
import pytest
import tomli_w

import watsapi


class Prompt(watsapi.Learner):
    def observe(self, task, worker):
        return [worker.expected_wait, worker.runtime(task)]

    def reward(self, task, worker, outcome):
        return -outcome.response_time


def test_the_environment_shows_and_pays_what_the_class_says(scenario):
    with watsapi.make_env(scenario(nodes__speed=[1, 2]), learner=Prompt) as env:
        assert env.reset(seed=1)[0].tolist() == [1, 0, 1, 1, 0, 0.5]
        steps = [env.step(1) for _ in range(4)]
    assert steps[0][0] == pytest.approx([1, 0, 1, 1, 0.5, 0.5], abs=1e-6)
    assert sum(step[1] for step in steps) == pytest.approx(-(0.5 + 1 + 1.5 + 2))


def test_mistakes_in_the_class_are_named(scenario):
    class Unpaid(Prompt):
        def reward(self, task, worker, outcome):
            return float("nan")

    with watsapi.make_env(scenario(workload__count=1), learner=Unpaid) as env:
        env.reset(seed=1)
        with pytest.raises(watsapi.RunError, match="gave nan"):
            env.step(0)
    with pytest.raises(watsapi.RunError, match="has no model"):
        watsapi.simulate(scenario(), policy=Prompt)
    with pytest.raises(watsapi.InputError, match="derive random"):
        watsapi.make_env(scenario(), learner="random")


def test_weights_are_found_beside_the_scenario_and_travel_with_it(write, tmp_path, monkeypatch):
    write("study/mine.py", f"import watsapi\n{inspect.getsource(Prompt)}")
    lab = {
        "sites": [{"name": "lab", "latency": 0, "bandwidth": "1Gbps"}],
        "nodes": [{"name": "n", "count": 2, "speed": 100}],
        "workload": {"count": 3, "flops": 1},
        "scheduler": {"policy": "mine.py:Prompt", "params": {"weights": "w.npz"}},
    }
    file, weights = write("study/lab.toml", tomli_w.dumps(lab)), tmp_path / "study/w.npz"
    monkeypatch.chdir(tmp_path)
    with pytest.raises(watsapi.RunError, match=r"weights: w\.npz does not exist"):
        watsapi.simulate(file)
    second = {"weight_0": np.zeros((2, 6)), "bias_0": [0, 1], "activations": [""]}
    np.savez(weights, learner_format=1, **second)
    for run, out in (watsapi.simulate, "simulated"), (watsapi.validate, "real"):
        assert set(run(file, out=out).tasks.worker) == {"n-2"}
    with pytest.raises(watsapi.InputError, match="Give it to your Learner"):
        watsapi.simulate(file, policy=str(weights))
    weights.unlink()
    assert set(watsapi.simulate("simulated").tasks.worker) == {"n-2"}
