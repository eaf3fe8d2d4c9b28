import os
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import watsapi
from watsapi import InputError

SHORT = {"workload.count": 60}


def play(env, choose, seed=5):
    _, info = env.reset(seed=seed)
    rewards, ended = [], False
    while not ended:
        _, reward, ended, _, info = env.step(choose(info))
        rewards.append(reward)
    return rewards, info


def children():
    return "".join(file.read_text() for file in Path("/proc/self/task").glob("*/children")).split()


@pytest.mark.parametrize("name", ["cloud-vms", "cloud-constrained", "dew-walk"])
def test_gymnasiums_checker_passes(name):
    watsapi.make_env(name).close()
    with gymnasium.make("watsapi/Scheduling-v0", scenario=name, set=SHORT) as env:
        check_env(env.unwrapped)


def test_info_names_the_origin_of_the_task_on_offer():
    short = {"nodes.phone.count": 4, "workload.duration": "10s", "workload.warmup_time": 0}
    origins = []
    with watsapi.make_env("offloading-city", set=short) as env:
        _, last = play(env, lambda info: origins.append(info["origin"]) or env.action_space.n - 1)
        tasks = env.tasks.sort_values("arrival_s")
    assert len(set(origins)) > 1
    assert origins == tasks.origin.tolist() == tasks.worker.tolist()
    assert last["origin"] == ""


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("cloud-constrained", "deadline-aware"),
        ("dew-walk", "stay-aware"),
        ("iotlab-intersite", "random"),
    ],
)
def test_stepping_with_a_heuristics_choices_gives_the_records_of_simulate(name, policy):
    options = {"policy": policy, "seed": 5, "repetitions": 1, "workers": 10, "set": SHORT}
    with watsapi.make_env(name, teacher=policy, workers=10, set=SHORT) as env:
        play(env, lambda info: info["suggestion"])
        pd.testing.assert_frame_equal(env.tasks, watsapi.simulate(name, **options).tasks)


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        ("lbets", [-1, -2, -3, -4]),
        ("rl-ots", [1 - 0.02, 1 - 0.04, -0.06, -0.08]),
        ("completion", [0, 0, 0, 1]),
        ("success", [0, 0, 0, 2]),
    ],
)
def test_each_reward_follows_its_formula(scenario, reward, expected):
    with watsapi.make_env(scenario(workload__deadline=2.5), reward=reward) as env:
        rewards, info = play(env, lambda info: 0)
    assert rewards == pytest.approx(expected)
    assert info["outcomes"] == [(0, True), (1, True), (2, False), (3, False)]


def test_a_worker_without_room_is_masked_and_choosing_it_gives_the_next(scenario):
    tight = scenario(nodes__resources={"cpu": 1}, workload__needs={"cpu": 1}, workload__count=2)
    with watsapi.make_env(tight) as env:
        env.reset()
        observation, *_ = env.step(0)
        assert env.action_masks().tolist() == [False, True]
        assert not observation[: len(env.feature_names)].any()
        env.step(0)
        assert env.tasks.worker.tolist() == ["n-1", "n-2"]


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environments_step_and_restart(mode):
    watsapi.make_env("cloud-vms").close()
    settings = {"scenario": "cloud-vms", "set": {"workload.count": 3}}
    envs = gymnasium.make_vec("watsapi/Scheduling-v0", 2, mode, **settings)
    first, _ = envs.reset(seed=1)
    ended = [envs.step(np.zeros(2, int))[2].all() for _ in range(7)]
    envs.close()
    assert (first[0] != first[1]).any()
    assert ended == [False, False, True, False, False, False, True]


def test_stable_baselines_trains_on_it_unmodified():
    from stable_baselines3 import PPO

    with watsapi.make_env("cloud-constrained", set=SHORT) as env:
        model = PPO("MlpPolicy", env, n_steps=64, seed=0).learn(128)
    assert [episode["l"] for episode in model.ep_info_buffer] in ([60, 60], [59, 60], [60, 59])


def test_resets_and_closing_leave_no_process_or_file_open(scenario):
    before = children(), len(os.listdir("/proc/self/fd"))
    with watsapi.make_env(scenario()) as env:
        for _ in range(50):
            env.reset()
        assert len(children()) == len(before[0]) + 1
    assert children() == before[0]
    assert len(os.listdir("/proc/self/fd")) <= before[1]


def test_a_teacher_that_reorders_and_an_unknown_reward_are_refused():
    with pytest.raises(InputError, match="min-min reorders"):
        watsapi.make_env("cloud-vms", teacher="min-min")
    with pytest.raises(InputError, match="Did you mean 'success'"):
        watsapi.make_env("cloud-vms", reward="sucess")


def test_the_environment_steps_through_a_workflows_ready_tasks():
    with watsapi.make_env("video-pipeline") as env:
        env.reset(seed=1)
        assert [env.step(0)[2] for _ in range(8)] == [False] * 7 + [True]
        assert env.tasks.worker.unique().tolist() == ["board-1"]


def test_a_drawn_seed_with_no_arrivals_is_skipped_and_a_given_one_is_named(scenario):
    rare = scenario(workload={"arrival": "poisson", "rate": 0.02, "duration": 30, "flops": 1})
    empty = int(watsapi.simulate(rare, repetitions=8).runs.query("tasks == 0").seed.iloc[0])
    with watsapi.make_env(rare) as env:
        with pytest.raises(watsapi.RunError, match="no task arrives"):
            env.reset(seed=empty)
        assert all(env.reset()[1]["action_mask"].any() for _ in range(8))
