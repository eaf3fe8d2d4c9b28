"""`env.save` writes the policy that was trained, or refuses."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

import watsapi

KEPT = Path(__file__).parent.parent / "formats"
THREE = {"nodes__count": 3, "nodes__speed": [1, 2, 3], "workload__count": 30}
VIEWS = np.random.default_rng(1).normal(size=(50, 9)).astype(np.float32)


class Prompt(watsapi.Learner):
    def observe(self, task, worker):
        return [worker.expected_wait, worker.runtime(task)]


@pytest.fixture
def env(scenario):
    with watsapi.make_env(scenario(**THREE), learner=Prompt) as env:
        yield env


@pytest.fixture
def file(tmp_path):
    return tmp_path / "own.npz"


def played(env, decide):
    seen, ended = env.reset(seed=5)[0], False
    while not ended:
        seen, _, ended, _, _ = env.step(int(decide(seen)))
    return env.tasks.worker.tolist()


def simulated(scenario, file, seed=5):
    policy = {"own": (Prompt, {"weights": str(file)})}
    return watsapi.simulate(scenario, policy=policy, seed=seed).tasks.worker.tolist()


def with_scores(model, scores):
    """Have a model give the same scores for any observation."""
    last = model.policy.action_net
    last.weight.data[:], last.bias.data[:] = 0, torch.tensor(scores)
    return model


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO, A2C, DQN])
def test_the_saved_model_chooses_as_the_model_does(algorithm, env, scenario, file):
    model = algorithm("MlpPolicy", env, seed=3)
    env.save(model, file)
    chosen = played(env, lambda seen: model.predict(seen, deterministic=True)[0])
    assert simulated(scenario(**THREE), file) == chosen
    expected = model.predict(VIEWS, deterministic=True)[0].tolist()
    assert len(set(expected)) > 1
    assert [Prompt(str(file)).act(view) for view in VIEWS] == expected
    assert np.load(file)["learner_format"] == 1


def test_the_statistics_of_vec_normalize_are_saved(env, file):
    scaled = VecNormalize(DummyVecEnv([lambda: env]), clip_obs=2)
    model = A2C("MlpPolicy", scaled, seed=3).learn(30)
    env.save(model, file)
    expected = model.predict(scaled.normalize_obs(VIEWS), deterministic=True)[0].tolist()
    assert expected != model.predict(VIEWS, deterministic=True)[0].tolist()
    assert [Prompt(str(file)).act(view) for view in VIEWS] == expected
    assert np.load(file)["learner_format"] == 2


def test_a_model_that_is_loaded_without_its_wrappers_is_refused(env, file, tmp_path):
    A2C("MlpPolicy", VecNormalize(DummyVecEnv([lambda: env]))).learn(5).save(tmp_path / "scaled")
    for own in None, env:
        with pytest.raises(watsapi.InputError, match="no longer has"):
            env.save(A2C.load(tmp_path / "scaled", own), file)
    A2C("MlpPolicy", env).learn(5).save(tmp_path / "plain")
    with pytest.warns(UserWarning, match="cannot be checked"):
        env.save(A2C.load(tmp_path / "plain"), file)


def test_a_policy_that_draws_keeps_to_its_chances_and_to_the_seed(env, scenario, file):
    env.save(with_scores(A2C("MlpPolicy", env), np.log([0.6, 0.3, 0.1])), file, draws=True)
    many = scenario(**THREE | {"workload__count": 1000})
    chosen = simulated(many, file)
    # A count's deviation is at most 16.
    assert [chosen.count(f"n-{n}") for n in (1, 2, 3)] == pytest.approx([600, 300, 100], abs=50)
    assert simulated(many, file) == chosen != simulated(many, file, seed=6)
    with pytest.raises(watsapi.InputError, match="no chances"):
        env.save(DQN("MlpPolicy", env, buffer_size=1), file, draws=True)


@pytest.mark.parametrize(("algorithm", "worker"), [(A2C, "n-2"), (MaskablePPO, "n-3")])
def test_an_absent_worker_is_passed_over_as_it_was_in_training(algorithm, worker, scenario, file):
    later = {"workload__arrival": "poisson", "workload__rate": 1}
    broken = scenario(**THREE, **later, failures=[{"node": "n-1", "at": 0}])
    with watsapi.make_env(broken, learner=Prompt) as env:
        env.save(with_scores(algorithm("MlpPolicy", env), [3.0, 1.0, 2.0]), file)
    assert set(simulated(broken, file)) == {worker}


class Halved(gymnasium.Wrapper):
    def step(self, action):
        seen, *rest = self.env.step(action)
        return seen / 2, *rest


class Twice(gymnasium.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


class Counted(gymnasium.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        seen, reward, *rest = self.env.step(action)
        return seen, reward - 1, *rest


@pytest.mark.parametrize(
    "wrap",
    [
        Halved,
        Twice,
        wrappers.NormalizeObservation,
        lambda env: Counted(wrappers.TransformObservation(env, lambda o: o.clip(-9, 9), None)),
        lambda env: wrappers.FlattenObservation(wrappers.FrameStackObservation(env, 2)),
        lambda env: wrappers.DelayObservation(env, 1),
        lambda env: wrappers.TransformAction(env, lambda action: 2 - action, None),
        lambda env: ActionMasker(env, lambda _: np.array([True, True, False])),
        lambda env: VecFrameStack(DummyVecEnv([lambda: env]), 2),
        lambda env: VecNormalize(VecNormalize(DummyVecEnv([lambda: env]))),
        lambda env: VecNormalize(DummyVecEnv([lambda: Halved(env)])),
    ],
)
def test_a_wrapper_that_changes_observations_or_actions_is_refused(wrap, env, file):
    with pytest.raises(watsapi.InputError, match=r"the wrapper \w+ (changes|may change)"):
        env.save(A2C("MlpPolicy", wrap(env)), file)
    assert not file.exists()


def test_wrappers_that_change_only_rewards_are_accepted_and_left_alone(env, file):
    counted = Counted(
        ActionMasker(wrappers.NormalizeReward(env), lambda e: e.unwrapped.action_masks())
    )
    env.save(A2C("MlpPolicy", VecNormalize(DummyVecEnv([lambda: counted]), norm_obs=False)), file)
    assert (counted.steps, np.load(file)["learner_format"]) == (0, 1)


def test_wrappers_in_other_processes_are_judged_by_their_names(env, scenario, file):
    def make():
        return Halved(wrappers.TimeLimit(watsapi.make_env(scenario(**THREE), learner=Prompt), 9))

    vector = SubprocVecEnv([make], start_method="fork")
    with pytest.raises(watsapi.InputError, match="Halved cannot be tried"):
        env.save(A2C("MlpPolicy", vector), file)
    vector.close()


def test_a_model_that_cannot_be_saved_whole_is_refused(env, scenario, file):
    class Own(FlattenExtractor):
        pass

    class Contrary(ActorCriticPolicy):
        def get_distribution(self, obs):
            return super().get_distribution(-obs)

    class Other(Prompt):
        def observe(self, task, worker):
            return [worker.queued, worker.speed]

    with watsapi.make_env(scenario(**THREE), learner=Other) as other:
        causes = {
            "not GELU": A2C("MlpPolicy", env, policy_kwargs={"activation_fn": torch.nn.GELU}),
            "extractor Own": A2C("MlpPolicy", env, policy_kwargs={"features_extractor_class": Own}),
            "its class does something": A2C(Contrary, env),
            "another observe": A2C("MlpPolicy", other),
            "give a PPO": object(),
        }
    for cause, model in causes.items():
        with pytest.raises(watsapi.InputError, match=cause):
            env.save(model, file)
    assert not file.exists()


@pytest.mark.parametrize(("version", "chosen"), [(1, "n-1 n-2 n-1 n-2"), (2, "n-1 n-1 n-1 n-2")])
def test_kept_weights_choose_as_they_say(version, chosen, scenario):
    """Both score a worker by minus its wait. Format 2 takes 2.5 s off that of the first."""
    assert simulated(scenario(), KEPT / str(version) / "least-wait.npz") == chosen.split()
