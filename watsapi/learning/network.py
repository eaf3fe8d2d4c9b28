"""The network that all agents train. `Weights.scores` computes the same with numpy."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Arrays = dict[str, NDArray[np.float32]]


class Scorer(nn.Module):
    """Turns a batch of observations into a score for each worker.

    A shared network that `holds` takes the observations of an environment with `hold`, and its
    last score is for holding.
    """

    def __init__(
        self,
        workers: int,
        features: int,
        hidden: Sequence[int],
        *,
        shared: bool,
        holds: bool = False,
    ) -> None:
        super().__init__()
        self.workers, self.features, self.shared, self.holds = workers, features, shared, holds
        sizes = [features, *hidden, 1] if shared else [workers * features, *hidden, workers]
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        if shared:
            self.context = nn.Linear(sizes[1], sizes[2], bias=False)
        if holds:
            self.hold = nn.Linear(sizes[1], 1)

    def forward(self, observations: Tensor) -> Tensor:
        values = self.rows(observations) if self.shared else observations
        for index, layer in enumerate(self.layers):
            inputs = torch.relu(values) if index else values
            values = layer(inputs)
            if self.shared and index == 1:
                offered = self.offered(observations)[:, : self.workers].float().unsqueeze(1)
                mean = offered @ inputs / offered.sum(dim=2, keepdim=True).clamp(min=1)
                values = values + self.context(mean)
        scores = values.view(-1, self.workers)
        return torch.cat([scores, self.hold(mean).view(-1, 1)], dim=1) if self.holds else scores

    def rows(self, observations: Tensor) -> Tensor:
        rows = observations[:, : self.workers * self.features]
        return rows.reshape(-1, self.workers, self.features)

    def offered(self, observations: Tensor) -> Tensor:
        return observations[:, :: self.features] > 0

    def masked(self, observations: Tensor) -> Tensor:
        """Return scores in which a worker that is not on offer can never be the best."""
        scores: Tensor = self(observations)
        return scores.masked_fill(~self.offered(observations), -1e9)

    def export(self) -> Arrays:
        return {name: values.numpy().copy() for name, values in self.state_dict().items()}

    def adopt(self, arrays: Mapping[str, NDArray[np.float32]]) -> None:
        """Take over a network's layers, of which only that for holding may be lacking or spare."""
        own = {name: values for name, values in self.export().items() if name.startswith("hold.")}
        given = {n: values for n, values in arrays.items() if own or not n.startswith("hold.")}
        self.load_state_dict({n: torch.from_numpy(values) for n, values in (own | given).items()})
