"""What follows from an application's graph: the order of its modules, and its message rates."""

from graphlib import TopologicalSorter
from math import inf

import numpy as np

from watsapi.core.contracts.task import RESOURCES
from watsapi.core.fog.dataflow import ApplicationSpec, EdgeSpec, ModuleSpec
from watsapi.scenario.applications import Application, Module
from watsapi.scenario.distributions import Distribution
from watsapi.scenario.fog import Users
from watsapi.workloads.sampling import draw, mean_of, stream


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
    sensors = {sensor.name: mean_of(sensor.every) for sensor in application.sensors}
    return [edge.every or sensors.get(edge.source) for edge in application.edges]


def peak_rates(application: Application) -> list[float]:
    """Return each edge's messages per second if no edge were selective."""
    return _rates(application, [1.0] * len(application.edges))


def mean_rates(application: Application) -> list[float]:
    """Return each edge's expected messages per second."""
    return _rates(application, [edge.share for edge in application.edges])


def _rates(application: Application, shares: list[float]) -> list[float]:
    rates, causes = [1 / p if p else 0.0 for p in periods(application)], application.causes()
    for edge in TopologicalSorter(causes).static_order():
        rates[edge] = shares[edge] * (rates[edge] + sum(rates[cause] for cause in causes[edge]))
    return rates


def spec_of(application: Application, burst: float = 1.0) -> ApplicationSpec:
    """Return an application as the core takes it.

    Its edges' peak rates allow for sensors that send `burst` times as often as on average.
    """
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
            rate * burst,
            [follower for follower in causes if index in causes[follower]],
        )
        for index, (edge, (period, rate)) in enumerate(zip(application.edges, paces, strict=True))
    ]
    modules = [
        ModuleSpec(
            module.name,
            module.reserves,
            module.runs_on,
            module.state,
            [getattr(module, own) or getattr(module.container, own, 0.0) for own in RESOURCES],
            module.replicas or 0,
            module.routing == "round-robin",
            module.kernel != "spin",
            module.threads,
            module.container.function(f"{application.name}/{module.name}")
            if module.container
            else None,
        )
        for module in in_data_flow_order(application)
    ]
    return ApplicationSpec(
        application.name,
        application.delay_class == "sensitive",
        modules,
        edges,
        list(map(application.edges_of, application.loops)),
        [loop.deadline or inf for loop in application.loops],
    )


def beats(
    application: Application, edge: int, users: Users, user: str, seed: int, end: float
) -> list[float]:
    """Return when an edge sends by the clock. A user's rate profile speeds its sensors up."""
    source = application.edges[edge].source
    sensor = next((sensor for sensor in application.sensors if sensor.name == source), None)
    every = sensor.every if sensor else application.edges[edge].every or inf
    steps = [(0.0, 1.0), *((s.at, s.factor) for s in users.rate_profile if sensor and s.at < end)]
    times, factors = np.array(steps).T
    steady = np.append(0, (np.diff(times, append=end) * factors).cumsum())
    rng, mean = stream(seed, f"sensor/{user}/{source}"), mean_of(every)
    first = rng.uniform(0, mean) if sensor and sensor.phase == "random" else 0.0
    ticks = first + np.arange(steady[-1] / mean + 1) * mean
    if isinstance(every, Distribution):
        gaps = draw(every, rng, len(ticks))
        while gaps.sum() < steady[-1]:
            gaps = np.append(gaps, draw(every, rng, len(gaps)))
        ticks = first + gaps.cumsum()
    ticks = ticks[ticks < steady[-1]]
    step = np.searchsorted(steady, ticks, "right") - 1
    return list((times[step] + (ticks - steady[step]) / factors[step]).tolist())
