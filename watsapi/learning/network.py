"""The network that all agents train. `Weights.scores` computes the same with numpy."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Arrays = dict[str, NDArray[np.float32]]


class Scorer(nn.Module):
    """Turns a batch of observations into a score for each worker."""

    def __init__(self, workers: int, features: int, hidden: Sequence[int], *, shared: bool) -> None:
        super().__init__()
        self.workers, self.features, self.shared = workers, features, shared
        sizes = [features, *hidden, 1] if shared else [workers * features, *hidden, workers]
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        if shared:
            self.context = nn.Linear(sizes[1], sizes[2], bias=False)

    def forward(self, observations: Tensor) -> Tensor:
        shape = (-1, self.workers, self.features) if self.shared else observations.shape
        values = observations.view(shape)
        for index, layer in enumerate(self.layers):
            inputs = torch.relu(values) if index else values
            values = layer(inputs)
            if self.shared and index == 1:
                offered = self.offered(observations).float().unsqueeze(1)
                mean = offered @ inputs / offered.sum(dim=2, keepdim=True).clamp(min=1)
                values = values + self.context(mean)
        return values.view(-1, self.workers)

    def offered(self, observations: Tensor) -> Tensor:
        return observations[:, :: self.features] > 0

    def masked(self, observations: Tensor) -> Tensor:
        """Return scores in which a worker that is not on offer can never be the best."""
        scores: Tensor = self(observations)
        return scores.masked_fill(~self.offered(observations), -1e9)

    def export(self) -> Arrays:
        return {name: values.numpy().copy() for name, values in self.state_dict().items()}

    def adopt(self, arrays: Mapping[str, NDArray[np.float32]]) -> None:
        self.load_state_dict({name: torch.from_numpy(values) for name, values in arrays.items()})
