"""How much a simulated task's work strays from its stated flops."""

from collections.abc import Callable

from watsapi.core.task import Task
from watsapi.scenario.platform import Noise
from watsapi.workloads.sampling import lognormal, stream

Effort = Callable[[Task], float]


def efforts(noise: Noise, seed: int, count: int) -> Callable[[str], Effort]:
    """Return, for a node's name, the flops that each task really takes there in this run."""
    if not (noise.task or noise.run):
        return lambda node: lambda task: task.flops
    by_task: list[float] = lognormal(stream(seed, "task noise"), 1.0, noise.task, count).tolist()

    def on(node: str) -> Effort:
        by_run = float(lognormal(stream(seed, f"run noise on {node}"), 1.0, noise.run, 1)[0])
        return lambda task: task.flops * by_task[task.id] * by_run

    return on
