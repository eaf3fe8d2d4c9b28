"""Write a stable-baselines3 model as plain arrays, which a `Learner` runs with numpy alone."""

from pathlib import Path
from typing import Any

import numpy as np

from watsapi.errors import InputError
from watsapi.files import replacing
from watsapi.trained.learner import ACTIVATIONS, FORMAT

_REMEDY = "For such a model, give the Learner its own act(self, observation)."


def export_model(model: Any, shape: tuple[int, int], path: Path) -> None:
    """`shape` has the numbers of features and of actions that the model must have."""
    arrays: dict[str, Any] = {}
    activations: list[str] = []
    for layer in _actor(model):
        kind = type(layer).__name__
        if kind == "Linear":
            for part in "weight", "bias":
                arrays[f"{part}_{len(activations)}"] = getattr(layer, part).detach().cpu().numpy()
            activations.append("")
        elif kind in ACTIVATIONS:
            activations[-1] = kind
        else:
            raise InputError(f"model: only Tanh and ReLU can be saved, and not {kind}. {_REMEDY}")
    if (arrays["weight_0"].shape[1], len(arrays[f"bias_{len(activations) - 1}"])) != shape:
        raise InputError("model: it has other observations or actions. Train it on this env.")
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, learner_format=FORMAT, activations=activations, **arrays)


def _actor(model: Any) -> list[Any]:
    """Return the layers that lead from an observation to the actions' scores."""
    policy: Any = getattr(model, "policy", None)
    if hasattr(policy, "mlp_extractor") and not hasattr(policy, "lstm_actor"):
        front = policy.pi_features_extractor
        layers = [*policy.mlp_extractor.policy_net, policy.action_net]
    elif hasattr(policy, "q_net"):
        front, layers = policy.q_net.features_extractor, [*policy.q_net.q_net]
    else:
        raise InputError(f"model: give a PPO, MaskablePPO, A2C or DQN with MlpPolicy. {_REMEDY}")
    wrapper = model.get_env()
    while type(wrapper).__name__ in ("VecMonitor", "VecCheckNan", "VecNormalize"):
        if getattr(wrapper, "norm_obs", False):
            break
        wrapper = wrapper.venv
    if type(front).__name__ != "FlattenExtractor" or hasattr(wrapper, "venv"):
        raise InputError(
            "model: a wrapper or a features extractor changes what it observes, and would be lost. "
            f"Scale the numbers in observe(). {_REMEDY}"
        )
    return layers
