"""The size of a case of tasks: its platform, its work, and the load that this makes."""

from math import isnan
from typing import Any

from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.metrics import work_rate


def overview(case: TaskCase, seed: int) -> dict[str, Any]:
    scenario, tasks = case.scenario, case.source.draw(seed)
    workers = [node for node in case.deployment.workers if node.computes]
    capacity = case.deployment.capacity
    load = work_rate(tasks.arrival, tasks.work) / capacity
    has_work, has_workflows = case.source.knows_flops, scenario.has_workflows
    return {
        "sites": len(scenario.network.by_name),
        "links": len(scenario.network.links),
        "nodes": sum(bool(node.group) for node in case.nodes),
        "workers": len(workers),
        "origins": len(scenario.origins),
        "cores": sum(node.cores for node in workers),
        "capacity_flops_per_s": capacity,
        "tasks": len(tasks),
        "workflows": int((tasks.positions == 0).sum()) if has_workflows else None,
        "dependencies": sum(len(step.parents) for step in tasks.step) if has_workflows else None,
        "flops": float(tasks.flops.sum()) if has_work else None,
        "input_bytes": int(tasks.input_bytes.sum(dtype=float)),
        "output_bytes": int(tasks.output_bytes.sum(dtype=float)),
        "offered_load": load if has_work and not isnan(load) else None,
        "first_arrival_s": float(tasks.arrival.min()) if len(tasks) else None,
        "last_arrival_s": float(tasks.arrival.max()) if len(tasks) else None,
    }
