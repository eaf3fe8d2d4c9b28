"""Read a table whose columns have other names and units than ours."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from string import ascii_letters

from watsapi.core.units import BANDWIDTH, FLOPS, SIZE, TIME, Dimension
from watsapi.errors import InputError, suggestion
from watsapi.scenario.clock import NO_ZONE, unix_time
from watsapi.tables.reading import Table, column_name, read_table

_DIMENSIONS = {"s": TIME, "bytes": SIZE, "flops": FLOPS, "per_s": BANDWIDTH}
_UNIT_LETTERS = f"{ascii_letters}µ "
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATE_IN_ANY_FORM = re.compile(r"\d+([-/])\d+\1\d+|\d\d?\.\d\d?\.\d{4}|\d+ [A-Za-z]+ \d{4}")


def read_mapped(
    path: Path,
    mapping: Mapping[str, str],
    required: Sequence[str],
    numbers: Sequence[str],
    texts: Sequence[str],
    extras: Sequence[str] = (),
) -> Table:
    """Return a table in our names and SI units. An empty cell is NaN, and a date a Unix time.

    `mapping` has, for some of our columns, the table's name for it, as in "End" or "End:ms".
    """
    known = [*numbers, *texts]
    for name in mapping.keys() - set(known):
        raise InputError(f"columns: there is no {name!r}. {suggestion(name, known)}")
    sources = {name: _source(name, mapping[name]) for name in mapping}
    taken = {column for column, _ in sources.values()}
    sources = {name: (name, Decimal(1)) for name in known if name not in taken} | sources
    needed = [sources.get(name, (name,))[0] for name in dict.fromkeys([*required, *mapping])]
    wanted = list(dict.fromkeys(column for column, _ in sources.values()))
    extras = [name for name in extras if name not in {*mapping, *taken}]
    found = read_table(path, [], [], wanted, named=needed, extras=extras)
    table = replace(found, cells={n: found.cells[n] for n in extras if n in found.cells}, texts={})
    table.cells.update((n, found.cells[c]) for n, (c, _) in sources.items() if c in found.cells)
    table.texts.update((name, table.cells[name]) for name in texts if name in table.cells)
    present = [name for name in numbers if name in table.cells]
    for name in parse_numbers(table, present):
        if (factor := sources[name][1]) != 1:
            table.cells[name] = [cell and str(exactly(cell, factor)) for cell in table.cells[name]]
            table.numbers[name] = [float(cell or "nan") for cell in table.cells[name]]
    return table


def read_steps(path: Path, column: str) -> Table:
    """Read a `column` of numbers against `time_s`, which may hold dates. No cell may be empty."""
    names = ["time_s", column]
    table = read_mapped(path, {}, names, names, [])
    for name in (name for name in names if "" in table.cells[name]):
        raise table.error(table.cells[name].index(""), f"{name} is empty. Fill the cell in.")
    return table


def parse_numbers(table: Table, names: Sequence[str]) -> list[str]:
    """Add some columns to a table's numbers, with dates as Unix times.

    Return the names of those that hold plain numbers, and not dates.
    """
    times = [name for name in names if name.endswith("_s")]
    dated = [name for name in times if any(map(_DATE_IN_ANY_FORM.match, table.cells[name]))]
    table.parse_all(plain := [name for name in names if name not in dated])
    forms: dict[bool, str] = {}
    for name in dated:
        table.cells[name] = _unix_times(table, name, forms)
        table.numbers[name] = [float(cell or "nan") for cell in table.cells[name]]
    if False in forms:
        table.report.assume(NO_ZONE, warn=False)
    return plain


def quantities(table: Table, name: str, dimension: Dimension | None) -> list[float]:
    """Return a column in SI units. A cell may have a unit of its own, as in 5Mbps or 256MB."""
    cells, with_units = list(table.cells[name]), {}
    for row, cell in enumerate(cells):
        if dimension and cell[-1:].isalpha():
            try:
                with_units[row] = dimension.parse(cell.replace(",", "."))
            except ValueError as error:
                raise table.error(row, f"{name}: {error}") from None
            # The table checks the number for a thousands separator, like one without a unit.
            cells[row] = cell.rstrip(_UNIT_LETTERS)
    bare = replace(table, cells={name: cells}, numbers={})
    bare.parse_all([name])
    return [with_units.get(row, number) for row, number in enumerate(bare.numbers[name])]


def exactly(cell: str, unit: Decimal = Decimal(1)) -> Decimal:
    """Return a cell's number in SI units. One such as `1.5s` is in seconds, whatever `unit` is."""
    return Decimal(cell.removesuffix("s").replace(",", ".")) * (1 if cell[-1] == "s" else unit)


def not_a_date(table: Table, name: str, row: int) -> InputError:
    """Return the error for a cell that cannot be read in a column of dates."""
    problem = f"{name} is {table.cells[name][row]!r:.60}"
    return table.error(row, f"{problem}. Write each of its dates like 2026-03-01T10:00:00.")


def _source(name: str, given: str) -> tuple[str, Decimal]:
    """Return a column's name in the table, and the size of its unit."""
    column, colon, unit = given.rpartition(":")
    dimension = _DIMENSIONS.get("per_s" if "_per_" in name else name.rpartition("_")[2])
    if not (colon and dimension):
        return column_name(given), Decimal(1)
    if unit.strip() not in dimension.units:
        hint = suggestion(unit, dimension.units)
        raise InputError(f"columns: {name}: {unit!r} is not a unit of {dimension.name}. {hint}")
    return column_name(column) or name, dimension.units[unit.strip()]


def _unix_times(table: Table, name: str, forms: dict[bool, str]) -> list[str]:
    """Return a column of dates as Unix times, and refuse a mix of dates with and without a zone.

    `forms` is shared by a table's columns. It gains the first column in which a date has a zone,
    under True, and the first in which one lacks it, under False.
    """
    cells = list(table.cells[name])
    for row, cell in ((row, cell) for row, cell in enumerate(cells) if cell):
        try:
            time = datetime.fromisoformat(cell if _DATE.match(cell) else "")
        except ValueError:
            raise not_a_date(table, name, row) from None
        forms.setdefault(time.tzinfo is not None, name)
        if len(forms) > 1:
            other = forms[time.tzinfo is None]
            which = f"{name} has" if other == name else f"{other} and {name} have"
            raise table.error(row, f"{which} dates with and without a time zone. Use one form.")
        cells[row] = f"{unix_time(time):.6f}"
    return cells
