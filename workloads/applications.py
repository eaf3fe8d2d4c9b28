"""What follows from an application's graph: the order of its modules, and its message rates."""

from graphlib import TopologicalSorter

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
