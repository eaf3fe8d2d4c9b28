"""The size of a case of a fog: its platform, its users, and the load that they make."""

from typing import Any

from watsapi.experiment.fog.cases import FogCase, uses
from watsapi.workloads.applications import mean_rates


def overview(case: FogCase, seed: int) -> dict[str, Any]:
    """Return a case's figures. The load is at the sensors' stated pace, without `rate_profile`."""
    scenario, messages, instructions = case.scenario, 0.0, 0.0
    for group, application in uses(scenario):
        modules = {module.name for module in application.modules}
        for edge, rate in zip(application.edges, mean_rates(application), strict=True):
            messages += len(group.names) * rate
            instructions += len(group.names) * rate * edge.instructions * (edge.target in modules)
    capacity = sum(node.speed * node.cores for node in case.nodes)
    return {
        "sites": len(scenario.network.by_name),
        "links": len(scenario.network.links),
        "nodes": len(case.nodes),
        "users": sum(len(group.names) for group in scenario.users),
        "applications": len({group.application for group in scenario.users}),
        "capacity_flops_per_s": capacity,
        "messages_per_s": messages,
        "offered_load": instructions / capacity,
        "duration_s": scenario.duration,
    }
