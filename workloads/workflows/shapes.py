"""Generated workflows: chains, fork-joins and random layers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from watsapi.scenario.workflows import Shape


class Generated(NamedTuple):
    """A `WorkflowTask` that leaves all figures to its workload, and is much quicker to make."""

    name: str
    parents: list[str]
    kind: None = None
    flops: None = None
    input: None = None
    output: None = None
    cores: None = None


def generate(shape: Shape, rng: np.random.Generator) -> Iterator[Generated]:
    before: list[str] = []
    if shape.shape == "fork-join":
        yield Generated("fork", [])
        before = ["fork"]
    for layer in range(1, shape.layers + 1):
        if shape.shape == "chain":
            yield Generated(f"task-{layer}", before)
            before = [f"task-{layer}"]
            continue
        names = [f"task-{layer}-{number}" for number in range(1, shape.width + 1)]
        picks = rng.integers(len(before) or 1, size=(shape.width, shape.parents)).tolist()
        for name, picked in zip(names, picks, strict=True):
            yield Generated(name, [before[place] for place in sorted(set(picked)) if before])
        before = names
        if shape.shape == "fork-join":
            yield Generated(f"join-{layer}", names)
            before = [f"join-{layer}"]
