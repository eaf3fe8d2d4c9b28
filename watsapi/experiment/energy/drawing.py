"""What a run's nodes and links drew over time, from their accounts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from watsapi.core.accounts import AccountLog
from watsapi.core.battery import draw
from watsapi.core.power import BOOTING, MODES, OFF, ON, powers
from watsapi.experiment.energy.timeline import Series, Timeline, joined, rates, spread
from watsapi.platforms.nodes import Node
from watsapi.platforms.supplies import Supply
from watsapi.results.layout import LINK_STATE
from watsapi.results.rows import Rows
from watsapi.scenario.places import LinkSpec

GB = 1e9
STATES = (*MODES, LINK_STATE)
Readings = Sequence[tuple[float, float]]


class Consumer(NamedTuple):
    """A node with its account, its radio's (start, end, joules), and its meter's (time, joules)."""

    node: Node
    log: AccountLog
    radio: Sequence[tuple[float, float, float]] = ()
    meter: Readings = ()

    @property
    def has_energy(self) -> bool:
        return self.node.has_power or bool(self.radio or self.meter)

    @property
    def is_of_note(self) -> bool:
        """Whether it draws, costs rent, or was ever switched off or slowed."""
        has_changed = any(mode in (OFF, BOOTING) or pace < 1 for _, mode, pace in self.log.states)
        return self.has_energy or bool(self.node.options.rent) or has_changed


class Toll(NamedTuple):
    """A link that takes money or energy, its ends' supplies, and its (start, end, bytes)."""

    name: str
    link: LinkSpec
    ends: Sequence[Supply]
    carried: Sequence[tuple[float, float, float]]


class Drawn:
    """What some nodes and links drew within a `window`, as the `columns` of the table of power.

    Its column `node` is a position among the consumers, followed by the `links` that take energy.
    `loads` has the share of each consumer's cores that were busy.
    """

    def __init__(
        self, consumers: Sequence[Consumer], tolls: Sequence[Toll], loads: Series, window: float
    ) -> None:
        self.consumers, self.window = consumers, window
        self.links = [toll for toll in tolls if toll.link.joules_per_gb]
        samples = {
            i: np.transpose(c.log.samples) for i, c in enumerate(consumers) if c.node.battery
        }
        states, figures = _states(consumers, len(self.links))
        used = joined(rates(i, own[0], own[2]) for i, own in samples.items())
        metered = joined(
            rates(i, *np.transpose(c.meter)) for i, c in enumerate(consumers) if c.meter
        )
        readings = metered._replace(value=np.arange(len(metered.node)))
        sun = joined([*(rates(i, own[0], own[3]) for i, own in samples.items()), *_sun(consumers)])
        network = spread(list(self._spells()), window)
        series = [states, loads, used, readings, sun, network]
        line = Timeline(series, len(consumers) + len(self.links), window)

        mode, pace, speed, idle, busy = figures[line.values(states, 0).astype(int)].T
        load = line.values(loads, 0.0) * (mode == STATES.index(ON))
        own, reading = line.values(used, np.nan), line.values(readings, np.nan)
        measured = np.append(metered.value, np.nan)[np.nan_to_num(reading, nan=-1).astype(int)]
        has_battery, is_metered = np.isin(line.node, list(samples)), ~np.isnan(measured)
        own = np.where(is_metered, measured, np.where(has_battery, own, draw(idle, busy, load)))
        sent = line.values(network, 0.0) * ~is_metered
        watts, solar = own + sent, line.values(sun, 0.0)
        solar = np.where(has_battery, solar, np.minimum(solar, watts))
        self.columns: dict[str, NDArray[Any]] = {
            "node": line.node,
            "time_s": line.time,
            "duration_s": line.duration,
            "state": mode.astype(int),
            "speed": speed,
            "pace": pace,
            "load": load,
            "watts": watts,
            "computing_watts": np.minimum((busy - idle) * load, own),
            "network_watts": sent,
            "solar_watts": solar,
            "grid_watts": np.where(has_battery, 0.0, watts - solar),
            "charge": _charges(line, samples),
            "reading": reading,
        }
        self.joules = self.totals(watts)

    def totals(self, rate: NDArray[Any]) -> NDArray[np.float64]:
        """Return the integral of a column for each consumer and link."""
        count = len(self.consumers) + len(self.links)
        sums = np.bincount(self.columns["node"], rate * self.columns["duration_s"], count)
        return sums.astype(float)

    @property
    def rows(self) -> Rows:
        names = [*(c.node.name for c in self.consumers), *(toll.name for toll in self.links)]
        return Rows(self.columns, {"node": names, "state": STATES})

    def _spells(self) -> Iterable[tuple[int, float, float, float]]:
        for index, consumer in enumerate(self.consumers):
            yield from ((index, *spell) for spell in consumer.radio)
        for index, (_, link, _, carried) in enumerate(self.links, len(self.consumers)):
            yield from ((index, a, b, size / GB * link.joules_per_gb) for a, b, size in carried)


def _states(consumers: Sequence[Consumer], links: int) -> tuple[Series, NDArray[np.float64]]:
    """Return a series of the nodes' states, whose values are rows of a table, and that table.

    Its columns are the mode, the pace, the speed, and the idle and busy power.
    """
    rows, figures = [], []
    for index, (node, log, *_) in enumerate(consumers):
        for time, mode, pace in log.states:
            rows.append((index, time))
            speed = pace * node.speed * (mode == ON and node.computes)
            figures.append((STATES.index(mode), pace, speed, *powers(node.power, mode, pace)))
    rows += [(len(consumers) + link, 0.0) for link in range(links)]
    figures += [(STATES.index(LINK_STATE), np.nan, np.nan, 0.0, 0.0)] * links
    nodes, times = np.transpose(rows)
    return Series(nodes.astype(int), times, np.arange(len(rows))), np.array(figures)


def _sun(consumers: Sequence[Consumer]) -> Iterable[tuple[int, Sequence[float], Sequence[float]]]:
    for index, (node, *_) in enumerate(consumers):
        if node.supply.sun and not node.battery:
            yield index, node.supply.sun.times, node.supply.sun.values


def _charges(line: Timeline, samples: Mapping[int, NDArray[Any]]) -> NDArray[np.float64]:
    charges = np.full(len(line.node), np.nan)
    for index, own in samples.items():
        rows = slice(*np.searchsorted(line.node, [index, index + 1]))
        charges[rows] = np.interp(line.time[rows], own[0], own[4])
    return charges
