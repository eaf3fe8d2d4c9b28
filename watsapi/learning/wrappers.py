"""Find out what the wrappers between an environment and its model do to observations and actions.

Classes of stable-baselines3 are known by their names, as the environment does not need it.
"""

import copy
import re
from itertools import cycle
from typing import Any, NoReturn, Protocol

import gymnasium
import numpy as np
from numpy.typing import NDArray

from watsapi.errors import InputError, warn
from watsapi.learning.asking import Setting

REMEDY = "For such a model, give the Learner its own act(self, observation)."
_HARMLESS = {
    *("VecMonitor", "VecCheckNan", "Monitor", "RecordEpisodeStatistics"),
    *("OrderEnforcing", "PassiveEnvChecker", "TimeLimit"),
    *("ClipReward", "NormalizeReward", "TransformReward"),
}
_TRIALS = 200


class TrainingEnv(Protocol):
    """As much of `SchedulingEnv` as saving a model needs."""

    setting: Setting
    feature_names: tuple[str, ...]
    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]
    _workers: int
    _size: int

    @property
    def _may_mask(self) -> bool: ...


def normalizer_of(model: Any, env: TrainingEnv) -> Any:
    """Return the VecNormalize that scales a model's observations, if any. Refuse other changes."""
    vector, normalizer = model.get_env(), None
    while hasattr(vector, "venv"):
        name = type(vector).__name__
        if name == "VecNormalize" and not (vector.norm_obs and normalizer):
            normalizer = vector if vector.norm_obs else normalizer
        elif name not in _HARMLESS:
            _refuse(f"the wrapper {name} may change")
        vector = vector.venv
    if hasattr(vector, "envs"):
        for wrapped in vector.envs:
            _check_here(wrapped, env)
    elif vector is not None:
        for description in vector.env_method("__str__"):
            _check_elsewhere(description, env)
    if normalizer is None and _was_scaled(model, env):
        raise InputError(
            "model: it was trained behind a wrapper that it no longer has. Load it with the same "
            "wrappers, as in PPO.load(FILE, env=VecNormalize.load(STATISTICS, vector_env))."
        )
    if vector is None:
        warn(
            "model: it has no environment, so the wrappers of its training cannot be checked. "
            "Load it with them, as in PPO.load(FILE, env=wrapped)."
        )
    return normalizer


def trial_observations(env: TrainingEnv) -> NDArray[np.float32]:
    """Return observations with numbers of both signs and many sizes, and some workers absent."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(_TRIALS, env._workers, len(env.feature_names)))
    rows *= np.geomspace(0.01, 100, _TRIALS)[:, None, None]
    rows[..., 0] = 1
    if env._may_mask:
        rows[np.arange(0, _TRIALS, 2), rng.integers(env._workers, size=_TRIALS // 2)] = 0
    return rows.reshape(_TRIALS, -1).astype(np.float32)


def _refuse(cause: str) -> NoReturn:
    raise InputError(
        f"model: {cause} its observations or actions, which would be lost. "
        f"Make the change in observe(), or scale with one VecNormalize. {REMEDY}"
    )


def _check_here(wrapped: Any, env: TrainingEnv) -> None:
    while isinstance(wrapped, gymnasium.Wrapper):
        if type(wrapped).__name__ not in _HARMLESS:
            _try_out(wrapped, env)
        wrapped = wrapped.env
    if type(wrapped) is not type(env):
        _refuse(f"the environment {type(wrapped).__name__} may change")
    if _observing(wrapped) != _observing(env):
        raise InputError("model: it was trained with another observe(). Save it with its own env.")


def _observing(env: TrainingEnv) -> object:
    """Return the code of its learner's `observe`, which is equal if a file is loaded twice."""
    observe = getattr(env.setting.case.policies[0].cls, "observe", None)
    return getattr(observe, "__code__", observe)


def _check_elsewhere(description: str, env: TrainingEnv) -> None:
    """Of wrappers in another process we have only the names, as in <Monitor<SchedulingEnv>>."""
    for name in re.findall(r"<(\w+)", description):
        if name == type(env).__name__:
            return
        if name not in _HARMLESS:
            _refuse(f"the wrapper {name} cannot be tried in another process, and may change")


def _try_out(wrapper: gymnasium.Wrapper[Any, Any, Any, Any], env: TrainingEnv) -> None:
    """Step a copy of a wrapper round a stand-in, which leaves a training under way as it is."""
    name, stand_in = type(wrapper).__name__, _StandIn(env)
    try:
        twin = copy.deepcopy(wrapper, {id(wrapper.env): stand_in, id(wrapper.unwrapped): stand_in})
        masks = getattr(twin, "action_masks", stand_in.action_masks)
        seen, is_same = twin.reset()[0], True
        for step, shown in enumerate(trial_observations(env)[:-1]):
            is_same &= np.array_equal(seen, shown) and np.array_equal(masks(), stand_in.mask)
            seen = twin.step(np.int64(step % env._workers))[0]
            is_same &= stand_in.actions[step:] == [step % env._workers]
    except Exception as error:  # The wrapper is the user's own code.
        _refuse(f"the wrapper {name} cannot be tried ({error!r:.80}), and may change")
    if not is_same:
        _refuse(f"the wrapper {name} changes")


class _StandIn(gymnasium.Env[Any, Any]):
    """Shows the trial observations in turn, and notes the actions that reach it."""

    def __init__(self, env: TrainingEnv) -> None:
        self.observation_space = copy.deepcopy(env.observation_space)
        self.action_space = copy.deepcopy(env.action_space)
        self.feature_names = env.feature_names
        self.actions: list[Any] = []
        self._observations = cycle(trial_observations(env))
        self.mask = np.ones(env._workers, bool)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation = next(self._observations)
        self.mask = observation[:: len(self.feature_names)] > 0
        return observation, {"action_mask": self.mask, "outcomes": [], "origin": ""}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.actions.append(action)
        observation, info = self.reset()
        return observation, 0.0, False, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        return self.mask.copy()


def _was_scaled(model: Any, env: TrainingEnv) -> bool:
    """Tell from the last observations, which a model keeps in its file, of wrappers now gone."""
    if model._last_obs is not None:
        offered = model._last_obs[..., :: len(env.feature_names)]
        return not np.isin(offered, (0, 1)).all()
    # Without a replay memory, a model keeps unscaled observations only behind a VecNormalize.
    had_normalizer = model._last_original_obs is not None and not hasattr(model, "replay_buffer")
    return had_normalizer and model.get_vec_normalize_env() is None
