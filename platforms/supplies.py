"""Where each node's electricity comes from: a grid with its carbon and price, and the sun."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from watsapi.core.outlook import Tariffs
from watsapi.core.steps import Steps, constant
from watsapi.file_reports import FileReport
from watsapi.platforms.time_tables import CARBON, PRICE, SUN, Timed, read_timed
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.clock import EPOCH_S, Zeros, spell_date, unix_time
from watsapi.scenario.power import OnTheGrid, TimeTable

QUANTITIES = {"carbon": CARBON, "electricity_price": PRICE, "solar": SUN}


class Supply(NamedTuple):
    carbon: Steps | None = None
    price: Steps | None = None
    sun: Steps | None = None

    @property
    def tariffs(self) -> tuple[str, str]:
        """The names of its tables of carbon and prices."""
        return self.carbon.name if self.carbon else "", self.price.name if self.price else ""


NO_SUPPLY = Supply()


def tariffs_of(scenario: AnyScenario, supplies: Iterable[Supply]) -> Tariffs:
    tables = {steps.name: steps for supply in supplies for steps in supply[:2] if steps}
    return Tariffs(tables, scenario.forecast_error)


def names_tables(scenario: AnyScenario) -> bool:
    return any(not isinstance(value, float) for _, value in _stated(scenario))


def _stated(scenario: AnyScenario) -> Iterator[tuple[str, float | str | TimeTable]]:
    for name, field in scenario:
        tables = enumerate(field) if isinstance(field, list) else [(None, field)]
        for index, table in (pair for pair in tables if isinstance(pair[1], OnTheGrid)):
            for key in QUANTITIES:
                if (value := getattr(table, key, None)) is not None:
                    yield f"{name}.{key}" if index is None else f"{name}.{index}.{key}", value


class Supplies:
    """A scenario's tables of carbon, prices and sunshine, in the run's time.

    Dated tables count from `start`. Without that, they go by the `zeros` of the scenario's other
    dated files if they cover those, and else from the first time that they all have.
    """

    def __init__(self, scenario: AnyScenario, zeros: Zeros) -> None:
        self._scenario, stated = scenario, dict(_stated(scenario))
        self._steps = {key: constant(v) for key, v in stated.items() if isinstance(v, float)}
        files = {key: self._read(key, v) for key, v in stated.items() if not isinstance(v, float)}
        dated = [timed for _, timed, _ in files.values() if timed.times[0] >= EPOCH_S]
        start, clause, is_doubtful = self._start(dated, zeros)
        for key, (name, timed, report) in files.items():
            if timed.times[0] >= EPOCH_S:
                report.assume(f"the run begins at {spell_date(start)}, {clause}", warn=is_doubtful)
            self._steps[key] = self._moved(key, name, timed, start * (timed.times[0] >= EPOCH_S))
            scenario.note(key, report)

    def at_site(self, site: str) -> Supply:
        key, _ = self._scenario.network.tables.get(site, ("", None))
        return self._of_table(key)

    def of(self, key: str, site: str) -> Supply:
        """Return what the nodes of the table at `key` have in a site. Their own keys come first."""
        if not self._steps:
            return NO_SUPPLY
        return Supply(
            *(a or b for a, b in zip(self._of_table(key), self.at_site(site), strict=True))
        )

    def _of_table(self, key: str) -> Supply:
        return Supply(*(self._steps.get(f"{key}.{name}") for name in QUANTITIES))

    def _read(self, key: str, given: str | TimeTable) -> tuple[str, Timed, FileReport]:
        options = TimeTable(file=given) if isinstance(given, str) else given
        scenario, quantity = self._scenario, key.rpartition(".")[2]
        path = scenario.path(key, options.file)
        found = scenario.shared(
            lambda: read_timed(path, options, QUANTITIES[quantity]), quantity, str(path), options
        )
        details = options.model_dump(exclude={"file"}, exclude_defaults=True).values()
        return ", ".join([f"{quantity} in {options.file}", *map(str, details)]), *found

    def _start(self, dated: list[Timed], zeros: Zeros) -> tuple[float, str, bool]:
        """Return the Unix time of the run's start, its reason, and whether that is in doubt."""
        others = min((zero.begins for zero in zeros.values()), default=None)
        if self._scenario.start:
            start = unix_time(datetime.fromisoformat(self._scenario.start))
            if others and others != start:
                clause = (
                    f"as start says, but in the other files at {spell_date(others)}. Remove start."
                )
                return start, clause, True
            return start, "as start says.", False
        if others and all(timed.times[0] <= others < timed.end for timed in dated):
            return others, "as do the scenario's other files.", False
        firsts = {timed.times[0] for timed in dated}
        clause = (
            "the first time that all tables of carbon, prices and sun have. Set start for another."
        )
        clause += " The other files' dates lie outside them, and count from their own." * bool(
            others
        )
        return max(firsts, default=0.0), clause, bool(others) or len(firsts) > 1

    def _moved(self, key: str, name: str, timed: Timed, start: float) -> Steps:
        if not timed.times[0] <= start <= max(timed.end, timed.times[-1]):
            first, last = timed.times[0], timed.times[-1]
            span = (
                f"{spell_date(first)} to {spell_date(last)}"
                if start
                else f"{first:g} to {last:g} s"
            )
            when = spell_date(start) if start else "0 s"
            raise self._scenario.error(
                key,
                f"the table does not cover the run's start at {when}, "
                f"as it goes from {span}. Add rows{', or set start' * bool(start)}.",
            )
        row = bisect(timed.times, start) - 1
        times = [max(time - start, 0.0) for time in timed.times[row:]]
        return Steps(name, times, timed.values[row:], timed.end - start)
