import numpy as np
import pandas as pd
import pytest

import watsapi
from watsapi import InputError
from watsapi.trained.weights import read_weights


@pytest.fixture
def train(tmp_path):
    def train(scenario, name="out", agent="dew-ppo", steps=0, **options):
        out = watsapi.train(scenario, agent=agent, out=tmp_path / name, steps=steps, **options)
        return read_weights(str(out))

    return train


def test_weights_critic_and_optimiser_all_carry_over(scenario, train, tmp_path):
    """8 episodes of 4 tasks are one batch, which is gone through 4 times."""
    first = train(scenario(), "first", preset="push", steps=40)
    options = {"preset": "push", "start_from": tmp_path / "first", "seed": 2}
    kept = train(scenario(), **options)
    assert kept.arrays.keys() == first.arrays.keys()
    assert all(np.array_equal(kept.arrays[name], own) for name, own in first.arrays.items())
    more = train(scenario(), steps=40, **options)
    assert [own.arrays["training.adam.0.step"] for own in (first, more)] == [4, 8]
    # Adam moves a weight by about its rate of 0.002 a step, and a new critic would be far off.
    for name in "layers.0.weight", "training.critic.0.weight":
        assert 0 < abs(more.arrays[name] - first.arrays[name]).max() < 0.02


@pytest.mark.parametrize(("flops", "seconds"), [(3, 1), (1000, 1000)])
def test_units_carry_over_unless_the_new_tasks_are_of_another_order(
    scenario, train, tmp_path, flops, seconds
):
    train(scenario(), "first")
    later = train(scenario(workload__flops=flops), start_from=tmp_path / "first")
    assert later.about["seconds"] == seconds


def test_a_training_too_short_for_a_batch_goes_on_until_it_has_one(scenario, train):
    assert train(scenario(), preset="push", steps=1).about["steps"] == 8 * 4


def test_an_agent_that_cannot_hold_is_a_start_for_one_that_can(scenario, train, tmp_path):
    first = train(scenario(), "first", preset="push", steps=40)
    kept, more = (train(scenario(), start_from=tmp_path / "first", steps=n) for n in (0, 200))
    assert (first.holds, kept.holds, more.holds) == (False, True, True)
    assert np.array_equal(kept.arrays["layers.0.weight"], first.arrays["layers.0.weight"])


@pytest.mark.parametrize(("agent", "preset"), [("dew-ppo", "push"), ("rl-ots", "quick")])
def test_a_mix_trains_on_each_scenario_with_each_number_of_workers(
    scenario, train, tmp_path, agent, preset
):
    """In time are 1 of 4 tasks on one worker, 1 or 2 on two, and none of the longer tasks."""
    mix = [scenario(workload__flops=flops, workload__deadline=1.5) for flops in (1, 3)]
    weights = train(mix, agent=agent, preset=preset, steps=160, workers=[1, 2])
    rates = pd.read_csv(tmp_path / "out.curve.csv").success_rate.to_numpy().reshape(-1, 4)
    assert rates.max(axis=0).tolist() == [0.25, 0.5, 0, 0]
    assert weights.about["seconds"] == 2


def test_the_command_takes_a_mix(command, tmp_path):
    mix = "dew-walk", "dew-waypoint", "--workers=2,3"
    assert command("train", *mix, "--agent=dew-ppo", "--steps=0", "--out=out").returncode == 0
    assert "on dew-walk and dew-waypoint" in read_weights(str(tmp_path / "out")).about["trained"]


@pytest.mark.parametrize(
    ("scenarios", "options", "reason"),
    [
        (["dew-walk", "cloud-vms"], {}, "different features"),
        ("cloud-vms", {"workers": "1-2", "agent": "lbets", "preset": "paper"}, "takes one number"),
        ("cloud-vms", {"workers": "1-65"}, "65 combinations"),
        ([], {}, "0 combinations"),
    ],
)
def test_a_mix_that_one_network_cannot_learn_is_refused(train, scenarios, options, reason):
    with pytest.raises(InputError, match=reason):
        train(scenarios, **options)
