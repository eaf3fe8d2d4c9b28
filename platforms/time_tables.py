"""Read carbon, prices or sunshine over time, from tables as grid operators publish them."""

import re
from datetime import UTC, datetime
from itertools import pairwise
from math import isnan
from pathlib import Path
from statistics import median
from typing import NamedTuple
from zoneinfo import ZoneInfo

from watsapi.errors import InputError, MissingColumnError, suggestion
from watsapi.file_reports import FileReport
from watsapi.scenario.clock import EPOCH_IN_FINER_UNITS, NO_ZONE
from watsapi.scenario.mapping import not_a_date
from watsapi.scenario.power import TimeTable
from watsapi.tables.reading import Table, column_name, read_table

# A row that is so many usual steps from the next has a gap after it.
GAP_STEPS = 1.5
_TIMES = re.compile(r"(start|interval_start|utc|local|point)?_?(date|datum|time|from|mtu|start)\w*")
_MISSING = {"", "-", "n/a", "n/e", "na", "nan", "null", "none"}
_DOTTED = re.compile(r"(\d\d)\.(\d\d)\.(\d{4})")


class Quantity(NamedTuple):
    """What a table may hold. `name` has the unit in which it is wanted.

    `words` is a pattern for the name of its column. `units` has a pattern for each other unit that
    this name may have, with the factor that converts it.
    """

    name: str
    words: str
    units: dict[str, float]
    may_be_negative: bool = False


CARBON = Quantity(
    "g/kWh",
    "carbon|co2|co₂|intensity|moer",
    {r"lbs?_(\w+_)?mwh": 0.45359237, r"kg\w*_kwh": 1e3, r"(^|_)t(onnes?|ons?)?(_?co\w+)?_mwh": 1e3},
)
PRICE = Quantity("a price a kWh", "price|cost|tariff", {"mwh": 1e-3}, may_be_negative=True)
SUN = Quantity("watts", "solar|sun|watt|power|pv", {"(^|_)kw($|_)": 1e3, "(^|_)mw($|_)": 1e6})


class Timed(NamedTuple):
    """Rows in order of their times, which may be Unix times. The last row holds until `end`."""

    times: list[float]
    values: list[float]
    end: float


def read_timed(path: Path, options: TimeTable, quantity: Quantity) -> tuple[Timed, FileReport]:
    table, time, column = _with_columns(path, options, quantity)
    report, cells = table.report, table.cells[column]
    cells[:] = ["" if cell.casefold() in _MISSING else cell for cell in cells]
    table.parse_all([column])
    values, factor = table.numbers[column], _factor(column, quantity, options.scale, report)
    if quantity is SUN and (drawn := sum(value < 0 for value in values)):
        report.assume(f"values below 0 ({drawn:,}), such as an inverter's at night, count as 0.")
        values = [0.0 if value < 0 else value for value in values]
    if not quantity.may_be_negative:
        problem = f"{column} is below 0. Give {quantity.name}, 0 or more."
        table.refuse((value < 0 for value in values), problem)
    rows = [
        row for row in zip(_times(table, time, options), values, strict=True) if not isnan(row[1])
    ]
    if not rows:
        raise InputError(f"{path}: {column} has no value. Fill it in, or name another column.")
    clause = f"rows without a value ({len(values) - len(rows):,}) keep the one before."
    report.leave_out("rows without a value", len(values) - len(rows), clause)
    found = dict(rows)
    _refuse_several_series(table, time)
    unlike = sum(found[time] != value for time, value in rows)
    clause = (
        f"times are repeated with other values ({unlike:,}), and the last of each is used. If "
        "clocks went back then, give the table's time_zone."
    )
    report.leave_out("repeated times", unlike, clause)
    times = sorted(found)
    steps = [later - earlier for earlier, later in pairwise(times)] or [0.0]
    if time != "time_s" and len(rows) == len(values):
        _note_gaps(steps, report)
    return Timed(times, [found[t] * factor for t in times], times[-1] + median(steps)), report


