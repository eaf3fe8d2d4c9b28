"""Generated workflows: chains, fork-joins and random layers."""

from collections.abc import Iterator

import numpy as np

from watsapi.scenario.workflows import Shape, WorkflowTask


def generate(shape: Shape, rng: np.random.Generator) -> Iterator[WorkflowTask]:
    def task(name: str, parents: list[str]) -> WorkflowTask:
        blank = dict.fromkeys(["kind", "flops", "input", "output"])
        return WorkflowTask.model_construct(None, name=name, parents=parents, **blank)

    before: list[str] = []
    if shape.shape == "fork-join":
        yield task("fork", [])
        before = ["fork"]
    for layer in range(1, shape.layers + 1):
        if shape.shape == "chain":
            yield task(f"task-{layer}", before)
            before = [f"task-{layer}"]
            continue
        names = [f"task-{layer}-{number}" for number in range(1, shape.width + 1)]
        picks = rng.integers(len(before) or 1, size=(shape.width, shape.parents)).tolist()
        for name, picked in zip(names, picks, strict=True):
            yield task(name, [before[place] for place in sorted(set(picked)) if before])
        before = names
        if shape.shape == "fork-join":
            yield task(f"join-{layer}", names)
            before = [f"join-{layer}"]
