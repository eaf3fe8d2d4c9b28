"""The columns of runs.csv about energy, carbon and money."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from watsapi.core.power import BOOTING, ON
from watsapi.core.steps import Steps
from watsapi.experiment.energy.drawing import GB, STATES, Consumer, Drawn, Toll
from watsapi.experiment.energy.timeline import Series
from watsapi.platforms.supplies import Supply
from watsapi.results.layout import POWER
from watsapi.results.metrics import Metrics
from watsapi.results.rows import Finished

JOULES_PER_KWH = 3.6e6


def add_bills(
    finished: Finished,
    consumers: Sequence[Consumer],
    tolls: Sequence[Toll],
    loads: Series,
    window: float,
    computing: float | None,
) -> dict[str, float]:
    """Add a run's power and its bills. Return the joules of each node that has figures for them.

    `computing` is the price of the time that cores were busy, if any node has one.
    """
    costs: Metrics = {} if computing is None else {"computing_cost": computing}
    joules: dict[str, float] = {}
    if consumers or any(toll.link.joules_per_gb for toll in tolls):
        drawn = Drawn(consumers, tolls, loads, window)
        used = zip(consumers, drawn.joules.tolist(), strict=False)
        joules = {consumer.node.name: own for consumer, own in used if consumer.has_energy}
        finished.tables[POWER] = drawn.rows
        finished.metrics.update(_energy(drawn) if joules or drawn.links else {})
        finished.metrics["window_s"] = window
        finished.warnings.extend(_short_tables(drawn))
        costs |= _running_costs(drawn)
    if priced := [toll for toll in tolls if toll.link.price_per_gb]:
        sums = (toll.link.price_per_gb * size for toll in priced for *_, size in toll.carried)
        costs["traffic_cost"] = sum(sums) / GB
    if costs:
        finished.metrics["cost"] = sum(costs.values())
        finished.metrics.update({} if [*costs] == ["computing_cost"] else costs)
    return joules


def _energy(drawn: Drawn) -> Metrics:
    figures = {"energy_j": float(drawn.joules.sum())}
    if (carbon := _from_the_grid(drawn, "carbon")) is not None:
        figures["carbon_g"] = carbon
    if any(consumer.node.supply.sun for consumer in drawn.consumers):
        figures["solar_j"] = float(drawn.totals(drawn.columns["solar_watts"]).sum())
    if metered := [index for index, consumer in enumerate(drawn.consumers) if consumer.meter]:
        figures["metered_j"] = float(drawn.joules[metered].sum())
    return figures


def _running_costs(drawn: Drawn) -> Metrics:
    """Return the costs of rent and electricity. A node is rented while it is on or boots."""
    costs, rents = {}, [consumer.node.options.rent for consumer in drawn.consumers]
    if any(rents):
        is_rented = np.isin(drawn.columns["state"], [STATES.index(ON), STATES.index(BOOTING)])
        costs["rent_cost"] = float(drawn.totals(is_rented)[: len(rents)] @ rents)
    if (bill := _from_the_grid(drawn, "price")) is not None:
        costs["electricity_cost"] = bill
    return costs


def _supplies(drawn: Drawn) -> list[Sequence[Supply]]:
    """Return the supplies of each consumer and link. A link draws half at each of its ends."""
    nodes = [[c.node.supply] if c.has_energy else [] for c in drawn.consumers]
    return [*nodes, *(toll.ends for toll in drawn.links)]


def _from_the_grid(drawn: Drawn, tariff: str) -> float | None:
    """Return the sum of each kWh from the grid times a tariff, or None if no node has that."""
    columns, supplies, tables = drawn.columns, _supplies(drawn), dict[str, Steps]()
    shares: defaultdict[str, list[float]] = defaultdict(lambda: [0.0] * len(supplies))
    for index, own in enumerate(supplies):
        for steps in filter(None, (getattr(supply, tariff) for supply in own)):
            tables[steps.name] = steps
            shares[steps.name][index] += 1 / len(own)
    total = 0.0
    for name, steps in tables.items():
        watts = columns["grid_watts"] * np.array(shares[name])[columns["node"]]
        rows, times = np.flatnonzero(watts), np.append(steps.times, steps.times[-1] + drawn.window)
        integral = np.append(0, np.cumsum(np.diff(times) * steps.values))
        starts = columns["time_s"][rows]
        ends = np.interp([starts, starts + columns["duration_s"][rows]], times, integral)
        total += float(watts[rows] @ (ends[1] - ends[0]))
    return total / JOULES_PER_KWH if tables else None


def _short_tables(drawn: Drawn) -> Iterator[tuple[str, str]]:
    tables = {s.name: s for own in _supplies(drawn) for supply in own for s in supply if s}
    for steps in tables.values():
        if steps.end < drawn.window * (1 - 1e-9):
            key, _, file = steps.name.partition(" in ")
            yield (
                key,
                (
                    f"{file} covers only the run's first {steps.end:,.10g} s, and its last value, "
                    f"{steps.values[-1]:g}, holds on after that. Add rows."
                ),
            )
