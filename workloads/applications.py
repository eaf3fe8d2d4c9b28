"""What follows from an application's graph: the order of its modules, and its message rates."""

from graphlib import TopologicalSorter

from watsapi.core.dataflow import ApplicationSpec, EdgeSpec
from watsapi.scenario.applications import Application, Module


def in_data_flow_order(application: Application) -> list[Module]:
    """Order modules by how soon data from the sensors reaches them."""
    reached = [sensor.name for sensor in application.sensors]
    for name in reached:
        reached += [
            e.target for e in application.edges if e.source == name and e.target not in reached
        ]
    places = {name: place for place, name in enumerate(reached)}
    return sorted(application.modules, key=lambda module: places.get(module.name, len(places)))


def periods(application: Application) -> list[float | None]:
    """Return the seconds between messages on each edge that sends by the clock."""
    sensors = {sensor.name: sensor.every for sensor in application.sensors}
    return [edge.every or sensors.get(edge.source) for edge in application.edges]


def peak_rates(application: Application) -> list[float]:
    """Return each edge's messages per second if no edge were selective."""
    rates, causes = [1 / p if p else 0.0 for p in periods(application)], application.causes()
    for edge in TopologicalSorter(causes).static_order():
        rates[edge] += sum(rates[cause] for cause in causes[edge])
    return rates


def spec_of(application: Application) -> ApplicationSpec:
    causes = application.causes()
    lags = {
        part.name: part.latency
        for parts in (application.sensors, application.actuators)
        for part in parts
    }
    paces = zip(periods(application), peak_rates(application), strict=True)
    edges = [
        EdgeSpec(
            edge.source,
            edge.target,
            edge.instructions,
            edge.size,
            edge.share,
            period or 0.0,
            lags.get(edge.source, 0.0),
            lags.get(edge.target, 0.0),
            rate,
            [follower for follower in causes if index in causes[follower]],
        )
        for index, (edge, (period, rate)) in enumerate(zip(application.edges, paces, strict=True))
    ]
    return ApplicationSpec(edges, list(map(application.edges_of, application.loops)))
