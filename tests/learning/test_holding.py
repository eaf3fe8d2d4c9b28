import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium.utils.env_checker import check_env

import watsapi
from watsapi.learning.network import Scorer
from watsapi.trained.features import TaskFeatures
from watsapi.trained.weights import Weights, read_weights

WIDTH = len(TaskFeatures.NAMES)


@pytest.fixture
def by_queue(tmp_path):
    """Write a network that scores a worker by minus its `queued` feature, and holding as given."""

    def by_queue(hold=None, **more):
        arrays = {
            "layers.0.weight": np.eye(WIDTH)[[TaskFeatures.NAMES.index("queued")]],
            "layers.0.bias": np.zeros(1),
            "layers.1.weight": -np.ones((1, 1)),
            "layers.1.bias": np.zeros(1),
            "context.weight": np.zeros((1, 1)),
        }
        if hold is not None:
            arrays |= {"hold.weight": np.zeros((1, 1)), "hold.bias": np.array([hold])}
        about = {"features": "tasks", "workers": None, "seconds": 1, "price": 1, "trained": "no"}
        with (tmp_path / "policy.npz").open("wb") as file:
            Weights(about | more, arrays).write(file)
        return str(tmp_path / "policy.npz")

    return by_queue


def test_holding_adds_one_action_and_one_number_only_if_asked_for(scenario):
    with watsapi.make_env(scenario()) as env:
        assert (env.action_space.n, env.observation_space.shape) == (2, (2 * WIDTH,))
    with gymnasium.make("watsapi/Scheduling-v0", scenario=scenario(), hold=True) as env:
        assert (env.action_space.n, env.observation_space.shape) == (3, (2 * WIDTH + 1,))
        check_env(env.unwrapped)


def test_an_agent_that_always_holds_runs_one_task_at_a_time_and_hears_of_each_decision(scenario):
    with watsapi.make_env(scenario(workload__deadline=2.5), hold=True) as env:
        seen, info = env.reset()
        allowed, outcomes, ended = [], [], False
        while not ended:
            assert seen[-1] == info["action_mask"][-1]
            allowed.append(bool(seen[-1]))
            seen, _, ended, _, info = env.step(2)
            outcomes += info["outcomes"]
        assert env.tasks.return_s.tolist() == pytest.approx([1, 2, 3, 4])
    assert allowed == [False, True] * 3 + [False]
    assert outcomes == [(number, number < 3) for number in range(7)]


def test_a_hold_outlasts_a_result_that_frees_no_core(scenario):
    with watsapi.make_env(scenario(workload__count=3), hold=True) as env:
        env.reset()
        assert [env.step(action)[2] for action in (0, 0, 2, 1)] == [False, False, False, True]
        assert env.tasks.return_s.tolist() == pytest.approx([1, 2, 3])


def test_a_file_that_holds_rather_than_queue_behind_a_task_does_as_edf(scenario, by_queue):
    """An idle worker scores 0, and one with a task -0.2."""
    busy = scenario(nodes__count=1, workload__arrival="periodic", workload__rate=7)
    held, edf, pushed = (
        watsapi.simulate(busy, policy=policy).tasks
        for policy in (by_queue(hold=-0.1), "edf", "least-loaded")
    )
    pd.testing.assert_frame_equal(held, edf)
    assert not held.equals(pushed)


def test_a_file_holds_real_tasks_over_ssh_until_the_worker_is_free(scenario, by_queue):
    quick = scenario(nodes__count=1, nodes__speed=20)
    tasks = watsapi.validate(quick, policy=by_queue(hold=-0.1)).tasks
    assert (tasks.status == "completed").all()
    assert (tasks.dispatch_s.to_numpy()[1:] >= tasks.return_s.to_numpy()[:-1]).all()


def test_a_file_that_draws_follows_the_softmax_of_its_scores(scenario, by_queue):
    """Each task finds both workers idle, so their chances are equal."""
    sparse = scenario(workload__count=400, workload__arrival="periodic", workload__rate=0.5)
    for draws, share in (False, 1), (True, 0.5):
        tasks = watsapi.simulate(sparse, policy=by_queue(draws=draws)).tasks
        assert (tasks.worker == "n-1").mean() == pytest.approx(share, abs=0.1)


@pytest.mark.parametrize(("options", "number"), [({}, 1), ({"hold": 0}, 2), ({"draws": True}, 2)])
def test_only_a_file_that_a_reader_of_format_1_would_misread_has_format_2(
    by_queue, options, number
):
    assert read_weights(by_queue(**options)).about["format"] == number


def test_numpy_scores_holding_as_torch_does():
    torch.manual_seed(0)
    network = Scorer(4, 8, (16, 8), shared=True, holds=True)
    rows = np.random.default_rng(0).random((4, 8), np.float32)
    rows[1] = 0
    expected = network(torch.tensor([[*rows.ravel(), 1.0]], dtype=torch.float32))[0, -1].item()
    found = Weights({"workers": None}, network.export()).hold_score(rows[[0, 2, 3]])
    assert found == pytest.approx(expected, abs=1e-6)
