"""The file of a `Learner`'s weights, which `env.save` writes: numpy's zip of plain arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, BinaryIO, Callable, NamedTuple, Sequence

import numpy as np

from watsapi.core.contracts.decider import PolicyError
from watsapi.trained.weights import DAMAGED

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Format 2 adds `scaling`, `draws` and `masks`. A model that leaves them at their defaults is
# written as format 1, which every release reads.
FORMAT = 2
ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "": lambda x: x,
}


class Layer(NamedTuple):
    weight: NDArray[np.float32]
    bias: NDArray[np.float32]
    activation: str = ""


class Scaling(NamedTuple):
    """Each number becomes its distance from `mean` in units of `deviation`, up to `limit`."""

    mean: NDArray[np.float64]
    deviation: NDArray[np.float64]
    limit: float

    def __call__(self, observation: NDArray[np.float32]) -> NDArray[np.float32]:
        scaled = np.clip((observation - self.mean) / self.deviation, -self.limit, self.limit)
        return np.asarray(scaled, np.float32)


class Model(NamedTuple):
    """Dense layers from an observation to a score for each action.

    With `draws`, an action is drawn by the scores, and otherwise the best is taken. With `masks`,
    only the workers on offer are considered.
    """

    layers: Sequence[Layer]
    scaling: Scaling | None = None
    draws: bool = False
    masks: bool = True

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of features and of actions."""
        return self.layers[0].weight.shape[1], len(self.layers[-1].bias)

    def scores(self, observation: NDArray[np.float32]) -> NDArray[np.float32]:
        values = self.scaling(observation) if self.scaling else observation
        for weight, bias, activation in self.layers:
            values = ACTIVATIONS[activation](weight @ values + bias)
        return values

    def write(self, file: BinaryIO) -> None:
        parts: dict[str, Any] = {"learner_format": 1}
        if self.scaling or self.draws or not self.masks:
            parts.update(learner_format=2, draws=self.draws, masks=self.masks)
            parts.update(self.scaling._asdict() if self.scaling else {})
        parts["activations"] = [layer.activation for layer in self.layers]
        for i, layer in enumerate(self.layers):
            parts[f"weight_{i}"], parts[f"bias_{i}"] = layer.weight, layer.bias
        np.savez(file, **parts)


def read_model(path: str) -> Model:
    try:
        with np.load(path, allow_pickle=False) as file:
            if "about" in file:
                raise PolicyError(f"{path} is from `watsapi train`. Give it as the policy itself.")
            if file["learner_format"] > FORMAT:
                raise PolicyError(f"{path} has a newer format. Upgrade Watsapi to open it.")
            layers = [
                Layer(file[f"weight_{i}"], file[f"bias_{i}"], str(activation))
                for i, activation in enumerate(file["activations"])
            ]
            model = Model(layers)
            if file["learner_format"] > 1:
                scaling = Scaling(*(file[n] for n in Scaling._fields)) if "mean" in file else None
                model = Model(layers, scaling, bool(file["draws"]), bool(file["masks"]))
        model.scores(np.zeros(model.shape[0], np.float32))  # Its arrays must fit each other.
    except FileNotFoundError:
        raise PolicyError(f"weights: {path} does not exist. env.save() writes it.") from None
    except DAMAGED:
        raise PolicyError(f"weights: {path} is damaged, or is not from env.save().") from None
    return model