def _with_columns(path: Path, options: TimeTable, quantity: Quantity) -> tuple[Table, str, str]:
    """Return the table, and the names of its columns of times and of values."""
    try:
        header = read_table(path, [], named=[_TIMES]).header
    except MissingColumnError:
        raise InputError(
            f"{path}: has no column of times. Its header must name time_s, or a date or time."
        ) from None
    names = [name for name in dict.fromkeys(header) if name]
    times = [name for name in names if _TIMES.fullmatch(name)]
    table = read_table(path, [], texts=names, named=[_TIMES])
    time = max(times, key=lambda n: (n == "time_s", "utc" in n, len(table.cells[n][0])))
    clocks = [n for n in times if re.fullmatch(r"\d\d:\d\d(:\d\d)?", table.cells[n][0])]
    if clocks and time not in clocks and ":" not in table.cells[time][0]:
        pairs = zip(table.cells[time], table.cells[clocks[0]], strict=True)
        table.cells[time][:] = [f"{day} {clock}" for day, clock in pairs]
    numeric = [
        name
        for name in names
        if name not in times
        and any(re.fullmatch(r"[+-]?[\d.,]+(e[+-]?\d+)?", c) for c in table.cells[name])
    ]
    if options.column and column_name(options.column) not in names:
        hint = suggestion(column_name(options.column), numeric)
        raise InputError(f"{path}: has no column {options.column!r}. {hint}")
    likely = [name for name in numeric if re.search(quantity.words, name)] or numeric
    if not options.column and len(likely) != 1:
        which = f"could be any of {', '.join(likely[:8])}" if likely else "are missing"
        raise InputError(
            f'{path}: its values {which}. Name their column, as in {{ file = "{path.name}", '
            f'column = "{(likely or ["value"])[0]}" }}.'
        )
    column = column_name(options.column) if options.column else likely[0]
    for name in (name for name in numeric if name != column):
        table.report.leave_out(name, len(table.lines), warn=False)
    table.report.assume(
        f"the values are those of {column}.", warn=len(numeric) > 1 and not options.column
    )
    return table, time, column


def _factor(column: str, quantity: Quantity, scale: float, report: FileReport) -> float:
    """Return what converts a column's values, by the unit in its name and the `scale`.

    The name has lost its letter case, so MW gets a warning, as it could have been mW.
    """
    for pattern, factor in quantity.units.items():
        if re.search(pattern, column):
            clause = f"by the unit in its name, {column} times {factor:g} gives {quantity.name}"
            clause += f", and scale multiplies that by {scale:g}" * (scale != 1)
            report.assume(f"{clause}.", warn=scale != 1 or factor == 1e6)
            return factor * scale
    if quantity is SUN and scale == 1 and re.search("w_?m_?[2²]", column):
        report.assume(
            f"{column} is taken for watts. Give scale as the panel's m² × its efficiency."
        )
    else:
        scaled = f" times {scale:g}" * (scale != 1)
        report.assume(f"{column}{scaled} is taken to be {quantity.name}.", warn=False)
    return scale


def _refuse_several_series(table: Table, time: str) -> None:
    """Refuse a table that has each time once for each zone, or for each value of another column."""
    times = table.cells[time]
    for name, cells in table.cells.items() if 2 * len(set(times)) <= len(times) + 1 else ():
        is_label = 1 < len(set(cells)) < len(cells) and not any(c[-1:].isdigit() for c in cells)
        if is_label and len(set(times)) < len(set(zip(times, cells, strict=True))) == len(times):
            kinds = ", ".join(sorted(set(cells))[:8])
            raise InputError(f"{table.path}: has rows for each {name}: {kinds}. Keep those of one.")


def _times(table: Table, name: str, options: TimeTable) -> list[float]:
    cells = table.cells[name]
    table.refuse((not cell for cell in cells), f"{name} is empty. Fill the cell in.")
    if not re.search(r"\d[-/:]\d|\.\d+\.", cells[0]):
        table.parse_all([name])
        times = table.numbers[name]
        table.refuse(
            (time < 0 for time in times), f"{name} is below 0. Count from the run's start."
        )
        problem = f"{name} is too large for seconds. Convert it to those, or to dates."
        table.refuse((time > EPOCH_IN_FINER_UNITS for time in times), problem)
        if name != "time_s":
            table.report.assume(f"{name} is taken to be in seconds. If it is, name it time_s.")
        return times
    dates = []
    for row, cell in enumerate(cells):
        text = _DOTTED.sub(r"\3-\2-\1", cell.partition(" - ")[0]).removesuffix(" UTC")
        try:
            dates.append(datetime.fromisoformat(text))
        except ValueError:
            raise not_a_date(table, name, row) from None
    zone, seen, found = ZoneInfo(options.time_zone) if options.time_zone else UTC, set(), []
    way = -1 if dates[0].replace(tzinfo=None) > dates[-1].replace(tzinfo=None) else 1
    for date in dates[::way]:  # When clocks go back, an hour comes twice.
        found.append(date.replace(tzinfo=date.tzinfo or zone, fold=date in seen).timestamp())
        seen |= set() if date.tzinfo else {date}
    if seen and not options.time_zone and "utc" not in name + cells[0].casefold():
        is_local = bool(re.search("local|_[a-z]{1,2}[es]t($|_)", name))
        table.report.assume(
            NO_ZONE + " If they are local times, give time_zone." * is_local, warn=is_local
        )
    return found[::way]


def _note_gaps(steps: list[float], report: FileReport) -> None:
    usual = median(steps)
    if gaps := [step for step in steps if step > GAP_STEPS * usual]:
        report.assume(
            f"rows are {usual:g} s apart, but for gaps ({len(gaps):,}) of up to {max(gaps):g} s. "
            "The value before a gap holds through it."
        )
