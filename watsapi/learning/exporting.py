"""Write a stable-baselines3 model as plain arrays, which a `Learner` runs with numpy alone."""

from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from watsapi.errors import InputError
from watsapi.files import replacing
from watsapi.learning.wrappers import REMEDY, TrainingEnv, normalizer_of, trial_observations
from watsapi.trained.model import ACTIVATIONS, Layer, Model, Scaling

# How far torch's and numpy's sums of 32-bit numbers may differ.
_ROUNDING = 1e-3


def export_model(model: Any, env: TrainingEnv, path: Path, *, draws: bool) -> None:
    """Write the file only if it decides as `model` does behind the wrappers of its training."""
    layers = _layers(model)
    if draws and not hasattr(model.policy, "get_distribution"):
        raise InputError("draws: a DQN learns values, and no chances to draw by. Leave it out.")
    normalizer = normalizer_of(model, env)
    # A model without masks has learned that an absent worker stands for the next one.
    masks = "action_masks" in signature(model.predict).parameters
    saved = Model(layers, _scaling(normalizer), draws, masks or not env._may_mask)
    if saved.shape != (env._size, env._workers):
        raise InputError("model: it has other observations or actions. Train it on this env.")
    observations = trial_observations(env)
    seen = normalizer.normalize_obs(observations) if normalizer else observations
    _check_decisions(model, seen, np.array([saved.scores(row) for row in observations]), draws)
    with replacing(path) as draft, draft.open("wb") as file:
        saved.write(file)


def _layers(model: Any) -> list[Layer]:
    layers: list[Layer] = []
    for module in _actor(model):
        kind = type(module).__name__
        if kind == "Linear":
            weight = module.weight.detach().cpu().numpy()
            bias = 0 * weight[:, 0] if module.bias is None else module.bias.detach().cpu().numpy()
            layers.append(Layer(weight, bias))
        elif kind in ACTIVATIONS and layers:
            layers[-1] = layers[-1]._replace(activation=kind)
        else:
            raise InputError(f"model: only Tanh and ReLU can be saved, and not {kind}. {REMEDY}")
    return layers


def _actor(model: Any) -> list[Any]:
    """Return torch's modules that lead from an observation to the actions' scores."""
    policy: Any = getattr(model, "policy", None)
    hidden = getattr(getattr(policy, "mlp_extractor", None), "policy_net", None)
    if hidden is not None and not hasattr(policy, "lstm_actor"):
        front, modules = policy.pi_features_extractor, [*hidden, policy.action_net]
    elif hasattr(policy, "q_net"):
        front, modules = policy.q_net.features_extractor, [*policy.q_net.q_net]
    else:
        raise InputError(f"model: give a PPO, MaskablePPO, A2C or DQN with MlpPolicy. {REMEDY}")
    if type(front).__name__ != "FlattenExtractor":
        raise InputError(
            f"model: its features extractor {type(front).__name__} would be lost. "
            f"Work the features out in observe(). {REMEDY}"
        )
    return modules


def _scaling(normalizer: Any) -> Scaling | None:
    if normalizer is None:
        return None
    deviation = np.sqrt(normalizer.obs_rms.var + normalizer.epsilon)
    return Scaling(normalizer.obs_rms.mean, deviation, normalizer.clip_obs)


def _check_decisions(
    model: Any, seen: NDArray[np.float32], scores: NDArray[np.float32], draws: bool
) -> None:
    """Compare the file's `scores` with what the model makes of the same observations."""
    if not np.isfinite(scores).all():
        raise InputError("model: its weights are not finite. Train it with a lower learning rate.")
    chosen = scores[np.arange(len(scores)), model.predict(seen, deterministic=True)[0]]
    agree = np.isclose(chosen, scores.max(axis=1), _ROUNDING, _ROUNDING / 1000)
    if draws:
        chances = model.policy.get_distribution(model.policy.obs_to_tensor(seen)[0]).distribution
        errors = abs(chances.probs.detach().cpu().numpy() - softmax(scores, axis=1))
        agree &= errors.max(axis=1) < _ROUNDING
    if not agree.all():
        raise InputError(
            f"model: its layers alone decide as it does in only {agree.sum()} of {len(agree)} "
            f"trials, so its class does something that would be lost. {REMEDY}"
        )
