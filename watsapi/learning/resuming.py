"""A critic and Adam's moments as plain arrays, so that a training goes on where another stopped."""

import torch
from torch import nn

from watsapi.learning.network import Arrays

_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def export_state(critic: nn.Module, optimiser: torch.optim.Adam) -> Arrays:
    tensors = {f"critic.{name}": values for name, values in critic.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"adam.{index}.{name}": moments[name] for name in _MOMENTS}
    return {name: values.numpy().copy() for name, values in tensors.items()}


def restore_state(arrays: Arrays, critic: nn.Module, optimiser: torch.optim.Adam) -> None:
    """Leave both as they are, unless the arrays have the whole of a state that fits them."""
    shapes = {f"critic.{name}": values.shape for name, values in critic.state_dict().items()}
    parameters = optimiser.param_groups[0]["params"]
    for index, values in enumerate(parameters):
        shapes |= {f"adam.{index}.{n}": () if n == "step" else values.shape for n in _MOMENTS}
    if shapes != {name: values.shape for name, values in arrays.items()}:
        return
    tensors = {name: torch.tensor(values) for name, values in arrays.items()}
    critic.load_state_dict({name: tensors[f"critic.{name}"] for name in critic.state_dict()})
    state = {
        index: {name: tensors[f"adam.{index}.{name}"] for name in _MOMENTS}
        for index in range(len(parameters))
    }
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
