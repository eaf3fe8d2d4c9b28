"""How much a simulated task's work strays from its stated flops."""

from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter

from watsapi.core.contracts.task import Attempt
from watsapi.platforms.nodes import Node
from watsapi.scenario.platform import Noise
from watsapi.workloads.sampling import lognormal, stream

Effort = Callable[[Attempt], float]

_STATED: Effort = attrgetter("task.flops")


def efforts(noise: Noise, seed: int, count: int, *, has_runtimes: bool) -> Callable[[Node], Effort]:
    """Return, for a node, the flops that each attempt really takes there in this run.

    A task that is tried again keeps its noise, but each copy and each part draws its own.
    """
    if not (noise.task or noise.run):
        return lambda node: (lambda a: node.work(a.task)) if node.kind or has_runtimes else _STATED
    by_task: list[float] = lognormal(stream(seed, "task noise"), 1.0, noise.task, count).tolist()

    def luck(attempt: Attempt) -> float:
        role, task = attempt.role, attempt.task.id
        if role is None or not (role.is_copy or role.share < 1):
            return by_task[task]
        own = stream(seed, f"noise of attempt {role.number} at task {task}")
        return float(lognormal(own, 1.0, noise.task, 1)[0])

    def on(node: Node) -> Effort:
        by_run = _run_noise(noise, seed, node.name)
        return lambda attempt: node.work(attempt.task) * luck(attempt) * by_run

    return on


def message_efforts(noise: Noise, seed: int) -> Callable[[str], float] | None:
    """Return what draws, on a node, the factor on one message's instructions."""
    if not (noise.task or noise.run):
        return None
    rng = stream(seed, "task noise")
    by_run = cache(partial(_run_noise, noise, seed))
    return lambda node: float(by_run(node) * lognormal(rng, 1.0, noise.task, 1)[0])


def _run_noise(noise: Noise, seed: int, node: str) -> float:
    """Return the factor that all the work on a node has in one run."""
    return float(lognormal(stream(seed, f"run noise on {node}"), 1.0, noise.run, 1)[0])
