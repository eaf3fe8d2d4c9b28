"""The conditions of a case of a fog, by which it is compared with what calibration saw."""

from watsapi.experiment.fog.cases import FogCase, uses
from watsapi.experiment.fog.overview import overview
from watsapi.experiment.predicting.conditions import Conditions
from watsapi.workloads.applications import mean_rates


def conditions_of(case: FogCase, seed: int) -> Conditions:
    figures = overview(case, seed)
    messages, load = figures["messages_per_s"] or 1.0, figures["offered_load"]
    data = sum(
        len(group.names) * rate * edge.size
        for group, application in uses(case.scenario)
        for edge, rate in zip(application.edges, mean_rates(application), strict=True)
    )
    return Conditions(
        {
            "workers": figures["nodes"] - figures["users"],
            "users": figures["users"],
            "load": load,
            "task_flops": load * figures["capacity_flops_per_s"] / messages,
            "task_bytes": data / messages,
        },
        frozenset(
            [*(g.application for g in case.scenario.users), *["failures"] * bool(case.outages)]
        ),
    )
