"""How much of the workers' resources a run's tasks held."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.platforms.nodes import Node
from watsapi.workloads.taskset import TaskSet


def _ready_times(tasks: TaskSet, attempts: Mapping[str, NDArray[Any]]) -> NDArray[np.float64]:
    """Return when each attempt's parents had all finished. A planner sends it before that."""
    if tasks.positions.max(initial=-1) < 0:
        return np.zeros(len(attempts["task"]))
    finished = np.full(len(tasks), np.inf)
    np.fmin.at(finished, attempts["task"], attempts["finish_s"])
    ready = [
        finished[np.add(step.parents, id - step.position)].max() if step.parents else 0.0
        for id, step in enumerate(tasks.step.tolist())
    ]
    return np.take(np.array(ready, float), attempts["task"])


def resources_held(
    workers: Sequence[Node], tasks: TaskSet, attempts: Mapping[str, NDArray[Any]], duration: float
) -> float:
    """Average the share held of each resource that all workers limit (RL-OTS's Eq. 5).

    Several schedulers may promise more than a worker has, and it then holds only what it has.
    """
    resources = np.array(
        [node.resources if node.computes else (0.0,) * len(node.resources) for node in workers]
    )
    offered = resources.sum(axis=0)
    limited = np.isfinite(offered) & (offered > 0)
    if not (duration and limited.any()):
        return np.nan
    sent = ~np.isnan(attempts["end_s"] - attempts["dispatch_s"])
    needs, owners = tasks.needs[attempts["task"][sent]], np.tile(attempts["worker"][sent], 2)
    since = np.clip(_ready_times(tasks, attempts), attempts["dispatch_s"], attempts["end_s"])
    times = np.concatenate([since[sent], attempts["end_s"][sent]])
    order = np.lexsort((times, owners))
    promised = np.concatenate([needs, -needs])[order].cumsum(axis=0)
    held = np.diff(times[order]) @ np.minimum(promised, resources[owners[order]])[:-1]
    return float((held[limited] / offered[limited]).mean() / duration)
