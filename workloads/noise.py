"""How much a simulated task's work strays from its stated flops."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter

from watsapi.core.contracts.task import Task
from watsapi.platforms.nodes import Node
from watsapi.scenario.platform import Noise
from watsapi.workloads.sampling import lognormal, stream

Effort = Callable[[Task], float]

_STATED: Effort = attrgetter("flops")


def efforts(noise: Noise, seed: int, count: int, *, has_runtimes: bool) -> Callable[[Node], Effort]:
    """Return, for a node, the flops that each task really takes there in this run."""
    if not (noise.task or noise.run):
        return lambda node: node.work if node.kind or has_runtimes else _STATED
    by_task: list[float] = lognormal(stream(seed, "task noise"), 1.0, noise.task, count).tolist()

    def on(node: Node) -> Effort:
        by_run = float(lognormal(stream(seed, f"run noise on {node.name}"), 1.0, noise.run, 1)[0])
        return lambda task: node.work(task) * by_task[task.id] * by_run

    return on


def message_efforts(noise: Noise, seed: int) -> Callable[[str], float] | None:
    """Return what draws, on a node, the factor on one message's instructions."""
    if not (noise.task or noise.run):
        return None
    rng = stream(seed, "task noise")
    by_run = cache(lambda node: lognormal(stream(seed, f"run noise on {node}"), 1, noise.run, 1)[0])
    return lambda node: float(by_run(node) * lognormal(rng, 1.0, noise.task, 1)[0])
